"""Where the time of a step goes."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest.mock import patch

import torch
from cases import Case, print_table
from training import first_to_reach

import latentgen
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
_KINDS = {
    "matrix products": ("mm", "addmm", "bmm", "baddbmm"),
    "attention": ("_scaled_dot_product_flash_attention_for_cpu",),
}


def report(cases: list[Case]) -> None:
    rows = []
    for case in (case for case in cases if case.size == "small"):
        for tagger in ("jieba", "rjieba") if case.corpus.name == "weibo" else (None,):
            spent = case.kept(f"reinforce-{tagger}", partial(_reinforce, case, tagger))
            shares = [spent[part] / spent["step"] for part in ("decoding", "gradients")]
            rows.append([f"{case}, {tagger}" if tagger else case, f"{1000 * spent['step'] / _JOINT_STEPS:.0f}"])
            rows[-1] += [f"{share:.0%}" for share in (*shares, 1 - sum(shares))]
    print_table(["A REINFORCE step", "ms", "Decoding", "Gradients", "Reward and Python"], rows)

    rows = []
    for case in (case for case in cases if case.corpus.name == "circa"):
        for name, shares in case.kept("decoding-profile", partial(_decoding, case)).items():
            rows.append([case, name, *(f"{share:.0%}" for share in shares)])
    print_table(["Decoding on one thread", "Work", *map(str.capitalize, _KINDS), "Other operations", "Python"], rows)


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
    start, read = case.path("latentgen-patterns") / "two-stage", Writer.read
    language = get_language("zh" if tagger else "en", tagger)
    language.tag("热")  # loads the dictionary

    def read_with_tagger(writer: Writer, *arguments: object) -> object:
        writer.language = language
        return read(writer, *arguments)

    parts = {"decoding": _DECODING, "gradients": _GRADIENTS}
    with _timing(parts) as spent, patch.object(Writer, "read", read_with_tagger):
        case.train(case.path(f"reinforce-{tagger}"), init=start, stage="joint", steps=_JOINT_STEPS)
    return spent


def _decoding(case: Case) -> dict[str, list[float]]:
    model = latentgen.Responder.from_pretrained(case.path(f"latentgen-muon-{first_to_reach(case)[0]}"))
    bags, settings = case.bags("test")[: 120 if case.size == "small" else 20], {"method": "sample"}
    work = {
        "a batch, 5 a post": lambda: list(model.generate_many(bags, 5, settings=settings)),
        "one post, 5 replies": lambda: [model.generate(bag.post, 5, settings=settings) for bag in bags[:4]],
    }
    threads, found = torch.get_num_threads(), {}
    torch.set_num_threads(1)
    for name, run in work.items():
        run()
        with torch.profiler.profile() as profile:
            started = time.perf_counter()
            run()
            microseconds = 1e6 * (time.perf_counter() - started)
        own = {event.key.removeprefix("aten::"): event.self_cpu_time_total for event in profile.key_averages()}
        shares = [sum(own.get(each, 0) for each in kind) / microseconds for kind in _KINDS.values()]
        in_torch = sum(own.values()) / microseconds
        found[name] = [*shares, in_torch - sum(shares), 1 - in_torch]
    torch.set_num_threads(threads)
    return found
