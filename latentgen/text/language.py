"""What latentgen needs to know about a language."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, NamedTuple


class Tagged(NamedTuple):
    """Words and their tags. Each word keeps the spacing before it, so that they rebuild the text."""

    words: list[str]
    tags: list[str]

    @property
    def text(self) -> str:
        return "".join(self.words)


class Language(ABC):
    name: str  # the `language` setting
    tagger: str  # the package that finds words and tags, or "given" when the text brings its own
    word_gap = " "  # what usually stands between two words
    tag_meanings: ClassVar[dict[str, str]] = {}
    defaults: ClassVar[dict[str, object]] = {}  # settings whose best value differs in this language

    def normalize(self, text: str) -> str:
        """The text without the spacing that carries no meaning."""
        return " ".join(text.split())

    def tidy(self, text: str) -> str:
        """The text as a careful person would type it. Models read and write this form."""
        return self.normalize(text)

    @abstractmethod
    def tag(self, text: str) -> Tagged:
        """Split the normalised text into words, and tag them."""

    def split(self, text: str) -> list[str]:
        """The words of `tag`, where those alone are needed."""
        return self.tag(text).words

    def words(self, text: str) -> list[str]:
        """The lower-cased words that the measures count."""
        return bare_words(self.split(text))


def bare_words(words: Iterable[str]) -> list[str]:
    return [word.strip().lower() for word in words]
