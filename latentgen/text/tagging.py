"""Tagging many texts at once."""

from collections.abc import Iterator, Sequence

from latentgen.text.language import Language, Tagged

_CHUNK = 2000
# Only jieba is slow enough to repay the seconds that workers take to start, and only on this many texts.
_PARALLEL_FROM = 12_000


def tag_all(language: Language, texts: Sequence[str]) -> Iterator[Tagged]:
    """Each text's words and tags, in order, on every core when that is faster."""
    if language.tagger != "jieba" or len(texts) < _PARALLEL_FROM:
        yield from map(language.tag, texts)
        return

    from joblib import Parallel, cpu_count, delayed

    chunks = [texts[start : start + _CHUNK] for start in range(0, len(texts), _CHUNK)]
    workers = Parallel(n_jobs=min(cpu_count(), len(chunks) // 3), return_as="generator", idle_worker_timeout=5)
    for tagged in workers(delayed(_tag_chunk)(language, chunk) for chunk in chunks):
        yield from tagged


def _tag_chunk(language: Language, texts: Sequence[str]) -> list[Tagged]:
    return [language.tag(text) for text in texts]
