"""The run folder: which run it holds, how far that has got, and who may write to it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from latentgen.config import Config, StageName, configure, flatten, given_settings
from latentgen.errors import UserError
from latentgen.files.versioned import read_versioned, reading, write_versioned
from latentgen.storage.migration import FORMAT_VERSION, upgrade_run
from latentgen.training.engine.budget import SHARES, Budget, plan_budgets
from latentgen.training.engine.checkpoint import drop_checkpoint
from latentgen.training.engine.extension import plan_extension
from latentgen.training.engine.folder import TWO_STAGE, claim_folder
from latentgen.training.rewards import same_reward

RECORD = "run.json"
# These say where and how a command runs, not what it trains. The data is compared by content, and budgets by stage.
_FROM_COMMAND = {"save_every", "device", "precision", "passes", "trackers"}
_BUDGET = {"stage", "minutes", "steps", "epochs"}
_FREE_TO_CHANGE = {"data", "dev", "columns", "encoding", "reply_as", "out", *_BUDGET, *_FROM_COMMAND}
_KEPT_IF_LEFT_OUT = {"generator.pretrained", "joint.enabled"}
# A stage that is run alone may bring its own settings.
_OPEN_UNTIL_BEGUN = {"predictor": ("predictor.learning_rate", "predictor.batch_posts"), "joint": ("joint.",)}


class Record(BaseModel):
    asked: dict[str, Any]  # the settings that the user gave
    config: Config  # with every size chosen
    digests: dict[str, str]  # of the data and the dev set
    budgets: dict[StageName, Budget] = {}  # of the stages that have begun, each for its latest round
    finished: list[StageName] = []


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        record = read_record(folder)
        self.record = record if record and record.budgets else None  # before a stage begins, there is nothing to keep
        for stage in self.finished:
            drop_checkpoint(self.folder, stage)

    @classmethod
    @contextmanager
    def claim(cls, folder: Path) -> Iterator[Self]:
        """Open a new or earlier run, for this process alone."""
        with claim_folder(folder, RECORD):
            yield cls(folder)

    @property
    def finished(self) -> list[StageName]:
        return self.record.finished if self.record else []

    def has_finished(self, stages: Iterable[StageName]) -> bool:
        return all(stage in self.finished for stage in stages)

    def plan(self, asked: Config, stages: Sequence[StageName]) -> dict[StageName, Budget]:
        """The command's budgets, under the run's own settings."""
        assert self.record
        config = configure(self.record.config, asked.model_dump(include=_BUDGET))
        if "joint" in self.record.budgets:  # it may have been run alone, though it was not enabled
            config = configure(config, {"joint.enabled": True})
        return plan_budgets(config, stages)

    def resume(self, asked: Config, digests: dict[str, str], budgets: dict[StageName, Budget]) -> Config:
        """The run's settings. Refuses a command that would not continue this very run."""
        record = self.record
        assert record
        if asked.stage in _OPEN_UNTIL_BEGUN and asked.stage not in record.budgets:
            given = flatten(asked.model_dump(exclude_unset=True))
            own = {name: value for name, value in given.items() if name.startswith(_OPEN_UNTIL_BEGUN[asked.stage])}
            record.config = configure(record.config, own)

        differences = [f"the content of --{name}" for name in digests if digests[name] != record.digests[name]]
        differences += _changed_settings(record, asked)
        other_budget = [] if self.has_finished(budgets) else _changed_budgets(record, budgets)[:1]
        differences += other_budget
        if differences:
            raise UserError(
                f"{self.folder} holds a different run. What differs: {'; '.join(differences)}.\n"
                f"Give another --out; add --set init={self.folder} to start from this run's model."
                + _reward_advice(record.config.joint.reward, asked.joint.reward)
                + ("\nTo train for longer, first finish the run with the budget that it has." if other_budget else "")
            )
        config = configure(record.config, asked.model_dump(include=_FROM_COMMAND))
        if same_reward(config.joint.reward, asked.joint.reward):  # perhaps with a fingerprint on one side only
            return configure(config, {"joint.reward": asked.joint.reward})
        return config

    def extend(self, budgets: dict[StageName, Budget]) -> dict[StageName, Budget]:
        """Reopen finished stages for what `budgets` adds, if anything. This is saved when the first of them begins."""
        record = self.record
        assert record
        more, last = plan_extension(record.budgets, budgets), max(record.budgets, key=list(SHARES).index)
        if more and last not in more:
            raise UserError(
                f"The run in {self.folder} is past the {next(iter(more))} stage, and its {last} stage builds on that.\n"
                f"To train on, leave out --stage, or give --stage {last}."
            )
        record.budgets |= more
        record.finished = [stage for stage in record.finished if stage not in more]
        return more

    def remaining(self, budgets: dict[StageName, Budget]) -> dict[StageName, Budget]:
        """The stages that have not finished, each with its recorded budget if it has one."""
        assert self.record
        return {
            stage: self.record.budgets.get(stage, new) for stage, new in budgets.items() if stage not in self.finished
        }

    def start(self, asked: Config, config: Config, digests: dict[str, str]) -> None:
        self.record = Record(asked=asked.model_dump(exclude_unset=True), config=config, digests=digests)
        self._save()

    def check_order(self, stage: StageName, from_trained: bool) -> None:
        """Stages run in order, though one that starts from a trained model may begin with any."""
        place, order = list(SHARES).index(stage), list(SHARES)
        begun = list(self.record.budgets) if self.record else []
        if stage not in begun and any(other in begun for other in order[place:]):
            raise UserError(f"The run in {self.folder} is past the {stage} stage. Give another --out.")
        needed = [other for other in order[:place] if other in begun or not from_trained]
        if waiting := [other for other in needed if other not in self.finished]:
            raise UserError(f"The {stage} stage needs the {waiting[0]} stage first. Run --stage {waiting[0]}.")

    def begin(self, stage: StageName, budget: Budget) -> None:
        assert self.record
        self.record.budgets[stage] = budget
        self._save()

    def finish(self, stage: StageName) -> None:
        self.finished.append(stage)
        self._save()
        drop_checkpoint(self.folder, stage)

    def _save(self) -> None:
        assert self.record
        write_versioned(self.folder / RECORD, FORMAT_VERSION, self.record.model_dump())


