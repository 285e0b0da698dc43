"""Posts and their candidates, for a person or a program to read."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.reports.console import plain
from latentgen.reports.patterns import asked_pattern, pattern_note
from latentgen.text.language import Language

_LONGEST_POST = 200


def json_row(bag: Bag, candidates: Sequence[Candidate]) -> dict[str, Any]:
    row = {"post": bag.post, "candidates": list(map(asdict, candidates))}
    return row | ({"context": bag.context} if bag.context else {})


def listing(post: str, candidates: Sequence[Candidate], indent: str = "", language: Language | None = None) -> str:
    """Format a post, and each reply with its latent. With a `language`, note any that is too long or short."""
    shown = post if len(post) <= _LONGEST_POST else post[:_LONGEST_POST] + "…"
    lines = [f"> {shown}"]
    for reply in candidates:
        latent = " ".join(asked_pattern(reply)) or reply.sentence
        note = pattern_note(reply, language.split(reply.text) if language else None)
        lines.append(f"  {reply.text}" + f"   [{latent}]" * bool(latent) + f"   ({note})" * bool(note))
    return "\n".join(indent + plain(line).plain for line in lines)
