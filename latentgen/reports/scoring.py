"""`latentgen.score`: any system's replies, from files or lists, to a scorecard."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_bags, read_references
from latentgen.corpus.row_log import RowLog
from latentgen.corpus.splitting import without_posts
from latentgen.corpus.turns import clean_text, clean_texts
from latentgen.errors import UserError
from latentgen.files.rows import Rows
from latentgen.files.text import StrPath, name_of, read_lines
from latentgen.metrics.measures import require_references
from latentgen.reports.page import write_report
from latentgen.reports.replies import Hypotheses, as_paths, match_posts, read_systems
from latentgen.reports.scorecard import Scorecard, build_scorecard
from latentgen.text.languages import detect_language, get_language


def score(
    hypotheses: Hypotheses,
    refs: StrPath | Sequence[StrPath] | Sequence[str | Sequence[str] | Bag | Mapping[str, Any]],
    *,
    posts: StrPath | Sequence[str] | None = None,
    unit: str = "word",
    language: str | None = None,
    tagger: str | None = None,
    columns: Mapping[str, str] | None = None,
    train: StrPath | Sequence[StrPath] | Sequence[Bag] | None = None,
    report: StrPath | None = None,
    encoding: str | None = None,
) -> Scorecard:
    """Score replies beside the controls. The result's `rows` are the lines of `latentgen score --json`.

    Args:
        hypotheses: a file, several files, a list with the reply (or the candidates) for each post, or a mapping from
            systems' names to a file or such a list. Every system is compared with the first.
        refs: a corpus, line-aligned reference files, or a list with the references of each post.
        posts: a file or a list, for references that come without their posts.
        unit: "word", "char", or "given" for the pieces between the texts' own spaces.
        language: "zh", "en" or "given". By default it is found from the references.
        tagger: the tagger that the replies' patterns came from, if not the language's default.
        columns: the names of a corpus's post and response columns, where they are unusual.
        train: the training corpus, for the retrieval control.
        report: where to write the HTML report.
        encoding: that of any file that is not Unicode. By default it is detected.
    """
    systems = read_systems(hypotheses, columns, encoding)
    paths = as_paths(refs)
    if paths and isinstance(posts, str | os.PathLike):
        bags = read_references(paths, posts, columns, encoding)
    else:
        bags = read_references(paths, None, columns, encoding) if paths else _listed_bags(refs, columns)
        bags = _with_posts(bags, read_lines(posts, encoding) if isinstance(posts, str | os.PathLike) else posts)
    require_references(bags)
    bags = match_posts(systems.values(), bags, ", ".join(map(name_of, paths)) if paths else "the references")

    training = read_bags(train, columns, encoding) if train else []
    scorecard = build_scorecard(
        {name: replies.candidates for name, replies in systems.items()},
        bags,
        get_language(language or language_of(bags, needs_words=unit == "word"), tagger),
        training=without_posts(training, bags),  # or retrieval would only look the answers up
        unit=unit,
    )
    if seen := len(bags) - len(without_posts(bags, training)):
        scorecard.warnings.append(
            f"{seen:,} of the {len(bags):,} test posts are in the training data, "
            "which inflates the scores of any system that was trained on it."
        )
    if report is not None:
        write_report(report, scorecard)
    return scorecard


def language_of(bags: Sequence[Bag], *, needs_words: bool) -> str:
    """The bags' language. One that is not known will do, as `given`, unless its words have to be found."""
    try:
        return detect_language([text for bag in bags for text in (bag.post, *bag.responses) if text])
    except UserError:
        if needs_words:
            raise
        return "given"


def _listed_bags(refs: Any, columns: Mapping[str, str] | None) -> list[Bag]:
    if len(refs) and all(isinstance(item, Mapping) for item in refs):
        return read_bags(refs, columns)
    log, bags = RowLog(), []
    for item in log.follow(Rows.of("refs", refs)):
        bags.append(item if isinstance(item, Bag) else Bag("", tuple(dict.fromkeys(clean_texts(item, log)))))
    return bags


def _with_posts(bags: list[Bag], posts: Sequence[str] | None) -> list[Bag]:
    if posts is None:
        return bags
    if len(posts) != len(bags):
        raise UserError(f"There are {len(posts)} posts, and references for {len(bags)}.")
    log = RowLog()
    cleaned = [clean_text(post, log) for post in log.follow(Rows.of("posts", posts))]
    return [replace(bag, post=post) for bag, post in zip(bags, cleaned, strict=True)]
