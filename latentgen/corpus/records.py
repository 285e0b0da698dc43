"""Exchanges from records: the dicts and lists of JSON, Parquet, data sets and Python."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from latentgen.corpus.bags import Bag
from latentgen.corpus.chat_logs import log_messages
from latentgen.corpus.chats import Chats
from latentgen.corpus.columns import Columns, Layout, find_layout, missing_columns
from latentgen.corpus.dialogues import dialogue_exchanges, prompt_texts
from latentgen.corpus.log_layout import SAMPLE, find_log_layout, spans_conversations
from latentgen.corpus.messages import is_message, speaker_of, uses_tool
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.turns import Exchange, check_turn_count, clean_text, clean_texts, reply_texts
from latentgen.files.chat_message import Message
from latentgen.files.rows import Rows


def unwrap(rows: Rows, columns: Columns) -> list[Rows]:
    """Return the records inside a file that is one object: `{"train": [...], "valid": [...]}`, or columns."""
    start, rows = rows.peek(2)
    if len(start) == 1 and isinstance(whole := start[0], Mapping) and rows.section is None:
        layout = find_layout(list(whole), columns, rows.title)
        if records := _from_columns(whole, layout):
            return [Rows.of(rows.name, records)]
        lists = {str(key): value for key, value in whole.items() if _is_collection(value, columns)}
        if layout.dialogue:  # one conversation, whatever other lists, such as `tools`, stand beside it
            dialogue = list(whole)[layout.dialogue[0]]
            lists = lists if dialogue in lists else {}
        if lists and not (layout.post and layout.context) and not (layout.has_pairs and layout.response):
            return [Rows.of(rows.name, value, key) for key, value in lists.items()]
    return [rows]


def as_posts(rows: Rows) -> Rows:
    """Read a file that is one array of texts as posts, and not as one dialogue. Other rows are unchanged."""
    start, rows = rows.peek(2)
    if len(start) == 1 and isinstance(texts := start[0], list) and all(isinstance(text, str) for text in texts):
        return Rows.of(rows.name, [{"post": text} for text in texts])
    return rows


def record_exchanges(rows: Rows, columns: Columns, log: RowLog, chats: Chats) -> Iterator[Exchange]:
    """The exchanges in the records. The messages of a log or an export go to `chats` instead."""
    start, rows = rows.peek(SAMPLE)
    if start and isinstance(start[0], Message):
        chats.add_export(log.follow(rows), log)
        return
    sample = [record for record in start if isinstance(record, Mapping)]
    if sample and not columns and (log_layout := find_log_layout(sample, chats.takes_names)):
        chats.add(log_messages(rows, log_layout, log), log, tickets=log_layout.has_tickets)
        return
    layouts: dict[tuple[Any, ...], Layout] = {}
    for record in log.follow(rows):
        if isinstance(record, (dict, Mapping)):
            names = tuple(record)
            layout = layouts.get(names) or layouts.setdefault(names, find_layout(names, columns, log.place))
            if layout.has_pairs or (layout.has_posts and not chats.needs_replies):
                yield from layout_exchanges(list(record.values()), layout, log, chats)
            else:
                log.skip("without the columns needed", missing_columns(names, columns))
        elif _is_collection(record, columns):
            yield from record_exchanges(Rows.of(log.place, record), columns, log, chats)
        elif isinstance(record, (list, tuple)):
            if not chats.takes(record, log):
                yield from dialogue_exchanges(record, log)
        elif isinstance(record, Bag):
            values = (record.post, record.responses, record.context)
            yield from layout_exchanges(values, Layout((0,), (1,), (2,)), log, chats)
        else:
            log.skip("of the wrong type", "expected an object with a post and replies, or a list of turns")


def layout_exchanges(values: Sequence[Any], layout: Layout, log: RowLog, chats: Chats) -> Iterator[Exchange]:
    if layout.dialogue:
        dialogue = values[layout.dialogue[0]]
        if not isinstance(dialogue, list | tuple):
            log.skip("without a list of turns", "the dialogue column does not hold a list of turns")
        elif not chats.takes(dialogue, log):
            yield from dialogue_exchanges(dialogue, log)
        return
    read_context = clean_texts if layout.post else prompt_texts
    turns = [turn for position in layout.context for turn in read_context(values[position], log)]
    if len(layout.post) > 1:
        turns.append(" ".join(text for position in layout.post for text in clean_texts(values[position], log)))
    elif layout.post:
        post = values[layout.post[0]]
        turns += [clean_text(post, log)] if isinstance(post, str) else prompt_texts(post, log) or [""]
    check_turn_count(len(turns), log)
    replies = [reply for position in layout.response for reply in reply_texts(values[position], log)]
    yield turns[-1] if turns else "", replies, tuple(turns[:-1])


def _is_collection(value: Any, columns: Columns) -> bool:
    """Whether it is a list of records, and not one dialogue's turns."""
    if not isinstance(value, (list, tuple)) or not value or isinstance(value[0], str):
        return False
    first = next((item for item in value if item is not None), None)
    if isinstance(first, Mapping):
        if uses_tool(first, speaker_of(first)):
            return False
        if not is_message(first) or (first is value[0] and spans_conversations(value)):
            return True
        return bool(find_layout(list(first), columns, "The first record").response)
    return isinstance(first, list | tuple | Bag)


def _from_columns(whole: Mapping[Any, Any], layout: Layout) -> list[dict[Any, Any]]:
    """Records from `{"post": [...], "response": [...]}`, or from pandas' `{"post": {"0": ...}, ...}`."""
    values = list(whole.values())
    if not layout.post:
        return []
    posts = values[layout.post[0]]
    if isinstance(posts, Mapping) and all(str(key).isdecimal() for key in posts):
        by_index = {name: column for name, column in whole.items() if isinstance(column, Mapping)}
        return [{name: column.get(key) for name, column in by_index.items()} for key in posts]
    if not isinstance(posts, list) or any(map(is_message, posts[:1])):
        return []
    if not all(isinstance(column, list) and len(column) == len(posts) for column in values):
        return []
    return [dict(zip(whole, record, strict=True)) for record in zip(*values, strict=True)]
