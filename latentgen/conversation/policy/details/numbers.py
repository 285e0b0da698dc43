"""Whole numbers in English and Turkish words."""

import re

from latentgen.conversation.policy.details.mentions import END, START, Mention, fold_aligned

_SMALL = {
    word: step * place
    for step, first, words in [
        (1, 1, "one two three four five six seven eight nine ten"),
        (1, 11, "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"),
        (10, 2, "twenty thirty forty fifty sixty seventy eighty ninety"),
        (1, 1, "bir iki uc dort bes alti yedi sekiz dokuz"),
        (10, 1, "on yirmi otuz kirk elli altmis yetmis seksen doksan"),
    ]
    for place, word in enumerate(words.split(), first)
} | {"fourty": 40}
_SCALES = {"hundred": 100, "yuz": 100, "thousand": 1000, "grand": 1000, "bin": 1000, "million": 10**6, "milyon": 10**6}
_WORDS = sorted((_SMALL | _SCALES).keys() - {"on"}, key=len, reverse=True)
# Turkish "on" is ten, and an English preposition.
_TEN = r"on(?= ?(?:bir|iki|uc|dort|bes|alti|yedi|sekiz|dokuz|bin|milyon|lira|tl\b|dolar|avro|euro\b))"
NUMBER_WORD = f"(?:{'|'.join(_WORDS)}|{_TEN})"
IN_WORDS = (
    rf"(?:a (?=hundred|thousand|grand|million))?{NUMBER_WORD}(?:(?:(?<=red|and) and |[ -]?){NUMBER_WORD}){{0,15}}"
)
_IN_WORDS = re.compile(f"{START}(?<![a-z]'){IN_WORDS}{END}")  # not the suffix of "Ahmet'ten"
ALSO_WORDS = ("one", "bir", "grand", "bin", "yuz", "yedi", "alti")  # alone, these seldom mean a number


def read_number(folded: str) -> int | None:
    """The value of number words. None if they are not one number: "two fifty" could be 2.50 or 250."""
    total, group, room, last_scale = 0, 0, 100, 10**9
    for word in re.findall(f"{NUMBER_WORD}|on", folded):
        if word in _SMALL:
            if _SMALL[word] >= room:
                return None
            group, room = group + _SMALL[word], 10 if _SMALL[word] % 10 == 0 else 0
        elif (scale := _SCALES[word]) == 100 and group < 100:
            group, room = 100 * (group or 1), 100
        elif 100 < scale < last_scale:
            total, group, room, last_scale = total + scale * (group or 1), 0, 100, scale
        else:
            return None
    return total + group


def numbers_in_words(text: str) -> list[Mention]:
    """Find the numbers that are written in words, each with its value in digits."""
    matches = (match for match in _IN_WORDS.finditer(fold_aligned(text)) if match[0] not in ALSO_WORDS)
    return [Mention(str(number), *match.span()) for match in matches if (number := read_number(match[0]))]


def with_digits(text: str) -> str:
    for digits, start, end in reversed(numbers_in_words(text)):
        text = text[:start] + digits + text[end:]
    return text
