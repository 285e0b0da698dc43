"""ParlAI text: tab-separated `name:value` fields, in episodes that run until `episode_done:True`."""

import re

from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.rows import Numbered, Rows
from latentgen.files.text import iter_lines

_FIELD = re.compile(r"(?:^|\t)(?:text|labels|eval_labels|episode_done):", re.IGNORECASE)


def matches(document: Document) -> bool:
    return document.mostly(lambda line: len(_FIELD.findall(line)) > 1)


def read(document: Document) -> list[Rows]:
    return [Rows(document.name, "line", lambda: _records(document))]


def _records(document: Document) -> Numbered:
    history: list[str] = []
    for number, line in enumerate(iter_lines(document.text), 1):
        if not line.strip():
            continue
        parts = [field.partition(":") for field in line.split("\t") if field.strip()]
        if not all(colon for _, colon, _ in parts):
            raise UserError(f"{document.name}, line {number}: a ParlAI field has no name. Write a tab in text as \\t.")
        fields = {name.strip().lower(): value for name, _, value in parts}
        post = _unescape(fields.get("text", ""))
        labels = [_unescape(label) for label in (fields.get("labels") or fields.get("eval_labels", "")).split("|")]
        yield number, {"post": post, "responses": labels, "context": history}
        done = fields.get("episode_done", "").strip().lower() in ("true", "1")
        history = [] if done else [*history, post, labels[0]]


def _unescape(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\t", "\t").replace("__PIPE__", "|")
