"""Utterances and their labels, from any file or list of rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from latentgen.corpus import columns as corpus_columns
from latentgen.corpus.columns import Columns, checked_columns
from latentgen.corpus.fields import Fields, Values, open_fields
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.turns import clean_text, legible
from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.text import iter_lines

WINDOW = 3  # utterances that the contextual LSTM reads, with the one that it tags

# Each role's names, the surest first.
_NAMES = {
    "text": "text utterance sentence message query question example input post content 文本 句子 metin".split(),
    "act": "act dialogueact dialogact acttag labeltext label intent category class tag 标签 意图 类别 etiket".split(),
    "dialogue": "dialogue dialogueid dialog dialogid conversation conversationid".split(),
}
_USAGE = "--columns text=NAME,act=NAME"
_ADVICE = f"Name the columns with {_USAGE}, or without a header, --columns text=1,act=2"


class Utterance(NamedTuple):
    text: str
    act: str = ""
    context: tuple[str, ...] = ()  # the rows just before it in its dialogue, oldest first


def read_utterances(
    data: Any, columns: Columns | None = None, *, labelled: bool = True, encoding: str | None = None
) -> list[Utterance]:
    """`data` is files, Hub names, a `datasets.Dataset`, a data frame, or rows: dicts or (text, act) pairs."""
    needed = ("text", "act") if labelled else ("text",)
    fields = Fields(_NAMES, needed, _ADVICE, checked_columns(columns, _NAMES, _USAGE))
    log, utterances = RowLog(), []
    for source in open_fields(data, encoding):
        if isinstance(source, Document) and not (labelled or columns):
            found = [Utterance(legible(line)) for line in iter_lines(source.text)]
        else:
            found = list(_utterances(fields.read(source, log), needed, log))
        if not found:
            cause = f" {log.first_cause}." if log.first_cause else ""
            raise UserError(f"{source.name}: there are no {'labelled ' * labelled}utterances.{cause}")
        utterances += found
    log.report()
    return utterances


def parse_columns(text: str | None) -> dict[str, str] | None:
    """The value of `--columns text=NAME,act=NAME`."""
    return corpus_columns.parse_columns(text, _NAMES, _USAGE)


def _utterances(rows: Iterable[Values], needed: Sequence[str], log: RowLog) -> Iterator[Utterance]:
    dialogue, context = "", tuple[str, ...]()
    for row in rows:
        values = {role: clean_text(value, log) for role, value in row.items()}
        if missing := [role for role in needed if not values.get(role)]:
            log.skip(f"with no {missing[0]}")
            continue
        if not dialogue or values.get("dialogue") != dialogue:
            dialogue, context = values.get("dialogue", ""), ()
        yield Utterance(values["text"], values.get("act", ""), context)
        context = (*context, values["text"])[1 - WINDOW :]
