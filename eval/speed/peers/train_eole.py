"""Eole's trainer on its own Transformer, with batches of similar lengths, counted in tokens."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from eole.bin.run.train import train
from eole.config.run import TrainConfig
from eole.trainer import Trainer
from job import JOB, Clock, read_ids

clock, train_for_steps = Clock(), Trainer.train


def in_time(batches: Iterable, padding: int, dev_loss: Callable[[], float]) -> Iterator:
    for batch, bucket in batches:
        clock.start()
        clock.look_if_due(dev_loss)
        if clock.progress >= 1:
            return
        clock.tokens += int((batch["tgt"][:, 1:] != padding).sum())
        yield batch, bucket


def train_for_seconds(trainer: Trainer, batches: Iterable, _steps: int, valid_iter: Iterable, **_: object) -> None:
    def dev_loss() -> float:
        return trainer.validate(valid_iter).xent()

    trainer.optim._learning_rate_decay_fn, trainer.model_saver = clock.rate_share, None
    train_for_steps(trainer, in_time(batches, trainer.train_loss.padding_idx, dev_loss), 0, valid_steps=10**9)
    clock.finish(dev_loss)


def main() -> None:
    data, vocabulary = Path(JOB.data), Path(JOB.data, "eole.vocabulary")
    vocabulary.write_text("".join(f"{piece}\n" for piece in range(JOB.vocabulary)))
    # Eole counts a pair by its longer side.
    sizes = [
        (len(post), len(reply) + 1) for post, reply in zip(read_ids("train.post"), read_ids("train.reply"), strict=True)
    ]
    batch_size = round(JOB.batch_tokens * sum(map(max, sizes)) / sum(reply for _, reply in sizes))
    Trainer.train = train_for_seconds
    train(
        TrainConfig(
            seed=1,
            src_vocab=str(vocabulary),
            share_vocab=True,
            report_every=10**9,
            data={
                name: {"path_src": str(data / f"{split}.post"), "path_tgt": str(data / f"{split}.reply")}
                for name, split in (("corpus", "train"), ("valid", JOB.dev))
            },
            model={
                "architecture": "transformer",
                "layers": JOB.layers,
                "heads": JOB.heads,
                "hidden_size": JOB.width,
                "transformer_ff": 4 * JOB.width,
                "share_embeddings": True,
                "share_decoder_embeddings": True,
                "embeddings": {"word_vec_size": JOB.width},
            },
            training={
                "model_path": JOB.out,
                "optim": "adamw",
                "learning_rate": JOB.rate,
                "adam_beta2": 0.98,
                "weight_decay": 0.1,
                "max_grad_norm": 1,
                "param_init_method": "xavier_uniform",
                "batch_type": "tokens",
                "normalization": "tokens",
                "batch_size": batch_size,
                "valid_batch_size": 2048,
                "bucket_size": len(sizes),
                "num_workers": 0,
                "dropout": [JOB.dropout],
                "attention_dropout": [0.0],
                "log_attention_entropy": False,
                "self_attn_backend": "pytorch",
                "compute_dtype": "bf16" if JOB.bf16 else "fp32",
                "use_amp": JOB.bf16,
                "gpu_ranks": [] if JOB.device == "cpu" else [0],
            },
        )
    )


main()
