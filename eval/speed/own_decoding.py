"""latentgen's side of decoding.py, as a job: from text to different texts, through the public interface."""

import math
import statistics
import time
from pathlib import Path

from peers.job import JOB, peak_bytes, report

from latentgen import Candidate, Responder
from latentgen.corpus.reading import read_bags

model, bags = Responder.from_pretrained(JOB.model, "cpu", JOB.runtime), read_bags(Path(JOB.posts_file)) * 4
sampling, result = {"method": "sample", "temperature": JOB.temperature}, {}


def pieces(replies: list[Candidate]) -> list[int]:
    return [len(model.blueprint.tokenizer.encode_reply(model.language.split(each.text), {})) for each in replies]


list(model.generate_many(bags[-4:], 5, settings=sampling))
for n, count in JOB.posts.items():
    seconds, settings = math.inf, {"method": "greedy"} if n == "1" else sampling
    for _ in range(2):  # as the peer has two tries
        started = time.perf_counter()
        answers = list(model.generate_many(bags[:count], int(n), settings=settings))
        seconds = min(seconds, time.perf_counter() - started)
    lengths = list(map(pieces, answers))
    mean = statistics.fmean(length for each in lengths for length in each)
    result[n] = {"replies_per_second": sum(map(len, answers)) / seconds, "pieces": mean, "lengths": lengths}

waits, lengths = [], []
for bag in bags[: JOB.alone]:
    started = time.perf_counter()
    replies = model.generate(bag.post, 5, settings=sampling)
    waits.append(time.perf_counter() - started)
    lengths.append(pieces(replies))
report(result | {"one_post_seconds": statistics.median(waits), "one_post_lengths": lengths, "peak_bytes": peak_bytes()})
