"""Exchanges from logs that have one message a row, with its speaker and conversation."""

import contextlib
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from latentgen.corpus.columns import names_a_reply, plain_name
from latentgen.corpus.dialogues import dialogue_exchanges
from latentgen.corpus.messages import ASSISTANT_ROLES, USER_ROLES, is_unspoken_role
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.turns import Exchange, clean_text
from latentgen.files.formats.chat_export import ADVICE
from latentgen.files.rows import Rows

logger = logging.getLogger(__name__)

SAMPLE = 200  # rows from which a table's layout is told

_TEXT = re.compile(
    r"(?:message|msg|str|comment)?(?:text|content|body)|message|msg|utterance|value|(?:消息|聊天)?内容|消息|文本"
)
_SPEAKER = re.compile(
    r"(?:speaker|role|from|sender|author|talker|user)(?:name|id|type|role)?|issender|角色|发送[者人]|说话人"
)
_CONVERSATION = re.compile(
    r"(?:conversation|convo?|dialog(?:ue)?|session|chat|thread|ticket|case|call|room|interaction|会话|对话|工单)"
    r"(?:id|uuid|sid|no|num|number|name|key|ref|编?号)?|[cs]id"
)
_ORDER = re.compile(
    r"(?:turn|utterance|seq|sequence)(?:id|idx|index|no|number)?|(?:created?|sent|message)(?:at|time|date)?"
    r"|timestamp(?:ms|utc)?|datetime|date|time|ts|(?:发送)?时间"
)
_PRIVATE, _PUBLIC = re.compile("(?:is)?(?:private|internal)"), re.compile("(?:is)?public")
_KIND = re.compile("(?:message|msg|event)?(?:type|kind)")
_UNSAID_KIND = re.compile("(?:internal|private)?note|internal|event|activity|system|service|image|file|attachment")
_MESSAGE_DETAIL = re.compile("|(?:message|msg)?id|index|unnamed0|name|weight|toolcalls|toolcallid|functioncall")
_TRUE, _FALSE = ("true", "1", "yes"), ("false", "0", "no")
_DATES = ("%m/%d/%Y", "%d/%m/%Y", "%m/%d/%y", "%d/%m/%y", "%d.%m.%Y", "%Y/%m/%d", "%Y-%m-%d")
_TIMES = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")

Record = Mapping[Any, Any]


class LogLayout(NamedTuple):
    """The names of a log's columns."""

    speaker: Any
    text: Any
    conversation: Any  # or None
    order: Any  # a turn number or a time, or None
    others: dict[str, Any]  # by their plain names


def find_log_layout(sample: Sequence[Record], needs_replies: bool) -> LogLayout | None:
    """The layout of a log, or None if these first records are of another kind."""
    names = {plain_name(name): name for record in sample for name in record}
    text, conversation, order = (_first(pattern, names) for pattern in (_TEXT, _CONVERSATION, _ORDER))
    if text is None or any(names_a_reply(name, surely=True) for name in names):
        return None
    if conversation is not None and any(isinstance(record.get(conversation), list) for record in sample):
        return None
    speaker = next((name for name in names.values() if holds_roles(record.get(name) for record in sample)), None)
    if speaker is None and needs_replies:  # speakers with other names, who are refused when read
        # Beside a column of replies they are the posts' authors. But `agent` may only hold a name, again and again.
        loose = [name for name in names.values() if names_a_reply(name)]
        if not loose or (conversation is not None and all(_is_label(sample, name) for name in loose)):
            speaker = _first(_SPEAKER, names)
    if speaker is None or speaker == text:
        return None
    if conversation is None and "id" in names and _repeats(sample, names["id"], text):
        conversation = names["id"]
    others = {plain: name for plain, name in names.items() if name not in (speaker, text, conversation, order)}
    return LogLayout(speaker, text, conversation, order, others)


def holds_roles(column: Iterable[Any]) -> bool:
    """Whether a column says, for the most part, which side sent each message."""
    roles = [plain_name(value) for value in column if isinstance(value, str) and value.strip()]
    users, assistants = (sum(role in side for role in roles) for side in (USER_ROLES, ASSISTANT_ROLES))
    return users > 0 and assistants > 0 and 2 * (users + assistants + sum(map(is_unspoken_role, roles))) > len(roles)


def spans_conversations(messages: Sequence[Any]) -> bool:
    """Whether the ids in a list of messages split it into several conversations."""
    for name in messages[0]:
        plain = plain_name(name)
        is_id = plain.endswith("id") and not (_SPEAKER.fullmatch(plain) or plain == "toolcallid")
        if is_id or _CONVERSATION.fullmatch(plain):
            values = [str(x[name]) for x in messages if isinstance(x, Mapping) and x.get(name) is not None]
            if 1 < len(set(values)) < len(values):
                return True
    return False


