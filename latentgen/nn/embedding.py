"""Sentence embeddings, pooled as the encoder's own configuration says."""

import logging
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from latentgen.files.cache import cached_array
from latentgen.files.text import local_path
from latentgen.nn.encoder import PretrainedEncoder
from latentgen.nn.hardware import choose_device, has_fast_bf16
from latentgen.nn.packing import pad
from latentgen.nn.pooling import has_own_pooling, mean_pool
from latentgen.nn.pretrained import cached_revision, load_pretrained, load_sentence_transformer

logger = logging.getLogger(__name__)

_SETTING = "predictor.encoder"
_MOST_TOKENS = 128  # for an encoder that states no length of its own
_TEXTS_ON_CPU, _TEXTS_ON_GPU = 64, 1024
_TEXTS_BETWEEN_LINES = 20_000
_ONE_AT_A_TIME = threading.Lock()  # a transformers tokeniser changes its own settings in each call

Encode = Callable[[list[str]], Tensor]
Files = tuple[tuple[str, int], ...]  # names and times of change


def embed(texts: Sequence[str], encoder: str, device: str | None, quickly: bool = False) -> np.ndarray:
    """Unit vectors [texts, D], cached on disk. `quickly` is in bf16, where the hardware has it."""
    files = _files_of(encoder)

    def compute() -> np.ndarray:
        chosen = choose_device(device)
        with torch.autocast(chosen.type, torch.bfloat16, enabled=quickly and has_fast_bf16(chosen)):
            return _embed(texts, encoder, chosen, np.float16)

    key = [encoder, files, _has_own_pooling(encoder, files), texts, *["quickly"] * quickly]
    return cached_array("embedded", key, compute).astype(np.float32)


def embed_now(texts: Sequence[str], encoder: str, device: torch.device) -> np.ndarray:
    """The same without the cache, for a request."""
    return _embed(texts, encoder, device, np.float32)


def version_of(encoder: str) -> Files | str | None:
    """What changes when the encoder does: a folder's files, or the revision of a download."""
    return (
        _files_of(encoder) if (path := local_path(encoder)).is_dir() or path.is_absolute() else cached_revision(encoder)
    )


def _files_of(encoder: str) -> Files:
    """A folder's model, or one of its modules, may have been replaced since it was last used."""
    folder = local_path(encoder)
    paths = [*folder.glob("[!.]*"), *folder.glob("[!.]*/**/*")]
    return tuple(sorted((str(path.relative_to(folder)), path.stat().st_mtime_ns) for path in paths if path.is_file()))


@lru_cache
def _has_own_pooling(encoder: str, files: Files) -> bool:
    """Cached, so that the Hub is asked once and a folder is read again when its `files` change."""
    return has_own_pooling(encoder, _SETTING)


@lru_cache(maxsize=2)
def _load(encoder: str, files: Files, device: torch.device) -> Encode:
    """An encoder that names no pooling gives the mean of its last hidden states."""
    # A cache must make no difference to a seeded run, and the weights outlive the request that loads them.
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        return (_sentence_encoder if _has_own_pooling(encoder, files) else _plain_encoder)(encoder, device)


@torch.no_grad()
def _embed(texts: Sequence[str], encoder: str, device: torch.device, dtype: type) -> np.ndarray:
    with _ONE_AT_A_TIME:
        encode = _load(encoder, _files_of(encoder), device)
    by_length = np.argsort([len(text) for text in texts], kind="stable")
    size = _TEXTS_ON_CPU if device.type == "cpu" else _TEXTS_ON_GPU
    batches: list[np.ndarray] = []
    for start in range(0, max(1, len(texts)), size):
        if start and start % _TEXTS_BETWEEN_LINES < size:
            logger.info("Embedding with %s: %s of %s", encoder, f"{start:,}", f"{len(texts):,}")
        with _ONE_AT_A_TIME:
            encoded = encode([texts[i] for i in by_length[start : start + size]] or ["a"])
        batches.append(F.normalize(encoded.float(), dim=-1).cpu().numpy().astype(dtype))
    return np.concatenate(batches)[np.argsort(by_length)]


def _sentence_encoder(name: str, device: torch.device) -> Encode:
    """With the model's own prompt, maximum length, pooling and further modules."""
    model = load_sentence_transformer(name, _SETTING, device)
    return lambda texts: model.encode(texts, batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False)


def _plain_encoder(name: str, device: torch.device) -> Encode:
    """Not through sentence-transformers, which needs a padding token and would pool BART's decoder."""
    tokenizer = load_pretrained("AutoTokenizer", name, _SETTING)
    encoder = PretrainedEncoder(load_pretrained("AutoModel", name, _SETTING, dtype=torch.float32)).to(device)

    def encode(texts: list[str]) -> Tensor:
        tokens = tokenizer(texts, truncation=True, max_length=min(_MOST_TOKENS, tokenizer.model_max_length))
        ids, real = pad(tokens.input_ids, device)
        return mean_pool(encoder(ids, real), real)

    return encode
