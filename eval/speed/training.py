"""Training beside Eole and `Seq2SeqTrainer`: tokens a second, and the time to the better one's dev loss."""

import os
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch
from cases import Case, encode, print_table
from peer_training import FIRST_RATE, PEERS, SECONDS, timed_runs

import latentgen
from latentgen.candidate import FREE
from latentgen.metrics.measures import Scorer
from latentgen.training.engine.loop import Loop

# A run's schedule depends on its budget, so each is a run of its own. The first that gets there counts.
_BUDGETS = (30, 60, 95, 150, SECONDS)


def own_run(case: Case, seconds: int, optimizer: str = "muon") -> dict[str, float]:
    name = f"latentgen-{optimizer}-{seconds}"
    return case.kept(name, partial(_train, case, case.path(name), seconds, optimizer))


def first_to_reach(case: Case) -> tuple[int, dict[str, float]]:
    target = min(run["dev_loss"] for run in timed_runs(case).values())
    seconds = next((each for each in _BUDGETS if own_run(case, each)["dev_loss"] <= target), _BUDGETS[-1])
    return seconds, own_run(case, seconds)


def report(cases: list[Case]) -> None:
    speeds, losses = [], []
    for case in cases:
        peers, (seconds, own) = timed_runs(case).values(), first_to_reach(case)
        rates = [run["tokens_per_second"] for run in (*peers, own)]
        speeds.append([case, *(f"{rate:,.0f}" for rate in rates), f"{rates[-1] / max(rates[:-1]):.1f}"])
        reached = own["dev_loss"] <= min(peer["dev_loss"] for peer in peers)
        losses.append([case, *map(_loss_cell, peers)])
        losses[-1] += [f"{own['dev_loss']:.3f} in {own['seconds']:.0f} s"]
        losses[-1] += [f"{SECONDS / own['seconds']:.1f}" if reached else "not reached"]
        plain = own_run(case, seconds, "adamw")["dev_loss"] if case.corpus.name == "circa" else None
        losses[-1].append(f"{plain:.3f}" if plain else "")
    print_table(["Target tokens/s", *PEERS, "latentgen", "Times the faster"], speeds)
    print_table(["Dev loss", *PEERS, "latentgen", "Times sooner", "With AdamW, as long"], losses)


def _loss_cell(run: dict[str, float]) -> str:
    loss = f"{run['dev_loss']:.3f}" if run["seconds"] == SECONDS else "–"
    return f"{loss} (rate {run['rate']:g})"


def _train(case: Case, folder: Path, seconds: int, optimizer: str) -> dict[str, float]:
    """Through `latentgen.train`. Its seconds hold its validations and checkpoints; its tokens a second do not."""
    spent, step, whole = {"tokens": 0, "stepping": 0.0, "seconds": 0.0}, Loop._step, Loop.train

    def counted_step(loop: Loop, batch: list) -> None:
        started = time.perf_counter()
        step(loop, batch)
        spent["stepping"] += time.perf_counter() - started
        spent["tokens"] += sum(len(reply) + 1 for example in batch for reply in example.replies)

    def timed_whole(loop: Loop) -> None:
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak of earlier runs
        started = time.perf_counter()
        whole(loop)
        spent["seconds"] = time.perf_counter() - started
        spent["peak_bytes"] = 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

    generator = {"optimizer": optimizer}
    if optimizer == "adamw":
        generator["learning_rate"] = FIRST_RATE[case.size]
    # The peers keep their weights however dull their replies, so loss alone decides here too.
    by_loss = patch.object(Scorer, "collapsed", return_value=False)
    eager = patch.dict(os.environ, LATENTGEN_RUNTIME="eager")
    with patch.object(Loop, "_step", counted_step), patch.object(Loop, "train", timed_whole), by_loss, eager:
        model = case.train(folder, generator, latent="none", minutes=seconds / 60, decoding={"method": "greedy"})
    speed = spent["tokens"] / spent["stepping"]
    return spent | {"tokens_per_second": speed, "dev_loss": _dev_loss(case, model)}


@torch.no_grad()
def _dev_loss(case: Case, model: latentgen.Responder) -> float:
    """On the very pieces that the peers are judged on."""
    bags = [bag for bag in encode(model, case.bags("dev")) if bag[1]]
    assert [reply for _, replies in bags for reply in replies] == case.read_pieces("dev.reply"), "the subwords differ"
    batches = (zip(*bags[start : start + 16], strict=True) for start in range(0, len(bags), 16))
    log_probs = [model.model.generator(posts, bags, [FREE] * sum(map(len, bags))) for posts, bags in batches]
    return -float(torch.cat(log_probs).mean())
