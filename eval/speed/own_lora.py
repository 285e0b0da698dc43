"""latentgen's side of lora.py, as a job. It also writes the ids that TRL trains on, and that both are judged on."""

import shutil
import sys
import time
from pathlib import Path
from unittest.mock import patch

from cases import encode
from jobs import kept
from peers.job import JOB, peak_bytes, report
from peers.reply_loss import reply_loss

import latentgen
from latentgen.corpus.reading import read_bags
from latentgen.corpus.stored import evenly_sampled
from latentgen.metrics.measures import Scorer
from latentgen.text.tokenizer import RESERVED
from latentgen.training.engine.loop import Loop

TRAIN, DEV = Path(JOB.corpus, "train.jsonl"), Path(JOB.corpus, "dev.jsonl")
step, train, spent = Loop._step, Loop.train, {"tokens": 0}


def ids_of(responder: latentgen.Responder) -> dict[str, list]:
    tokenizer, generator = responder.blueprint.tokenizer, responder.model.generator
    line_break, closing = tokenizer._encode("\n"), tokenizer.closing_tokens

    def ended(reply: list[int]) -> list[int]:
        return [token - RESERVED for token in (reply if reply[-1] in closing else reply + line_break)]

    def own_ids(bags: list) -> list:
        encoded = encode(responder, bags)
        return [(tokenizer.prompt(post), list(map(ended, replies))) for post, replies in encoded if replies]

    dev = evenly_sampled(responder.blueprint.unseen(read_bags(DEV)), JOB.dev_posts)
    return {"train": own_ids(read_bags(TRAIN)), "dev": own_ids(dev), "ends": generator.ends.tolist()}


def counted_step(loop: Loop, batch: list) -> None:
    step(loop, batch)
    closing = loop.task.model.blueprint.tokenizer.closing_tokens
    spent["tokens"] += sum(len(reply) + (reply[-1] not in closing) for each in batch for reply in each.replies)


def train_and_judge(loop: Loop) -> None:
    """The seconds hold its validations and checkpoints. The scorecard that would follow is not needed."""
    started = time.perf_counter()
    train(loop)
    spent.update(seconds=time.perf_counter() - started, peak_bytes=peak_bytes(JOB.device))
    data = kept(Path(JOB.data), lambda: ids_of(loop.task.responder))
    report(spent | {"dev_loss": reply_loss(loop.task.model.generator.model, data["dev"], data["ends"], JOB.bf16)})
    sys.exit()


shutil.rmtree(JOB.out, ignore_errors=True)  # a resumed run would be timed only in part
# TRL reads the text unmasked, and keeps its weights however dull its replies.
by_loss = patch.object(Scorer, "collapsed", return_value=False)
with patch.object(Loop, "_step", counted_step), patch.object(Loop, "train", train_and_judge), by_loss:
    latentgen.train(
        data=TRAIN,
        dev=DEV,
        out=JOB.out,
        minutes=JOB.seconds / 60,
        latent="none",
        mask_private=False,
        generator={"pretrained": JOB.base},
        decoding={"method": "greedy"},
        quiet=True,
    )
