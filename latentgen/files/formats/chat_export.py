"""Text exports of WhatsApp and other chat apps, which are recognised so as to be refused and not misread."""

import re

from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.rows import Rows

ADVICE = (
    "Save it as a table with one message a row and the columns conversation_id, speaker and text, "
    "where the speaker is customer or agent"
)
REFUSAL = f"this is a chat app's export, which does not say whose turns are the replies. {ADVICE}"

_TIME = r"\d{1,4}[./-]\d{1,2}[./-]\d{1,4}\.?,?\s(?:[上下]午)?\d{1,2}[:.]\d\d(?::\d\d)?(?:\s?[ap]\.?\s?m\.?)?"
_OPENING = re.compile(rf"\u200e?\[?{_TIME}", re.IGNORECASE)
# "TIME - Ann: Hi" and "[TIME] Ann: Hi"; or, in QQ and WeChat, "TIME Ann" on a line above the message.
_MESSAGE = re.compile(rf"\u200e?\[?{_TIME}(?:(?:\]| -)? [^:\t]{{1,60}}: | [^\s,;]{{1,40}}$)", re.IGNORECASE)


def matches(document: Document) -> bool:
    messages = sum(bool(_MESSAGE.match(line)) for line in document.head)
    return messages > 1 and (bool(_OPENING.match(document.head[0])) or 3 * messages > len(document.head))


def read(document: Document) -> list[Rows]:
    raise UserError(f"{document.name}: {REFUSAL}.")
