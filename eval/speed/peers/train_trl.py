"""TRL's `SFTTrainer` with a PEFT adapter, and the loss on the reply only. The job has:

base, out, seconds, device, bf16
data       a JSON file of ids: {"train": BAGS, "dev": BAGS, "ends": [...]}, where a bag is [prompt, replies]
rate       the peak learning rate
pairs      in a batch
packing    or else batches of similar lengths
layers     "all", or "upper" for the upper two thirds of the blocks
"""

import json
from pathlib import Path
from statistics import fmean

import torch
from datasets import Dataset
from job import JOB, Clock, peak_bytes, report
from peft import LoraConfig
from reply_loss import reply_loss
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainerCallback, set_seed
from trl import SFTConfig, SFTTrainer

_RANK, _ROW_TOKENS = 16, 256
clock = Clock()


class Trainer(SFTTrainer):
    def create_scheduler(self, *_: object, **__: object) -> torch.optim.lr_scheduler.LRScheduler:
        self.lr_scheduler = torch.optim.lr_scheduler.LambdaLR(self.optimizer, clock.rate_share)
        return self.lr_scheduler

    def training_step(self, model: torch.nn.Module, inputs: dict, *rest: object, **named: object) -> torch.Tensor:
        clock.start()
        clock.tokens += int((inputs["labels"] >= 0).sum())
        return super().training_step(model, inputs, *rest, **named)


class StopInTime(TrainerCallback):
    def on_step_end(self, args: object, state: object, control: object, **_: object) -> None:
        control.should_training_stop = clock.progress >= 1


def main() -> None:
    data = json.loads(Path(JOB.data).read_text())
    rows = [
        {"input_ids": prompt + reply, "labels": [-100] * len(prompt) + reply}
        for prompt, replies in data["train"]
        for reply in replies
    ]
    lengths = [len(row["labels"]) for row in rows]
    row_tokens = max(_ROW_TOKENS, *lengths)
    batch = max(1, round(JOB.pairs * fmean(lengths) / row_tokens)) if JOB.packing else JOB.pairs
    set_seed(0)
    model = AutoModelForCausalLM.from_pretrained(JOB.base, dtype=torch.bfloat16 if JOB.bf16 else torch.float32)
    blocks = model.config.num_hidden_layers
    adapted = [
        name
        for name, layer in model.named_modules()
        if isinstance(layer, torch.nn.Linear) and ".layers." in name
        if JOB.layers == "all" or int(name.split(".layers.")[1].split(".")[0]) >= blocks // 3
    ]
    arguments = SFTConfig(
        JOB.out,
        packing=JOB.packing,
        max_length=row_tokens,
        train_sampling_strategy="random" if JOB.packing else "group_by_length",
        per_device_train_batch_size=batch,
        learning_rate=JOB.rate,
        optim="adamw_torch_fused",
        gradient_checkpointing=False,
        num_train_epochs=1000,
        bf16=JOB.bf16,
        use_cpu=JOB.device == "cpu",
        save_strategy="no",
        logging_strategy="no",
        disable_tqdm=True,
        report_to=[],
    )
    trainer = Trainer(
        model,
        arguments,
        train_dataset=Dataset.from_list(rows),
        processing_class=AutoTokenizer.from_pretrained(JOB.base),
        peft_config=LoraConfig(task_type="CAUSAL_LM", r=_RANK, lora_alpha=2 * _RANK, target_modules=adapted),
        callbacks=[StopInTime()],
    )
    trainer.train()
    spent = {"seconds": clock.seconds, "tokens": clock.tokens, "peak_bytes": peak_bytes(JOB.device)}
    report(spent | {"dev_loss": reply_loss(model, data["dev"], data["ends"], JOB.bf16)})


main()
