"""Finding, sizing and loading the pretrained language model under an adapter."""

import hashlib
import logging
from pathlib import Path
from typing import Any

import torch

from latentgen.errors import UserError
from latentgen.files.text import local_path
from latentgen.nn.hardware import available_memory
from latentgen.nn.pretrained import cached_file, cached_revision, causal_skeleton, load_pretrained

logger = logging.getLogger(__name__)

SETTING = "generator.pretrained"
FAST_BASE = "HuggingFaceTB/SmolLM2-360M-Instruct"
_BYTES_TUNED_IN_FULL = 16  # a weight, its gradient and Adam's two moments, in fp32
_ACTIVATION_BYTES = 1.5  # for each parameter, with the default batch
_MOST_ACTIVATION_BYTES = 4e9  # a larger base checkpoints its activations
_WEIGHTS_SAMPLED = 256  # of each tensor


def count_parameters(config: dict[str, Any]) -> int:
    return sum(parameter.numel() for parameter in causal_skeleton(config).parameters())


def check_memory(name: str, parameters: int, in_full: bool, bf16: bool, device: torch.device, processes: int) -> None:
    """Refuse a base that could not be trained here."""
    each = _BYTES_TUNED_IN_FULL if in_full else 2 if bf16 else 4
    needed = parameters * each + min(parameters * _ACTIVATION_BYTES, _MOST_ACTIVATION_BYTES)
    needed, available = needed * (processes if device.type == "cpu" else 1), available_memory(device)
    if needed > available:
        raise UserError(
            f"Training {name} needs about {needed / 1e9:.1f} GB of memory, and {device} has {available / 1e9:.1f} GB "
            f"free.\nFor English, use the fast recipe: configs/fast.yaml, or --pretrained {FAST_BASE}. "
            "In any language, --pretrained none trains a small model from scratch."
        )


def locate(name: str) -> tuple[str, str | None]:
    """A folder's full path, or a Hub id with the commit that its config was just fetched from."""
    if (folder := local_path(name)).exists():
        return str(folder.resolve()), None
    return name, cached_revision(name)


def needs_download(name: str, revision: str | None) -> bool:
    weights = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
    return not Path(name).is_absolute() and not any(cached_file(name, file, revision) for file in weights)


def load_base(architecture: dict[str, Any]) -> Any:
    """The base that a model folder names, in the precision that it is stored in."""
    name, revision = architecture["base"], architecture["revision"]
    advice = 'If it has moved, give its new folder or id as "base" in the model\'s config.json.'
    if Path(name).is_absolute() and not Path(name).is_dir():
        raise UserError(f"This model is an adapter for the base model in {name}, which is missing. {advice}")
    if needs_download(name, revision):
        logger.warning("Downloading the base model %s (%.1f GB), once.", name, architecture["bytes"] / 1e9)
    try:
        model = load_pretrained("AutoModelForCausalLM", name, "base", revision=revision, dtype="auto")
    except UserError as error:
        raise UserError(f"This model is an adapter, and its base could not be loaded: {error}\n{advice}") from None
    if architecture["checksum"] != checksum(model):
        raise UserError(f"The weights of {name} are not those that this model's adapter was trained on. {advice}")
    return model


def checksum(model: Any) -> str:
    """Of a few values of every weight, which is enough to tell one base from another, in any precision."""
    starts = (weight.detach().flatten()[:_WEIGHTS_SAMPLED].bfloat16().float() for weight in model.parameters())
    return hashlib.sha256(b"".join(sorted(start.numpy().tobytes() for start in starts))).hexdigest()[:16]
