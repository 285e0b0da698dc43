"""What the peers' scripts share. Each takes a job as JSON, and prints its result as a last line of JSON."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

PAD, START, END, UNKNOWN = 0, 1, 2, 4
_WARM_UP_SHARE = 0.1

JOB = SimpleNamespace(**json.loads(sys.argv[1]))


def read_ids(name: str) -> list[list[int]]:
    return [list(map(int, line.split())) for line in Path(JOB.data, name).read_text().splitlines()]


def report(result: object) -> None:
    print("\n" + json.dumps(result))


def peak_bytes(device: str = "cpu") -> int:
    """Resident, with mapped files; or allocated on the card. `getrusage` would count the parent process too."""
    if device == "cuda":
        import torch

        return torch.cuda.max_memory_allocated()
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


class Clock:
    """Lets a trainer spend its seconds, or its tokens, and end at a rate of zero. Loading the data is free."""

    started: float | None = None
    tokens = 0
    losses: tuple[float, ...] = ()

    def start(self) -> None:
        self.started = self.started or time.perf_counter()

    @property
    def progress(self) -> float:
        return self.tokens / JOB.tokens if hasattr(JOB, "tokens") else self.seconds / JOB.seconds

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started if self.started else 0.0

    def rate_share(self, _step: int) -> float:
        return max(0.0, min(0.01 + self.progress / _WARM_UP_SHARE, (1 - self.progress) / (1 - _WARM_UP_SHARE)))

    def look_if_due(self, dev_loss: Callable[[], float]) -> None:
        if len(self.losses) + 1 < JOB.looks and self.progress * JOB.looks >= len(self.losses) + 1:
            paused, tokens = time.perf_counter(), self.tokens
            self.losses += (dev_loss(),)
            self.started, self.tokens = self.started + time.perf_counter() - paused, tokens

    def finish(self, dev_loss: Callable[[], float]) -> None:
        spent = {"tokens_per_second": self.tokens / self.seconds, "peak_bytes": peak_bytes(JOB.device)}
        report(spent | {"dev_loss": min((dev_loss(), *self.losses))})
