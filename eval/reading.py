"""Blind reading: write a sheet of replies that hides who wrote them, and tally the marks that readers give.

python eval/reading.py write SYSTEM.jsonl... --refs test.jsonl --posts 40 --seed 0 --out DIR
python eval/reading.py tally DIR MARKS... [--json] [--ratings FILE.jsonl] [--readers people]
"""

import argparse
import json
import random
import re
import sys
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_references
from latentgen.corpus.splitting import post_key
from latentgen.errors import UserError
from latentgen.files.atomic import write_atomically
from latentgen.files.text import read_lines, read_text
from latentgen.metrics.significance import RESAMPLES
from latentgen.reports.ratings.export import EMPTY_REPLY, pool_replies, refuse_existing, sheet_stamp
from latentgen.reports.ratings.key import Item, Key
from latentgen.reports.ratings.summary import (
    agreement_of,
    mean_with_interval,
    paired_difference,
    refuse_repeats,
    totals_by_post,
)
from latentgen.reports.replies import context_key, read_files
from latentgen.reports.reply_files import Replies
from latentgen.reports.scoring import language_of
from latentgen.text.languages import get_language

PEOPLE = "people"
REPLIES_EACH = 5  # from each system, and from people, for one post
SHEET, KEY = "sheet.txt", "key.json"
LOWEST_MARK = {"sense": 2, "specificity": 3}  # that counts toward each share
LABELS = {"models": "model-labelled", "people": "labelled by people"}
INSTRUCTIONS = """\
Mark every reply to every post, each on its own merits:
3 = As 2, and specific: it would not suit most other posts
2 = Grammatical, and makes sense as a reply to this post
1 = Odd, slightly ungrammatical, loosely related, or just the post again
0 = Nonsense, broken or unrelated
Context is what was said before the post, oldest first. Final full stops were removed from all replies.

Answer in a text file. Its first line is `sheet {stamp}`. Then comes a line for each of the {posts} posts: the post's
number, then `reply number:mark` for each of its replies. For a post 7 with three replies: `7 1:2 2:0 3:3`
"""

_FINAL_STOP = re.compile(r"(?<=[^.。])[.。]$")
_MARKS_LINE = re.compile(r"(?:post )?(\d+)[.:]?(?: (.*))?")
_PAIR = re.compile(r"(\d+):(.+)")


class Reply(Item):
    text: str


class Post(BaseModel):
    text: str
    context: list[str]
    references: list[str]


class ReadingKey(Key):
    """An item's id is `post:reply`, by their numbers on the sheet."""

    stamp: str
    posts: list[Post]
    items: dict[str, Reply]


def write_sheet(systems: Sequence[Path], refs: Path, folder: Path, posts: int = 40, seed: int = 0) -> ReadingKey:
    """Write the sheet and its key into `folder`."""
    if posts < 1:
        raise UserError(f"--posts must be 1 or more, not {posts}.")
    refuse_existing(folder / SHEET, folder / KEY)
    answers = {name: _by_post(replies) for name, replies in read_files(systems).items()}
    if PEOPLE in answers:
        raise UserError(f"'{PEOPLE}' is the name of the references' replies. Rename that system's file.")
    bags = list({context_key(bag): bag for bag in read_references(refs) if bag.post and bag.responses}.values())
    shared = [bag for bag in bags if all(context_key(bag) in answered for answered in answers.values())]
    if len(shared) < posts:
        counts = (f"{name}: {sum(context_key(bag) in found for bag in bags)}" for name, found in answers.items())
        raise UserError(
            f"{posts} posts were asked for, but all systems answered only {len(shared)} of the {len(bags)} in {refs}, "
            f"matched by post and context ({', '.join(counts)})."
        )
    key = _draw(answers, shared, posts, seed)
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / KEY, key.model_dump_json().encode())
    write_atomically(folder / SHEET, "\n".join([*_sheet_lines(key), ""]).encode())
    return key


def _by_post(replies: Replies) -> dict[tuple[str, ...], list[str]]:
    """Each post's first few candidates. Having none counts as an empty reply, so that failures are marked too."""
    if len(replies.posts) != len(replies.candidates):
        raise UserError(f"{replies.source} does not name its posts. Give the output of `latentgen generate --json`.")
    return {
        context_key(bag): [candidate.text for candidate in candidates[:REPLIES_EACH]] or [""]
        for bag, candidates in zip(replies.posts.values(), replies.candidates, strict=True)
    }


