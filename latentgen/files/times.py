"""The times of messages, in the styles that apps and spreadsheets write them."""

import contextlib
import re
import warnings
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache

_MORNING = r"a\.?\s?m\.?|上午|凌晨|清晨|早上|午前|오전|vorm\.|morgens|ÖÖ|ص|da manhã|da madrugada"
_LATER = r"p\.?\s?m\.?|中午|下午|傍晚|晚上|午後|오후|nachm\.|mittags|abends|ÖS|م|da tarde|da noite"
_HALF_DAY = f"(?i:{_MORNING}|{_LATER})"
DATE = r"\d{1,4}(?:[./-]|\. |年)\d{1,2}(?:[./-]|\. |月)\d{1,4}[.日]?"
CLOCK = rf"(?:{_HALF_DAY}\s?)?\d{{1,2}}[:.]\d\d(?:[:.]\d\d)?(?:\s?{_HALF_DAY}(?!\w))?"

_DATE, _IS_LATER = re.compile(rf"(?<![\d:]){DATE}(?![\d:])"), re.compile(_LATER, re.IGNORECASE)
_CLOCK = re.compile(
    rf"(?:({_HALF_DAY})\s?)?(?<!\d)(\d{{1,2}})[:.](\d\d)(?:[:.](\d\d(?:\.\d+)?))?(?:\s?({_HALF_DAY})(?!\w))?"
)
_NUMBER, _DIGITS = re.compile(r"\d+(?:\.\d+)?(?:[eE]\+?\d\d?)?"), re.compile(r"\d+")
_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)\s*$")
_ORDERS = {"month first": "%m %d %Y", "day first": "%d %m %Y", "year first": "%Y %m %d"}
_DAY = 86_400
_SPREADSHEET_DAYS, _SPREADSHEET_1970 = range(30_000, 70_000), 25_569


class UnreadableTimeError(ValueError):
    """Its argument is the first text that is no time, or that does not fit the order of the dates before it."""


def read_times(texts: Iterable[str]) -> dict[str, dict[str, float]]:
    """Each text as seconds, under every order of day, month and year that fits them all."""
    certain: dict[str, float] = {}
    readings: dict[str, dict[str, float]] = {order: {} for order in _ORDERS}
    for text in dict.fromkeys(texts):
        try:
            if (seconds := _machine_time(text)) is not None:
                certain[text] = seconds
            elif date := _DATE.search(text):
                days, clock = _midnights(date[0]), _time_of_day(f"{text[: date.start()]} {text[date.end() :]}")
                if not readings.keys() <= days.keys():
                    readings = {order: times for order, times in readings.items() if order in days}
                for order, times in readings.items():
                    times[text] = days[order] + clock
            else:
                certain[text] = _worded_time(text)
        except (ValueError, OverflowError):
            raise UnreadableTimeError(text) from None
        if not readings:
            raise UnreadableTimeError(text)
    if not any(readings.values()):
        return {"year first": certain}
    return {order: certain | times for order, times in readings.items()}


def _machine_time(text: str) -> float | None:
    """Read ISO 8601, a Unix time in any unit, or a spreadsheet's count of days."""
    if not _NUMBER.fullmatch(text):
        with contextlib.suppress(ValueError):
            return _seconds(datetime.fromisoformat(text.removesuffix(" UTC")))
        return None
    if len(text) == 14 and text.isdecimal():
        return _seconds(datetime.strptime(text, "%Y%m%d%H%M%S"))
    number = float(text)
    if int(number) in _SPREADSHEET_DAYS:
        return (number - _SPREADSHEET_1970) * _DAY
    if number < 1e8:
        raise ValueError(text)
    while number > 1e11:
        number /= 1000
    return number


@lru_cache(maxsize=20_000)
def _midnights(date: str) -> dict[str, float]:
    """The start of the day, under each order in which the three numbers are a date."""
    numbers = " ".join(f"{int(number):02}" for number in _DIGITS.findall(date))
    found = {}
    for order, form in _ORDERS.items():
        for year in ("%Y", "%y"):
            with contextlib.suppress(ValueError):
                found[order] = _seconds(datetime.strptime(numbers, form.replace("%Y", year)))
    return found


def _time_of_day(text: str) -> float:
    if not (clock := _CLOCK.search(text)):
        if _DIGITS.search(text):
            raise ValueError(text)
        return 0
    hour, minute, half = int(clock[2]), int(clock[3]), clock[1] or clock[5]
    if hour > 24 or minute > 59:
        raise ValueError(text)
    if half and hour <= 12:
        is_later = bool(_IS_LATER.fullmatch(half)) and (half, hour) not in (("晚上", 12), ("中午", 11))
        hour = hour % 12 + 12 * is_later
    offset = _OFFSET.search(text, clock.end())
    ahead = int(offset[1] + "1") * (int(offset[2]) * 60 + int(offset[3])) if offset else 0
    return (hour * 60 + minute - ahead) * 60 + float(clock[4] or 0)


def _worded_time(text: str) -> float:
    """Read a time whose month is a word. The clock is read apart, so that the slow parser sees each day once."""
    clock = _CLOCK.search(text)
    return _worded_day(_CLOCK.sub("00:00", text, count=1)) + (_time_of_day(clock[0]) if clock else 0)


@lru_cache(maxsize=20_000)
def _worded_day(text: str) -> float:
    from dateutil import parser

    with warnings.catch_warnings(action="ignore"):  # about zones that it does not know, which shift all times alike
        first, second = (parser.parse(text, default=datetime(2000, month, month)) for month in (1, 3))
    if first != second:  # the text lacks a day or a month
        raise ValueError(text)
    return _seconds(first)


def _seconds(time: datetime) -> float:
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
