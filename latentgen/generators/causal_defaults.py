"""The settings that suit a pretrained language model."""

import logging
from collections.abc import Sequence

import numpy as np

from latentgen.candidate import LatentForm
from latentgen.config import Choices, Config, round_size
from latentgen.generators.base import Workload

logger = logging.getLogger(__name__)

LARGE = 1e9  # parameters, from which a base writes better than it can be taught to in minutes
_CHECKPOINTED_FROM = 8e9  # bytes of the base
_LEAST_BATCH, _MOST_BATCH = 128, 1024  # reply tokens
_BYTES_PER_REPLY_TOKEN = 0.013  # of activations, for each parameter, with a dozen tokens of prompt
_NEAR = 0.85  # in cosine; a further example misleads more than it helps
_SHARE_BY_LOSS = (1.5, 2.1), (1.0, 0.1)  # dev losses, and the adapter's share at them
_SHARE_BY_NEAR_POSTS = (0.15, 0.3), (0.1, 1.0)  # shares of dev posts that are near a training post, and the same
_LEAST_JOINT_STEPS = 40
_JOINT_TOKENS_PER_POST = 600  # forward passes' worth: two readings of its prompt, its drafts, and a backward pass
_CORE_FLOPS = {"fp32": 8e10, "bf16": 2.5e11}
_GPU_FLOPS = 2e13

DECODING = {
    "search": "sample",
    "selection": "difference",
    "sketches": 0.75,
    "temperature": 0.7,
    "min_p": 0.05,
    "no_repeat": 0,
    "repeat_penalty": 0.0,
    "likelihood_weight": 1.0,
    "relevance_weight": 0.65,
    "echo_weight": 4.0,
    "pattern_weight": 0.05,
    "variety_weight": 0.7,
} | {f"{name}_weight": 0.0 for name in ("consensus", "generic", "phrase", "stock", "misspelt")}


def adapter_share(dev_loss: float, similarities: Sequence[float]) -> float:
    """All of the adapter if replies are easy to predict or the same posts keep coming, and little of it otherwise."""
    near = sum(similarity >= _NEAR for similarity in similarities) / max(1, len(similarities))
    return float(max(np.interp(dev_loss, *_SHARE_BY_LOSS), np.interp(near, *_SHARE_BY_NEAR_POSTS)))


def _batch_tokens(parameters: int, workload: Workload) -> int:
    """On a GPU, as many as should fit beside the base when replies are short, and so bring the most prompts."""
    if workload.card_bytes is None:
        return _LEAST_BATCH
    fitting = 0.7 * (workload.card_bytes - 2.4 * parameters) / (_BYTES_PER_REPLY_TOKEN * parameters)
    return round_size(fitting, 32, _LEAST_BATCH, _MOST_BATCH) * workload.processes


def causal_defaults(config: Config, parameters: int, workload: Workload, form: LatentForm | None) -> Choices:
    on_cpu = workload.card_bytes is None
    rate = config.generator.learning_rate or (3e-4 if config.generator.lora_rank else 2e-5)
    defaults = {f"decoding.{name}": value for name, value in DECODING.items()} | {
        "generator.learning_rate": rate,
        "generator.weight_decay": 0.0,
        "generator.batch_tokens": _batch_tokens(parameters, workload),
        "generator.max_epochs": 3,
        "generator.unguided": 0.0,
        "generator.gradient_checkpointing": parameters * (2 if config.precision == "bf16" else 4) >= _CHECKPOINTED_FROM,
    }
    if parameters >= LARGE:
        defaults["generator.min_similarity"] = _NEAR
    if form is None:
        return Choices(defaults=defaults)
    posts = config.joint.batch_posts if "batch_posts" in config.joint.model_fields_set else 8 if on_cpu else 32
    defaults |= {"joint.generator_learning_rate": rate / 5, "joint.batch_posts": posts, "joint.learning_rate": 1e-3}
    if workload.joint_seconds and config.joint.model_fields_set <= {"batch_posts", "samples"}:  # or else it is wanted
        flops = _CORE_FLOPS[config.precision or "fp32"] * workload.threads if on_cpu else _GPU_FLOPS
        steps = workload.joint_seconds * flops * workload.processes / (2 * parameters * _JOINT_TOKENS_PER_POST * posts)
        if steps < _LEAST_JOINT_STEPS:
            defaults["joint.enabled"] = False
            logger.warning(
                f"Skipping the joint stage: this budget would give it about {steps:.0f} steps, too few for REINFORCE. "
                f"A new run has it from --minutes {(config.minutes or 0) * _LEAST_JOINT_STEPS / steps + 1:.0f}, "
                "and --stage joint adds it to this one afterwards."
            )
    return Choices(defaults=defaults)
