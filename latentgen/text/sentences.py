"""Where a text's sentences end."""

import re
from itertools import pairwise

from latentgen.text.spans import blank_out, find_spans

_END = re.compile(
    r"""(?:[。！？…]+|(?<![.!?])[.!?]++(?:(?=["'’”)\]]*+(?: [^a-z]|$|[\u4e00-\u9fff]))|(?<=[!?])(?= )))"""
    r"""["'’”)\]」』）]*"""
)
_ABBREVIATION = re.compile(r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|vs|approx|e\.g|i\.e|[A-HJ-Z])|\bNo(?=\. #?0))\.")


def split_sentences(text: str) -> tuple[list[str], str]:
    """The finished sentences, each with the space before it, and whatever follows the last."""
    plain = blank_out(text, find_spans(text), "0")
    abbreviations = {match.end() for match in _ABBREVIATION.finditer(plain)}
    ends = [0, *(match.end() for match in _END.finditer(plain) if match.end() not in abbreviations)]
    return [text[start:end] for start, end in pairwise(ends)], text[ends[-1] :]
