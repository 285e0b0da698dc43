"""CTranslate2 in int8, from piece ids to piece ids.

So that the work is equal, its replies are held to the mean length of latentgen's: it takes no length for each.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from job import JOB, peak_bytes, read_ids, report

Rows = list[list[int]]
Decoder = Callable[[Rows, Rows], list[int]]  # from posts and the lengths wanted of their replies, to those written
_LANES = (128, 512)  # replies in a batch; it is credited with the better


def translate(translator: object, lanes: int, posts: Rows, lengths: Rows) -> list[int]:
    n, workers = len(lengths[0]), translator.num_translators
    length = round(statistics.fmean(map(statistics.fmean, lengths))) if len(posts) > 1 else max(lengths[0])
    how = {"sampling_topk": 0, "sampling_temperature": JOB.temperature, "num_hypotheses": n} if n > 1 else {}
    how |= {"beam_size": 1, "min_decoding_length": length, "max_decoding_length": length}
    batches = workers * -(-len(posts) // (workers * (lanes // n)))  # as many for each worker
    sources = [list(map(str, post)) for post in posts]
    results = translator.translate_batch(sources, max_batch_size=-(-len(posts) // batches), **how)
    return [len(reply) for result in results for reply in result.hypotheses]


def rate(decode: Decoder, posts: Rows, lengths: Rows) -> dict[str, float]:
    started = time.perf_counter()
    written = decode(posts, lengths)
    return {"replies_per_second": len(written) / (time.perf_counter() - started), "pieces": statistics.fmean(written)}


def measure(decoders: list[Decoder], single: list[Decoder], posts: Rows) -> dict[str, object]:
    like, result = json.loads(Path(JOB.like).read_text()), {}
    for decode in decoders:
        decode(posts[:4], [[3] * 5] * 4)
    for n in filter(str.isdigit, like):
        lengths = [(each * int(n))[: int(n)] for each in like[n]["lengths"]]  # latentgen may have found fewer
        rates = [rate(decode, posts[: len(lengths)], lengths) for decode in decoders]
        result[n] = max(rates, key=lambda each: each["replies_per_second"])
    alone = list(zip(posts, like["one_post_lengths"], strict=False))
    waits = (
        [len(each) / rate(decode, [post], [each])["replies_per_second"] for post, each in alone] for decode in single
    )
    return result | {"one_post_seconds": min(map(statistics.median, waits))}


def main() -> None:
    sys.modules["torch"] = sys.modules["transformers"] = None  # only its converters need them, and they take memory
    import ctranslate2

    threads = int(os.environ.get("OMP_NUM_THREADS", os.cpu_count()))
    across, within = (
        ctranslate2.Translator(JOB.model, compute_type="int8", inter_threads=workers, intra_threads=threads // workers)
        for workers in (threads, 1)
    )
    batched = [partial(translate, across, lanes) for lanes in _LANES]
    alone = [partial(translate, translator, _LANES[0]) for translator in (across, within)]
    report(measure(batched, alone, read_ids("test.post") * 4) | {"peak_bytes": peak_bytes()})


main()
