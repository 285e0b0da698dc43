import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from latentgen.cli.options import Columns, Encoding, Json, ReplyAs

if TYPE_CHECKING:
    from latentgen.corpus.statistics import Spread, Summary

_MOST_SPEAKERS = 10


def inspect(
    files: Annotated[list[str], typer.Argument(metavar="FILE...|MODEL", help="Corpus files, or a model folder.")],
    columns: Columns = None,
    encoding: Encoding = None,
    reply_as: ReplyAs = None,
    language: Annotated[str | None, typer.Option(help="zh, en or given. Found from the text if left out.")] = None,
    as_json: Json = False,
) -> None:
    """Show a corpus's counts, duplicates, patterns and leaks, or a model's patterns with examples."""
    from latentgen.files.text import local_path

    if len(files) == 1 and ((folder := local_path(files[0])) / "model.safetensors").exists():
        from latentgen.cli.inspect_model import describe_model

        print(describe_model(folder, as_json))
        return

    from latentgen.corpus.reading import parse_columns
    from latentgen.corpus.statistics import summarize

    summaries = summarize(files, parse_columns(columns), language, encoding, reply_as)
    if as_json:
        print("\n".join(json.dumps(asdict(summary), ensure_ascii=False) for summary in summaries))
    else:
        print("\n\n".join("\n".join(_describe(summary)) for summary in summaries))


def _describe(summary: "Summary") -> list[str]:
    from latentgen.corpus.statistics import SAMPLE

    sampled = f" (from a sample of {SAMPLE:,})" if summary.sampled else ""
    width = max((len(" ".join(pattern.tags)) for pattern in summary.patterns), default=0)
    chats = summary.chats
    facts = {
        "Language": summary.language,
        **({"Messages": f"{chats.messages:,} in {chats.conversations:,} conversations"} if chats else {}),
        "Pairs": f"{summary.pairs:,}",
        "Bags": f"{summary.bags:,} ({summary.bags_with_context:,} with context)",
        "Distinct posts": f"{summary.posts:,}",
        "Replies a bag": _spread(summary.replies_per_bag),
        "Words a post": _spread(summary.post_words) + (sampled if summary.bags > SAMPLE else ""),
        "Words a reply": _spread(summary.reply_words) + sampled,
        "Repeated pairs": f"{summary.repeated_pairs:,} (read once)",
        "Respelled posts": f"{summary.respelled_posts:,} (differ only in spacing, case or width)",
        "Rows skipped or cut": f"{summary.faulty_rows:,}",
    }
    sections = {
        **_chat_sections(summary),
        "Overlap": [
            f"also in {other.source}: {other.posts:,} of {summary.posts:,} posts ({other.posts / summary.posts:.1%}), "
            f"{other.pairs:,} of {summary.pairs:,} pairs"
            for other in summary.overlap
        ],
        "Commonest replies": [f"{reply.bags:>6,}  {reply.text}" for reply in summary.commonest_replies],
        f"Commonest patterns{sampled}": [
            f"{pattern.share:>6.1%}  {' '.join(pattern.tags):<{width}}  {pattern.example}"
            for pattern in summary.patterns
        ],
    }
    lines = [summary.source, *(f"  {label:<20} {value}" for label, value in facts.items())]
    for heading, entries in sections.items():
        if entries:
            lines += [f"  {heading}", *(f"    {entry}" for entry in entries)]
    return lines


def _chat_sections(summary: "Summary") -> dict[str, list[str]]:
    chats, learned = summary.chats, summary.learned
    if chats is None or learned is None:
        return {}
    speakers = sorted(chats.speakers, key=lambda speaker: not speaker.replies)
    listed = [f"{x.messages:>6,}  {x.name}{' (replies)' if x.replies else ''}" for x in speakers[:_MOST_SPEAKERS]]
    if rest := speakers[_MOST_SPEAKERS:]:
        listed.append(f"{sum(speaker.messages for speaker in rest):>6,}  {len(rest):,} others")
    first = "the first " if learned.replies < summary.pairs else ""
    return {
        "Speakers": listed,
        "Dropped messages": [f"{count:>6,}  {reason}" for reason, count in chats.dropped.items()],
        "What will be learned": [
            f"Masking changes {learned.changed:,} of {first}{learned.replies:,} replies, "
            f"and leaves {learned.left_out:,} of those out.",
            *(f"{post}  ->  {reply}" for post, reply in learned.examples),
        ],
    }


def _spread(spread: "Spread") -> str:
    return f"median {spread.median:g}, mean {spread.mean:g}, from {spread.min:,} to {spread.max:,}"
