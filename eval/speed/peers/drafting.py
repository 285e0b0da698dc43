"""Times an engine from the prompts' text to the drafts' text, with each draft as long as latentgen's was."""

import json
import time
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from job import JOB, peak_bytes, report
from tokenizers import Tokenizer


class Post(NamedTuple):
    prompt: list[int]  # without the start that all prompts share
    lengths: list[int]  # of its drafts


Write = Callable[[list[Post]], list[list[list[int]]]]  # each post's drafts, in order


def measure(start_engine: Callable[[list[int], list[Post]], Write]) -> None:
    """An engine is started with the shared start, which it should cache, and the posts that it must have room for."""
    tokenizer, work = Tokenizer.from_file(f"{JOB.export}/tokenizer.json"), json.loads(Path(JOB.work).read_text())
    calls = {n: [call[: JOB.most_posts] for call in each[: JOB.most_posts]] for n, each in work[JOB.mode].items()}

    def encode(call: list[dict], skipped: int = 0) -> list[Post]:
        prompts = (tokenizer.encode(each["prompt"], add_special_tokens=False).ids[skipped:] for each in call)
        return [Post(prompt, each["lengths"]) for prompt, each in zip(prompts, call, strict=True)]

    every = encode([work["warm_up"], *(post for each in calls.values() for call in each for post in call)])
    columns = zip(*(post.prompt[:-1] for post in every), strict=False)
    shared = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
    write = start_engine(shared, [post._replace(prompt=post.prompt[len(shared) :]) for post in every])

    def seconds(call: list[dict]) -> float:
        started = time.perf_counter()
        drafts = write(encode(call, len(shared)))
        for each in drafts:
            tokenizer.decode_batch(each)
        spent = time.perf_counter() - started
        assert [sorted(map(len, each)) for each in drafts] == [sorted(post["lengths"]) for post in call], "unequal work"
        return spent

    seconds([work["warm_up"]] * JOB.workers)
    report({"seconds": {str(n): list(map(seconds, calls[str(n)])) for n in JOB.drafts}, "peak_bytes": peak_bytes()})
