"""What a run trains on, in which stages, and for how long."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from latentgen.conversation.acts.calibration import Calibration
from latentgen.conversation.acts.settings import FORMAT_VERSION, ActsConfig
from latentgen.conversation.acts.utterances import Utterance
from latentgen.errors import UserError
from latentgen.files.versioned import read_versioned, reading, write_versioned
from latentgen.training.engine.budget import DEFAULT_MINUTES, Budget

RECORD = "acts-run.json"
_FREE_TO_CHANGE = {"columns", "save_every", "device"}
TINY = 200  # rows
_MOST_HELD_OUT = 3000
_MOST_TO_REFIT = 20_000  # beyond this, the held-out rows would add too little
_LEAST_STEPS = 60  # a small corpus needs steps as well as passes
_SHARES = {"ngrams": 1.0, "subwords": 5.0, "pretrained": 20.0}  # of the time
_REFIT_SHARE = 0.25


class Stage(NamedTuple):
    voter: str
    train: Sequence[Utterance]
    dev: Sequence[Utterance]
    refits: bool = False  # goes on from a voter that is trained and calibrated

    @property
    def name(self) -> str:
        return f"{self.voter}-refit" if self.refits else self.voter

    @property
    def length(self) -> float:
        return _REFIT_SHARE if self.refits else 1.0


class StageBudget(Budget):
    def exhausted(self, step: int, epochs: float) -> float:
        return min(epochs / self.most_epochs, step / _LEAST_STEPS)


class Record(BaseModel):
    """Which run a folder holds, and how far it has got."""

    settings: ActsConfig
    digests: dict[str, str]
    seconds: float = 0.0  # spent before the stage that is under way
    finished: list[str] = []  # "building", and then stages
    calibration: Calibration | None = None

    @classmethod
    def open(cls, folder: Path, config: ActsConfig, data: Sequence[Utterance], dev: Sequence[Utterance]) -> Self:
        """The folder's run, or a new one. Refuses a command that would not continue that very run."""
        digests = {"data": _digest(data), "dev": _digest(dev)}
        asked = cls(settings=config, digests=digests)
        if not (folder / RECORD).exists():
            return asked
        with reading(folder / RECORD) as path:
            record = cls.model_validate(read_versioned(path, FORMAT_VERSION))
        if not record.finished:  # there is nothing to keep
            return asked
        differences = [f"the content of --{name}" for name in digests if digests[name] != record.digests[name]]
        for name, value in config.model_dump(exclude=_FREE_TO_CHANGE).items():
            if value != (before := getattr(record.settings, name)):
                differences.append(f"{name} (was {before}, now {value})")
        if differences:
            raise UserError(
                f"{folder} holds a different run. What differs: {'; '.join(differences)}.\nGive another --out."
            )
        return record

    def save(self, folder: Path) -> None:
        write_versioned(folder / RECORD, FORMAT_VERSION, self.model_dump())

    def finish(self, folder: Path, name: str, seconds: float) -> None:
        self.finished.append(name)
        self.seconds += seconds
        self.save(folder)

    def budgets(self, stages: Sequence[Stage]) -> dict[str, Budget]:
        """The time that is left, shared among these stages. What one does not use goes to the later ones."""
        config = self.settings
        if config.steps:
            return {stage.name: Budget(steps=max(1, round(config.steps * stage.length))) for stage in stages}
        minutes = max((config.minutes or DEFAULT_MINUTES) - self.seconds / 60, 1e-3)
        shares = [_SHARES[stage.voter] * stage.length for stage in stages]
        return {
            stage.name: StageBudget(
                minutes=minutes, share=share / sum(shares), most_epochs=config.epochs * stage.length
            )
            for stage, share in zip(stages, shares, strict=True)
        }


def plan_stages(
    data: Sequence[Utterance], dev: Sequence[Utterance], config: ActsConfig
) -> tuple[list[Stage], list[Stage]]:
    """The stages before calibration, and those after it, which let a small corpus learn its held-out rows too."""
    train, held_out = (data, dev) if dev else hold_out(data, config.seed)
    first = [Stage(voter, train, held_out) for voter in config.voters]
    if len(train) == len(data) or len(data) > _MOST_TO_REFIT:
        return first, []
    return first, [Stage(voter, data, (), refits=True) for voter in config.voters]


def hold_out(data: Sequence[Utterance], seed: int) -> tuple[list[Utterance], list[Utterance]]:
    """Rows to train on, and up to a tenth of each label's rows to validate on. A tiny corpus can spare none."""
    share = min(0.1, _MOST_HELD_OUT / len(data)) if len(data) >= TINY else 0.0
    by_label = defaultdict(list)
    for number in np.random.default_rng(seed).permutation(len(data)):
        by_label[data[number].act].append(number)
    held = {number for numbers in by_label.values() for number in numbers[: round(share * len(numbers))]}
    return [row for number, row in enumerate(data) if number not in held], [data[number] for number in sorted(held)]


def _digest(utterances: Sequence[Utterance]) -> str:
    return hashlib.sha256(json.dumps(utterances).encode()).hexdigest()[:16]
