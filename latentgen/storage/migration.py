"""The only module that knows the older formats. Each function brings one file's content up to the present one.

Format 2 added word pairs, stock replies, examples and a choice of rewards. Format 3 added protected spans and masking.
Format 4 names the kind of generator, and keeps the best weights out of checkpoints. Format 5 added language models
and their selector, and spells a from-scratch generator `pretrained: none`.
"""

from typing import Any

from torch import Tensor

from latentgen.config import FROM_SCRATCH
from latentgen.storage.weights import with_prefix

FORMAT_VERSION = 5

Content = dict[str, Any]


def upgrade_config(config: Content) -> Content:
    architecture = config.pop("backbone", None)
    _name_scratch(config)
    return {"generator_kind": "seq2seq" if architecture else "scratch", "architecture": architecture} | config


def upgrade_vocabulary(vocabulary: Content) -> Content:
    return {"spans": None} | vocabulary if "merges" in vocabulary else vocabulary


def upgrade_lexicon(lexicon: Content) -> Content:
    return {"pairs": {}, "stock": {}, "spans": None, "public": None} | lexicon


def upgrade_patterns(patterns: Content) -> Content:
    return {"examples": [], "words": {}} | patterns


def upgrade_run(record: Content) -> Content:
    record["config"]["joint"].setdefault("reward", "max_f1")
    record["config"].setdefault("mask_private", False)
    _name_scratch(record["config"])
    return record


def _name_scratch(config: Content) -> None:
    config["generator"]["pretrained"] = config["generator"].get("pretrained") or FROM_SCRATCH


def upgrade_checkpoint(tensors: dict[str, Tensor]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The checkpoint, and any best weights that it holds, which may not have reached the model's own file."""
    renamed = {name.replace("now/responder.", "now/model."): tensor for name, tensor in tensors.items()}
    return renamed, with_prefix(tensors, "best/")
