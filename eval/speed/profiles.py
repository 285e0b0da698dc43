"""Where the time of a step goes."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest.mock import patch

import torch
from cases import Case, print_table
from decoding import plain_model
from shares import HEADER, shares

from latentgen.predictors.classifier import Classifier
from latentgen.text.languages import get_language
from latentgen.training.engine.loop import Loop
from latentgen.training.engine.optimizer import Muon
from latentgen.training.stages import JointStage
from latentgen.writer import Writer

_JOINT_STEPS = 40
_DECODING = [(JointStage, "encode"), (Classifier, "explore"), (Writer, "decode")]
_GRADIENTS = [(JointStage, "token_loss"), (torch.Tensor, "backward"), (torch.nn.utils, "clip_grad_norm_")]
_GRADIENTS += [(Muon, "step"), (torch.optim.AdamW, "step")]


def report(cases: list[Case]) -> None:
    rows = []
    for case in (case for case in cases if case.size == "small"):
        for tagger in ("jieba", "rjieba") if case.corpus.name == "weibo" else (None,):
            spent = case.kept(f"reinforce-{tagger}", partial(_reinforce, case, tagger))
            parts = [spent[part] / spent["step"] for part in ("decoding", "gradients")]
            rows.append([f"{case}, {tagger}" if tagger else case, f"{1000 * spent['step'] / _JOINT_STEPS:.0f}"])
            rows[-1] += [f"{share:.0%}" for share in (*parts, 1 - sum(parts))]
    print_table(["A REINFORCE step", "ms", "Decoding", "Gradients", "Reward and Python"], rows)

    rows = []
    for case in (case for case in cases if case.corpus.name == "circa"):
        for name, found in case.kept("decoding-profile", partial(_decoding, case)).items():
            rows.append([case, name, *found])
    print_table(["Decoding on one thread", "Work", *HEADER], rows)


@contextmanager
def _timing(parts: dict[str, list[tuple[object, str]]]) -> Iterator[Counter]:
    """The seconds in each part's functions, while a step is under way."""
    spent, running = Counter(), []

    def timed(part: str, function: Callable) -> Callable:
        def run(*arguments: object, **options: object) -> object:
            running.append(part)
            started, result = time.perf_counter(), function(*arguments, **options)
            spent[part] += (time.perf_counter() - started) * (running[0] == "step" and len(running) <= 2)
            running.pop()
            return result

        return run

    with ExitStack() as stack:
        for part, functions in (parts | {"step": [(Loop, "_step")]}).items():
            for owner, name in functions:
                stack.enter_context(patch.object(owner, name, timed(part, getattr(owner, name))))
        yield spent


def _reinforce(case: Case, tagger: str | None) -> dict[str, float]:
    """From the pattern model of the decoding benchmark. Its corpus stays as rjieba tagged it."""
    start, read = case.pattern_model / "two-stage", Writer.read
    language = get_language("zh" if tagger else "en", tagger)
    language.tag("热")  # loads the dictionary

    def read_with_tagger(writer: Writer, *arguments: object) -> object:
        writer.language = language
        return read(writer, *arguments)

    parts = {"decoding": _DECODING, "gradients": _GRADIENTS}
    with _timing(parts) as spent, patch.object(Writer, "read", read_with_tagger):
        case.train(case.path(f"reinforce-{tagger}"), init=start, stage="joint", steps=_JOINT_STEPS)
    return spent


def _decoding(case: Case) -> dict[str, list[str]]:
    bags, settings = case.bags("test")[:100], {"method": "sample", "temperature": 0.7}
    work = {
        "a batch, 5 a post": lambda model: list(model.generate_many(bags, 5, settings=settings)),
        "one post, 5 replies": lambda model: [model.generate(bag.post, 5, settings=settings) for bag in bags[:15]],
    }
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    found = {name: shares(plain_model(case), run) for name, run in work.items()}
    torch.set_num_threads(threads)
    return found
