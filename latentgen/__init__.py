"""Dialogue response generation with latent patterns."""

import os
from importlib import import_module
from typing import Any

# OpenMP threads spin for milliseconds between operations, which makes training many times slower as soon as another
# program wants a core. This must be set before torch loads.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")

# Imported on first use, so that scoring and `--help` never wait for torch.
_EXPORTS = {
    "Attempt": "latentgen.training.rewards",
    "Candidate": "latentgen.candidate",
    "Responder": "latentgen.responder",
    "UserError": "latentgen.errors",
    "evaluate": "latentgen.evaluation",
    "score": "latentgen.reports.scoring",
    "train": "latentgen.training.pipeline",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'latentgen' has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)
