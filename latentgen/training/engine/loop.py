"""The training loop that every task runs in."""

import logging
import math
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from latentgen.errors import UserError
from latentgen.training.engine.budget import Budget
from latentgen.training.engine.checkpoint import Cursor, checkpoint_path, load_checkpoint, save_checkpoint
from latentgen.training.engine.distributed import DistributedContext
from latentgen.training.engine.interrupts import deferred_signals
from latentgen.training.engine.monitor import Monitor
from latentgen.training.engine.task import Task

logger = logging.getLogger(__name__)

_DECAY_SHARE = 0.7  # of the budget, at its end
_MOST_FOR_FIRST_VALIDATION = 0.1  # of a stage's minutes; the rest of it is off the clock
_WORK_PER_PAUSE = 8


class _Loss(nn.Module):
    """A task's loss as a module's forward pass, which is what data parallelism wraps."""

    def __init__(self, task: Task, weights: Sequence[Tensor]) -> None:
        super().__init__()
        self.task, self.weights = task, nn.ParameterList(weights)
        self.batch: Sequence = ()

    def forward(self, part: slice) -> Tensor:
        with torch.autocast(self.weights[0].device.type, torch.bfloat16, enabled=self.task.dtype == torch.bfloat16):
            loss, self.measures = self.task.loss(self.batch, part)
        return loss


