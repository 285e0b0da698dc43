"""What can be read off an utterance without any model: its words, and the paper's side features."""

import math
import re

from latentgen.text.folding import fold

_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"  # scripts without spaces, in which each character counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+|\S")
_MARKS = "?!.,:;-\"'"
SIDE_FEATURES = 2 * len(_MARKS) + 3


def words_of(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def side_features(text: str, tokens: int) -> list[float]:
    """Length in characters and in tokens, which punctuation marks occur and which ends it, and a capital start."""
    folded = fold(text)
    return [
        math.log1p(len(text)) / 2 - 1.5,
        math.log1p(tokens) / 2 - 1,
        float(text[:1].isupper()),
        *(float(mark in folded) for mark in _MARKS),
        *(float(folded.endswith(mark)) for mark in _MARKS),
    ]
