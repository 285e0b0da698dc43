"""`latentgen.score`: any system's replies, from files or lists, to a scorecard."""

import logging
import os
from collections.abc import Mapping, Sequence

from latentgen import judging
from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_bags
from latentgen.corpus.speakers import ReplyAs
from latentgen.corpus.splitting import without_posts
from latentgen.errors import UserError
from latentgen.files.text import StrPath
from latentgen.metrics.judge import JudgeUnavailableError
from latentgen.metrics.judged import Judging, Similarity
from latentgen.metrics.units import Splitter
from latentgen.reports.outputs import Outputs
from latentgen.reports.replies import Hypotheses, read_systems
from latentgen.reports.scorecard import Scorecard, build_scorecard
from latentgen.reports.scoring import Posts, Refs, language_of, matched_bags
from latentgen.text.languages import get_language

logger = logging.getLogger(__name__)


def score(
    hypotheses: Hypotheses,
    refs: Refs | None = None,
    *,
    posts: Posts | None = None,
    unit: str = "word",
    language: str | None = None,
    tagger: str | None = None,
    columns: Mapping[str, str] | None = None,
    train: StrPath | Sequence[StrPath] | Sequence[Bag] | None = None,
    report: StrPath | None = None,
    encoding: str | None = None,
    reply_as: ReplyAs = None,
    judge: StrPath | None = None,
    no_judge: bool = False,
    device: str | None = None,
    table: StrPath | None = None,
    per_post: StrPath | None = None,
) -> Scorecard:
    """Score replies beside the controls. The result's `rows` are the lines of `latentgen score --json`.

    Args:
        hypotheses: a file, several files, a list with the reply (or the candidates) for each post, or a mapping from
            systems' names to a file or such a list. Every system is compared with the first.
        refs: a corpus, line-aligned reference files, or a list with the references of each post. Without them, only
            the measures that need none are given.
        posts: a file or a list, where neither the references nor the replies come with their posts.
        unit: "word", "char", or "given" for the pieces between the texts' own spaces.
        language: "zh", "en" or "given". By default it is found from the texts.
        tagger: the tagger that the replies' patterns came from, if not the language's default.
        columns: the names of a corpus's post and response columns, where they are unusual.
        train: the training corpus, for the retrieval control.
        report: where to write the HTML report.
        encoding: that of any file that is not Unicode. By default it is detected.
        reply_as: the speaker, or speakers, whose turns in a chat are the references.
        judge: a model to judge sense and fluency, by id or folder, in place of the language's own.
        no_judge: leave out sense, fluency and BERTScore, and so load no model.
        device: where the judge runs. By default, a GPU if there is one.
        table: where to write the scores as .csv, .md or .tex.
        per_post: where to write each reply's scores as JSON Lines. Every reply is then judged, not only a sample.
    """
    outputs = Outputs(report, table, per_post)
    outputs.check(inputs=[hypotheses, refs, posts, train])
    systems = read_systems(hypotheses, columns, encoding)
    if not systems or not any(replies.candidates for replies in systems.values()):
        raise UserError("There are no replies to score.")
    bags = matched_bags(list(systems.values()), refs, posts, columns, encoding, reply_as)
    training = read_bags(train, columns, encoding, reply_as) if train else []
    if not language:
        texts = (reply.text for replies in systems.values() for group in replies.candidates for reply in group)
        language = language_of(bags, needs_words=unit == "word", replies=texts if refs is None else ())
    splitter = Splitter(get_language(language, tagger), unit)  # a misspelt unit fails before any download

    scorecard = build_scorecard(
        {name: replies.candidates for name, replies in systems.items()},
        bags,
        splitter.language,
        training=without_posts(training, bags),  # or retrieval would only look the answers up
        unit=unit,
        judging=load_judging(
            language, judge, no_judge, device, with_bertscore=refs is not None, every_post=per_post is not None
        ),
    )
    if seen := len(bags) - len(without_posts(bags, training)):
        scorecard.warnings.append(
            f"{seen:,} of the {len(bags):,} test posts are in the training data, "
            "which inflates the scores of any system that was trained on it."
        )
    outputs.write(scorecard, orders={name: replies.order for name, replies in systems.items() if replies.order})
    return scorecard


def load_judging(
    language: str, judge: StrPath | None, no_judge: bool, device: str | None, *, with_bertscore: bool, every_post: bool
) -> Judging:
    """The models that the options ask for. Scoring goes on without a default one that cannot be had."""
    if no_judge and judge is not None:
        raise UserError("Give --judge or --no-judge, not both.")
    if no_judge:
        return Judging(why_not="the judge was turned off")
    try:
        loaded = judging.load_judge(language, None if judge is None else os.fspath(judge), device)
    except JudgeUnavailableError as error:
        if judge is not None:
            raise
        logger.warning("Warning: scoring without a judge. %s", error)
        return Judging(why_not="no judge was available")
    return Judging(loaded, _bertscore(language, device) if with_bertscore else None, every_post)


def _bertscore(language: str, device: str | None) -> Similarity | None:
    from latentgen.judging.bertscore import load_bertscore  # imports torch

    try:
        return load_bertscore(language, device)
    except JudgeUnavailableError as error:
        logger.warning("Warning: scoring without BERTScore. %s", error)
        return None
