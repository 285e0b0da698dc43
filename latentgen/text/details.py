"""Finding the details that could be private: identifiers, names and addresses."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from latentgen.text.chinese_names import find_chinese_names
from latentgen.text.english import tagger_lexicon
from latentgen.text.english_names import find_latin_names, is_ordinary
from latentgen.text.spans import MASK, Kind, Span, blank_out, find_spans

_IDENTIFIERS = {"code", "phone", "email", "link", "handle", "address"}


class Detail(NamedTuple):
    start: int
    end: int
    kind: Kind
    key: str  # the same however the detail is spaced or capitalised
    introduced: bool = False  # a name that a speaker gives as their own
    full_name: str = ""  # the key of the longer name that it is a word of: two common words can make a rare name

    @property
    def keys(self) -> set[str]:
        return {self.key, self.full_name or self.key}


_LATIN, _HAN = re.compile("[A-Za-z]{2}"), re.compile("[\u4e00-\u9fff]")
_HAN_HANDLE = re.compile(r"(?<![A-Za-z\d])@[\w-]{0,30}[\u4e00-\u9fff][\w-]{0,30}")
_MIXED_CASE_TOKEN = re.compile(r"(?<![\w-])(?=(?:[A-Za-z_-]{0,50}?[a-z][A-Z]){3})[A-Za-z_-]{12,}")

# Some identifiers show only by the words before them.
_VALUE = r"""(?=(?P<value>[!#$%&*@^~_]{0,3}[A-Za-z\dÀ-ɏ](?:[!-~À-ɏ]*[A-Za-z\dÀ-ɏ!#$%&*+=@^_~])?))"""
_IS = (
    r"(?: (?:number|no\.?|code|id|reference))?(?: for (?:\w+ ){0,2}\w+(?= is))?"
    r"(?P<verb>(?:['’]s| (?:is now|is|was|will be|(?:has been |is |was )?(?:re)?(?:set|changed) to|to))? ?[:=：]?)"
    r" ?['\"“]?(?<![A-Za-z])"
)
_SECRET_WORDS = "pass(?:word|code|phrase)|pwd|pw|pin|cvv|cvc|otp|token|secret(?= ?[:=])|api key|user ?name|user id"
_SECRET = re.compile(rf"(?i)\b(?:{_SECRET_WORDS})\b{_IS}{_VALUE}")
_REFERENCE = re.compile(
    r"(?i)\b(?:order|booking|reference|ref|ticket|case|invoice|account|tracking|confirmation|code|key|id|card|policy"
    rf"|serial|member|end(?:s|ing) (?:in|with)|ending|(?P<birth>born(?: on)?|birth(?:day)?|dob))\b{_IS}#?{_VALUE}"
)
_CHINESE_CUE = re.compile(
    r"(?:密码|口令|验证码|令牌|密钥|用户名|账号|帐号|[微薇]信号?|QQ号?|单号|订单|尾号|卡号|编号|工号|(?P<birth>生日|出生日期))"
    rf"(?:已?经?被?(?:重置|设置|修改|改|设)[为成了]?|[是为叫])? ?[:：=]? ?[#'\"“]?{_VALUE}"
)
_UNIT = re.compile(r"[个位次天件分秒小年月元块]| (?:digits|characters|days|hours|minutes|items|times|of)\b")


def find_details(text: str, is_english: bool) -> list[Detail]:
    """The text's identifiers, names and addresses, in order. A mask counts as a detail of its kind."""
    spans = find_spans(text)
    found: list[tuple[int, int, Kind, bool]] = [(*cued, "code", False) for cued in _cued_identifiers(text, spans)]
    found += [(*match.span(), "handle", False) for match in _HAN_HANDLE.finditer(text)] if "@" in text else []
    found += [(*span, False) for span in spans if span.kind in _IDENTIFIERS or MASK.fullmatch(text, *span[:2])]
    words = blank_out(text, spans)
    if _LATIN.search(words):
        found += [(*match.span(), "code", False) for match in _MIXED_CASE_TOKEN.finditer(words)]
        found += [(start, end, "name", own) for start, end, own in find_latin_names(words, is_english)]
    if _HAN.search(words):
        found += [(start, end, "name", own) for start, end, own in find_chinese_names(words)]

    details, taken = [], bytearray(len(text) if found else 0)
    for start, end, kind, introduced in found:  # where two overlap, the first found wins
        if not any(taken[start:end]):
            taken[start:end] = b"\1" * (end - start)
            details.append(Detail(start, end, kind, _key(text[start:end], kind), introduced))
    return _with_full_names(sorted(details), text)


def _with_full_names(details: list[Detail], text: str) -> list[Detail]:
    groups: list[list[Detail]] = []
    for detail in details:
        last = groups[-1][-1] if groups else None
        if last and last.kind == detail.kind == "name" and text[last.end : detail.start] == " ":
            groups[-1].append(detail)
        else:
            groups.append([detail])
    return [
        each._replace(full_name=" ".join(word.key for word in group)) if len(group) > 1 else each
        for group in groups
        for each in group
    ]


def _key(detail: str, kind: Kind) -> str:
    if kind == "address":  # a reply often gives the street without the town
        detail = re.sub(r"(?<=[A-Za-z]), [A-Z][a-z]+\b(?! \d).*", "", detail)
    return (detail if kind in ("email", "link") else re.sub(r"[ ().+!-]", "", detail)).casefold()


def _cued_identifiers(text: str, spans: Sequence[Span]) -> Iterator[tuple[int, int]]:
    """Passwords, PINs, short order numbers and dates of birth."""
    patterns = ([_SECRET, _REFERENCE] if _LATIN.search(text) else []) + ([] if text.isascii() else [_CHINESE_CUE])
    for pattern in patterns:
        for match in pattern.finditer(text):
            (start, end), value = match.span("value"), match["value"]
            inside = [span for span in spans if span.start < end and span.end > start]
            kind = inside[0].kind if inside and inside[0].start <= start else None
            if pattern is not _SECRET or value.rstrip("!").isdigit():
                end = inside[0].end if kind else end
            end = max([end, *(span.end for span in inside if span.start < end)])
            whole = kind and inside[0].end == end
            if whole and kind not in ("number", "code", "phone", "date" if match.groupdict().get("birth") else None):
                continue
            if _is_identifier(text[start:end], match) and not _UNIT.match(text, end):
                yield start, end


def _is_identifier(value: str, cue: re.Match[str]) -> bool:
    if cue.re is _REFERENCE:
        return sum(map(str.isdigit, value)) >= 3 or (value.isupper() and len(value) >= 5 and not is_ordinary(value))
    word = re.fullmatch(r"([A-Za-z]+)(?:['-][a-z]+)*!*", value)
    if not word:
        return len(value) >= 3
    # As in "my password is sunshine", and not "my password is wrong" or "a password reset".
    stated = cue.re is _CHINESE_CUE or cue["verb"].strip() not in ("", "to")
    is_noun = tagger_lexicon().get(word[1].lower(), "NN") in ("NN", "NNS", "NNP")
    return len(word[1]) >= 4 and "'" not in value and ((stated and is_noun) or not is_ordinary(word[1]))
