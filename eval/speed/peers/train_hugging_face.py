"""`Seq2SeqTrainer` on a pre-norm Transformer, with fused AdamW and batches grouped by length."""

import torch
from job import END, JOB, PAD, START, Clock, read_ids
from torch.nn.utils.rnn import pad_sequence
from transformers import (
    MBartConfig,
    MBartForConditionalGeneration,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    TrainerCallback,
)
from transformers.trainer_pt_utils import LengthGroupedSampler

clock = Clock()


def pairs(name: str) -> list[tuple[list[int], list[int]]]:
    return list(zip(read_ids(f"{name}.post"), read_ids(f"{name}.reply"), strict=True))


def collate(batch: list) -> dict[str, torch.Tensor]:
    def padded(rows: list, value: int) -> torch.Tensor:
        return pad_sequence(list(map(torch.tensor, rows)), batch_first=True, padding_value=value)

    posts = padded([post for post, _ in batch], PAD)
    clock.start()
    clock.tokens += sum(len(reply) + 1 for _, reply in batch)
    return {
        "input_ids": posts,
        "attention_mask": posts != PAD,
        "decoder_input_ids": padded([[START, *reply] for _, reply in batch], PAD),
        "labels": padded([[*reply, END] for _, reply in batch], -100),
    }


class Trainer(Seq2SeqTrainer):
    def _get_train_sampler(self, *_: object) -> LengthGroupedSampler:
        """The stock grouping looks at posts alone. A reply's piece costs about twice a post's."""
        lengths = [len(post) + 2 * len(reply) for post, reply in self.train_dataset]
        return LengthGroupedSampler(self.args.train_batch_size, lengths=lengths)

    def create_scheduler(self, *_: object, **__: object) -> torch.optim.lr_scheduler.LRScheduler:
        self.lr_scheduler = torch.optim.lr_scheduler.LambdaLR(self.optimizer, clock.rate_share)
        return self.lr_scheduler


class StopInTime(TrainerCallback):
    def on_step_end(self, args: object, state: object, control: object, model: object, **_: object) -> None:
        clock.look_if_due(lambda: dev_loss(model))
        control.should_training_stop = clock.progress >= 1


@torch.no_grad()
def dev_loss(model: torch.nn.Module) -> float:
    dev, total = sorted(pairs(JOB.dev), key=lambda pair: len(pair[1])), 0.0
    for start in range(0, len(dev), 64):
        batch = {name: ids.to(model.device) for name, ids in collate(dev[start : start + 64]).items()}
        total += float(model.eval()(**batch).loss * (batch["labels"] >= 0).sum())
    return total / sum(len(reply) + 1 for _, reply in dev)


def main() -> None:
    sides = {"layers": JOB.layers, "attention_heads": JOB.heads, "ffn_dim": 4 * JOB.width}
    config = MBartConfig(
        vocab_size=JOB.vocabulary,
        d_model=JOB.width,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sides.items()},
        max_position_embeddings=256,
        activation_function="relu",
        scale_embedding=True,
        dropout=JOB.dropout,
        pad_token_id=PAD,
        bos_token_id=START,
        eos_token_id=END,
        decoder_start_token_id=START,
        forced_eos_token_id=None,
    )
    torch.manual_seed(0)
    model, train = MBartForConditionalGeneration(config), pairs("train")
    arguments = Seq2SeqTrainingArguments(
        JOB.out,
        per_device_train_batch_size=round(JOB.batch_tokens * len(train) / sum(len(reply) + 1 for _, reply in train)),
        learning_rate=JOB.rate,
        weight_decay=0.1,
        adam_beta2=0.98,
        optim="adamw_torch_fused",
        num_train_epochs=1000,
        bf16=JOB.bf16,
        use_cpu=JOB.device == "cpu",
        save_strategy="no",
        logging_strategy="no",
        disable_tqdm=True,
        remove_unused_columns=False,
        report_to=[],
    )
    Trainer(model, arguments, collate, train, callbacks=[StopInTime()]).train()
    clock.finish(lambda: dev_loss(model))
    model.save_pretrained(JOB.out)


main()
