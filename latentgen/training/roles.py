"""What a process does besides computing. The main one owns the run folder, and the others follow it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import torch

from latentgen.config import Config, StageName
from latentgen.model import Model
from latentgen.responder import Responder
from latentgen.storage.folder import save_model
from latentgen.training.engine.budget import Budget
from latentgen.training.engine.distributed import DistributedContext
from latentgen.training.engine.folder import TWO_STAGE
from latentgen.training.engine.log import Log, Unlogged, open_log
from latentgen.training.final_evaluation import final_evaluation
from latentgen.training.run import Run
from latentgen.training.setup.data import Split
from latentgen.training.setup.preparation import Prepared, prepare


class Follower:
    def __init__(self, folder: Path, processes: DistributedContext) -> None:
        self.folder, self.processes = folder, processes

    def prepare(self, asked: Config, split: Split, device: torch.device) -> Prepared:
        return self.processes.gather(Prepared(asked, {}))[0]

    def open_log(self, config: Config) -> AbstractContextManager[Log | Unlogged]:
        return nullcontext(Unlogged())

    @contextmanager
    def recording(self, stage: StageName, budget: Budget, model: Model) -> Iterator[None]:
        """Record that a stage begins and, unless it is interrupted, that it has finished."""
        if not budget.round:  # a model that trains on has had its later stages too
            model.stage = stage
        yield

    def report(self, responder: Responder, split: Split, quiet: bool) -> None:
        pass


class Main(Follower):
    def __init__(self, run: Run, processes: DistributedContext) -> None:
        super().__init__(run.folder, processes)
        self.run = run

    def prepare(self, asked: Config, split: Split, device: torch.device) -> Prepared:
        prepared = prepare(self.run, asked, split, device, self.processes.size)
        self.processes.gather(prepared._replace(corpus=None))
        return prepared

    def open_log(self, config: Config) -> AbstractContextManager[Log]:
        return open_log(self.folder, config)

    @contextmanager
    def recording(self, stage: StageName, budget: Budget, model: Model) -> Iterator[None]:
        self.run.begin(stage, budget)
        with super().recording(stage, budget, model):
            yield
        if stage == "predictor":
            furthest, model.stage = model.stage, stage
            save_model(model, self.folder / TWO_STAGE)
            model.stage = furthest
        self.run.finish(stage)

    def report(self, responder: Responder, split: Split, quiet: bool) -> None:
        final_evaluation(self.folder, responder, split, quiet)


@contextmanager
def take_role(folder: Path, processes: DistributedContext) -> Iterator[Follower]:
    if not processes.is_main:
        yield Follower(folder, processes)
        return
    with Run.claim(folder) as run:
        yield Main(run, processes)
