"""Safetensors files with a checksum, written and read without a copy of their tensors in memory."""

import hashlib
import json
import struct
from collections.abc import Mapping
from itertools import chain
from pathlib import Path

import safetensors
import torch
from torch import Tensor

from latentgen.files.atomic import write_atomically
from latentgen.files.versioned import reading

_DTYPES = {torch.float64: "F64", torch.float32: "F32", torch.float16: "F16", torch.bfloat16: "BF16", torch.bool: "BOOL"}
_DTYPES |= {torch.int64: "I64", torch.int32: "I32", torch.int16: "I16", torch.int8: "I8", torch.uint8: "U8"}


def write_tensors(path: Path, tensors: Mapping[str, Tensor], note: str) -> None:
    """One tensor at a time. The library's own writer would first bring them all from a GPU to the host."""
    header: dict[str, object] = {"__metadata__": {"latentgen": json.dumps([note, _checksum(tensors)])}}
    names, end = sorted(tensors, key=lambda name: -tensors[name].itemsize), 0  # which keeps each one aligned
    for name in names:
        tensor, start, end = tensors[name], end, end + tensors[name].nbytes
        header[name] = {"dtype": _DTYPES[tensor.dtype], "shape": list(tensor.shape), "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    write_atomically(path, chain([struct.pack("<Q", len(text)), text], (_bytes(tensors[name]) for name in names)))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], str]:
    """The tensors, and the note that was saved with them.

    They are views of the mapped file. Copy any that are kept, since Windows cannot replace a file that is mapped.
    """
    with reading(path), safetensors.safe_open(path, "pt") as file:
        tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
        note, checksum = json.loads(file.metadata()["latentgen"])
        if checksum != _checksum(tensors):
            raise ValueError("its checksum does not match")
        return tensors, note


def with_prefix(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """The tensors whose names have the prefix, under the rest of their names."""
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(_bytes(tensors[name]))
    return digest.hexdigest()


def _bytes(tensor: Tensor) -> memoryview:
    return tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data
