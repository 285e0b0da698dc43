"""Text exports of WeChat and QQ, with the time and the speaker on a line above each message."""

import re
from collections.abc import Iterator
from itertools import pairwise

from latentgen.files.chat_message import Message
from latentgen.files.document import Document
from latentgen.files.rows import Numbered, Rows
from latentgen.files.text import iter_lines
from latentgen.files.times import CLOCK, DATE

_TIME, _NAME = rf"(?P<time>{DATE}\s{CLOCK})", r"(?P<name>[^\s,;|][^\t,;|]{0,59}?)"
_STYLES = [re.compile(rf"{_TIME} +{_NAME}[:：]?"), re.compile(rf"{_NAME} +[(（]?{_TIME}[)）]?[:：]?")]
_ACCOUNT = re.compile(r"(.+?) ?[(<]([\w.@-]{5,})[)>]")  # QQ writes it after the name
_NEW_CHAT, _HEADING = re.compile("消息对象[:：].*"), re.compile("={20,}|消息分组[:：].*|消息记录（.*")
_NOTICE = re.compile(
    r"(?:你|对方|[\"“].{1,40}[\"”] ?)(?:撤回了一条消息|拍了拍.*)|你已添加了.*现在可以开始聊天了。?|以上是打招呼的内容"
)


def matches(document: Document) -> bool:
    return _style_of(document) is not None


def read(document: Document) -> list[Rows]:
    style = _style_of(document)
    assert style
    return [Rows(document.name, "line", lambda: _messages(document.text, style))]


def _style_of(document: Document) -> re.Pattern[str] | None:
    head = [line for line in document.head if not (_HEADING.fullmatch(line) or _NEW_CHAT.fullmatch(line))]
    for style in _STYLES:
        opens = [bool(style.fullmatch(line)) for line in head]
        with_text = sum(this and not following for this, following in pairwise(opens))
        if with_text > 1 and 2 * with_text > sum(opens) and (opens[0] or 3 * with_text > len(head)):
            return style
    return None


def _messages(text: str, style: re.Pattern[str]) -> Numbered:
    for number, chat, opening, lines in _entries(text, style):
        said = "\n".join(lines)
        if opening is None or _NOTICE.fullmatch(said) or opening["name"].startswith("系统消息"):
            if opening or said:
                yield number, Message(chat, "", "", kind="notice")
            continue
        name, *account = named.groups() if (named := _ACCOUNT.fullmatch(opening["name"])) else (opening["name"],)
        yield number, Message(chat, name, said, opening["time"], "text" if said else "media", aliases=tuple(account))


def _entries(text: str, style: re.Pattern[str]) -> Iterator[tuple[int, str, re.Match[str] | None, list[str]]]:
    """Each entry's line number, chat, opening line and text. A title has no opening line."""
    start, chat, opening = 1, "", None
    lines: list[str] = []
    for number, line in enumerate(map(str.strip, iter_lines(text)), 1):
        if (match := style.fullmatch(line)) or _NEW_CHAT.fullmatch(line):
            yield start, chat, opening, lines
            start, chat, opening, lines = number, chat if match else line, match, []
        elif line and not _HEADING.fullmatch(line):
            lines.append(line)
    yield start, chat, opening, lines
