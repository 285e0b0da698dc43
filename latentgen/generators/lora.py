"""A LoRA adapter on a causal language model."""

import re
from typing import Any

from torch import nn

_LAYER = re.compile(r"\.(\d+)\.")


def adapted_layers(model: Any) -> list[str]:
    """The linear layers of the upper two thirds of the blocks, so that the backward pass stops short of the rest."""
    from transformers.pytorch_utils import Conv1D

    linear = (name for name, module in model.named_modules() if type(module) in (nn.Linear, Conv1D))
    blocks = {name: int(block[1]) for name in linear if (block := _LAYER.search(name))}
    unreached = ("mixer.out_proj", "mixer.dt_proj")  # Mamba reads these weights without calling their layers
    first = (max(blocks.values()) + 1) // 3
    return [name for name, block in blocks.items() if block >= first and not name.endswith(unreached)]


def with_adapter(model: Any, rank: int, layers: list[str]) -> Any:
    from peft import LoraConfig, inject_adapter_in_model

    transposed = not isinstance(model.get_submodule(layers[0]), nn.Linear)  # as GPT-2 stores its weights
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=layers, fan_in_fan_out=transposed)
    inject_adapter_in_model(config, model)
    for weight in model.parameters():
        if weight.requires_grad:
            weight.data = weight.data.float()
    return model


def weigh_adapter(model: Any, share: float) -> Any:
    """Use only this share of the adapter from now on. Returns the model."""
    for layer in model.modules():
        for adapter in getattr(layer, "lora_A", ()):
            layer.set_scale(adapter, share)
    return model