def log_exchanges(rows: Rows, layout: LogLayout, log: RowLog) -> Iterator[Exchange]:
    """The exchanges within each conversation. `rows` are records, and a conversation's need not be together."""
    conversations: dict[str, tuple[int, list[tuple[str, Record]]]] = {}
    name = ""
    for record in log.follow(rows):
        if not isinstance(record, Mapping):
            raise log.error("expected a message, with its speaker and text")
        if not record:  # an empty row, which separates conversations that have no names
            name = name if layout.conversation is not None else log.place
            continue
        if not (record.get(layout.speaker) or record.get(layout.text)):
            log.skip("with no message")
            continue
        role = _role(record.get(layout.speaker), log)
        # A spreadsheet may name a conversation only in its first row.
        name = clean_text(record.get(layout.conversation), log) or name
        if _is_said(record, layout):
            message = {**record, "role": role, "content": record.get(layout.text) or ""}
            place = clean_text(record.get(layout.order), log)
            conversations.setdefault(name, (log.number, []))[1].append((place, message))
    if layout.conversation is None:
        _check_unnamed(rows, layout, len(conversations), log)
    key = _order_key({place for _, messages in conversations.values() for place, _ in messages})
    ordered = Rows(rows.name, rows.unit, lambda: iter(conversations.values()), section=rows.section)
    for messages in log.follow(ordered):
        yield from dialogue_exchanges([message for _, message in sorted(messages, key=lambda x: key(x[0]))], log)


def _role(speaker: Any, log: RowLog) -> str:
    role = plain_name(speaker) if isinstance(speaker, str) else ""
    if role in USER_ROLES or role in ASSISTANT_ROLES or is_unspoken_role(role):
        return role
    raise log.error(
        f"this is a chat log, and the speaker {str(speaker or '')[:40]!r} is not a known role, "
        f"so it is unclear whose turns are the replies. {ADVICE}"
    )


def _is_said(record: Record, layout: LogLayout) -> bool:
    """Whether the record is a message to the other side, and not a help desk's internal note or event."""
    for plain, name in layout.others.items():
        for column, values in ((_PRIVATE, _TRUE), (_PUBLIC, _FALSE)):
            if column.fullmatch(plain) and plain_name(record.get(name)) in values:
                return False
        if _KIND.fullmatch(plain) and _UNSAID_KIND.fullmatch(plain_name(record.get(name))):
            return False
    return True


def _check_unnamed(rows: Rows, layout: LogLayout, conversations: int, log: RowLog) -> None:
    known = (_MESSAGE_DETAIL, _SPEAKER, _ORDER, _PRIVATE, _PUBLIC, _KIND)
    if unknown := [name for plain, name in layout.others.items() if not any(x.fullmatch(plain) for x in known)]:
        raise log.error(
            "this chat log has no column conversation_id, so pairs could cross conversations. "
            f"Give that name to the column that tells them apart ({str(unknown[0])[:40]!r}?), or add one"
        )
    if conversations == 1:
        logger.warning("Note: reading %s as one conversation, since it has no column conversation_id.", rows.title)


def _order_key(values: set[str]) -> Callable[[str], Any]:
    """Return a sort key from the first format that parses every turn number or time, or one that keeps the order."""
    formats = [f"{date} {time}" for date in _DATES for time in _TIMES]
    readers: list[Callable[[str], Any]] = [float, _iso_time, *(partial(_time, form) for form in formats)]
    for read in readers:
        with contextlib.suppress(ValueError, OverflowError, OSError):
            return {value: read(value) for value in values}.__getitem__
    return lambda _: 0


def _iso_time(text: str) -> float:
    return datetime.fromisoformat(text.removesuffix(" UTC")).timestamp()


def _time(form: str, text: str) -> datetime:
    return datetime.strptime(text.replace(",", ""), form)


def _first(pattern: re.Pattern[str], names: Mapping[str, Any]) -> Any:
    return next((name for plain, name in names.items() if pattern.fullmatch(plain)), None)


def _is_label(sample: Sequence[Record], name: Any) -> bool:
    return 2 * len({str(record.get(name)) for record in sample}) <= len(sample)


def _repeats(sample: Sequence[Record], name: Any, text: Any) -> bool:
    """Whether different messages share a value of this column."""
    messages = {(str(record.get(name)), str(record.get(text))) for record in sample if record.get(name)}
    return len({value for value, _ in messages}) < len(messages)
