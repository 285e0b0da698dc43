"""Telegram Desktop's JSON export, of one chat or of a whole account."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from latentgen.errors import UserError
from latentgen.files.chat_message import Kind, Message
from latentgen.files.document import Document
from latentgen.files.formats import json_values
from latentgen.files.rows import Rows

_SIGN = re.compile(r'"(?:from|actor|chats)"\s*:')
_MEDIA = ("photo", "file", "media_type", "location_information", "contact_information", "poll")


def matches(document: Document) -> bool:
    return _is_html(document) or (json_values.matches(document) and bool(_SIGN.search(document.text)))


def read(document: Document) -> list[Rows]:
    if _is_html(document):
        raise UserError(f"{document.name}: this is Telegram's HTML export. Export again with the format set to JSON.")
    return [as_messages(rows) for rows in json_values.read(document)]


def as_messages(rows: Rows) -> Rows:
    """The messages, if the rows are one export. Other JSON is left as it is."""
    start, rows = rows.peek(2)
    chats = _chats(start[0]) if len(start) == 1 and isinstance(start[0], Mapping) else []
    return Rows.of(rows.name, _messages(chats, rows.name)) if chats else rows


def _is_html(document: Document) -> bool:
    return '<div class="page_wrap">' in document.head and "<title>Exported Data</title>" in document.head


def _chats(whole: Mapping[str, Any]) -> list[Any]:
    groups = [whole.get(name) for name in ("chats", "left_chats")]
    lists = [group["list"] for group in groups if isinstance(group, Mapping) and isinstance(group.get("list"), list)]
    if lists:
        return [chat for chats in lists for chat in chats]
    messages = whole.get("messages")
    if not isinstance(messages, list) or not all(isinstance(message, Mapping) for message in messages):
        return []
    # Without Telegram's own keys, any further one may tell conversations apart.
    is_chat = any(
        "from_id" in message or "text_entities" in message or message.get("type") == "service" for message in messages
    ) or all(message.keys() <= {"id", "type", "date", "from", "text"} for message in messages)
    ids = [str(message["id"]) for message in messages if "id" in message]
    has_text = any("from" in message and "text" in message for message in messages)
    return [whole] if is_chat and has_text and len(set(ids)) == len(ids) else []


def _messages(chats: list[Any], name: str) -> Iterator[Message]:
    for number, chat in enumerate(chats, 1):
        messages = chat.get("messages", []) if isinstance(chat, Mapping) else None
        if not isinstance(messages, list) or not all(isinstance(message, Mapping) for message in messages):
            raise UserError(f"{name}: chat {number} of this Telegram export has no list of messages.")
        partner = (str(chat["name"]),) if chat.get("type") == "personal_chat" and chat.get("name") else ()
        for message in messages:
            text, account = _text(message.get("text")), str(message.get("from_id") or "")
            yield Message(
                str(number),
                str(message.get("from") or account or "Deleted Account"),
                text,
                str(message.get("date_unixtime") or message.get("date") or ""),
                _kind(message, text),
                aliases=(account,) if account else (),
                others=partner,
            )


def _text(value: Any) -> str:
    """Formatted text is a list of plain and marked parts."""
    if isinstance(value, list):
        return "".join(map(_text, value))
    return str((value.get("text") if isinstance(value, Mapping) else value) or "")


def _kind(message: Mapping[str, Any], text: str) -> Kind:
    if message.get("type") == "service":
        return "notice"
    if "forwarded_from" in message:
        return "forwarded"
    return "media" if not text.strip() and any(key in message for key in _MEDIA) else "text"