class Loop:
    def __init__(
        self, task: Task, budget: Budget, folder: Path, monitor: Monitor, processes: DistributedContext | None = None
    ) -> None:
        self.task, self.budget, self.folder, self.monitor = task, budget, folder, monitor
        self.processes = processes or DistributedContext()
        self.peak_rates = [group["lr"] for group in self._groups()]
        self.loss = _Loss(task, [weight for group in self._groups() for weight in group["params"]])
        self.checkpoint = checkpoint_path(folder, task.name)
        # Rounds count down from the top, or a later round's seed could be that of an epoch or a step of the first.
        self.seed = [*task.seed, 2**32 - budget.round] if budget.round else task.seed
        self.cursor = Cursor()
        if self.checkpoint.exists():
            self.cursor, best = load_checkpoint(self.checkpoint, task)
            if best and self.processes.is_main:
                task.publish(folder, best)
            logger.info("Resuming the %s stage from step %d", task.name, self.cursor.step)
        self.plan = task.batches([*self.seed, self.cursor.epoch])
        self.origin = time.monotonic() - self.cursor.seconds
        self.validated_at, self.save_seconds = -math.inf, 0.0

    def train(self) -> None:
        """Run the rest of the task, and leave its best weights in the model and in the run folder."""
        cursor, task = self.cursor, self.task
        logged_steps = cursor.step if self.checkpoint.exists() else -1
        with (
            self.processes.parallel(self.loss) as self.shared_loss,
            deferred_signals(patient=self.processes.size > 1) as self.signals,
            self.monitor.watch(task.name, logged_steps),
        ):
            if (task.start_competes or self.budget.round) and not cursor.best:
                self._validate()
                if self.budget.minutes:  # on a slow machine, it could leave no time to learn in
                    counted = _MOST_FOR_FIRST_VALIDATION * 60 * self.budget.minutes * self.budget.share
                    self.origin += max(0.0, cursor.validation_seconds - counted)
            self._publish_if_best()  # on resuming too: a kill may have come between a checkpoint and this
            self._synchronize()
            while cursor.validations < task.validations and not self.stopping:
                if self._advance() and cursor.validations < task.validations:
                    self._save()
            self._save()
            if self.signals:
                logger.warning("Saved at step %d of the %s stage. The same command resumes.", cursor.step, task.name)
            del self.shared_loss  # or its hooks would fire in the next stage
        if cursor.best_step != cursor.step:
            task.model.load_state_dict(task.published(self.folder))
        task.model.eval()
        self.monitor.kept(cursor.best_step, collapsed=not cursor.best[0])

    def _advance(self) -> bool:
        """Take a step, and validate if that is due. Returns whether a checkpoint is."""
        cursor = self.cursor
        if cursor.step == 0 or self._progress() < 1:  # a validation may have used up the budget
            self._step(self._next_batch())
        due = math.floor(self._progress() * self.task.validations)
        if due <= cursor.validations:
            return cursor.step % self.task.save_every == 0
        cursor.validations = due
        if due < self.task.validations and self._paused_lately():
            return cursor.step % self.task.save_every == 0
        if cursor.step > cursor.validated_step:
            self._validate()
        return True

    def _synchronize(self, measures: dict[str, float] | None = None) -> dict[str, float]:
        """Keep every process to the main one's clock and to anyone's signal. Returns the sums of their `measures`."""
        cursor = self.cursor
        clock = time.monotonic() - self.origin, cursor.validation_seconds, self.save_seconds
        clocks, signals, by_rank = zip(*self.processes.gather((clock, self.signals[:1], measures or {})), strict=True)
        cursor.seconds, cursor.validation_seconds, self.save_seconds = clocks[0]
        self.stopping = any(signals)
        self.signals.extend(number for sent in signals for number in sent)
        totals = Counter[str]()
        for each in by_rank:
            totals.update(each)
        return dict(totals)

    def _paused_lately(self) -> bool:
        """A large model on a short budget would spend most of it on validating and saving."""
        pause = self.cursor.validation_seconds + self.save_seconds
        return self.budget.minutes is not None and self.cursor.seconds - self.validated_at < _WORK_PER_PAUSE * pause

    def _progress(self) -> float:
        cursor = self.cursor
        epochs = cursor.epoch + cursor.batch / len(self.plan)
        seconds = cursor.seconds + cursor.validation_seconds
        return self.budget.progress(cursor.step, epochs, seconds, self.task.items_per_post)

    def _next_batch(self) -> Sequence:
        cursor = self.cursor
        if cursor.batch >= len(self.plan):
            cursor.epoch, cursor.batch = cursor.epoch + 1, 0
            self.plan = self.task.batches([*self.seed, cursor.epoch])
        cursor.batch += 1
        return [self.task.train[index] for index in self.plan[cursor.batch - 1]]

    def _step(self, batch: Sequence) -> None:
        task, cursor, progress = self.task, self.cursor, self._progress()
        scale = min(1.0, (cursor.step + 1) / task.warm_up_steps, (1 - progress) / _DECAY_SHARE if cursor.step else 1.0)
        for group, peak in zip(self._groups(), self.peak_rates, strict=True):
            group["lr"] = peak * scale
        task.modules.zero_grad()
        measures = self._accumulate(batch)
        norms = [torch.nn.utils.clip_grad_norm_(part.parameters(), 1.0) for part in task.clipped_apart()]
        if not math.isfinite(sum(map(float, norms)) + sum(measures.values())):
            raise self._diverged()
        for optimizer in task.optimizers:
            optimizer.step()
        cursor.step += 1
        measures = self._synchronize(measures)
        self.monitor.step(cursor.step, cursor.seconds, progress, measures)

    def _accumulate(self, batch: Sequence) -> dict[str, float]:
        """Leave the whole batch's gradient on the weights. Returns this process's share of the measures."""
        task, processes, measures = self.task, self.processes, Counter[str]()
        self.loss.batch, task.step_seed = batch, [*self.seed, self.cursor.step]
        parts = [part for part in processes.parts(len(batch), task.passes) if part.start < part.stop]
        for part in parts or [slice(0, 1)]:  # a process with nothing to do must still take part
            torch.manual_seed(int(np.random.SeedSequence([*task.step_seed, part.start]).generate_state(1)[0]))
            task.modules.train()
            with processes.accumulating(self.shared_loss) if parts and part != parts[-1] else nullcontext():
                (self.shared_loss(part) * processes.size * bool(parts)).backward()  # gradients are then averaged
            measures.update({name: float(value.detach()) for name, value in self.loss.measures.items() if parts})
        return dict(measures)

    def _validate(self) -> None:
        cursor, task, started = self.cursor, self.task, time.monotonic()
        self._check_weights()
        task.modules.eval()
        with torch.no_grad():
            validation = task.validate()
        standing = [float(not validation.collapsed), validation.score]
        if standing >= cursor.best or task.dev_size != cursor.dev_size:
            cursor.best, cursor.best_step, cursor.dev_size = standing, cursor.step, task.dev_size
        cursor.validated_step, cursor.validation_seconds = cursor.step, time.monotonic() - started
        seconds = cursor.seconds
        self._synchronize()
        self.validated_at = cursor.seconds
        self.monitor.validation(cursor.step, seconds, validation)

    def _save(self) -> None:
        self._check_weights()
        started = time.monotonic()
        if self.processes.is_main:
            # The checkpoint goes first: without one, the folder's weights are taken to be where this stage starts.
            save_checkpoint(self.checkpoint, self.task, self.cursor)
        self._publish_if_best()
        self.save_seconds = time.monotonic() - started
        self._synchronize()

    def _publish_if_best(self) -> None:
        if self.processes.is_main and self.cursor.best and self.cursor.best_step == self.cursor.step:
            self.task.publish(self.folder, self.task.model.state_dict())

    def _groups(self) -> list[dict]:
        return [group for optimizer in self.task.optimizers for group in optimizer.param_groups]

    def _check_weights(self) -> None:
        trained = (parameter for parameter in self.task.model.parameters() if parameter.requires_grad)
        if not all(parameter.isfinite().all() for parameter in trained):
            raise self._diverged()

    def _diverged(self) -> UserError:
        return UserError(
            f"The loss is no longer a finite number, at step {self.cursor.step} of the {self.task.name} stage.\n"
            f"The last good checkpoint in {self.folder} is intact. Try a lower learning rate, in a new folder."
        )
