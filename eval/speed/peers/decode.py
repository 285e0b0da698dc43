"""Hugging Face `generate` and CTranslate2 on one trained model. Both get piece ids and give piece ids."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import ctranslate2
import torch
from ctranslate2.converters.transformers import MBartLoader
from job import END, JOB, PAD, START, UNKNOWN, read_ids, report
from torch.nn.utils.rnn import pad_sequence
from transformers import MBartForConditionalGeneration

# From posts and the replies wanted for each, to the length of every reply.
Decoder = Callable[[list[list[int]], int], list[int]]
_LANES = (128, 512)  # replies in a batch; each decoder is credited with its better


def generate(model: torch.nn.Module, lanes: int, posts: list[list[int]], n: int) -> list[int]:
    how = {"do_sample": True, "temperature": JOB.temperature, "top_k": 0, "num_return_sequences": n} if n > 1 else {}
    posts, lengths = sorted(posts, key=len), []
    for start in range(0, len(posts), lanes // n):
        ids = pad_sequence(list(map(torch.tensor, posts[start : start + lanes // n])), batch_first=True)
        replies = model.generate(ids, attention_mask=ids != PAD, max_new_tokens=JOB.longest, **how)
        lengths += (replies > END).sum(1).tolist()
    return lengths


def translate(translator: ctranslate2.Translator, lanes: int, posts: list[list[int]], n: int) -> list[int]:
    how = {"sampling_topk": 0, "sampling_temperature": JOB.temperature, "num_hypotheses": n} if n > 1 else {}
    batch = min(lanes // n, -(-len(posts) // translator.num_translators))
    results = translator.translate_batch(
        [list(map(str, post)) for post in posts],
        max_batch_size=batch,
        beam_size=1,
        max_decoding_length=JOB.longest,
        **how,
    )
    return [len(reply) for result in results for reply in result.hypotheses]


def convert(model: torch.nn.Module) -> str:
    model.config.normalize_before = True
    spec, folder = MBartLoader().get_model_spec(model), Path(JOB.model, "ctranslate2")
    for register in (spec.register_source_vocabulary, spec.register_target_vocabulary):
        register(list(map(str, range(model.config.vocab_size))))
    config = spec.config
    config.bos_token, config.eos_token, config.unk_token = str(START), str(END), str(UNKNOWN)
    config.decoder_start_token = str(START)
    spec.validate()
    spec.optimize()
    folder.mkdir(exist_ok=True)
    spec.save(str(folder))
    return str(folder)


def rate(decode: Decoder, posts: list[list[int]], n: int) -> dict[str, float]:
    started = time.perf_counter()
    lengths = decode(posts, n)
    return {"replies_per_second": len(lengths) / (time.perf_counter() - started), "pieces": statistics.fmean(lengths)}


def measure(decoders: list[Decoder], single: list[Decoder], posts: list[list[int]]) -> dict[str, object]:
    for decode in decoders:
        decode(posts[:4], 5)
    result: dict[str, object] = {}
    for n, count in JOB.posts.items():
        rates = [rate(decode, posts[:count], int(n)) for decode in decoders]
        result[n] = max(rates, key=lambda each: each["replies_per_second"])
    waits = ([5 / rate(decode, [post], 5)["replies_per_second"] for post in posts[: JOB.alone]] for decode in single)
    return result | {"one_post_seconds": min(map(statistics.median, waits))}


def main() -> None:
    model, posts = MBartForConditionalGeneration.from_pretrained(JOB.model).eval(), read_ids("test.post") * 4
    threads, folder = torch.get_num_threads(), convert(model)
    across, within = (
        ctranslate2.Translator(folder, compute_type="int8", inter_threads=workers, intra_threads=threads // workers)
        for workers in (threads, 1)
    )
    batched = [partial(translate, *way) for way in product([across], _LANES)]
    alone = [partial(translate, translator, _LANES[0]) for translator in (across, within)]
    ways = [partial(generate, model, lanes) for lanes in _LANES]
    with torch.inference_mode():
        report({"CTranslate2": measure(batched, alone, posts), "generate": measure(ways, ways[:1], posts)})


main()
