"""Convert the model that train_hugging_face.py wrote, for CTranslate2."""

from pathlib import Path

from ctranslate2.converters.transformers import MBartLoader
from job import END, JOB, START, UNKNOWN, report
from transformers import MBartForConditionalGeneration

model = MBartForConditionalGeneration.from_pretrained(JOB.model).eval()
model.config.normalize_before = True
spec, folder = MBartLoader().get_model_spec(model), Path(JOB.model, "ctranslate2")
for register in (spec.register_source_vocabulary, spec.register_target_vocabulary):
    register(list(map(str, range(model.config.vocab_size))))
spec.config.bos_token, spec.config.eos_token, spec.config.unk_token = str(START), str(END), str(UNKNOWN)
spec.config.decoder_start_token = str(START)
spec.validate()
spec.optimize()
folder.mkdir(exist_ok=True)
spec.save(str(folder))
report(str(folder))
