"""Fetching the models that judge, with a word about their size first."""

import logging
from pathlib import Path

from latentgen.errors import UserError
from latentgen.files.text import local_path
from latentgen.metrics.judge import JudgeUnavailableError

logger = logging.getLogger(__name__)

_FILES = ["config.json", "tokenizer*", "special_tokens_map.json", "vocab.*", "merges.txt", "model*.safetensors*"]


def fetch(name: str) -> Path:
    """The folder of a model, by Hub id or path. One that is in the cache is used without the network."""
    folder = local_path(name)
    if folder.is_dir():
        return folder
    if folder.exists() or folder.is_absolute() or name.startswith(".") or name.count("/") > 1:
        raise UserError(f"There is no model folder {name}.")

    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from huggingface_hub.utils import disable_progress_bars

    try:
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _is_whole(Path(config).parent):
            return Path(config).parent
        with disable_progress_bars():
            files = snapshot_download(name, allow_patterns=_FILES, dry_run=True)
        megabytes = sum(file.file_size or 0 for file in files if file.will_download) / 1e6
        logger.warning("Downloading %s (%s MB), once. --no-judge scores without it.", name, f"{megabytes:,.0f}")
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # the Hub client's errors share no base
        reason = str(error).strip().partition("\n")[0]
        raise JudgeUnavailableError(f"{name} could not be fetched: {reason}") from None


def _is_whole(folder: Path) -> bool:
    """A download that was cut short leaves some files out. Sharded weights are always checked with the Hub."""
    return (folder / "model.safetensors").exists() and (folder / "tokenizer.json").exists()
