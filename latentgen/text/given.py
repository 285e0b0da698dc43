from itertools import accumulate

from latentgen.text.language import Language, Tagged
from latentgen.text.spans import kind_of


class Given(Language):
    """Any language, with the user's own words and tags: `Bugün/NOUN hava/NOUN güzel/ADJ`."""

    name = "given"
    tagger = "given"
    whole_spans = False  # the user's words stand

    def unsegmented(self, text: str) -> tuple[str, str, list[int] | None]:
        text = self.normalize(text)
        words, tags = self.segment(text)
        if not any(tags):
            return text, text, None
        starts = accumulate((len(word) + len(tag) + 1 for word, tag in zip(words, tags, strict=True)), initial=0)
        places = [
            place for start, word in zip(starts, words, strict=False) for place in range(start, start + len(word))
        ]
        return text, "".join(words), places

    def segment(self, text: str) -> Tagged:
        words = text.split()
        tags = [""] * len(words)
        parts = [word.rpartition("/") for word in words]
        # Unless every word has a tag, a slash is just text, as in "and/or".
        if all(word and tag for word, _, tag in parts) and not all(map(_has_its_own_slash, words)):
            words, tags = [word for word, _, _ in parts], [tag for _, _, tag in parts]
        return Tagged([" " * (place > 0) + word for place, word in enumerate(words)], tags)


def _has_its_own_slash(word: str) -> bool:
    """Whether what follows the last slash is no tag, as in 24/7 or a link."""
    stem, _, ending = word.rpartition("/")
    return (stem[-1:].isdigit() and ending.isdigit()) or (not ending.isupper() and kind_of(word) == "link")
