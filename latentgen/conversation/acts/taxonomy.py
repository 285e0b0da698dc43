"""The nine dialogue acts of Kilic et al. (2020), and what a tagger says of an utterance."""

from pathlib import Path
from typing import NamedTuple


class Act(NamedTuple):
    name: str
    iso: tuple[str, ...]  # the ISO 24617-2 communicative functions that map to it, loosely


ACTS: dict[str, Act] = {
    "SD": Act("descriptive statement", ("Inform",)),
    "SR": Act("request statement", ("Request",)),
    "QY": Act("yes/no question", ("Question",)),
    "QW": Act("open question", ("Question",)),
    "FI": Act("feedback: incorrect", ("Suggest",)),
    "FW": Act("feedback: weak", ("Instruct",)),
    "OC": Act(
        "opening or closing", ("Initial Greeting", "Return Greeting", "Initial Goodbye", "Return Goodbye", "Thanking")
    ),
    "AA": Act("answer: accept", ("Accept Offer", "Accept Request", "Accept Suggest")),
    "AR": Act("answer: reject", ("Decline Offer", "Decline Request", "Decline Suggest")),
}


class Tagged(NamedTuple):
    text: str
    act: str
    confidence: float  # the probability that `act` is right


# Model-written examples of each act.
STARTER = {language: Path(__file__).parent / "starter" / f"{language}.jsonl" for language in ("en", "zh", "tr")}