def _draw(
    answers: Mapping[str, Mapping[tuple[str, ...], list[str]]], bags: Sequence[Bag], count: int, seed: int
) -> ReadingKey:
    tidy = get_language(language_of(bags, needs_words=False)).tidy
    draw = random.Random(seed)
    # Posts and people's replies are drawn before any shuffle, so that they do not depend on the systems.
    drawn = draw.sample(bags, count)
    people = [draw.sample(bag.responses, min(REPLIES_EACH, len(bag.responses))) for bag in drawn]
    posts, items = [], {}
    for post, (bag, theirs) in enumerate(zip(drawn, people, strict=True), 1):
        context, references = [*map(tidy, bag.context)], [*map(tidy, bag.responses)]
        posts.append(Post(text=tidy(bag.post), context=context, references=references))
        replies = {name: map(tidy, answered[context_key(bag)]) for name, answered in answers.items()}
        pooled = pool_replies(replies | {PEOPLE: map(tidy, theirs)}, draw, same=_wording)
        for number, (text, authors) in enumerate(pooled, 1):
            items[f"{post}:{number}"] = Reply(post=post, systems=authors, text=text)
    stamp = sheet_stamp([(posts[item.post - 1].text, item.text) for item in items.values()])
    return ReadingKey(systems=[*answers, PEOPLE], items=items, posts=posts, stamp=stamp)


def _as_shown(reply: str) -> str:
    """The reply without its final full stop, which some sources always write and others seldom do."""
    return _FINAL_STOP.sub("", reply).rstrip()


def _wording(reply: str) -> str:
    """The same for replies that differ only in case, spacing or a final full stop."""
    return post_key(_as_shown(reply))


def _sheet_lines(key: ReadingKey) -> Iterator[str]:
    yield INSTRUCTIONS.format(stamp=key.stamp, posts=len(key.posts)).rstrip()
    for item_id, item in key.items.items():
        number = item_id.partition(":")[2]
        if number == "1":
            post = key.posts[item.post - 1]
            yield ""
            yield from (f"Context: {turn}" for turn in post.context)
            yield f"Post {item.post}: {post.text}"
        yield f"{number} {_as_shown(item.text)}"


def read_reading_key(folder: Path) -> ReadingKey:
    try:
        return ReadingKey.model_validate_json(read_text(folder / KEY))
    except ValidationError:
        raise UserError(f"{folder / KEY} is not a key as `reading.py write` writes it.") from None


def read_marks(path: Path, key: ReadingKey) -> list[int]:
    """One reader's mark for each item of the key, in its order."""
    marks: dict[str, int] = {}
    heading = f"sheet {key.stamp}"
    lines = [" ".join(unicodedata.normalize("NFKC", line).lower().split()) for line in read_lines(path)]
    if next(filter(None, lines), "") != heading:
        raise UserError(f"{path} does not start with the line `{heading}`, so it may answer another sheet.")
    for number, line in enumerate(lines, 1):
        if line in ("", heading):
            continue
        if not (parts := _MARKS_LINE.fullmatch(line)):
            raise UserError(f"{path}, line {number}: expected a post's number and its marks, such as `7 1:2 2:0`.")
        post = int(parts[1])
        where = f"{path}, line {number}, post {post}"
        if not 1 <= post <= len(key.posts):
            raise UserError(f"{where}: the sheet has only posts 1 to {len(key.posts)}.")
        for written in (parts[2] or "").replace(",", " ").split():
            if not (pair := _PAIR.fullmatch(written)):
                raise UserError(f"{where}: expected `reply number:mark`, but found {written[:40]!r}.")
            reply, mark = int(pair[1]), pair[2]
            if (item_id := f"{post}:{reply}") not in key.items:
                raise UserError(f"{where}: this post has no reply {reply}.")
            if item_id in marks:
                raise UserError(f"{where}: reply {reply} is marked twice.")
            if mark not in ("0", "1", "2", "3"):
                raise UserError(f"{where}: reply {reply} has the mark {mark[:40]!r}. Give 0, 1, 2 or 3.")
            marks[item_id] = int(mark)
    if missing := [item_id for item_id in key.items if item_id not in marks]:
        places = "; ".join("post " + item_id.replace(":", ", reply ") for item_id in missing[:10])
        raise UserError(
            f"{path} lacks {len(missing)} of the {len(key.items)} marks: {places}" + "…" * (len(missing) > 10)
        )
    return [marks[item_id] for item_id in key.items]


def tally(key: ReadingKey, marks: np.ndarray, readers: str = "models") -> dict[str, Any]:
    """Each system's shares, their paired differences, and the readers' agreement. `marks` is (item, reader)."""
    shares = np.stack([(marks >= lowest).mean(axis=1) for lowest in LOWEST_MARK.values()], axis=1)
    by_system = dict(zip(key.systems, totals_by_post(shares, key), strict=True))
    systems = [
        {"system": name, "replies": int(totals[:, 0, 1].sum())}
        | {share: mean_with_interval(totals[:, column]) for column, share in enumerate(LOWEST_MARK)}
        for name, totals in by_system.items()
    ]
    differences = [
        {"system": a, "less": b}
        | {
            share: comparison._asdict()
            for column, share in enumerate(LOWEST_MARK)
            if (comparison := paired_difference(by_system[a][:, column], by_system[b][:, column]))
        }
        for a, b in combinations(key.systems, 2)
    ]
    return {
        "sheet": key.stamp,
        "labels": LABELS[readers],
        "posts": len(key.posts),
        "readers": marks.shape[1],
        "systems": systems,
        "differences": differences,
        "agreement": {"marks": agreement_of(marks), "sense": agreement_of(1.0 * (marks >= LOWEST_MARK["sense"]))},
    }


