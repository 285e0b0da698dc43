"""Finding, sizing and loading the pretrained language model under an adapter."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from latentgen.config import GeneratorConfig
from latentgen.errors import UserError
from latentgen.files.cache import cached_array
from latentgen.files.text import local_path
from latentgen.generators.base import Machine, Origin
from latentgen.generators.lora import adapted_layers
from latentgen.nn.causal_runners import can_be_packed
from latentgen.nn.hardware import available_memory
from latentgen.nn.pretrained import (
    architecture_of,
    cached_file,
    cached_revision,
    causal_skeleton,
    load_pretrained,
    tokenizer_json,
)
from latentgen.text.dialogue_tokenizer import DialogueTokenizer, chat_frame
from latentgen.text.tokenizer import check_coverage

logger = logging.getLogger(__name__)

SETTING = "generator.pretrained"
FAST_BASE = "HuggingFaceTB/SmolLM2-360M-Instruct"
_BYTES_TUNED_IN_FULL = 16  # a weight, its gradient and Adam's two moments, in fp32
_ACTIVATION_BYTES = 1.5  # for each parameter, with the default batch in bf16
_MOST_ACTIVATION_BYTES = 4e9  # a larger base checkpoints its activations
_WEIGHTS_SAMPLED = 256  # of each tensor
_LONGEST_SEQUENCE = 4096  # tokens, for a model whose positions set no limit
_MOST_TOKENS_PER_CHARACTER = 3.0  # a language model has learned to spell in bytes


def is_causal(name: str) -> bool:
    import transformers

    config = load_pretrained("AutoConfig", name, SETTING)
    is_encoder = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False)
    return type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING and not is_encoder


def open_base(settings: GeneratorConfig, replies: Sequence[str], machine: Machine) -> Origin:
    """A base that is too large, or whose tokeniser does not suit, is refused before its weights are fetched."""
    name = settings.base or ""
    config = load_pretrained("AutoConfig", name, SETTING)
    (base, revision), stored = locate(name), architecture_of(config.to_dict())
    parameters = count_parameters(stored)
    size = parameters * (config.dtype or torch.float32).itemsize
    state = "to download" if needs_download(base, revision) else "already on this machine"
    logger.info("The base model is %s: %s parameters, %.1f GB %s.", name, f"{parameters:,}", size / 1e9, state)
    check_memory(name, parameters, not settings.lora_rank, *machine)
    loaded = load_pretrained("AutoTokenizer", name, SETTING, revision=revision)
    tokenizer = DialogueTokenizer(tokenizer_json(loaded, name, SETTING), frame=chat_frame(loaded))
    check_coverage(tokenizer, replies, name, "Choose a model for this language.", _MOST_TOKENS_PER_CHARACTER)
    model = load_pretrained("AutoModelForCausalLM", name, SETTING, revision=revision, dtype="auto")
    eos = [model.generation_config.eos_token_id, loaded.eos_token_id]
    eos = [token for ids in eos if ids is not None for token in ([ids] if isinstance(ids, int) else ids)]
    eos = [token for token in eos if token < model.get_input_embeddings().num_embeddings]
    if not eos and not tokenizer.line_breaks:
        raise UserError(f"{SETTING}={name} has no token to end a reply with.")
    architecture: dict[str, Any] = {"base": base, "revision": revision, "checksum": checksum(model)}
    architecture |= {"parameters": parameters, "bytes": size, "eos": eos}
    architecture |= {"packs": can_be_packed(model), "config": stored}
    if not settings.lora_rank:
        return Origin(tokenizer, architecture, model.float())
    return Origin(tokenizer, architecture | {"adapted": adapted_layers(model)})


def width_and_positions(config: dict[str, Any]) -> list[int]:
    """Cached, so that an exported model can do without transformers."""
    return cached_array("sizes", [config], lambda: _sizes(config)).tolist()


def _sizes(config: dict[str, Any]) -> np.ndarray:
    """The width, and the positions that a packed row may use: its mask knows no window."""
    model = causal_skeleton(config)
    text = model.config.get_text_config()
    limits = (getattr(text, name, None) for name in ("max_position_embeddings", "sliding_window"))
    return np.array([model.get_input_embeddings().embedding_dim, min([_LONGEST_SEQUENCE, *filter(None, limits)])])


def count_parameters(config: dict[str, Any]) -> int:
    return sum(parameter.numel() for parameter in causal_skeleton(config).parameters())


def check_memory(name: str, parameters: int, in_full: bool, bf16: bool, device: torch.device, processes: int) -> None:
    """Refuse a base that could not be trained here."""
    each = _BYTES_TUNED_IN_FULL if in_full else 2 if bf16 else 4
    needed = parameters * each + min(parameters * _ACTIVATION_BYTES * (1 if bf16 else 2), _MOST_ACTIVATION_BYTES)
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
