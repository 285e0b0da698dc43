"""Words that must never appear in a reply."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from latentgen.corpus.turns import legible
from latentgen.text.backbone_vocabulary import BackboneVocabulary
from latentgen.text.language import Language
from latentgen.text.vocabulary import RESERVED, UNKNOWN, Vocabulary

# Part of a word, in scripts that put spaces between words. In the others a banned word counts wherever it stands.
_LETTER = r"[^\W_\u2e80-\U0010ffff]"


class Bans:
    """The search is kept from each word's usual spellings, and a draft that spells one some other way is dropped."""

    def __init__(self, words: Sequence[str], language: Language, vocabulary: Vocabulary | BackboneVocabulary) -> None:
        words = [word for word in map(language.normalize, map(legible, words)) if word]
        self._pattern = re.compile("|".join(_as_whole(_fold(word)) for word in words)) if words else None
        cased = {form for word in words for form in (word, word.lower(), word.capitalize(), word.upper())}
        forms = [language.split(form) for form in cased]
        if not vocabulary.marks_word_ends:  # it may spell a word differently after a space
            forms += [[" ", *form] for form in forms]
        spellings = {tuple(vocabulary.encode_reply(form, {})) for form in forms}
        if words and not language.word_gap:
            spellings |= {(i,) for i, piece in enumerate(vocabulary.pieces, start=RESERVED) if self.found_in(piece)}
        self.spellings = [spelling for spelling in spellings if spelling and UNKNOWN not in spelling]

    def found_in(self, text: str) -> bool:
        return self._pattern is not None and self._pattern.search(_fold(text)) is not None


bans_of = lru_cache(maxsize=8)(Bans)


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def _as_whole(word: str) -> str:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, word[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, word[-1]) else ""
    return before + re.escape(word) + after
