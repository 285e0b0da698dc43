"""Finding private details by the keywords before them, such as a password or a short order number."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from latentgen.text.english import tagger_lexicon
from latentgen.text.english_names import is_ordinary
from latentgen.text.spans import Span

# What may stand between a cue and its value.
_IS = (
    r"(?: (?:number|no\.?|code|id|reference|date))?(?: for (?:\w+ ){0,2}\w+(?= is))?"
    r"(?P<verb>(?:['’]s| (?:is now|is|was|will be|(?:has been |is |was )?(?:re)?(?:set|changed) to|to))? ?[:=：]?)"
    r" ?(?P<quote>['\"“]?)(?<![A-Za-z])"
)
_CHINESE_IS = r"(?:已?经?被?(?:重置|设置|修改|改|设)[为成了]?|[是为為叫])? ?[:：=]? ?[#'\"“]?"
# In a lookahead, so that one cue's value can be the next cue: "booking ref XKJQPL".
_VALUE = r"(?=(?P<value>[!#$%&*@^~_]{0,3}[A-Za-z\dÀ-ɏ](?:[!-~À-ɏ]{0,100}[A-Za-z\dÀ-ɏ!#$%&*+=@^_~])?))"

_SECRET = re.compile(
    r"(?i)\b(?:pass(?:word|code|phrase|wd)|pass(?= ?[:=])|pwd|pw|pin|cvv|cvc|otp|token|secret(?= ?[:=])|api key"
    r"|security answer|maiden name|user ?name|user id|login(?= ?:)|gamertag|(?:screen|nick) ?name"
    rf"|(?:insta(?:gram)?|ig|snap(?:chat)?|telegram|discord|skype|wechat|venmo|handle)(?= is| ?:))\b{_IS}{_VALUE}"
)
_REFERENCE = re.compile(
    r"(?i)\b(?:order|booking|reference|ref|ticket|case|invoice|account|acct|tracking|confirmation|code|key|id|card"
    r"|policy|serial|member(?:ship)?|claim|pnr|passport|zip|postcode|end(?:s|ing) (?:in|with)|ending|last (?:4|four)"
    rf"|(?P<date>born(?: on)?|birth(?:day)?|dob|exp(?:iry|ires)?(?=:? \d\d/\d\d(?!/))))\b{_IS}#?{_VALUE}"
)
_CHINESE_CUE = re.compile(
    r"(?i)(?:密[码碼]|口令|(?:验证|驗證|取件|提取|取货|兑换|激活|安全)[码碼]|令牌|密钥|用户名|[账帐帳][号號户]|[微薇]信号?"
    r"|(?<![a-z])(?:[vw]x|qq号?|id)(?![a-z])|(?:抖音|快手|小红书|旺旺|会员|[单單尾卡编工学证])[号號]|订单|后四位|邮编"
    rf"|(?P<date>生日|出生日期|有效期(?=.?\d\d/))){_CHINESE_IS}{_VALUE}"
)
# Short groups of capitals and digits, none of which is an identifier alone: QQ 12 34 56 C.
_GROUPS = re.compile(
    r"\b(?i:(?:ni|nhs|insurance|licen[cs]e|passport|member(?:ship)?|policy|tax|vat) (?:number|no\.?)|plate|reg"
    r"|registration|sort code|post(?:al)? ?code)(?i: is| ?:)? "
    r"(?=[A-Z -]{0,8}\d)([A-Z\d]{1,8}(?:[ -](?!I\b)[A-Z\d]{1,8}){1,5})(?!\w)"
)
_BORN = re.compile(r"(\d{4}年\d\d?月\d\d?[日号])(?=出生|生的)")
_CHINESE_USER_NAME = re.compile(r"(?:用户名|昵称)(?:[:：] ?|[是叫](?![什啥不哪谁我你]))([\u4e00-\u9fff]\w{1,15})(?!\w)")
_QUANTITY_FOLLOWS = re.compile(
    r"[个位次天件分秒年月元块]|小时| (?:digits|characters|days|hours|minutes|items|units|pieces|pcs|times|of)\b"
)
_LATIN_OR_DIGIT = re.compile(r"[A-Za-z\d]")
_NEXT_WORD = re.compile(r" ([a-z]+)")

_ADDRESS = re.compile(
    r"(?i:(?<!mail )(?<!ip )(?<!mac )(?<!web )\baddress(?: is| was| to| should be| ?:)|\b(?:live|living) at"
    r"|\b(?:ship|deliver)(?: it| this| them)? to(?= ?:| \d+[a-z]?,? [a-z]+ ?,)):? "
    r"(?P<value>(?:(?![.!?] | (?:and|but|not|so|please|pls|thanks|instead|now|since|by|i|my|phone|tel)\b)"
    r"[\w ,.'/#-]){6,120})"
    r"|(?<![箱件网Pp])(?:地址|住址)(?:[是为:： ]|[改换填写][成为到]){1,2}(?P<chinese>[\w#-]{5,60})"
)
_HOUSE_NUMBER = re.compile(r"\d|[一二三四五六七八九十][号栋幢楼组]")


def find_cued_identifiers(text: str, spans: Sequence[Span]) -> Iterator[tuple[int, int]]:
    """The start and end of each password, user name, short reference and date of birth. They may overlap."""
    if "生" in text or "用户名" in text or "昵称" in text:
        yield from (match.span(1) for pattern in (_BORN, _CHINESE_USER_NAME) for match in pattern.finditer(text))
    if not _LATIN_OR_DIGIT.search(text):
        return
    yield from (match.span(1) for match in _GROUPS.finditer(text))
    for pattern in (_SECRET, _REFERENCE) if text.isascii() else (_SECRET, _REFERENCE, _CHINESE_CUE):
        for cue in pattern.finditer(text):
            start, end = cue.start("value"), _end_of_value(cue, spans)
            if end and not _QUANTITY_FOLLOWS.match(text, end) and _is_identifier(text[start:end], cue):
                yield start, end


def find_cued_addresses(text: str) -> Iterator[tuple[int, int]]:
    """The rest of the clause after words such as "my address is", if it reads like an address."""
    for cue in _ADDRESS.finditer(text) if _LATIN_OR_DIGIT.search(text) or "址" in text else ():
        group = "value" if cue["value"] else "chinese"
        address = cue[group].rstrip(" ,.")
        words = [word for word in re.split("[ ,]+", address) if word.isalpha()]
        has_name = group == "chinese" or any(word.istitle() or not is_ordinary(word) for word in words)
        has_lines = "," in address and all(map(str.istitle, words))  # a house may have a name and no number
        if has_name and (has_lines or _HOUSE_NUMBER.search(address)):
            yield cue.start(group), cue.start(group) + len(address)


def _end_of_value(cue: re.Match[str], spans: Sequence[Span]) -> int | None:
    """Where the value ends, which is never inside a span. None if it is a span of another kind, such as a price."""
    start, end = cue.span("value")
    first, stop = bisect_right(spans, start, key=lambda s: s.end), bisect_left(spans, end, key=lambda s: s.start)
    if first >= stop:
        return end
    end, opening = max(end, spans[stop - 1].end), spans[first]
    may_have_marks = cue.re is _SECRET and not cue["value"].rstrip("!").isdigit()
    if opening.start > start or (may_have_marks and opening.end < end):
        return end
    may_be_a_date = cue.re is _SECRET or cue["date"] or "码" in cue[0]
    is_value = opening.kind in ("number", "code", "phone") or (opening.kind == "date" and may_be_a_date)
    return opening.end if is_value else None


def _is_identifier(value: str, cue: re.Match[str]) -> bool:
    if cue.re is _REFERENCE or cue.groupdict().get("date"):
        return sum(map(str.isdigit, value)) >= 3 or (value.isupper() and len(value) >= 5 and not is_ordinary(value))
    if word := re.fullmatch(r"([A-Za-z]+)(?:['’-][a-z]+)?!*", value):
        return len(word[1]) >= 4 and "'" not in value and _is_secret_word(word[1], cue)
    return len(value) >= 3


def _is_secret_word(word: str, cue: re.Match[str]) -> bool:
    """Whether the word is a secret, as in "my password is sunshine" but not "my password is wrong"."""
    if cue.re is _CHINESE_CUE or cue["quote"] or not is_ordinary(word):
        return True
    if cue["verb"].strip() in ("", "to"):
        return False
    following = _NEXT_WORD.match(cue.string, cue.end("value"))
    if following and (following[1] == "of" or tagger_lexicon().get(following[1]) in ("JJ", "VBN")):
        return False  # as in "is case sensitive"
    return word.istitle() or tagger_lexicon()[word.lower()] in ("NN", "NNS")
