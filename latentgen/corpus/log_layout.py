"""Which columns of a log, with one message a row, hold the speaker, the text, the conversation and the time."""

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from latentgen.corpus.columns import names_a_reply, plain_name
from latentgen.corpus.messages import ASSISTANT_ROLES, USER_ROLES, is_unspoken_role

SAMPLE = 200  # rows from which a table's layout is told
ADVICE = "Give it a header with the columns conversation_id, speaker and text, and perhaps time"

_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "是"), True) | dict.fromkeys(("false", "f", "no", "n", "否"), False)
_TEXT = re.compile(
    r"(?:message|msg|str|comment|chat)?(?:text|content|body)|message|msg|utterance|value|(?:消息|聊天)?内容|消息|文本"
)
_SPEAKER = re.compile(
    r"(?:speaker|role|from|sender|author|talker|user|participant)(?:name|id|type|role)?|sentby|who"
    r"|角色|发送[者人方]|说话人|发言[者人]"
)
_OWN_NAME = re.compile("(?:display|full|nick)?name|昵称|姓名")
_AGENT = re.compile("(?:agent|operator|assignee|staff)(?:name)?|客服(?:昵称|姓名)?")
_RECIPIENT = re.compile("(?:to|recipient|receiver)(?:name|id)?|接收[者人方]")
_OTHER_NAME = re.compile("(?:customer|client|visitor|contact|requester)(?:name)?|remark|备注|客户(?:昵称|姓名)?")
_SENT = re.compile("issend(?:er)?|(?:is)?fromme|isself|(?:is)?out(?:going|bound)|是否发送")
_RECEIVED = re.compile("(?:is)?in(?:coming|bound)")
_CONVERSATION = re.compile(
    r"(?:conversation|convo?|dialog(?:ue)?|session|chat|thread|ticket|case|call|room|channel(?=id)|interaction"
    r"|会话|对话|工单)(?:id|uuid|sid|no|num|number|name|key|ref|编?号)?|[cs]id"
)
_WECHAT_PARTNER = re.compile("talkerid|strtalker")
_TICKET = re.compile("ticket|case|工单")
_TURN = re.compile("(?:turn|utterance|seq|sequence)(?:id|idx|index|no|number)?")
_TIME = re.compile(
    r"(?:created?|sent|send|message|msg)(?:at|on|time|date|timestamp)(?:utc)?|created|timestamp(?:ms|utc)?"
    r"|(?:date|str)?time(?:utc)?|sent|date|ts|(?:发送|消息|创建)?时间|日期"
)
_ID = re.compile("(?:message|msg|local)?id")
_PRIVATE, _PUBLIC = re.compile("(?:is)?(?:private|internal)"), re.compile("(?:is)?public")
_KIND = re.compile("(?:message|msg|event|content|media)?(?:type|kind)(?:name)?|(?:消息)?类型")
_DETAIL = re.compile("|index|unnamed0|weight|toolcalls|toolcallid|functioncall|src|msgsvrid|subtype|status")
_KNOWN = (_SPEAKER, _OWN_NAME, _RECIPIENT, _SENT, _RECEIVED, _TURN, _TIME, _ID, _PRIVATE, _PUBLIC, _KIND, _DETAIL)

Record = Mapping[Any, Any]


class LogLayout(NamedTuple):
    """The names of a log's columns. One that it lacks is None."""

    text: Any
    speakers: list[Any]  # names before ids
    role: Any
    sent: Any  # whether the log's owner sent the message
    received: Any
    conversation: Any
    recipient: Any
    times: list[Any]  # one, or a date and a time of day
    turn: Any
    id: Any
    agents: list[Any]  # who answers, even in the customer's rows
    other_names: list[Any]
    kinds: list[Any]
    private: Any
    public: Any
    unknown: list[Any]

    @property
    def flag(self) -> Any:
        """The column that says whether a message came in or went out."""
        return self.received if self.sent is None else self.sent

    @property
    def has_tickets(self) -> bool:
        return bool(_TICKET.match(plain_name(self.conversation)))


