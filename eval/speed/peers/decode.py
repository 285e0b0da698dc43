"""Hugging Face `generate` and CTranslate2 on one trained model. Both get piece ids and give piece ids.

So that the work is equal, their replies are held to the lengths of latentgen's: one by one in `generate`, and at
their mean in CTranslate2, which takes no length for each.
"""

import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import ctranslate2
import torch
from ctranslate2.converters.transformers import MBartLoader
from job import END, JOB, PAD, START, UNKNOWN, read_ids, report
from torch.nn.utils.rnn import pad_sequence
from transformers import LogitsProcessorList, MBartForConditionalGeneration

Rows = list[list[int]]
Decoder = Callable[[Rows, Rows], list[int]]  # from posts and the lengths wanted of their replies, to those written
_LANES = (128, 512)  # replies in a batch; each decoder is credited with its better


def generate(model: torch.nn.Module, lanes: int, posts: Rows, lengths: Rows) -> list[int]:
    n, order, written = len(lengths[0]), sorted(range(len(posts)), key=lambda i: len(posts[i])), []
    how = {"do_sample": True, "temperature": JOB.temperature, "top_k": 0, "num_return_sequences": n} if n > 1 else {}
    for start in range(0, len(posts), lanes // n):
        batch = order[start : start + lanes // n]
        ids = pad_sequence([torch.tensor(posts[i]) for i in batch], batch_first=True)
        ending = LogitsProcessorList([partial(end_at, torch.tensor([lengths[i] for i in batch]).flatten())])
        replies = model.generate(ids, attention_mask=ids != PAD, max_new_tokens=250, logits_processor=ending, **how)
        written += ((replies == END).int().argmax(1) - 1).tolist()
    return written


def end_at(lengths: torch.Tensor, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
    scores[:, END] = torch.where(lengths < input_ids.shape[1], 1e4, -1e4)
    return scores


def translate(translator: ctranslate2.Translator, lanes: int, posts: Rows, lengths: Rows) -> list[int]:
    n, workers = len(lengths[0]), translator.num_translators
    length = round(statistics.fmean(map(statistics.fmean, lengths))) if len(posts) > 1 else max(lengths[0])
    how = {"sampling_topk": 0, "sampling_temperature": JOB.temperature, "num_hypotheses": n} if n > 1 else {}
    how |= {"beam_size": 1, "min_decoding_length": length, "max_decoding_length": length}
    batches = workers * -(-len(posts) // (workers * (lanes // n)))  # as many for each worker
    sources = [list(map(str, post)) for post in posts]
    results = translator.translate_batch(sources, max_batch_size=-(-len(posts) // batches), **how)
    return [len(reply) for result in results for reply in result.hypotheses]


def convert(model: torch.nn.Module) -> str:
    model.config.normalize_before = True
    spec, folder = MBartLoader().get_model_spec(model), Path(JOB.model, "ctranslate2")
    for register in (spec.register_source_vocabulary, spec.register_target_vocabulary):
        register(list(map(str, range(model.config.vocab_size))))
    config = spec.config
    config.bos_token, config.eos_token, config.unk_token = str(START), str(END), str(UNKNOWN)
    config.decoder_start_token = str(START)
    spec.validate()
    spec.optimize()
    folder.mkdir(exist_ok=True)
    spec.save(str(folder))
    return str(folder)


def rate(decode: Decoder, posts: Rows, lengths: Rows) -> dict[str, float]:
    started = time.perf_counter()
    written = decode(posts, lengths)
    return {"replies_per_second": len(written) / (time.perf_counter() - started), "pieces": statistics.fmean(written)}


def measure(decoders: list[Decoder], single: list[Decoder], posts: Rows) -> dict[str, object]:
    like, result = json.loads(Path(JOB.like).read_text()), {}
    for decode in decoders:
        decode(posts[:4], [[3] * 5] * 4)
    for n in filter(str.isdigit, like):
        lengths = [(each * int(n))[: int(n)] for each in like[n]["lengths"]]  # latentgen may have found fewer
        rates = [rate(decode, posts[: len(lengths)], lengths) for decode in decoders]
        result[n] = max(rates, key=lambda each: each["replies_per_second"])
    alone = list(zip(posts, like["one_post_lengths"], strict=False))
    waits = (
        [len(each) / rate(decode, [post], [each])["replies_per_second"] for post, each in alone] for decode in single
    )
    return result | {"one_post_seconds": min(map(statistics.median, waits))}


def main() -> None:
    model, posts = MBartForConditionalGeneration.from_pretrained(JOB.model).eval(), read_ids("test.post") * 4
    threads, folder = torch.get_num_threads(), convert(model)
    across, within = (
        ctranslate2.Translator(folder, compute_type="int8", inter_threads=workers, intra_threads=threads // workers)
        for workers in (threads, 1)
    )
    batched = [partial(translate, *way) for way in product([across], _LANES)]
    alone = [partial(translate, translator, _LANES[0]) for translator in (across, within)]
    ways = [partial(generate, model, lanes) for lanes in _LANES]
    with torch.inference_mode():
        report({"CTranslate2": measure(batched, alone, posts), "generate": measure(ways, ways[:1], posts)})


main()
