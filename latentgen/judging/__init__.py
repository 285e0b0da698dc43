"""Measures that need a pretrained model. Importing this package does not import torch."""

from typing import NamedTuple

from latentgen.judging.fetching import fetch
from latentgen.metrics.judge import Judge, JudgeUnavailableError


class Default(NamedTuple):
    model: str
    encoder: str  # of sentences, mean-pooled
    agreement: float  # the lowest of its kinds of test set in docs/evaluation.md


DEFAULTS = {
    "en": Default("HuggingFaceTB/SmolLM2-135M", "sentence-transformers/all-MiniLM-L6-v2", 0.40),
    "zh": Default("google-bert/bert-base-chinese", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 0.08),
}


def load_judge(language: str, name: str | None = None, device: str | None = None) -> Judge:
    """The language's judge, or one built on the model `name`."""
    if language not in DEFAULTS:
        raise JudgeUnavailableError(f"There is no judge for language '{language}', only for {' and '.join(DEFAULTS)}.")
    default = DEFAULTS[language]
    name = name or default.model
    model, encoder = fetch(name), fetch(default.encoder)

    # Torch is imported only once the models are known to be there.
    from latentgen.judging.features import FeatureExtractor
    from latentgen.judging.logistic import LogisticJudge

    features = FeatureExtractor(language, model, encoder, device)
    return LogisticJudge(features, name, default.agreement if name == default.model else None)
