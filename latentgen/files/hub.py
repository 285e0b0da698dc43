"""Data sets of the `datasets` library: on the Hugging Face Hub, in a saved folder, or in memory."""

import re
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.resource_errors import is_out_of_memory
from latentgen.files.rows import Numbered, Rows

_HUB_NAME = re.compile(r"hf:(?://datasets/|/datasets/)?(?P<id>[\w.-]+/[\w.-]+)(?::(?P<subset>[^/]+)|/(?P<file>.+))?")
_SAVED_MARKERS = ("state.json", "dataset_dict.json")
_BATCH = 10_000


def is_hub_name(source: str) -> bool:
    return source.startswith("hf:")


def is_dataset(source: object) -> bool:
    datasets = sys.modules.get("datasets")  # nothing can be one before the library is imported
    return datasets is not None and isinstance(source, datasets.Dataset | datasets.DatasetDict)


def open_hub(name: str, encoding: str | None = None) -> Document | list[Rows]:
    """A data set's splits, or one file of its repository, which also serves where it has only a loading script."""
    parts = _HUB_NAME.fullmatch(name)
    if not parts:
        raise UserError(f"{name}: name a Hub data set as hf:OWNER/NAME[:SUBSET][#SPLIT], or hf:OWNER/NAME/FILE.")
    try:
        if parts["file"]:
            from huggingface_hub import hf_hub_download

            return Document(hf_hub_download(parts["id"], parts["file"], repo_type="dataset"), name, encoding)
        import datasets

        return dataset_rows(datasets.load_dataset(parts["id"], parts["subset"]), name)
    except Exception as error:  # the libraries have no common class for network, access and format faults
        if is_out_of_memory(error):
            raise
        cause = str(error).strip().partition("\n")[0]
        advice = "\nName one of its data files instead: hf:OWNER/NAME/FILE." if "scripts" in cause else ""
        raise UserError(f"{name}: cannot be loaded from the Hub: {cause}{advice}") from error


def open_folder(folder: Path, name: str) -> list[Rows]:
    if not any((folder / marker).is_file() for marker in _SAVED_MARKERS):
        raise UserError(f"{name}: this folder was not saved by `datasets`. Name the files in it instead.")
    import datasets

    try:
        return dataset_rows(datasets.load_from_disk(str(folder)), name)
    except (OSError, ValueError, KeyError) as error:
        raise UserError(f"{name}: the saved data set is damaged or incomplete ({error}).") from error


def dataset_rows(dataset: Any, name: str) -> list[Rows]:
    splits = dataset if isinstance(dataset, Mapping) else {None: dataset}
    return [Rows(name, "row", partial(_records, rows), section=split and str(split)) for split, rows in splits.items()]


def _records(dataset: Any) -> Numbered:
    batches = dataset.with_format("arrow").iter(_BATCH)
    return enumerate((record for batch in batches for record in batch.to_pylist()), 1)
