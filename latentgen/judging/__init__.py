"""Measures that need a pretrained model. Importing this package does not import torch."""

from latentgen.metrics.judge import Judge, JudgeUnavailableError


def load_judge(language: str, name: str | None = None, device: str | None = None) -> Judge:
    """The language's judge, or one built on the model `name`."""
    raise JudgeUnavailableError(f"There is no judge for language '{language}'.")
