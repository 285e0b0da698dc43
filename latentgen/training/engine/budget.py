"""How long a stage may run."""

from collections.abc import Sequence

from latentgen.config import Config, Section, StageName
from latentgen.errors import UserError

DEFAULT_MINUTES, DEMO_MINUTES = 10.0, 1.5
# Under a budget in minutes, a stage ends here at the latest: more passes would only learn the corpus by heart.
MOST_EPOCHS = 40
_LEAST_STEPS = 600  # but a small corpus needs steps as well as passes
SHARES: dict[StageName, float] = {"generator": 0.7, "predictor": 0.05, "joint": 0.25}


class Budget(Section):
    steps: int | None = None
    minutes: float | None = None  # for all the stages that one command runs
    share: float = 1.0

    def progress(self, step: int, epochs: float, seconds: float) -> float:
        """From 0 to 1."""
        if self.minutes is None:
            assert self.steps
            return step / self.steps
        return min(1.0, max(seconds / (60 * self.minutes * self.share), self.exhausted(step, epochs)))

    def exhausted(self, step: int, epochs: float) -> float:
        return min(epochs / MOST_EPOCHS, step / _LEAST_STEPS)

    def __str__(self) -> str:
        if self.minutes is None:
            return f"--steps {self.steps}"
        return (f"{self.share:.0%} of " if self.share < 1 else "") + f"--minutes {self.minutes:g}"


def plan_budgets(config: Config, stages: Sequence[StageName]) -> dict[StageName, Budget]:
    """Those of a model's stages that this command runs, in order."""
    if config.stage is not None and config.stage not in stages:
        raise UserError(f"A model with this latent has no {config.stage} stage.")
    shares = SHARES if config.stage is None and len(stages) > 1 else {config.stage or stages[0]: 1.0}
    if config.steps is not None:
        return {stage: Budget(steps=config.steps) for stage in shares}
    return {stage: Budget(minutes=config.minutes, share=share) for stage, share in shares.items()}
