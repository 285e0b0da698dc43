"""Exporting systems' replies as a shuffled sheet that does not say who wrote what."""

import hashlib
import json
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.corpus.speakers import ReplyAs
from latentgen.errors import UserError
from latentgen.files.text import StrPath
from latentgen.metrics.measures import Candidates, best_candidates
from latentgen.reports.ratings.key import CRITERIA, Item, Key
from latentgen.reports.ratings.spreadsheet import write_spreadsheet
from latentgen.reports.replies import read_files
from latentgen.reports.scoring import language_of, matched_bags
from latentgen.text.languages import get_language

EMPTY_REPLY = "(empty reply)"


def export_sheet(
    hypotheses: Sequence[StrPath],
    sheet: Path,
    key_file: Path,
    *,
    refs: Sequence[StrPath] = (),
    posts: StrPath | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    reply_as: ReplyAs = None,
    human: bool = False,
    sample: int = 100,
    seed: int = 0,
) -> Key:
    """Write a sheet with every system's best reply to `sample` posts, and its key."""
    if human and not refs:
        raise UserError("--human adds each post's first reference, so it needs --refs.")
    if sheet.resolve() == key_file.resolve():
        raise UserError(f"The sheet and its key cannot both be {sheet}.")
    refuse_existing(sheet, key_file)

    read = read_files(hypotheses, columns, encoding)
    bags = matched_bags(list(read.values()), list(map(Path, refs)) or None, posts, columns, encoding, reply_as)
    systems: dict[str, Candidates] = {name: replies.candidates for name, replies in read.items()}
    if human:
        # In the form that models write, or tags and tokenised spacing would give the references away.
        language = get_language(language_of(bags, needs_words=False))
        systems["human"] = [[Candidate("".join(language.split(language.tidy(bag.responses[0]))))] for bag in bags]

    rows, key = blind_sheet(systems, bags, sample, seed)
    for path in (sheet, key_file):
        path.parent.mkdir(parents=True, exist_ok=True)
    key_file.write_text(key.model_dump_json(indent=1) + "\n", encoding="utf-8")
    write_spreadsheet(sheet, rows)
    return key


def blind_sheet(
    systems: Mapping[str, Candidates], bags: Sequence[Bag], sample: int, seed: int
) -> tuple[list[list[str]], Key]:
    """The sheet's rows, header first, and its key. A reply that several systems gave is rated once."""
    known = [place for place, bag in enumerate(bags) if bag.post.strip()]
    if not known:
        raise UserError("Raters need to see the posts. Give them with --posts, or a corpus with --refs.")
    # Spacing would give away a system that writes segmented Chinese.
    normalize = get_language(language_of(bags, needs_words=False)).normalize
    best = {name: best_candidates(candidates) for name, candidates in systems.items()}
    has_context = any(bag.context for bag in bags)
    draw = random.Random(seed)

    texts, items = [], []
    for place in draw.sample(known, min(sample, len(known))):
        replies = {name: [normalize(best[name][place].text)] for name in systems}
        context = [" | ".join(map(normalize, bags[place].context))] * has_context
        for reply, authors in pool_replies(replies, draw):
            texts.append([*context, normalize(bags[place].post), reply])
            items.append(Item(post=place + 1, systems=authors))

    # The ids name this export, so that a sheet cannot be read with another one's key. They start with a letter
    # that no number, date or cell address does, so that a spreadsheet leaves them alone.
    stamp = sheet_stamp(texts)
    ids = [f"x{stamp}-{number:04d}" for number in range(1, len(items) + 1)]
    header = ["id", *["context"] * has_context, "post", "reply", *CRITERIA]
    rows = [[row_id, *row, *[""] * len(CRITERIA)] for row_id, row in zip(ids, texts, strict=True)]
    return [header, *rows], Key(systems=list(systems), items=dict(zip(ids, items, strict=True)))


def pool_replies(
    replies: Mapping[str, Iterable[str]], draw: random.Random, same: Callable[[str], str] = str
) -> list[tuple[str, list[str]]]:
    """One post's different replies, shuffled, each with the systems that gave it. Repeats are equal under `same`."""
    pooled: dict[str, tuple[str, list[str]]] = {}
    for system, texts in replies.items():
        for text in texts:
            _, authors = pooled.setdefault(same(text or EMPTY_REPLY), (text or EMPTY_REPLY, []))
            if system not in authors:
                authors.append(system)
    return draw.sample(sorted(pooled.values()), len(pooled))


def sheet_stamp(texts: object) -> str:
    """A short digest of a sheet's texts, which ties the sheet to its key."""
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:5]


def refuse_existing(*paths: Path) -> None:
    for path in paths:
        if path.exists():
            raise UserError(f"{path} already exists, and ratings may depend on it. Remove it or choose another name.")
