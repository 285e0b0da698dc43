"""A trained detector: load, save, detect. It needs neither torch nor scikit-learn."""

import math
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import field_validator

from latentgen.config import Section
from latentgen.conversation.trouble.cues import Cues, Scene, next_cues, own_cues, scenes
from latentgen.conversation.trouble.logs import Log, read_turns
from latentgen.conversation.trouble.turns import Turn
from latentgen.errors import UserError
from latentgen.files.text import StrPath, local_path
from latentgen.files.versioned import holds_files, read_versioned, reading, write_versioned

FORMAT_VERSION = 1
DETECTOR = "trouble.json"
_MOST_UNFAMILIAR = 0.2  # of the prompts' words; beyond it, what was learned about words says little

# What a classifier reads: n-best lists, one text a turn, or only the shape of a dialogue whose words are unfamiliar.
Evidence = Literal["lists", "text", "shape"]


def view_name(evidence: Evidence, has_next: bool) -> str:
    return f"{evidence} {'with next' if has_next else 'alone'}"


class Verdict(NamedTuple):
    dialogue: str
    turn: int
    probability: float  # that the system misunderstood the turn
    problem: bool
    familiar: bool = True  # whether the system spoke as in training; if not, the verdict is a rough one


class ViewClassifier(Section):
    """A calibrated logistic model for one view of a turn."""

    threshold: float
    validation: dict[str, float]  # its scores on held-out dialogues of the training log
    bias: float
    weights: dict[str, float]

    def probability(self, cues: Cues) -> float:
        logit = self.bias + math.fsum(self.weights.get(name, 0.0) * value for name, value in cues.items())
        return (1 + math.tanh(logit / 2)) / 2  # the logistic function, in a form that cannot overflow


class TroubleDetector(Section):
    """Finds misunderstood turns, with a classifier for each view: less evidence needs other weights and thresholds."""

    echo_rates: dict[str, float]
    prompt_words: frozenset[str]
    judges: dict[str, ViewClassifier]

    @field_validator("judges")
    @classmethod
    def _judges_any_turn(cls, judges: dict[str, ViewClassifier]) -> dict[str, ViewClassifier]:
        if not {"text with next", "text alone", "shape with next", "shape alone"} <= judges.keys():
            raise ValueError("a judge is missing")
        return judges

    def __repr__(self) -> str:
        return f"<TroubleDetector: {', '.join(self.judges)}>"

    __str__ = __repr__

    @classmethod
    def from_pretrained(cls, folder: StrPath) -> Self:
        path = local_path(folder) / DETECTOR
        if not path.is_file():
            raise UserError(f"{folder} is not a folder that `latentgen trouble train` wrote: it has no {DETECTOR}.")
        with reading(path):
            return cls.model_validate(read_versioned(path, FORMAT_VERSION))

    def save_pretrained(self, folder: StrPath) -> None:
        folder = require_empty_folder(folder)
        folder.mkdir(parents=True, exist_ok=True)
        content = self.model_dump() | {"prompt_words": sorted(self.prompt_words)}
        write_versioned(folder / DETECTOR, FORMAT_VERSION, content, indent=None)

    def detect(self, turns: Log, *, encoding: str | None = None) -> list[Verdict]:
        """A verdict on each turn, in order, with the next turn of its dialogue in view where there is one."""
        log = read_turns(turns, encoding=encoding)
        return list(map(self._verdict, log, scenes(log, lists=True), scenes(log, lists=False)))

    def _verdict(self, turn: Turn, with_lists: Scene, with_texts: Scene) -> Verdict:
        _, this, after = with_texts
        prompts = this.prompt | after.prompt if after else this.prompt
        familiar = len(prompts - self.prompt_words) <= _MOST_UNFAMILIAR * len(prompts)
        evidence: Evidence = "text" if familiar else "shape"
        if familiar and with_lists.has_lists and view_name("lists", after is not None) in self.judges:
            evidence = "lists"
        scene = with_lists if evidence == "lists" else with_texts
        judge = self.judges[view_name(evidence, after is not None)]
        probability = judge.probability(own_cues(scene, self.echo_rates) | next_cues(scene, self.echo_rates))
        return Verdict(turn.dialogue, turn.turn, probability, probability > judge.threshold, familiar)


def require_empty_folder(name: StrPath) -> Path:
    folder = local_path(name)
    if folder.is_file() or holds_files(folder):
        raise UserError(f"{name} is already in use, and saving might overwrite it. Give a new or empty folder.")
    return folder
