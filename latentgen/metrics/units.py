"""Tokenising text for the metrics."""

from collections.abc import Iterable, Sequence

from latentgen.errors import UserError
from latentgen.text.language import Language, Tagged, bare_words
from latentgen.text.spans import find_spans
from latentgen.text.tagging import tag_all

UNITS = ("word", "char", "given")

Words = tuple[str, ...]


def ngrams(words: Sequence[str], order: int) -> list[Words]:
    return list(zip(*(words[start:] for start in range(order)), strict=False))


class Splitter:
    """Splits texts into lower-cased words, characters, or the pieces between the text's own spaces."""

    def __init__(self, language: Language, unit: str = "word") -> None:
        if unit not in UNITS:
            raise UserError(f"There is no unit '{unit}'. Choose from: {', '.join(UNITS)}.")
        self.language = language
        self.unit = unit
        self._tagged: dict[str, Tagged] = {}

    def tag(self, texts: Iterable[str]) -> list[Tagged]:
        """Tag the texts, with a cache, since controls and reports ask for the same texts again."""
        texts = list(texts)
        new = [text for text in dict.fromkeys(texts) if text not in self._tagged]
        self._tagged.update(zip(new, tag_all(self.language, new), strict=True))
        return [self._tagged[text] for text in texts]

    def without_tags(self, text: str) -> str:
        """Strip the user's own tags from `word/TAG` text, so that no metric counts them."""
        return "".join(self.language.split(text)) if self.language.tagger == "given" and "/" in text else text

    def split(self, texts: Iterable[str]) -> list[Words]:
        texts = map(self.without_tags, texts)
        if self.unit == "given":
            return [tuple(text.lower().split()) for text in texts]
        if self.unit == "char":
            return [tuple("".join(self.language.normalize(text).lower().split())) for text in texts]
        if type(self.language).split is Language.split:  # it has no quicker way to words than through its tagger
            texts = list(texts)
            return [
                tuple(self.language.words(text) if find_spans(text) else bare_words(tagged.words))
                for text, tagged in zip(texts, self.tag(texts), strict=True)
            ]
        return [tuple(self.language.words(text)) for text in texts]

    def split_groups(self, groups: Sequence[Sequence[str]]) -> list[list[Words]]:
        """Split every group's texts in one go, so that the tagger can use all cores."""
        split = iter(self.split(text for group in groups for text in group))
        return [[next(split) for _ in group] for group in groups]
