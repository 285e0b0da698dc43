"""What latentgen needs to know about a language."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cache
from typing import ClassVar, NamedTuple, Self, get_args

from latentgen.text.spans import SPAN_MARK, Kind, apply_outside_spans, find_spans, replace_spans


class Tagged(NamedTuple):
    """Words and their tags. Each word keeps the spacing before it, so that they rebuild the text."""

    words: list[str]
    tags: list[str]

    @property
    def text(self) -> str:
        return "".join(self.words)


class Entry(NamedTuple):
    """A word of a tagger's dictionary. A contraction has two tags."""

    word: str
    tags: tuple[str, ...]
    frequency: float  # its share of running text


class Language(ABC):
    name: str  # the `language` setting
    tagger: str  # the package that finds words and tags, or "given" when the text brings its own
    word_gap = " "  # what usually stands between two words
    whole_spans = True
    span_tags: ClassVar[dict[Kind, str]] = {}
    tag_meanings: ClassVar[dict[str, str]] = {}
    defaults: ClassVar[dict[str, object]] = {}  # settings whose best value differs in this language
    base_model: str | None = None  # the default generator; from scratch if there is none
    language_model_defaults: ClassVar[dict[str, object]] = {}  # the same as `defaults`, with such a generator

    def normalize(self, text: str) -> str:
        """The text without the spacing that carries no meaning."""
        return " ".join(text.split())

    def tidy(self, text: str) -> str:
        """The text as a careful person would type it, with its protected spans unchanged. Models use this form."""
        return apply_outside_spans(self._tidy, " ".join(text.split()))

    def _tidy(self, text: str) -> str:
        return self.normalize(text)

    @abstractmethod
    def segment(self, text: str) -> Tagged:
        """The tagger's own words and tags for the normalised text."""

    def tag(self, text: str) -> Tagged:
        """The words and tags that patterns are made of: the tagger's, except that a protected span is one word."""
        text = " ".join(text.split())
        if not (spans := find_spans(text) if self.whole_spans else ()):
            return self.segment(text)
        words, tags = self.segment(replace_spans(text, spans, SPAN_MARK * len(spans)))
        places = (place for place, word in enumerate(words) if word.endswith(SPAN_MARK))
        for place, (start, end, kind) in zip(places, spans, strict=True):
            words[place], tags[place] = words[place].replace(SPAN_MARK, text[start:end]), self.span_tags[kind]
        return Tagged(words, tags)

    def split(self, text: str) -> list[str]:
        """Return the words of `tag`, without their tags. A subclass may have a faster way."""
        return self.tag(text).words

    def words(self, text: str) -> list[str]:
        """The lower-cased words that the measures count, which are the tagger's own."""
        return bare_words(self.segment(text).words)

    def dictionary(self) -> Iterable[Entry]:
        """The words that the tagger knows, but for the very rare."""
        return ()

    def unsegmented(self, text: str) -> tuple[str, str, Sequence[int] | None]:
        """Return the text, a copy without tags to search for details, and the copy's offsets in it if they differ."""
        return text, text, None

    @cache  # noqa: B019 (languages last as long as the process)
    def with_split_spans(self) -> Self:
        """Return a copy whose `tag` may split a protected span, as it did for models of formats 1 and 2."""
        other = copy.copy(self)
        other.whole_spans = False
        return other


def bare_words(words: Iterable[str]) -> list[str]:
    return [word.strip().lower() for word in words]


def tags_for_spans(number: str, name: str, other: str) -> dict[Kind, str]:
    numbers: list[Kind] = ["number", "price", "date", "code", "phone"]
    names: list[Kind] = ["name", "address"]
    return dict.fromkeys(get_args(Kind), other) | dict.fromkeys(numbers, number) | dict.fromkeys(names, name)
