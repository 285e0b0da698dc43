"""CTranslate2 in int8. The shared start is its static prompt, and a post's drafts are hypotheses of one prompt."""

import os
import sys
from collections import Counter

from drafting import Post, Write, measure
from job import JOB
from tokenizers import Tokenizer

_TOP_K = 20  # in place of `min_p`, which it lacks; quicker than sampling from every token


def start(shared: list[int], _: list[Post]) -> Write:
    os.environ.update(CT2_USE_MKL=str(int(JOB.mkl)), CT2_PACKED_GEMM="1")
    sys.modules["torch"] = sys.modules["transformers"] = None  # only its converters need them, and they take memory
    import ctranslate2

    threads = {"inter_threads": JOB.workers, "intra_threads": JOB.threads // JOB.workers}
    generator = ctranslate2.Generator(JOB.model, compute_type="int8", max_queued_batches=-1, **threads)
    spell = Tokenizer.from_file(f"{JOB.export}/tokenizer.json").id_to_token

    def submit(posts: list[Post]) -> list:
        written = Counter[tuple[int, int]]()

        def is_over(step: ctranslate2.GenerationStepResult) -> bool:
            written[step.batch_id, step.hypothesis_id] += 1
            return written[step.batch_id, step.hypothesis_id] >= posts[step.batch_id].lengths[step.hypothesis_id]

        return generator.generate_batch(
            [list(map(spell, post.prompt)) for post in posts],
            static_prompt=list(map(spell, shared)),
            include_prompt_in_result=False,
            num_hypotheses=len(posts[0].lengths),
            sampling_temperature=JOB.temperature,
            sampling_topk=_TOP_K,
            end_token=[],
            callback=is_over,
            asynchronous=True,
        )

    def write(posts: list[Post]) -> list[list[list[int]]]:
        pending = [(group, submit([posts[i] for i in group])) for group in groups(posts)]
        found = {i: each.result() for group, results in pending for i, each in zip(group, results, strict=True)}
        return [found[i].sequences_ids for i in range(len(posts))]

    return write


def groups(posts: list[Post]) -> list[list[int]]:
    """What a prompt has beyond its batch's shortest is read again for each draft, so that is held to `slack` tokens."""
    found: list[list[int]] = []
    drafts, most = len(posts[0].lengths), -(-len(posts) // JOB.workers)
    for i in sorted(range(len(posts)), key=lambda i: len(posts[i].prompt)):
        if (
            not found
            or len(found[-1]) == most
            or drafts * (len(posts[i].prompt) - len(posts[found[-1][0]].prompt)) > JOB.slack
        ):
            found.append([])
        found[-1].append(i)
    return sorted(found, key=len, reverse=True)


measure(start)
