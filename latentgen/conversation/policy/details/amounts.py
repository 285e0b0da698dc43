"""Sums of money, told apart from a message's other numbers."""

import re

from latentgen.conversation.policy.details.mentions import BLANK, END, START, Mention, any_of, blank, fold_aligned
from latentgen.conversation.policy.details.numbers import ALSO_WORDS, IN_WORDS, NUMBER_WORD, read_number
from latentgen.conversation.policy.details.people import is_known_name
from latentgen.conversation.policy.details.times import find_times

_CURRENCIES = {
    "USD": r"\$|usd|dollars?|bucks?|dolar|美元|美金",
    "EUR": "€|euros?|eur|avro|欧元",
    "GBP": "£|gbp|pounds?|quid|sterlin|英镑",
    "CNY": "¥|cny|rmb|yuan|元|块钱?|人民币",
    "TRY": "₺|tl|lira",
    "other": "cents?|pence|kurus|yen|jpy|rupees?|inr|₹|francs?|chf|cad|aud|pesos?|btc|港[币元]|日元|毛|角",
}
_CURRENCY = "|".join(_CURRENCIES.values())
_NUMERALS = "零〇一二两三四五六七八九十百千万亿"
_DIGITS = r"(?:\d{1,3}(?: \d{3})+(?![\d.,]\d)|\d+(?:[.,]\d+)*)"
_SCALE = rf"(?: ?(?:k|m|hundred|thousand|grand|million|bin|milyon)(?![a-z])|(?: ?[百千万亿]+\d*)+[{_NUMERALS}]*)"
_AMOUNT = re.compile(
    rf"(?:(?P<before>[$€£¥₺₹]|{START}(?:usd|eur|gbp|rmb|cny)) ?|{START}(?<![.]\.)|(?=[{_NUMERALS}]))"
    rf"(?:(?P<digits>\.?{_DIGITS}{_SCALE}?)|(?<![a-z]')(?P<words>{IN_WORDS})|(?P<chinese>[{_NUMERALS}]+(?:点[{_NUMERALS}]+)?))"
    rf"(?: ?(?P<after>{_CURRENCY})(?:(?<=块)[\d一二三四五六七八九]毛?(?![\d{_NUMERALS}]))?(?!\d))?"
    rf"(?P<suffix>(?<=tl|ra)'?(?:y[ia]|ye|lik))?(?:(?<![a-z\d])|{END})"
)
_VAGUE_CHINESE = re.compile("^[百千万亿]|[一二两三四五六七八九]{2}")  # 千万别, 两三百
_PART_BEFORE = re.compile(r"(?:\d[-–/:]|(?:^| )[-−]|#|%|[几第]|(?:half|couple|few) (?:of )?|half (?:of )?a )$")
_PART_AFTER = re.compile(r"[-–/:]\d|[多几来]| ?(?:%|percent|bucuk|and a half)")
_LABEL = any_of(
    "(?:account|acct|card|invoice|bill|order|ref|reference|number|no\\.|id|code|phone|flat|room|apartment|ending"
    "|ending in|ending with|at|on|in|by|before|after|until|for|the|other"
    "|sonu|numarasi|hesap|fatura|daire|yuzde) ?[:#]? ?$",
    "(?:尾号|卡号|账号|帐号|账户|号码|电话|手机号?|单号|订单)[是为:]? ?$",
)
_NEXT_WORD = re.compile(r" ?([a-z']+|[个位次笔张份件台岁楼分的])")
_MAY_FOLLOW = set(
    "to for from please pls instead now today then and or not no but only over thanks thank right i is it will would "
    "actually sorry each ok yes olsun olacak olmali yap yapalim yapin gonder gonderin gonderelim yolla aktar at havale "
    "degil yerine lutfen ve ya hayir pardon da de on at by".split()
)
_ALTERNATIVE = any_of("(?:no|or|and|mean|meant|it|sorry|actually|ve|yok|hayir|pardon|degil),? $", "[,;给是成]\\s?$")
_LONGEST_BARE = 7  # digits; more make an account or a phone number
_HINT = any_of(
    rf"(?<!')(?!(?:one|bir){END}){NUMBER_WORD}+|{_CURRENCY}|(?<=, )(?:one|bir|on)$"
    r"|amount|sum|too much|round|tutar\w*|miktar\w*",
    r"\d|[百千万](?![别不])|金额|太[多少]|[美欧港日][元币]",
)


def find_amounts(text: str, answering: bool = False) -> list[Mention]:
    """Find sums of money, each as the user wrote it, except that English and Turkish number words become digits."""
    folded = blank(fold_aligned(text), find_times(text))
    matches = [match for match in _AMOUNT.finditer(folded) if _is_whole(match)]
    has_currency = any(match["before"] or match["after"] for match in matches)
    return [
        Mention(_value(text, match), *match.span())
        for match in matches
        if match["before"] or match["after"] or _is_bare_amount(match, has_currency, answering)
    ]


def mentions_amount(text: str) -> bool:
    """Whether the text seems to be about an amount, even if none can be read from it."""
    return bool(_HINT.search(blank(fold_aligned(text), find_times(text))))


def same_amount(said: str, known: str) -> bool:
    """Whether `said` repeats the known amount. It may leave the currency out, but not add or change one."""
    (number, currency), (known_number, known_currency) = _parts(said), _parts(known)
    return number == known_number and currency in (None, known_currency)


def _parts(amount: str) -> tuple[str, str | None]:
    folded = fold_aligned(amount)
    for code, names in _CURRENCIES.items():
        if match := re.search(names, folded):
            return folded.replace(match[0], "").strip(), match[0] if code == "other" else code
    return folded, None


def _is_whole(match: re.Match[str]) -> bool:
    """Whether the match is one exact number, and not part of a range, a share or a longer code."""
    if _PART_BEFORE.search(match.string[: match.start()]) or _PART_AFTER.match(match.string, match.end()):
        return False
    if match["words"]:
        return read_number(match["words"]) is not None
    return not _VAGUE_CHINESE.search(match["chinese"] or "")


def _is_bare_amount(match: re.Match[str], beside_currency: bool, answering: bool) -> bool:
    before, after = match.string[: match.start()], match.string[match.end() :]
    if answering and not (before + after).strip(" .!"):
        return True
    if match["words"] in ALSO_WORDS or (match["chinese"] and not re.search("[十百千万]", match["chinese"])):
        return False
    if re.match(rf"0\d|\d{{{_LONGEST_BARE + 1}}}", match[0]) or _LABEL.search(before):
        return False
    word = _NEXT_WORD.match(after)
    if word and not (word[1] in _MAY_FOLLOW or is_known_name(word[1].partition("'")[0])):
        return False  # it counts something: "2 tickets"
    return not beside_currency or bool(_ALTERNATIVE.search(before.replace(BLANK, ""))) or after.startswith(" to ")


def _value(text: str, match: re.Match[str]) -> str:
    start, end = match.start(), match.start("suffix") if match["suffix"] else match.end()
    if not match["words"]:
        return text[start:end]
    unit = text[match.end("words") : end]
    return f"{text[start : match.start('words')]}{read_number(match['words'])}{unit}"
