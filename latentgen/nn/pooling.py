"""How a sentence encoder turns its token states into one vector, as its sentence-transformers files say."""

import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import torch
from torch import Tensor

from latentgen.errors import UserError
from latentgen.files.text import local_path

logger = logging.getLogger(__name__)

PoolingMode = Literal["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
# The modes' vectors are concatenated. It can be stored as JSON, or as a field of a pydantic model.
Pooling = tuple[PoolingMode, ...]
MEAN: Pooling = ("mean",)

# Most published models have a flag for each mode. This is the order in which their vectors are concatenated.
_FLAGS: dict[str, PoolingMode] = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


def pooling_of(name: str, setting: str) -> Pooling | None:
    """The pooling that a model id or folder asks for, or None if it names none, as a plain BERT does.

    `setting` is the one that gave the name, for messages.
    """
    try:
        modules = _read_json(name, "modules.json") or []
        folders = [module["path"] for module in modules if module["type"].rpartition(".")[2] == "Pooling"]
        return _modes(_read_json(name, str(PurePosixPath(folders[0], "config.json")))) if folders else None
    except MemoryError:
        raise
    except Exception as error:  # the Hub client's errors share no base with the parser's
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"The pooling of {setting}={name} cannot be read.\n{reason}") from None


def pool(states: Tensor, mask: Tensor | None, pooling: Sequence[PoolingMode]) -> Tensor:
    """One fp32 vector [B, D * len(pooling)] for each row of `states` [B, L, D].

    `mask` [B, L] marks the real tokens, with padding on either side. None means that all are real.
    """
    real = states.new_ones(states.shape[:2], dtype=torch.bool) if mask is None else mask.bool()
    real = real[..., None]
    states = states.float().masked_fill(~real, 0.0)
    rank, count = real.cumsum(1) * real, real.sum(1).clamp(min=1)  # real tokens are ranked from 1
    reductions: dict[PoolingMode, Callable[[], Tensor]] = {
        "cls": lambda: (states * (rank == 1)).sum(1),
        "max": lambda: states.masked_fill(~real, -torch.inf).amax(1),
        "mean": lambda: states.sum(1) / count,
        "mean_sqrt_len_tokens": lambda: states.sum(1) / count.float().sqrt(),
        "weightedmean": lambda: (states * rank).sum(1) / rank.sum(1).clamp(min=1),
        "lasttoken": lambda: (states * (rank == count[:, None])).sum(1),
    }
    return torch.cat([reductions[mode]() for mode in pooling], dim=-1)


def _modes(config: dict[str, Any] | None) -> Pooling:
    if config is None:
        raise ValueError("modules.json names a pooling module whose config.json is missing.")
    named = config.get("pooling_mode") or [mode for flag, mode in _FLAGS.items() if config.get(flag)] or MEAN
    modes: Any = (named,) if isinstance(named, str) else tuple(named)
    if unknown := [mode for mode in modes if mode not in _FLAGS.values()]:
        raise ValueError(f"There is no pooling mode '{unknown[0]}'.")
    return modes


def _read_json(name: str, file: str) -> Any:
    """The content of one of a model's files, or None if it has no such file."""
    folder = local_path(name)
    path = folder / file if folder.is_dir() else _download(name, file)
    return json.loads(path.read_bytes()) if path and path.is_file() else None


def _download(name: str, file: str) -> Path | None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    try:
        return Path(hf_hub_download(name, file))
    except LocalEntryNotFoundError:
        if try_to_load_from_cache(name, file) is None:  # the cache also records which files a model lacks
            logger.warning("The Hub cannot be reached, and the cache has no %s of %s to give its pooling.", file, name)
    except EntryNotFoundError:
        pass
    return None
