"""The parts of language_model.py that need latentgen, as jobs. The post after those that are timed warms up."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

from peers.job import JOB, peak_bytes, report
from shares import shares

from latentgen import Responder
from latentgen.corpus.reading import read_posts
from latentgen.decoding.methods import Round, Sampling, Search

*POSTS, SPARE = read_posts(Path(JOB.posts_file))[: JOB.posts + 1]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def exactly_n(method: Sampling) -> list[Round]:
    """With no spare samples, and no further ones when two come out the same."""
    return [Round(method.n, method.n, lambda _, lacking: [Search([method.n] * len(lacking))])]


def drafts() -> dict[str, object]:
    """Free samples, with the prompt of each post and the length of each draft, for the peers to match."""
    responder, searches = Responder.from_pretrained(JOB.model, "cpu"), []
    tokenizer, decode, settings = responder.blueprint.tokenizer, responder.writer.decode, responder.blueprint.config
    if settings.latent in ("sentence", "word"):
        raise SystemExit("This model cannot write without its latent.")
    responder.proposer.predictor = None  # no setting turns the patterns off under method=sample

    def noted(posts: object, *rest: object, **named: object) -> list:
        searches.append((posts.tokens, found := decode(posts, *rest, **named)))
        return found

    def length(found: list) -> int:
        """With the token that ends it. A draft that the rules left no way to end counts as one token."""
        return len(found[0].tokens) + (found[0].tokens[-1] not in tokenizer.closing_tokens) if found else 1

    def call(posts: list, n: int) -> tuple[float, list[dict]]:
        searches.clear()
        spent = seconds(lambda: list(responder.generate_many(posts, n, settings={"method": "sample"})))
        work = [
            {"prompt": text(tokenizer.prompt(post)), "lengths": list(map(length, found[i * n : (i + 1) * n]))}
            for some, found in searches
            for i, post in enumerate(some)
        ]
        assert [len(each["lengths"]) for each in work] == [n] * len(posts), "the drafts were not all seen"
        return spent, sorted(work, key=lambda each: each["prompt"])  # threads finish in any order

    text = partial(tokenizer._tokenizer.decode, skip_special_tokens=False)
    result = {"temperature": settings.decoding.temperature, "min_p": settings.decoding.min_p}
    with patch.object(Sampling, "rounds", exactly_n), patch.object(responder.writer, "decode", noted):
        work = {"warm_up": call([SPARE], JOB.drafts[0])[1][0]}
        for mode, calls in (("alone", [[post] for post in POSTS]), ("batch", [POSTS])):
            made = {n: [call(posts, n) for posts in calls] for n in JOB.drafts}
            work[mode] = {n: [posts for _, posts in each] for n, each in made.items()}
            times = {n: [spent for spent, _ in each] for n, each in made.items()}
            result[mode] = {"seconds": times, "peak_bytes": peak_bytes()}
    return result | {"work": work}


def default() -> dict[str, object]:
    responder = Responder.from_pretrained(JOB.model, "cpu")
    waits = [seconds(partial(responder.generate, bag.post, 5, context=bag.context)) for bag in (SPARE, *POSTS)]
    return {"seconds": waits[1:], "peak_bytes": peak_bytes()}


def generate() -> dict[str, object]:
    sys.path.append(str(Path(__file__).resolve().parents[2]))
    from eval.sense.systems import Setup, base_samples

    setup = Setup(Path(), Path(), 0, Path(JOB.posts_file), [SPARE, *POSTS])
    setup.model = lambda _: Responder.from_pretrained(JOB.model, "cpu")
    answers = iter(base_samples(setup, posts_at_once=1))
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak of latentgen's model, which gave the prompts
    waits = [seconds(partial(next, answers)) for _ in setup.posts]
    return {"seconds": waits[1:], "peak_bytes": peak_bytes()}


def profile() -> dict[str, list[str]]:
    def sample(calls: list[list], responder: Responder) -> None:
        responder.proposer.predictor = None
        for posts in calls:
            list(responder.generate_many(posts, JOB.drafts[0], settings={"method": "sample"}))

    work = {"One post": [[post] for post in POSTS[:4]], "A batch": [POSTS[:8]]}
    with patch.object(Sampling, "rounds", exactly_n):
        return {name: shares(JOB.model, partial(sample, calls)) for name, calls in work.items()}


report({"drafts": drafts, "profile": profile, "default": default, "generate": generate}[JOB.part]())
