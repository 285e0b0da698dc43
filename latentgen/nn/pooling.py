"""One vector from an encoder's token states."""

import json
import logging
from pathlib import Path
from typing import Any

from torch import Tensor

from latentgen.errors import UserError
from latentgen.files.text import local_path

logger = logging.getLogger(__name__)


def mean_pool(states: Tensor, mask: Tensor) -> Tensor:
    """The fp32 mean [B, D] of the real tokens' `states` [B, L, D]."""
    real = mask.bool()[..., None]
    return states.float().masked_fill(~real, 0.0).sum(1) / real.sum(1).clamp(min=1)


def has_own_pooling(name: str, setting: str) -> bool:
    """Whether a model id or folder has a sentence-transformers pooling module. `setting` gave the name."""
    try:
        return any(module["type"].rpartition(".")[2] == "Pooling" for module in _read_json(name, "modules.json") or [])
    except MemoryError:
        raise
    except Exception as error:  # the Hub client's errors share no base with the parser's
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"The pooling of {setting}={name} cannot be read.\n{reason}") from None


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