def markdown(result: Mapping[str, Any]) -> str:
    """The tally as two tables, with people's shares in the first one's last row."""

    def share(estimate: Mapping[str, Any]) -> str:
        return "{:.2f} ({:.2f} to {:.2f})".format(estimate["mean"], *estimate["interval"])

    def gap(test: Mapping[str, Any]) -> str:
        return "{:+z.2f} ({:+z.2f} to {:+z.2f}), p = {:.3f}".format(
            test["difference"], *test["interval"], test["p_value"]
        )

    shares = [[row["system"], str(row["replies"]), *(share(row[x]) for x in LOWEST_MARK)] for row in result["systems"]]
    gaps = [[f"{row['system']} − {row['less']}", *(gap(row[x]) for x in LOWEST_MARK)] for row in result["differences"]]
    readers = f"{result['readers']} reader" + "s" * (result["readers"] > 1)
    return "\n\n".join(
        [
            f"{result['posts']} posts, {readers}, {result['labels']}. Sense is the share of replies marked 2 or 3, and "
            f"specificity the share marked 3. Intervals are 95%, from {RESAMPLES:,} resamples of the posts.",
            _table(["System", "Replies", "Sense", "Specificity"], shares),
            _table(["Paired difference", "Sense", "Specificity"], gaps),
            _agreement_note(result["agreement"]),
        ]
    )


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _agreement_note(agreement: Mapping[str, Mapping[str, float | None]]) -> str:
    if agreement["marks"]["exact"] is None:
        return "Agreement needs a second reader's marks."
    alpha = {on: "undefined" if x["alpha"] is None else f"{x['alpha']:z.2f}" for on, x in agreement.items()}
    return (
        f"The readers agree on {agreement['marks']['exact']:.0%} of marks (Krippendorff's ordinal alpha "
        f"{alpha['marks']}), and on sense for {agreement['sense']['exact']:.0%} of replies (alpha {alpha['sense']})."
    )


def rating_rows(key: ReadingKey, marks: np.ndarray) -> Iterator[dict[str, Any]]:
    """Each system's replies with their mean marks, as `latentgen ratings correlate` reads them."""
    for item, rating in zip(key.items.values(), marks.mean(axis=1).tolist(), strict=True):
        post = key.posts[item.post - 1]
        row: dict[str, Any] = {"post": post.text} | ({"context": post.context} if post.context else {})
        row |= {"response": "" if item.text == EMPTY_REPLY else item.text, "rating": rating}
        others = [{"reference": text} for text in post.references if _wording(text) != _wording(item.text)]
        for system in item.systems:
            yield row | {"system": system} | (others[0] if others else {})


def _run_write(args: argparse.Namespace) -> None:
    key = write_sheet(args.systems, args.refs, args.out, args.posts, args.seed)
    print(f"Wrote {len(key.items)} replies to {len(key.posts)} posts in {args.out / SHEET}.")
    print(f"Give each reader that file alone: {args.out / KEY} says who wrote each reply.")


def _run_tally(args: argparse.Namespace) -> None:
    refuse_repeats(args.marks)
    key = read_reading_key(args.folder)
    marks = np.array([read_marks(path, key) for path in args.marks], dtype=float).T
    if args.ratings:
        if args.ratings.resolve() in {x.resolve() for x in (*args.marks, args.folder / KEY, args.folder / SHEET)}:
            raise UserError(f"--ratings would overwrite {args.ratings}. Choose another name.")
        args.ratings.parent.mkdir(parents=True, exist_ok=True)
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rating_rows(key, marks))
        write_atomically(args.ratings, "".join(lines).encode())
    result = tally(key, marks, args.readers)
    print(json.dumps(result, ensure_ascii=False) if args.json else markdown(result))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)

    write = commands.add_parser("write", help="write a blind sheet and its key")
    write.add_argument("systems", nargs="+", type=Path, help="each system's output of `latentgen generate --json`")
    write.add_argument("--refs", required=True, type=Path, help="the corpus with people's replies")
    write.add_argument("--posts", type=int, default=40, help="how many posts to draw (40)")
    write.add_argument("--seed", type=int, default=0, help="fixes the draw and the shuffle (0)")
    write.add_argument("--out", required=True, type=Path, metavar="DIR", help=f"the folder for {SHEET} and {KEY}")
    write.set_defaults(run=_run_write)

    count = commands.add_parser("tally", help="give each system's sense and specificity")
    count.add_argument("folder", type=Path, metavar="DIR", help="the folder that `write` made")
    count.add_argument("marks", nargs="+", type=Path, help="a file of marks from each reader")
    count.add_argument("--readers", choices=LABELS, default="models", help="who gave the marks (models)")
    count.add_argument("--json", action="store_true", help="print JSON in place of Markdown")
    count.add_argument("--ratings", type=Path, metavar="FILE.jsonl", help="also write each reply with its mean mark")
    count.set_defaults(run=_run_tally)

    args = parser.parse_args(arguments)
    try:
        args.run(args)
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
