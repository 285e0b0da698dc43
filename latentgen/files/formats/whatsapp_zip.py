"""The zip archive in which WhatsApp shares a chat: its text, and perhaps its media."""

import io
import re
import zipfile
import zlib
from itertools import islice

from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.encoding import decode
from latentgen.files.formats import whatsapp
from latentgen.files.limits import check_unpacked_size
from latentgen.files.rows import Rows
from latentgen.files.text import iter_lines

_CHAT = re.compile(r"(?:.*/)?(?!\._)(?:_chat|[^/]*WhatsApp[^/]*)\.txt")
_HEAD_LINES = 200


def matches(document: Document) -> bool:
    if not document.signature.startswith(b"PK"):
        return False
    try:
        with zipfile.ZipFile(io.BytesIO(document.data)) as archive:
            return any(map(_CHAT.fullmatch, archive.namelist()))
    except zipfile.BadZipFile:
        return False


def read(document: Document) -> list[Rows]:
    try:
        with zipfile.ZipFile(io.BytesIO(document.data)) as archive:
            chats = [part for part in archive.infolist() if _CHAT.fullmatch(part.filename)]
            check_unpacked_size(sum(part.file_size for part in chats), document.stored_size, document.name)
            contents = {part.filename: archive.read(part) for part in chats}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{document.name}: the archive cannot be unpacked ({error}).") from None
    return [_rows(document.name, part, content) for part, content in contents.items()]


def _rows(name: str, part: str, content: bytes) -> Rows:
    text = decode(content, f"{name}#{part}", None)
    style = whatsapp.style_of(list(islice(filter(None, iter_lines(text)), _HEAD_LINES)))
    if style is None:
        raise UserError(f"{name}#{part}: found no conversation in it.")
    return Rows(name, "line", lambda: whatsapp.messages(text, style), section=part)
