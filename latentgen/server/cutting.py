"""Cutting a finished reply short, as OpenAI's `max_tokens` and `stop` ask. A protected span is never cut."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from latentgen.text.language import Language
from latentgen.text.spans import find_spans


class Completion(NamedTuple):
    text: str
    finish_reason: Literal["stop", "length"]
    words: int


def cut(text: str, language: Language, most_words: int | None, stops: Sequence[str]) -> Completion:
    """Up to the first stop sequence or the limit, whichever comes first."""
    in_spans = {place for start, end, _ in find_spans(text) for place in range(start + 1, end)}
    places = [place for place in range(len(text)) if place not in in_spans]
    stop = next((place for place in places if text.startswith(tuple(stops), place)), len(text))
    ends = _word_ends(text, language)
    if most_words is not None and len(ends) > most_words and stop > ends[most_words - 1]:
        kept = [end for end in ends[:most_words] if end not in in_spans]
        return Completion(text[: max(kept, default=0)], "length", most_words)
    return Completion(text[:stop], "stop", sum(bool(text[start:stop].strip()) for start in [0, *ends[:-1]]))


def _word_ends(text: str, language: Language) -> list[int]:
    ends = [0]
    for word in map(str.strip, language.split(text)):
        ends.append(max(ends[-1], text.find(word, ends[-1])) + len(word))
    return ends[1:]