def find_log_layout(sample: Sequence[Record], named_speakers: bool) -> LogLayout | None:
    """The layout of a log, or None if these first records are of another kind.

    Without `named_speakers`, only records that give roles count as a log.
    """
    names = {plain_name(name): name for record in sample for name in record}
    if _first(_TEXT, names) is None or any(names_a_reply(name, surely=True) for name in names):
        return None
    role = next((name for name in names.values() if holds_roles(record.get(name) for record in sample)), None)
    layout = layout_of(names, role, sample)
    if any(isinstance(record.get(layout.conversation), list) for record in sample) or layout.text == role:
        return None
    if role is None and layout.flag is None:
        # Beside a column of replies, speakers are the posts' authors. But `agent` may only repeat a name.
        loose = [name for name in names.values() if names_a_reply(name)]
        has_replies = loose and not (layout.conversation is not None and all(_is_label(sample, x) for x in loose))
        if has_replies or not (named_speakers and layout.speakers):
            return None
    if layout.conversation is None and "id" in names and _repeats(sample, names["id"], layout.text):
        return layout._replace(conversation=names["id"], id=None)
    if layout.conversation is None and "talker" in names and _is_on_both_sides(sample, names["talker"], layout.sent):
        return layout._replace(conversation=names["talker"])
    return layout


def layout_of(names: Mapping[str, Any], role: Any = None, sample: Sequence[Record] = ()) -> LogLayout:
    """Give each column its meaning. `names` has them by their plain names."""
    free = {plain: name for plain, name in names.items() if name != role}
    sent, received = (
        _first(flag, {x: free[x] for x in free if _is_flag(sample, free[x])}) for flag in (_SENT, _RECEIVED)
    )
    speakers = sorted(_all(_SPEAKER, free), key=lambda name: plain_name(name).endswith("id"))
    conversation = _first(_CONVERSATION, free)
    other_names = _all(_OTHER_NAME, free) + _all(_RECIPIENT, free)
    if sent is not None:  # WeChat names a chat after the other person
        other_names += [conversation] if plain_name(conversation).endswith("name") else []
        conversation = _first(_WECHAT_PARTNER, free) if conversation is None else conversation
    dates, clocks = _all(re.compile("date|日期"), free), _all(re.compile("time|时间"), free)
    text = _first(_TEXT, names)
    return LogLayout(
        text=text,
        speakers=speakers + _all(_OWN_NAME, free) if speakers or role is not None or sent is not None else [],
        role=role,
        sent=sent,
        received=received,
        conversation=conversation,
        recipient=_first(_RECIPIENT, free),
        times=[dates[0], clocks[0]] if dates and clocks else _all(_TIME, free)[:1],
        turn=_first(_TURN, free),
        id=_first(_ID, free),
        agents=_all(_AGENT, free),
        other_names=other_names,
        kinds=_all(_KIND, free),
        private=_first(_PRIVATE, free),
        public=_first(_PUBLIC, free),
        unknown=[name for x, name in free.items() if name != text and not any(each.fullmatch(x) for each in _KNOWN)],
    )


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


def flag_of(value: Any) -> bool | None:
    return _flag(str(value))


@lru_cache(maxsize=256)
def _flag(text: str) -> bool | None:
    with contextlib.suppress(ValueError):
        return {0.0: False, 1.0: True}.get(float(text))
    return _FLAGS.get(plain_name(text))


def _all(pattern: re.Pattern[str], names: Mapping[str, Any]) -> list[Any]:
    return [name for plain, name in names.items() if pattern.fullmatch(plain)]


def _first(pattern: re.Pattern[str], names: Mapping[str, Any]) -> Any:
    return next(iter(_all(pattern, names)), None)


def _is_flag(sample: Sequence[Record], name: Any) -> bool:
    return not sample or any(flag_of(record.get(name)) is not None for record in sample)


def _is_label(sample: Sequence[Record], name: Any) -> bool:
    return 2 * len({str(record.get(name)) for record in sample}) <= len(sample)


def _is_on_both_sides(sample: Sequence[Record], name: Any, sent: Any) -> bool:
    ours, theirs = ({str(x.get(name)) for x in sample if flag_of(x.get(sent)) is side} for side in (True, False))
    return not ours.isdisjoint(theirs)


def _repeats(sample: Sequence[Record], name: Any, text: Any) -> bool:
    """Whether different messages share a value of this column."""
    messages = {(str(record.get(name)), str(record.get(text))) for record in sample if record.get(name)}
    return len({value for value, _ in messages}) < len(messages)
