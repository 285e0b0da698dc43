"""The run's log: JSON Lines always, and Accelerate's trackers on request."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentgen.config import Config, flatten
from latentgen.errors import UserError
from latentgen.files.atomic import write_atomically

if TYPE_CHECKING:
    from accelerate import Accelerator

LOG = "log.jsonl"


class Log:
    def __init__(self, folder: Path, trackers: "Accelerator | None") -> None:
        self.folder, self.trackers = folder, trackers
        self.earlier_steps = 0  # some trackers drop a step that is lower than the one before
        self.round, self.first_step, self.first_second = 0, 0, 0.0

    def rewind(self, stage: str, step: int, round_number: int = 0) -> None:
        """Forget what a killed process logged after its last checkpoint. A later round counts on from the last."""
        records = read_log(self.folder)

        def is_earlier(record: dict[str, Any]) -> bool:
            return record["stage"] == stage and record.get("round", 0) < round_number

        last: dict[str, Any] = next(filter(is_earlier, reversed(records)), {"step": 0, "seconds": 0.0})
        self.round, self.first_step, self.first_second = round_number, last["step"], last["seconds"]
        kept = [
            old for old in records if old["stage"] != stage or is_earlier(old) or old["step"] <= last["step"] + step
        ]
        write_atomically(self.folder / LOG, "".join(json.dumps(record) + "\n" for record in kept).encode())
        self.earlier_steps = sum({old["stage"]: old["step"] for old in kept if old["stage"] != stage}.values())

    def add(self, stage: str, step: int, seconds: float, measures: dict[str, float]) -> None:
        step, seconds = self.first_step + step, self.first_second + seconds
        place = {"stage": stage, "step": step, "seconds": round(seconds, 1)} | (
            {"round": self.round} if self.round else {}
        )
        rounded = {name: round(value, 5) for name, value in measures.items()}
        with (self.folder / LOG).open("a", encoding="utf-8") as file:
            file.write(json.dumps(place | rounded) + "\n")
        if self.trackers is not None:
            self.trackers.log({f"{stage}/{name}": value for name, value in measures.items()}, self.earlier_steps + step)


class Unlogged:
    """For every process but the main one."""

    def rewind(self, stage: str, step: int, round_number: int = 0) -> None:
        pass

    def add(self, stage: str, step: int, seconds: float, measures: dict[str, float]) -> None:
        pass


def read_log(folder: Path) -> list[dict[str, Any]]:
    path = folder / LOG
    # What follows the last line feed is nothing, or a line that a kill cut short.
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]] if path.exists() else []


def check_trackers(names: list[str]) -> None:
    if names:
        from accelerate.tracking import get_available_trackers

        available = [str(tracker) for tracker in get_available_trackers()]
        if missing := [name for name in names if name not in available]:
            installed = ", ".join(available) or "none"
            raise UserError(f"Tracker '{missing[0]}' is unknown or not installed. Installed trackers: {installed}.")


@contextmanager
def open_log(folder: Path, config: Config) -> Iterator[Log]:
    if not config.trackers:
        yield Log(folder, None)
        return

    from accelerate import Accelerator

    trackers = Accelerator(log_with=list(config.trackers), project_dir=os.fspath(folder / "trackers"))
    trackers.init_trackers("latentgen", {name: str(value) for name, value in flatten(config.model_dump()).items()})
    try:
        yield Log(folder, trackers)
    finally:
        for tracker in trackers.trackers:  # `end_training` would also disband the processes
            tracker.finish()
