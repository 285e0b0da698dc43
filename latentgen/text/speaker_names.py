"""Finding the names of a chat's own speakers in its text. They are private however often they occur."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from latentgen.text import english_names
from latentgen.text.folding import fold
from latentgen.text.once import once

_HAN = "\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_HAN}]|[^\W_{_HAN}]+")
_HAN_RUN = re.compile(f"[{_HAN}]{{2,}}")
_TITLE = re.compile(english_names.TITLE, re.IGNORECASE)
_GREETED = re.compile(
    rf"(?i:\b(?:{english_names.GREETING}|this is|i['’]?m|i am|it['’]s|regards|cheers)"
    r"|[您你]好|谢谢|我[是叫]|@)[,，]? ?$"
)
_ENDS_CLAUSE = re.compile(r"\s*(?:[^\w\s'’]|$)")
_ADDRESSED = re.compile(r"(?i: here\b| speaking\b)|[,，]?[您你]好")
_OPENS_SENTENCE = re.compile(r"(?:^|[.!?…。！？])[\W_]*$")
_ACTS = re.compile(r"['’]s\b| (?:will|can|is|was|has|had|does|did|and|or|from|at|says|said|told|sent|\w+ed)\b")
_COMMON_IN_CHINESE = 2e-5  # a word's share of running text
_PHONE_DIGITS = 9  # that stay the same with or without the country's code
_LOOK_AROUND = 24  # characters

Tokens = tuple[str, ...]


class SpeakerNames:
    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = sorted(set(names))
        self._forms: set[Tokens] = set()  # whole names, and their parts
        self._whole: set[Tokens] = set()
        self._phones: set[str] = set()
        for name in self.names:
            self._add(name)
        self._joined = {"".join(form) for form in self._forms}
        self._lengths: dict[str, set[int]] = defaultdict(set)  # of the forms that open with each token
        for form in self._forms:
            self._lengths[form[0]].add(len(form))

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and end of each name, or of each word of a name that has spaces."""
        matches = list(_TOKEN.finditer(text)) if self._forms else []
        tokens, done = [fold(match[0]) for match in matches], 0
        for place, token in enumerate(tokens):
            if place < done or token not in self._lengths:
                continue
            for length in sorted(self._lengths[token], reverse=True):
                form, parts = tuple(tokens[place : place + length]), matches[place : place + length]
                start, end = parts[0].start(), parts[-1].end()
                if form in self._forms and self._is_name(form, text, start, end):
                    words = re.finditer(r"\S+", text[start:end]) if not _HAN_RUN.fullmatch("".join(form)) else ()
                    yield from [(start + word.start(), start + word.end()) for word in words] or [(start, end)]
                    done = place + length
                    break

    def reveals(self, key: str) -> bool:
        """Whether the key of a detail holds a name: as one, as a handle or an e-mail's own part, or as a phone."""
        if key.isdecimal():
            return key[-_PHONE_DIGITS:] in self._phones
        if "@" not in key and ("." in key or "/" in key):  # a link
            return False
        words = re.findall(r"[^\W\d_]+", own := fold(key.lstrip("@").partition("@")[0]))
        if "@" in key:
            words = [word for word in words if not english_names.is_ordinary(word) or english_names.is_listed(word)]
            return not self._joined.isdisjoint(words)
        return not self._joined.isdisjoint([*words, "".join(_TOKEN.findall(own))])

    def _add(self, name: str) -> None:
        tokens = tuple(map(fold, _TOKEN.findall(name)))
        if "".join(tokens).isdecimal():
            self._phones.add("".join(str(int(digit)) for digit in "".join(tokens))[-_PHONE_DIGITS:])
        elif len("".join(tokens)) > 1:
            self._whole.add(tokens)
            parts = [(x,) for x in tokens if len(x) > 1 and not x.isdecimal() and not _TITLE.fullmatch(x)]
            runs = [tuple(run) for run in _HAN_RUN.findall(name)]
            given = [run[-2:] for run in runs if len(run) in (3, 4)]  # the name without its surname
            self._forms.update([tokens], parts, runs, given)

    def _is_name(self, form: Tokens, text: str, start: int, end: int) -> bool:
        """Whether it stands as a name here. One that is also a word, such as Will, needs a sign of that."""
        word, before = "".join(form), text[max(0, start - _LOOK_AROUND) : start]
        is_chinese = bool(_HAN_RUN.fullmatch(word))
        if is_chinese:
            if len(text[start:end].replace(" ", "")) > len(word):  # punctuation parts its characters
                return False
            is_a_word = word in _common_chinese()
        else:
            is_a_word = len(word) < 3 or all(map(english_names.is_ordinary, form))
        if text.startswith(("'t", "’t"), end):  # Don, in "Don't"
            return False
        if not is_a_word:
            return True
        ends_clause = bool(_ENDS_CLAUSE.match(text, end))
        is_capital = text[start].isupper()
        could_be = form in self._whole or english_names.is_listed(word)
        if _GREETED.search(before) and (ends_clause or (is_capital and could_be)):
            return True
        if not could_be:
            return False
        if _ADDRESSED.match(text, end) and (is_capital or _OPENS_SENTENCE.search(before)):
            return True
        if not is_capital:
            return False
        return len(form) > 1 or ends_clause or not _OPENS_SENTENCE.search(before) or bool(_ACTS.match(text, end))


NO_SPEAKERS = SpeakerNames()


@once
def _common_chinese() -> frozenset[str]:
    from wordfreq import get_frequency_dict

    return frozenset(word for word, share in get_frequency_dict("zh", "small").items() if share > _COMMON_IN_CHINESE)
