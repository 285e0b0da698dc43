"""Words that must never appear in a reply."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby

import torch
from torch import Tensor

from latentgen.corpus.turns import legible
from latentgen.decoding.constraints import BeamState, Constraint
from latentgen.text.language import Language
from latentgen.text.tokenizer import RESERVED, UNKNOWN, Tokenizer

# Part of a word, in scripts that put spaces between words. In the others a banned word counts wherever it stands.
_LETTER = r"[^\W_\u2e80-\U0010ffff]"


class Bans:
    """The search is kept from each word's usual spellings, and a draft that spells one some other way is dropped."""

    def __init__(self, words: Sequence[str], language: Language, tokenizer: Tokenizer) -> None:
        words = [word for word in map(language.normalize, map(legible, words)) if word]
        self._pattern = re.compile("|".join(_as_whole(_fold(word)) for word in words)) if words else None
        spellings = {each for word in words for each in spellings_of(word, language.split, tokenizer)}
        if words and not language.word_gap:
            spellings |= {(i,) for i, token in enumerate(tokenizer.tokens, start=RESERVED) if self.found_in(token)}
        self.spellings = sorted(spellings, key=len)

    def constraint(self, device: torch.device) -> Constraint:
        """Forbids the last token of each spelling, after the others."""
        by_length = [torch.tensor(list(group), device=device) for _, group in groupby(self.spellings, key=len)]

        def forbid(probs: Tensor, beams: BeamState) -> None:
            for spellings in by_length:  # [B, length]
                if (start := beams.history.shape[1] - spellings.shape[1] + 1) > 0:
                    last = spellings[:, -1]
                    begun = (beams.history[:, None, start:] == spellings[:, :-1]).all(-1) & (last < probs.shape[1])
                    probs.scatter_(1, last * begun, 0.0)

        return forbid

    def found_in(self, text: str) -> bool:
        return self._pattern is not None and self._pattern.search(_fold(text)) is not None


bans_of = lru_cache(maxsize=8)(Bans)


def spellings_of(text: str, split: Callable[[str], list[str]], tokenizer: Tokenizer) -> list[tuple[int, ...]]:
    """The tokens of a word or phrase in each usual case. The first is the text as given, inside a reply."""
    forms = [split(form) for form in dict.fromkeys((text, text.lower(), text.capitalize(), text.upper()))]
    if not tokenizer.marks_word_ends:  # it may spell a word differently after a space
        spaced = [[" ", *form] for form in forms]
        forms = spaced + forms if re.match(_LETTER, text) else forms + spaced
    spellings = dict.fromkeys(tuple(tokenizer.encode_reply(form, {})) for form in forms)
    return [spelling for spelling in spellings if spelling and UNKNOWN not in spelling]


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def _as_whole(word: str) -> str:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, word[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, word[-1]) else ""
    return before + re.escape(word) + after
