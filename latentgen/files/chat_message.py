"""One message of a chat log or of a chat app's export."""

import re
from typing import Literal, NamedTuple

Kind = Literal["text", "notice", "media", "deleted", "forwarded", "note", "tool"]

# What apps write in place of a picture, a recording or a call.
_PLACEHOLDER = re.compile(
    r"<(?:media omitted|attached: [^<>]+)>|\[(?:image|photo|picture|video|voice|audio|sticker|file|attachment)\]"
    r"|\[(?:图片|圖片|语音|語音|视频|影片|文件|表情|表情包|动画表情|位置|名片|链接|小程序|转账|红包|微信红包|聊天记录"
    r"|(?:语音|视频|音视频)通话)\](?: ?\d+[\"″秒])?",
    re.IGNORECASE,
)


class Message(NamedTuple):
    chat: str  # a long silence may part it into several conversations
    speaker: str
    text: str
    time: str = ""  # as it was written
    kind: Kind = "text"
    role: str = ""  # the speaker's side, where the log gives it beside the name
    aliases: tuple[str, ...] = ()  # the speaker's other names and ids
    others: tuple[str, ...] = ()  # the names of other people in the chat
    turn: str = ""  # its number in the chat
    id: str = ""
    trained_on: bool = True


def is_placeholder(text: str) -> bool:
    """Whether the text only stands for media."""
    return text.startswith(("[", "<")) and not _PLACEHOLDER.sub("", text).strip()