def _changed_budgets(record: Record, budgets: dict[StageName, Budget]) -> list[str]:
    changed = []
    for stage, budget in budgets.items():
        begun = record.budgets.get(stage, budget)
        done_by_another_command = stage in record.finished and begun.share != budget.share
        if begun.command != budget.command and not done_by_another_command:
            changed.append(f"the {stage} stage's budget (was {begun}, now {budget})")
    return changed


def _changed_settings(record: Record, asked: Config) -> list[str]:
    """A setting that is given must be the run's. One that is left out must have been left out, or be the default."""
    chosen, now = flatten(record.config.model_dump()), flatten(asked.model_dump())
    before, given_before = flatten(configure(Config(), record.asked).model_dump()), flatten(record.asked)
    given = given_settings(asked)
    open_to_stages = tuple(chain.from_iterable(_OPEN_UNTIL_BEGUN.values()))

    def unchanged(name: str, value: Any) -> bool:
        if value == chosen[name] or (name == "joint.reward" and same_reward(value, chosen[name])):
            return True
        if name not in given:
            return name in _KEPT_IF_LEFT_OUT or value == before[name]
        if (name, value, chosen[name]) == ("generator.pretrained", "none", None):
            return True
        # The run may have adjusted what it was given, as it cuts K to fit. A stage's own setting has replaced it.
        return value == given_before.get(name) and not name.startswith(open_to_stages)

    return [
        f"{name} (was {chosen[name]}, now {'automatic' if value is None else value})"
        for name, value in now.items()
        if name not in _FREE_TO_CHANGE and not unchanged(name, value)
    ]


def _reward_advice(recorded: str, asked: str) -> str:
    name, _, mark = recorded.partition("#")
    if same_reward(recorded, asked) or not same_reward(name, asked):
        return ""
    return f"\nThe reward's code or parameters differ. If it pays the same, set `reward.fingerprint = {mark!r}`."


def find_record(model: Path) -> Record | None:
    """The run that a model folder belongs to: its own, or for a two-stage model its parent's."""
    return read_record(model.resolve().parent if model.resolve().name == TWO_STAGE else model)


def read_record(folder: Path) -> Record | None:
    if not (folder / RECORD).exists():
        return None
    with reading(folder / RECORD) as path:
        return Record.model_validate(upgrade_run(read_versioned(path, FORMAT_VERSION)))
