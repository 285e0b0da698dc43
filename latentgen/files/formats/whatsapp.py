"""WhatsApp's text exports: `TIME - Ann: Hi` on Android, and `[TIME] Ann: Hi` on iOS."""

import re
from collections.abc import Iterator, Sequence

from latentgen.files.chat_message import Kind, Message
from latentgen.files.document import Document
from latentgen.files.rows import Numbered, Rows
from latentgen.files.text import iter_lines
from latentgen.files.times import CLOCK, DATE

_APP_MARK = "\u200e"  # iOS puts it before the app's own words, in every language
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_TIME = rf"(?:{DATE}[^\d\t\[\];|]{{1,8}}?{CLOCK}|{CLOCK},? {DATE})"
_WORDS = r"[^\d\t\[\]:,;-]{0,16}?"  # such as "in the evening"
_STYLES = [
    re.compile(rf"(?:[\s\u200e\ufeff]|\x1b\[[0-9;]*m)*+{opening}")
    for opening in (rf"\[({_TIME}){_WORDS}\] ", rf"({_TIME}){_WORDS}\s[-–]\s", rf"({_TIME}):? (?=[^:\t]+: )")
]
_SPEAKER = re.compile(r"([^:\t\n]{1,80}?)[ \u00a0]?:(?:\s|$)")
# A notice can hold a colon, in the name of a group.
_NOTICE_AS_SPEAKER = re.compile(
    r"\b(?:changed (?:the|this|their|to)|created (?:the )?group|pinned a|security code|end-to-end)\b|[\"“„«][^\"“”»]*$"
)
_FILE = r"[^\n]{1,200}\.(?:jpe?g|png|webp|gif|mp[34]|opus|ogg|m4a|aac|pdf|docx?|xlsx?|pptx?|vcf|zip|txt|csv)"
# Each may have a caption beside it.
_MEDIA = re.compile(
    rf"\A<[^<>\d\n]{{3,40}}>$|\A{_FILE} \((?:file attached|[^()\n]*(?:anex|adjunt|angeh|joint|alleg|附件)[^()\n]*)\)$"
    rf"|(?:\A{_FILE}(?: • [^\n]{{1,20}}?)? )?(?:<[^<>:\n]{{2,20}}[:：] ?\d{{8}}-[^<>\n]+>|<attached: [^<>\n]+>"
    r"|(?:\A|(?<= ))(?:image|video|audio|sticker|GIF|document|Contact card|video note) omitted$)"
    r"|\A(?:live )?location(?:: https?://\S+| shared)$|\APOLL:\n(?s:.*)|\Anull\Z",
    re.MULTILINE | re.IGNORECASE,
)
_EDITED = re.compile(
    r"\s*<(?:This message was edited|[^<>\n]{0,30}(?:edit|bearbeitet|modifi|编辑|編輯)[^<>\n]{0,9})>\Z"
)
_DELETED = re.compile(
    r"(?:This message was deleted|You deleted this message|Se eliminó este mensaje|Eliminaste este mensaje"
    r"|Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht|Ce message a été supprimé|Mensagem apagada"
    r"|Vous avez supprimé ce message|[这此]条?消息已被?删除|[你您]已?删除了?[这此]条?消息|此訊息已刪除)[.。]?"
)
_NOTICE = re.compile(
    r"Missed (?:group )?(?:voice|video) call|Waiting for this message|Messages (?:and calls )?are end-to"
)


def matches(document: Document) -> bool:
    return style_of(document.head) is not None


def read(document: Document) -> list[Rows]:
    style = style_of(document.head)
    assert style
    return [Rows(document.name, "line", lambda: messages(document.text, style))]


def style_of(head: Sequence[str]) -> re.Pattern[str] | None:
    """How a message opens in the export with these first lines. Lines in another style were pasted into a message."""
    fitting = []
    for style in _STYLES:
        opened = [(place, match) for place, line in enumerate(head) if (match := _opening(line, style))]
        said = sum(bool(_SPEAKER.match(match.string, match.end())) for _, match in opened)
        if said and (opened[0][0] == 0 or (said > 1 and 3 * len(opened) > len(head))) and len(opened) > 1:
            fitting.append((opened[0][0], style))
    return min(fitting, key=lambda fit: fit[0])[1] if fitting else None


def messages(text: str, style: re.Pattern[str]) -> Numbered:
    for number, time, lines in _entries(text, style):
        entry = "\n".join(lines)
        named = _SPEAKER.match(entry) if time else None
        if named and not _NOTICE_AS_SPEAKER.search(re.sub(r'"[^"]*"', "", named[1])):
            said, kind = _content(entry[named.end() :].strip())
            speaker = _DIRECTION_MARKS.sub("", named[1]).lstrip("~").strip()
            yield number, Message("", speaker, said, _DIRECTION_MARKS.sub("", time), kind)
        elif entry.strip():
            yield number, Message("", "", "", kind="notice")


def _entries(text: str, style: re.Pattern[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each entry's line number, time and lines. Any title above the first has no time."""
    start, time = 1, ""
    lines: list[str] = []
    for number, line in enumerate(iter_lines(text), 1):
        if opening := _opening(line, style):
            yield start, time, lines
            start, time, lines = number, opening[1], [opening.string[opening.end() :].rstrip()]
        else:
            lines.append(line.rstrip())
    yield start, time, lines


def _opening(line: str, style: re.Pattern[str]) -> re.Match[str] | None:
    return style.match(line.replace("\u200f", ""))  # right-to-left scripts put this mark inside a date


def _content(marked: str) -> tuple[str, Kind]:
    text = _DIRECTION_MARKS.sub("", marked)
    if text.endswith(">"):
        text = _EDITED.sub("", text)
    if _DELETED.fullmatch(text):
        return "", "deleted"
    caption, media = _MEDIA.subn("", text)
    if media or not text:
        return (caption, "text") if caption.strip() else ("", "media")
    return ("", "notice") if marked.startswith(_APP_MARK) or _NOTICE.match(text) else (text, "text")
