"""Messages from the records of a log, which has one a row."""

import logging
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from latentgen.corpus.columns import plain_name
from latentgen.corpus.log_layout import LogLayout, Record, flag_of
from latentgen.corpus.messages import TOOL_KEYS, is_trained_on, spoken_content, uses_tool
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.speakers import is_unspoken
from latentgen.corpus.turns import clean_text
from latentgen.files.chat_message import Kind, Message
from latentgen.files.rows import Rows

logger = logging.getLogger(__name__)

_KINDS: dict[Kind, re.Pattern[str]] = {
    "note": re.compile("(?:internal|private)?note|internal"),
    "notice": re.compile("event|activity|system|service|notice|notification|系统.*|.*通知|拍一拍|撤回.*"),
    "media": re.compile(
        "image|photo|picture|video|audio|voice|sticker|gif|file|document|attachment|media|location"
        "|图片|语音.*|视频.*|音.*|.*表情.*|文件|位置.*|.*名片|.*链接|.*卡片.*|.*小程序|转账|.*红包.*|.*聊天记录|分享.*"
    ),
}
_WECHAT_TEXT = re.compile("1|.*文本.*|文字.*|引用.*|text|")
_WECHAT_NOTICES = ("10000", "10002")
# A group's message opens with its sender's account, and an answer ends with the message that it quotes.
_WECHAT_EXTRAS = re.compile(r"\Awxid_\w+:\n|\n+\[引用\].*", re.DOTALL)


def log_messages(rows: Rows, layout: LogLayout, log: RowLog) -> Iterator[Message]:
    """The message in each record. A conversation's records need not be together."""
    chat, chats = "", set()
    for record in log.follow(rows):
        if not isinstance(record, dict | Mapping):
            raise log.error("expected a message, with its speaker and text")
        if not record:  # an empty row, which separates conversations that have no names
            chat = chat if layout.conversation is not None else log.place
            continue
        # A spreadsheet may name a conversation only in its first row.
        chat = _cell(record, layout.conversation, log) or chat
        if message := message_of(record, layout, chat, log):
            if layout.conversation is None and (recipient := _cell(record, layout.recipient, log)):
                message = message._replace(chat="\n".join(sorted([message.speaker, recipient])))
            chats.add(message.chat)
            yield message
    if layout.conversation is None and layout.recipient is None:
        _check_unnamed(rows, layout, len(chats), log)


def message_of(record: Record, layout: LogLayout, chat: str, log: RowLog) -> Message | None:
    """The record as a message, or None if it is skipped."""
    role, content = _role(record, layout, log), record.get(layout.text)
    names = [name for column in layout.speakers if (name := _cell(record, column, log))]
    agents = [name for column in layout.agents if (name := _cell(record, column, log))]
    if layout.sent is not None and isinstance(content, str):
        content = _WECHAT_EXTRAS.sub("", content)
    text = clean_text(spoken_content(content), log)
    speaker = names[0] if names else role
    kind = "tool" if _uses_tool(record, content, role or speaker) else _kind(record, layout)
    if text and kind == "text" and not role and layout.role is None and (flag := layout.flag) is not None:
        raise log.error(f"the column {flag!r} holds {_cell(record, flag, log)[:40]!r}, and not 1 or 0")
    if not speaker and kind == "text":
        log.skip("with no speaker" if text else "with no message")
        return None
    return Message(
        chat,
        speaker,
        text,
        " ".join(filter(None, [_cell(record, column, log) for column in layout.times])),
        kind,
        role,
        (*names[1:], *agents) if role else tuple(names[1:]),
        (*agents, *filter(None, [_cell(record, column, log) for column in layout.other_names])),
        _cell(record, layout.turn, log),
        _cell(record, layout.id, log),
        is_trained_on(record),
    )


def _uses_tool(record: Record, content: Any, role: str) -> bool:
    plain = plain_name(role) if is_unspoken(role) else ""
    is_bare_text = isinstance(content, str) and "<" not in content and record.keys().isdisjoint(TOOL_KEYS)
    return (not is_bare_text or bool(plain)) and uses_tool(record, plain)  # the first test is only faster


def _cell(record: Record, column: Any, log: RowLog) -> str:
    value = None if column is None else record.get(column)
    if value is None:
        return ""
    if not isinstance(value, str) and isinstance(value, Mapping | list):  # a speaker may be an object
        value = value.get("name") or value.get("username") or value.get("id") if isinstance(value, Mapping) else ""
    return clean_text(value, log)


def _role(record: Record, layout: LogLayout, log: RowLog) -> str:
    if layout.role is not None:
        return _cell(record, layout.role, log)
    if layout.flag is None or (flag := flag_of(record.get(layout.flag))) is None:
        return ""
    return "outgoing" if flag == (layout.sent is not None) else "incoming"


def _kind(record: Record, layout: LogLayout) -> Kind:
    if layout.private is not None and flag_of(record.get(layout.private)):
        return "note"
    if layout.public is not None and flag_of(record.get(layout.public)) is False:
        return "note"
    for column in layout.kinds:
        if (kind := _named_kind(str(record.get(column) or ""), layout.sent is not None)) != "text":
            return kind
    return "text"


@lru_cache(maxsize=256)
def _named_kind(value: str, is_wechat: bool) -> Kind:
    name = plain_name(value.removesuffix(".0"))
    if is_wechat and _WECHAT_TEXT.fullmatch(name):
        return "text"
    if known := next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(name)), None):
        return known
    if is_wechat and name != "0" and (name.isdecimal() or not name.isascii()):  # it has dozens of other kinds
        return "notice" if name in _WECHAT_NOTICES else "media"
    return "text"


def _check_unnamed(rows: Rows, layout: LogLayout, conversations: int, log: RowLog) -> None:
    if layout.unknown:
        raise log.error(
            "this chat log has no column conversation_id, so pairs could cross conversations. "
            f"Give that name to the column that tells them apart ({str(layout.unknown[0])[:40]!r}?), or add one"
        )
    if conversations == 1:
        logger.warning("Note: reading %s as one chat, since it has no column conversation_id.", rows.title)
