"""Decoding on a CPU beside CTranslate2: greedy for one reply a post, and samples for more."""

import sys
from functools import partial
from pathlib import Path

from cases import Case, print_table
from jobs import run_script
from peer_training import short_run
from throughput import SECONDS
from training import own_run

import latentgen

_TEMPERATURE = 0.7
_POSTS = {"small": {1: 1200, 5: 300, 32: 48}, "paper": {1: 256, 5: 100, 32: 16}}  # by the replies to each
_ALONE = {"small": 40, "paper": 15}


def plain_model(case: Case) -> Path:
    own_run(case, SECONDS)
    return case.path(f"latentgen-muon-{SECONDS}")


def report(cases: list[Case]) -> None:
    in_batch, alone = [], []
    for case in cases:
        own, eager = (case.kept(f"decoding-{name}", partial(_own, case, name)) for name in ("auto", "eager"))
        found = case.kept("decoding-peer", partial(_peer, case)), own, eager
        for n in map(str, _POSTS[case.size]):
            rates = [each[n]["replies_per_second"] for each in found]
            cells = [f"{rate:,.0f} ({each[n]['pieces']:.1f})" for rate, each in zip(rates, found, strict=True)]
            in_batch.append([case, n, *cells, f"{rates[1] / rates[0]:.2f}"])
        waits = [each["one_post_seconds"] for each in found]
        cells = [f"{1000 * wait:.1f} ({each['peak_bytes'] / 1e9:.2f})" for wait, each in zip(waits, found, strict=True)]
        alone.append([case, *cells, f"{waits[0] / waits[1]:.2f}"])
    systems = ["CTranslate2", "latentgen", "Its eager runtime", "Times CTranslate2"]
    print_table(["Replies/s (pieces in a reply)", "A post", *systems], in_batch)
    print_table(["One post, 5 replies, ms (peak GB, batches included)", *systems], alone)


def _own(case: Case, runtime: str) -> dict:
    latentgen.Responder.from_pretrained(folder := plain_model(case), "cpu", runtime)  # exports it, off the peak
    job = {"posts_file": case.corpus / "test.jsonl", "posts": _POSTS[case.size], "alone": _ALONE[case.size]}
    return run_script(sys.executable, "own_decoding", model=folder, runtime=runtime, temperature=_TEMPERATURE, **job)


def _peer(case: Case) -> dict:
    short_run(case, "Seq2SeqTrainer", seconds=1)  # its replies' lengths are given, so any weights will do
    model = case.run_peer("convert_mbart", model=case.path("Seq2SeqTrainer"))
    return case.run_peer("decode", model=model, like=case.path("decoding-auto.json"), temperature=_TEMPERATURE)
