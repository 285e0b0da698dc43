"""What the user sees while a stage runs, and what goes into the log."""

import logging
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from statistics import fmean
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from latentgen.reports.listing import listing
from latentgen.training.engine.budget import Budget
from latentgen.training.engine.log import Log, Unlogged
from latentgen.training.engine.task import Validation

logger = logging.getLogger(__name__)

_STEPS_IN_RECORD = 10
_SECONDS_BETWEEN_LINES = 30  # where there is no terminal to draw a bar on


class _StandardError(logging.Handler):
    """Looks up standard error at each message, so that messages print above the progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # Ctrl-C also ends the `tee` that reads this, and the save must still happen
            print(record.getMessage(), file=sys.stderr)


@contextmanager
def showing_progress(shown: bool) -> Iterator[None]:
    package, handler = logging.getLogger("latentgen"), _StandardError()
    level, propagate = package.level, package.propagate
    if shown:
        package.addHandler(handler)
        package.setLevel(logging.INFO)
        package.propagate = False
    try:
        yield
    finally:
        package.removeHandler(handler)
        package.setLevel(level)
        package.propagate = propagate


class Monitor:
    def __init__(self, log: Log | Unlogged, budgets: Mapping[Any, Budget]) -> None:
        self.log, self.budgets = log, budgets
        self.console = Console(stderr=True, quiet=not logger.isEnabledFor(logging.INFO))
        columns = (
            TextColumn("{task.description}"),
            BarColumn(20),
            TaskProgressColumn(),
            TextColumn("{task.fields[note]}"),
        )
        self.bar = Progress(*columns, console=self.console, transient=True, disable=not self.console.is_terminal)
        self.task = self.bar.add_task("", total=1.0, note="")

    @contextmanager
    def watch(self, stage: str, step: int) -> Iterator[None]:
        self.stage, self.last_line = stage, 0.0
        self.pending: dict[str, list[float]] = defaultdict(list)
        self.log.rewind(stage, step, self.budgets[stage].round)
        self.bar.reset(self.task, description=stage, note="")
        with self.bar:
            yield

    def step(self, step: int, seconds: float, progress: float, measures: dict[str, float]) -> None:
        for name, value in measures.items():
            self.pending[name].append(value)
        if step % _STEPS_IN_RECORD:
            return
        means = self._flush(step, seconds)
        shown = {name: mean for name, mean in means.items() if name in ("loss", "reward")}
        note = f"step {step}  {_figures(shown)}  {self._time_left(seconds, progress)}"
        self.bar.update(self.task, completed=progress, note=note)
        if self.bar.disable and (not self.last_line or seconds - self.last_line >= _SECONDS_BETWEEN_LINES):
            self.last_line = seconds
            logger.info("%s %.0f%%  %s", self.stage, 100 * progress, note)

    def validation(self, step: int, seconds: float, validation: Validation) -> None:
        self._flush(step, seconds)
        if not validation.measures:
            return
        self.log.add(self.stage, step, seconds, validation.measures | {"dev_collapsed": float(validation.collapsed)})
        figures = _figures({name.removeprefix("dev_"): value for name, value in validation.measures.items()})
        lines = [f"{self.stage}, step {step}, on dev: {figures}" + "  (collapsed)" * validation.collapsed]
        lines += [listing(post, [reply], indent="    ") for post, reply in validation.samples]
        logger.info("\n".join(lines))

    def kept(self, step: int, collapsed: bool) -> None:
        logger.info("Kept step %d of the %s stage.", step, self.stage)
        if collapsed:
            logger.warning("A few replies dominated at every validation of this stage. It needs more data or time.")

    def _flush(self, step: int, seconds: float) -> dict[str, float]:
        means = {name: fmean(values) for name, values in self.pending.items()}
        self.pending.clear()
        if means:
            self.log.add(self.stage, step, seconds, means)
        return means

    def _time_left(self, seconds: float, progress: float) -> str:
        left = seconds * (1 - progress) / max(progress, 1e-6)
        later = list(self.budgets.values())[list(self.budgets).index(self.stage) + 1 :]
        in_all = left + sum(60 * budget.minutes * budget.share for budget in later if budget.minutes)
        return f"{_clock(left)} left" + (f", {_clock(in_all)} in all" if in_all > left else "")


def _figures(measures: dict[str, float]) -> str:
    return "  ".join(f"{name} {value:.3f}" for name, value in measures.items())


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))
