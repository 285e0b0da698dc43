"""Decoding on a CPU beside CTranslate2 and `generate`: greedy for one reply a post, and samples for more."""

import math
import statistics
import time
from functools import partial
from pathlib import Path

from cases import Case, print_table
from training import first_to_reach

import latentgen

_TEMPERATURE = 0.7
_POSTS = {"small": {1: 1200, 5: 300, 32: 48}, "paper": {1: 128, 5: 50, 32: 8}}  # by the replies to each
_ALONE = {"small": 40, "paper": 7}
_PATTERN_MODEL_MINUTES = 1


def report(cases: list[Case]) -> None:
    in_batch, alone = [], []
    for case in cases:
        models = {"plain": case.path(f"latentgen-muon-{first_to_reach(case)[0]}")}
        if case.size == "small":
            models["patterns"] = case.path("latentgen-patterns")
            case.kept("patterns", partial(_train_patterns, case, models["patterns"]))
        own = [case.kept(f"decoding-{name}", partial(_measure, case, folder)) for name, folder in models.items()]
        job = {"model": str(case.path("Seq2SeqTrainer")), "like": str(case.path("decoding-plain.json"))}
        found = case.kept("decoding-peers", partial(case.run_peer, "decode", temperature=_TEMPERATURE, **job))
        peers = found["generate"], found["CTranslate2"]
        blank = [""] * (2 - len(own))
        for n in map(str, _POSTS[case.size]):
            cells = [f"{each[n]['replies_per_second']:,.0f} ({each[n]['pieces']:.1f})" for each in (*peers, *own)]
            ratios = [f"{own[0][n]['replies_per_second'] / peer[n]['replies_per_second']:.2f}" for peer in peers]
            in_batch.append([case, n, *cells, *blank, *ratios])
        waits = [each["one_post_seconds"] for each in (*peers, *own)]
        alone.append(
            [case, *(f"{1000 * wait:.1f}" for wait in waits), *blank, *(f"{waits[2] / each:.2f}" for each in waits[:2])]
        )
    systems = ["`generate`", "CTranslate2", "latentgen, plain", "latentgen, patterns"]
    ratios = ["Plain over `generate`", "Plain over CTranslate2"]
    print_table(["Replies/s (pieces in a reply)", "A post", *systems, *ratios], in_batch)
    print_table(["One post, 5 replies, ms", *systems, *ratios], alone)


def _train_patterns(case: Case, folder: Path) -> None:
    case.train(folder, minutes=_PATTERN_MODEL_MINUTES, decoding={"method": "greedy"})


def _measure(case: Case, folder: Path) -> dict[str, object]:
    """From text to different texts, through the public interface."""
    model, bags = latentgen.Responder.from_pretrained(folder, "cpu"), case.bags("test") * 4
    sampling = {"method": "sample", "temperature": _TEMPERATURE}
    list(model.generate_many(bags[-4:], 5, settings=sampling))
    result: dict[str, object] = {}

    def pieces(replies: list[latentgen.Candidate]) -> list[int]:
        return [len(model.blueprint.tokenizer.encode_reply(model.language.split(each.text), {})) for each in replies]

    for n, count in _POSTS[case.size].items():
        seconds = math.inf
        for _ in range(2):  # as each peer has two tries
            started = time.perf_counter()
            answers = list(model.generate_many(bags[:count], n, settings=sampling if n > 1 else {"method": "greedy"}))
            seconds = min(seconds, time.perf_counter() - started)
        lengths = list(map(pieces, answers))
        mean = statistics.fmean(length for each in lengths for length in each)
        result[str(n)] = {"replies_per_second": sum(map(len, answers)) / seconds, "pieces": mean, "lengths": lengths}

    waits, lengths = [], []
    for bag in bags[: _ALONE[case.size]]:
        started = time.perf_counter()
        replies = model.generate(bag.post, 5, settings=sampling)
        waits.append(time.perf_counter() - started)
        lengths.append(pieces(replies))
    return result | {"one_post_seconds": statistics.median(waits), "one_post_lengths": lengths}
