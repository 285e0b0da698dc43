"""How long a stage may run."""

from collections.abc import Sequence

from latentgen.config import Config, Section, StageName
from latentgen.errors import UserError

DEFAULT_MINUTES, DEMO_MINUTES = 10.0, 1.5
# Under a budget in minutes, a stage ends here at the latest: more passes would only learn the corpus by heart.
MOST_EPOCHS = 40
_LEAST_STEPS = 600  # but a small corpus needs steps as well as passes: this many for MOST_EPOCHS
SHARES: dict[StageName, float] = {"generator": 0.7, "predictor": 0.05, "joint": 0.25}


class Budget(Section):
    """For one round of a stage, in one of three units."""

    steps: int | None = None
    epochs: float | None = None
    minutes: float | None = None  # for all the stages that one command runs
    share: float = 1.0
    most_epochs: float = MOST_EPOCHS
    # When a finished stage trains on, the fields above hold only what is added.
    round: int = 0
    earlier: float = 0.0  # what this stage had in its earlier rounds
    total: float | None = None  # what the command gave

    @property
    def unit(self) -> str:
        return "steps" if self.steps else "epochs" if self.epochs else "minutes"

    @property
    def size(self) -> float:
        return getattr(self, self.unit)

    @property
    def so_far(self) -> float:
        """What the stage has had, once this round is over."""
        return self.earlier + self.size * self.share

    @property
    def command(self) -> tuple[str, float, float]:
        """Equal for budgets that come from the same command."""
        return self.unit, self.total or self.size, self.share

    def progress(self, step: int, epochs: float, seconds: float, items_per_post: float = 1.0) -> float:
        """From 0 to 1. `epochs` counts passes over the task's items."""
        if self.steps:
            return step / self.steps
        if self.epochs:
            return min(1.0, round(epochs * items_per_post / self.epochs, 12))  # a rounding error must not add a step
        assert self.minutes
        return min(1.0, max(seconds / (60 * self.minutes * self.share), self.exhausted(step, epochs)))

    def exhausted(self, step: int, epochs: float) -> float:
        return min(epochs / self.most_epochs, step / (_LEAST_STEPS * self.most_epochs / MOST_EPOCHS))

    def __str__(self) -> str:
        return (f"{self.share:.0%} of " if self.share < 1 else "") + f"--{self.unit} {self.total or self.size:.12g}"


def plan_budgets(config: Config, stages: Sequence[StageName]) -> dict[StageName, Budget]:
    """Those of a model's stages that this command runs, in order."""
    if config.stage is not None and config.stage not in stages:
        raise UserError(f"A model with this latent has no {config.stage} stage.")
    shares = dict(SHARES) if config.stage is None and len(stages) > 1 else {config.stage or stages[0]: 1.0}
    if config.joint.enabled is False and len(shares) > 1:
        shares["generator"] += shares.pop("joint")
    if config.steps or config.epochs:
        return {stage: Budget(steps=config.steps, epochs=config.epochs) for stage in shares}
    most_epochs = {"generator": config.generator.max_epochs}
    return {
        stage: Budget(minutes=config.minutes, share=share, most_epochs=most_epochs.get(stage, MOST_EPOCHS))
        for stage, share in shares.items()
    }
