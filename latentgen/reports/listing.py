"""Posts and their candidates, for a person or a program to read."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.reports.console import plain

_LONGEST_POST = 200


def json_row(bag: Bag, candidates: Sequence[Candidate]) -> dict[str, Any]:
    row = {"post": bag.post, "candidates": list(map(asdict, candidates))}
    return row | ({"context": bag.context} if bag.context else {})


def listing(post: str, candidates: Sequence[Candidate], indent: str = "") -> str:
    shown = post if len(post) <= _LONGEST_POST else post[:_LONGEST_POST] + "…"
    lines = [f"> {shown}"]
    for reply in candidates:
        latent = " ".join(reply.pattern) if reply.pattern else reply.sentence
        lines.append(f"  {reply.text}   [{latent}]" if latent else f"  {reply.text}")
    return "\n".join(indent + plain(line).plain for line in lines)
