"""Features of a reply that need only its words and how common they are."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import fmean

import wordfreq

from latentgen.metrics.overlap import f1
from latentgen.text.language import Language

# On the Zipf scale, where 6 is once in a thousand words. Commoner words add no content, and rarer ones count as 2.
_COMMON, _RAREST = 6.0, 2.0
_ENOUGH_CONTENT = 2.0  # about one word such as "umbrella"


def word_features(turns: Sequence[str], reply: str, language: Language) -> dict[str, float]:
    """`turns` are the context and the post."""
    words, said = _words(reply, language), [_words(turn, language) for turn in turns]
    zipf = {word: _zipf(word, language) for word in words}
    content = math.fsum(max(0.0, _COMMON - zipf[word]) for word in zipf.keys() - set().union(*said))
    bigrams = _bigrams(words, language)
    return {
        "commonness": fmean([zipf[word] for word in words] or [_COMMON]),
        "blandness": math.exp(-content / _ENOUGH_CONTENT),  # 1 if it has only common words and the dialogue's own
        "copying": max(f1(set(bigrams), set(_bigrams(turn, language))) for turn in said) ** 2,
        "repetition": 1 - len(set(bigrams)) / len(bigrams),
    }


@lru_cache(maxsize=16)  # a dialogue's turns come again with each of its replies
def _words(text: str, language: Language) -> list[str]:
    if language.word_gap:
        return wordfreq.tokenize(text, language.name)
    # For Chinese, wordfreq's own tokeniser would load jieba's cache from the shared temporary folder.
    return [word.lower() for word in language.words(text) if word.isalnum()]


def _zipf(word: str, language: Language) -> float:
    if language.word_gap:
        return wordfreq.zipf_frequency(word, language.name, minimum=_RAREST)
    known = wordfreq.get_frequency_dict(language.name)
    frequency = known.get(word) or min(known.get(character, 0.0) for character in word)
    return max(_RAREST, wordfreq.freq_to_zipf(frequency)) if frequency else _RAREST


def _bigrams(words: Sequence[str], language: Language) -> list[str]:
    """Of characters in Chinese, where one changed word can move the boundaries of others."""
    return list(map(" ".join, pairwise(["", *(words if language.word_gap else "".join(words)), ""])))
