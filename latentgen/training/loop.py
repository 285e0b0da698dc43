"""The training loop that every stage runs in."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from latentgen.errors import UserError
from latentgen.training.budget import Budget
from latentgen.training.checkpoint import Cursor, checkpoint_path, load_checkpoint, save_checkpoint
from latentgen.training.interrupts import deferred_signals
from latentgen.training.monitor import Monitor
from latentgen.training.task import Task

logger = logging.getLogger(__name__)

_WARM_UP_STEPS = 30
_DECAY_SHARE = 0.7  # of the budget, at its end
_WORK_PER_PAUSE = 8


class Loop:
    def __init__(self, stage: Task, budget: Budget, folder: Path, monitor: Monitor) -> None:
        self.stage, self.budget, self.folder, self.monitor = stage, budget, folder, monitor
        self.seed = stage.seed
        self.peak_rates = [group["lr"] for each in stage.optimizers for group in each.param_groups]
        self.checkpoint = checkpoint_path(folder, stage.name)
        self.cursor = Cursor()
        self.best: dict[str, Tensor] = {}
        if self.checkpoint.exists():
            self.cursor, self.best = load_checkpoint(self.checkpoint, stage)
            logger.info("Resuming the %s stage from step %d", stage.name, self.cursor.step)
        self.plan = stage.batches([*self.seed, self.cursor.epoch])
        self.origin = time.monotonic() - self.cursor.seconds
        self.validated_at, self.save_seconds = -math.inf, 0.0

    def train(self) -> None:
        """Run the rest of the stage, and leave its best weights in the model and in the run folder."""
        cursor, stage = self.cursor, self.stage
        logged_steps = cursor.step if self.checkpoint.exists() else -1
        with deferred_signals() as signals, self.monitor.watch(stage.name, logged_steps):
            if stage.start_competes and not self.best:
                self._validate()
            while cursor.validations < stage.validations and not signals:
                if self._advance() and cursor.validations < stage.validations:
                    self._save()
            self._save()
            if signals:
                logger.warning("Saved at step %d of the %s stage. The same command resumes.", cursor.step, stage.name)
        stage.model.load_state_dict(self.best)
        stage.model.eval()
        self.monitor.kept(cursor.best_step, collapsed=not cursor.best[0])

    def _advance(self) -> bool:
        """Take a step, and validate if that is due. Returns whether a checkpoint is."""
        cursor = self.cursor
        if cursor.step == 0 or self._progress() < 1:  # a validation may have used up the budget
            self._step(self._next_batch())
        due = math.floor(self._progress() * self.stage.validations)
        if due <= cursor.validations:
            return cursor.step % self.stage.save_every == 0
        cursor.validations = due
        if due < self.stage.validations and self._paused_lately():
            return cursor.step % self.stage.save_every == 0
        if cursor.step > cursor.validated_step:
            self._validate()
        return True

    def _paused_lately(self) -> bool:
        """A large model on a short budget would spend most of it on validating and saving."""
        pause = self.cursor.validation_seconds + self.save_seconds
        return self.budget.minutes is not None and time.monotonic() - self.validated_at < _WORK_PER_PAUSE * pause

    def _progress(self) -> float:
        cursor = self.cursor
        cursor.seconds = time.monotonic() - self.origin
        epochs = cursor.epoch + cursor.batch / len(self.plan)
        return self.budget.progress(cursor.step, epochs, cursor.seconds + cursor.validation_seconds)

    def _next_batch(self) -> Sequence:
        cursor = self.cursor
        if cursor.batch == len(self.plan):
            cursor.epoch, cursor.batch = cursor.epoch + 1, 0
            self.plan = self.stage.batches([*self.seed, cursor.epoch])
        cursor.batch += 1
        return [self.stage.train[index] for index in self.plan[cursor.batch - 1]]

    def _step(self, batch: Sequence) -> None:
        stage, cursor, progress = self.stage, self.cursor, self._progress()
        torch.manual_seed(int(np.random.SeedSequence([*self.seed, cursor.step]).generate_state(1)[0]))
        scale = min(1.0, (cursor.step + 1) / _WARM_UP_STEPS, (1 - progress) / _DECAY_SHARE)
        for group, peak in self._groups():
            group["lr"] = peak * scale

        stage.modules.train().zero_grad()
        with self._precision():
            loss, measures = stage.loss(batch, slice(0, len(batch)))
        loss.backward()
        norms = [torch.nn.utils.clip_grad_norm_(part.parameters(), 1.0) for part in stage.clipped_apart()]
        if not math.isfinite(float(loss.detach()) + sum(map(float, norms))):
            raise self._diverged()
        for optimizer in stage.optimizers:
            optimizer.step()
        cursor.step += 1
        values = {name: float(value.detach()) for name, value in measures.items()}
        self.monitor.step(cursor.step, cursor.seconds, progress, values)

    def _validate(self) -> None:
        cursor, model, started = self.cursor, self.stage.model, time.monotonic()
        self._check_weights()
        self.stage.modules.eval()
        with torch.no_grad():
            validation = self.stage.validate()
        standing = [float(not validation.collapsed), validation.merit]
        dev_size = self.stage.dev_size
        if standing >= cursor.best or dev_size != cursor.dev_size:
            cursor.best, cursor.best_step, cursor.dev_size = standing, cursor.step, dev_size
            self.best = {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}
        cursor.validated_step, cursor.validation_seconds = cursor.step, time.monotonic() - started
        self.validated_at = time.monotonic()
        self.monitor.validation(cursor.step, cursor.seconds, validation)

    def _save(self) -> None:
        self._check_weights()
        self.cursor.seconds = time.monotonic() - self.origin
        # The checkpoint goes first: without one, the folder's weights are taken to be where this stage starts.
        save_checkpoint(self.checkpoint, self.stage, self.cursor, self.best)
        if self.best:
            self.stage.publish(self.folder, self.best)
        self.save_seconds = time.monotonic() - self.origin - self.cursor.seconds

    def _groups(self) -> Iterator[tuple[dict, float]]:
        groups = (group for optimizer in self.stage.optimizers for group in optimizer.param_groups)
        return zip(groups, self.peak_rates, strict=True)

    def _precision(self) -> torch.autocast:
        stage = self.stage
        return torch.autocast(
            next(stage.model.parameters()).device.type, torch.bfloat16, enabled=stage.dtype == torch.bfloat16
        )

    def _check_weights(self) -> None:
        if not all(parameter.isfinite().all() for parameter in self.stage.model.parameters()):
            raise self._diverged()

    def _diverged(self) -> UserError:
        return UserError(
            f"The loss is no longer a finite number, at step {self.cursor.step} of the {self.stage.name} stage.\n"
            f"The last good checkpoint in {self.folder} is intact. Try a lower learning rate, in a new folder."
        )
