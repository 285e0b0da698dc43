"""A workbook's numbers and dates as Excel shows them under a format code, in English."""

import calendar
import datetime
import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

Moment = datetime.datetime | datetime.date | datetime.time | datetime.timedelta

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|上午/下午|e[+-]|y+|m+|d+|h+|s+|.', re.IGNORECASE | re.DOTALL
)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<>": operator.ne, "<": operator.lt, ">": operator.gt}
_FRACTION = re.compile(r"([#0?]+ +)?[#0?]+/(?:([#?]+)|([1-9]\d*))")
_DIGITS = ("0", "#", "?")
_HALF_DAYS = {"am/pm": ("AM", "PM"), "a/p": ("A", "P"), "上午/下午": ("上午", "下午")}
_ELAPSED = {"[h": 3600, "[m": 60, "[s": 1}
# Excel shows these built-in formats in the order of the reader's own country.
_REGIONAL = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd h:mm"}
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)
_DAY_ZERO = datetime.datetime(1899, 12, 30)


def format_number(value: float, code: str) -> str:
    """Format a number by an Excel format code: 0.15 under `0%` is `15%`."""
    if code in ("General", "@", ""):
        return _general(value)
    tokens, sign = _section_for(value, _sections(code))
    number = abs(Decimal(_general(value))).scaleb(2 * tokens.count("%"))
    places = [place for place, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        shown = (_general(abs(value)) if token.lower() in ("general", "@") else _literal(token) for token in tokens)
        return sign + "".join(shown).strip()
    start, end = places[0] - (tokens[places[0] - 1 : places[0]] == (".",)), places[-1] + 1
    while end < len(tokens) and (tokens[end] in ",." or tokens[end].isdecimal() or tokens[end] == "/"):
        end += 1
    before, after = ("".join(map(_literal, part)) for part in (tokens[:start], tokens[end:]))
    digits = _digits(number, tokens[start:end])
    return (sign * bool(digits.strip("0., ")) + (before + digits + after).strip()).strip()


def format_datetime(value: Moment, code: str) -> str:
    """Format a date or time by an Excel format code, such as `1 Mar` under `d mmm`."""
    moment = _as_datetime(value)
    tokens = _sections(_REGIONAL.get(code, code))[0]
    lowered = [token.lower() for token in tokens]
    fields = [(place, token.lstrip("[")[0]) for place, token in enumerate(lowered) if re.match(r"\[?[ymdhs]", token)]
    if not fields:
        return str(value).removesuffix(" 00:00:00")
    # An `m` means minutes after hours or before seconds, and otherwise the month.
    kinds = " " + "".join(kind for _, kind in fields) + " "
    minutes = {place for k, (place, _) in enumerate(fields) if kinds[k] == "h" or kinds[k + 2] == "s"}
    hour = moment.hour if _HALF_DAYS.keys().isdisjoint(lowered) else moment.hour % 12 or 12
    fraction = iter(f"{moment.microsecond:06}")
    shown = []
    for place, token in enumerate(lowered):
        month = moment.minute if place in minutes else moment.month
        numbers = {"m": month, "d": moment.day, "h": hour, "s": moment.second}
        if token in _HALF_DAYS:
            shown.append(_HALF_DAYS[token][moment.hour >= 12])
        elif re.fullmatch(r"\[(h+|m+|s+)\]", token):
            shown.append(f"{int((moment - _DAY_ZERO).total_seconds()) // _ELAPSED[token[:2]]:0{len(token) - 2}}")
        elif token[0] == "y":
            shown.append(str(moment.year) if len(token) > 2 else f"{moment.year % 100:02}")
        elif token[0] in "md" and len(token) > 2:
            name = calendar.month_name[moment.month] if token[0] == "m" else calendar.day_name[moment.weekday()]
            shown.append(name[: {"mmm": 3, "ddd": 3, "mmmmm": 1}.get(token)])
        elif token[0] in numbers:
            shown.append(f"{numbers[token[0]]:0{len(token)}}")
        else:
            shown.append(next(fraction, "0") if token == "0" else _literal(tokens[place]))
    return "".join(shown).strip()


@lru_cache(maxsize=256)
def _sections(code: str) -> list[tuple[str, ...]]:
    """The tokens of the code's parts, which are for positive numbers, negative ones, zero and text."""
    sections: list[tuple[str, ...]] = [()]
    for token in _TOKEN.findall(code):
        sections[-1:] = [sections[-1], ()] if token == ";" else [(*sections[-1], token)]
    return sections


def _section_for(value: float, sections: list[tuple[str, ...]]) -> tuple[tuple[str, ...], str]:
    """The section that shows this number, and the minus sign if the section has none of its own."""
    sign = "-" * (value < 0)
    conditions = [next(filter(None, map(_CONDITION.fullmatch, section)), None) for section in sections]
    if any(conditions):
        for section, condition in zip(sections, conditions, strict=True):
            if not condition or _COMPARISONS.get(condition[1], operator.eq)(value, float(condition[2])):
                return section, "" if "-" in section or "\\-" in section else sign
    if value < 0 and len(sections) > 1:
        return sections[1], ""
    return sections[2 if value == 0 and len(sections) > 2 else 0], sign


def _digits(number: Decimal, tokens: tuple[str, ...]) -> str:
    if fraction := _FRACTION.fullmatch("".join(map(_literal, tokens))):
        return _fraction(number, *fraction.groups())
    for place, token in enumerate(tokens):
        if token.lower() in ("e+", "e-"):
            power = number.adjusted() if number else 0
            exponent = f"{power:+0{len(tokens) - place}}".removeprefix("+" if token[1] == "-" else "")
            return f"{_digits(number.scaleb(-power), tokens[:place])}E{exponent}"
    while tokens[-1:] == (",",):  # a last comma counts in thousands
        number, tokens = number.scaleb(-3), tokens[:-1]
    point = tokens.index(".") if "." in tokens else len(tokens)
    slots = "".join(token for token in tokens[point:] if token in _DIGITS)
    whole, _, decimals = f"{number.quantize(Decimal(1).scaleb(-len(slots)), context=_ROUNDING):f}".partition(".")
    decimals = decimals.rstrip("0").ljust(slots.rfind("0") + 1, "0")
    return _whole(whole.lstrip("0").rjust(tokens[:point].count("0"), "0"), tokens[:point]) + (
        "." + decimals if point < len(tokens) else ""
    )


def _whole(digits: str, tokens: tuple[str, ...]) -> str:
    """Fill the integer part's slots with digits from the right, around text such as the dash of `000-0000`."""
    if "," in tokens:
        return re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", digits)
    shown = ""
    for token in reversed(tokens):
        shown, digits = (digits[-1:] + shown, digits[:-1]) if token in _DIGITS else (_literal(token) + shown, digits)
    return digits + shown


def _fraction(number: Decimal, mixed: str | None, slots: str | None, fixed: str | None) -> str:
    below = int(fixed) if fixed else Fraction(number).limit_denominator(10 ** len(slots or "?") - 1).denominator
    above = round(number * below)
    if not mixed:
        return f"{above}/{below}"
    whole, above = divmod(above, below)
    return f"{whole or ''} {above}/{below}".strip() if above else str(whole)


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency with its locale, as in [$€-407]
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in "[_*":  # colours, conditions and padding
        return ""
    return token[1:] if token.startswith("\\") else token.strip('"')


def _general(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _as_datetime(value: Moment) -> datetime.datetime:
    if isinstance(value, datetime.timedelta):
        return _DAY_ZERO + value
    if isinstance(value, datetime.time):
        return datetime.datetime.combine(_DAY_ZERO, value)
    return value if isinstance(value, datetime.datetime) else datetime.datetime.combine(value, datetime.time())
