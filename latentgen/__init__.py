"""Dialogue response generation with latent patterns."""

import os
from importlib import import_module
from typing import Any

# OpenMP threads spin for milliseconds between operations, which makes training many times slower as soon as another
# program wants a core. This must be set before torch loads.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")

# Imported on first use, so that scoring and `--help` never wait for torch.
_EXPORTS = {
    "ACTS": "latentgen.conversation.acts.taxonomy",
    "ActTagger": "latentgen.conversation.acts.tagger",
    "Attempt": "latentgen.training.rewards",
    "Candidate": "latentgen.candidate",
    "Conversation": "latentgen.conversation.policy.state",
    "Responder": "latentgen.responder",
    "TroubleDetector": "latentgen.conversation.trouble.detector",
    "UserError": "latentgen.errors",
    "evaluate": "latentgen.evaluation",
    "evaluate_acts": "latentgen.conversation.acts.evaluation",
    "load_policy": "latentgen.conversation.policy.loading",
    "score": "latentgen.scoring",
    "study_trouble": "latentgen.conversation.trouble.study",
    "train": "latentgen.training.pipeline",
    "train_acts": "latentgen.conversation.acts.training",
    "train_trouble": "latentgen.conversation.trouble.training",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'latentgen' has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)
