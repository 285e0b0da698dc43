"""Tagging many texts at once."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from latentgen.text.language import Language, Tagged

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_CHUNK = 2000
# How many texts make a worker worth the second or two that it takes to start.
_TEXTS_FOR_WORKER, _TEXTS_FOR_JIEBA_WORKER = 100_000, 6000


def tag_all(language: Language, texts: Sequence[str]) -> Iterator[Tagged]:
    """Each text's words and tags, in order."""
    chunks = [texts[start : start + _CHUNK] for start in range(0, len(texts), _CHUNK)]
    return chain.from_iterable(in_chunks(_tag_chunk, language, chunks, len(texts)))


def in_chunks(
    work: Callable[[Language, Chunk], Result], language: Language, chunks: Sequence[Chunk], texts: int
) -> Iterator[Result]:
    """Apply `work` to each chunk, in order, on several cores when there are enough texts to gain by it."""
    workers = texts // (_TEXTS_FOR_JIEBA_WORKER if language.tagger == "jieba" else _TEXTS_FOR_WORKER)
    if workers < 2:
        return (work(language, chunk) for chunk in chunks)

    from joblib import Parallel, cpu_count, delayed

    pool = Parallel(n_jobs=min(cpu_count(), workers), return_as="generator", idle_worker_timeout=5)
    return pool(delayed(work)(language, chunk) for chunk in chunks)


def _tag_chunk(language: Language, texts: Sequence[str]) -> list[Tagged]:
    return [language.tag(text) for text in texts]
