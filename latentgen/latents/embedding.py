"""Sentence embeddings, pooled as the encoder's own configuration says."""

import logging
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from latentgen.files.cache import cached_array
from latentgen.files.text import local_path
from latentgen.nn.encoder import PretrainedEncoder
from latentgen.nn.hardware import choose_device
from latentgen.nn.packing import pad
from latentgen.nn.pooling import has_own_pooling, mean_pool
from latentgen.nn.pretrained import load_pretrained, load_sentence_transformer

logger = logging.getLogger(__name__)

_SETTING = "predictor.encoder"
_MOST_TOKENS = 128  # for an encoder that states no length of its own
_TEXTS_ON_CPU, _TEXTS_ON_GPU = 64, 1024
_TEXTS_BETWEEN_LINES = 20_000

Encode = Callable[[list[str]], Tensor]
Files = tuple[tuple[str, int], ...]  # names and times of change


def embed(texts: Sequence[str], encoder: str, device: str | None) -> np.ndarray:
    """Unit vectors [texts, D]. An encoder that names no pooling gives the mean of its last hidden states."""
    files = _files_of(encoder)
    pooled = _has_own_pooling(encoder, files)
    compute = partial(_embed, texts, encoder, _sentence_encoder if pooled else _plain_encoder, device)
    return cached_array("embedded", [encoder, files, pooled, texts], compute).astype(np.float32)


def _files_of(encoder: str) -> Files:
    """A folder's model, or one of its modules, may have been replaced since it was last used."""
    folder = local_path(encoder)
    paths = [*folder.glob("[!.]*"), *folder.glob("[!.]*/**/*")]
    return tuple(sorted((str(path.relative_to(folder)), path.stat().st_mtime_ns) for path in paths if path.is_file()))


@lru_cache
def _has_own_pooling(encoder: str, files: Files) -> bool:
    """Cached, so that the Hub is asked once and a folder is read again when its `files` change."""
    return has_own_pooling(encoder, _SETTING)


@torch.no_grad()
def _embed(texts: Sequence[str], encoder: str, load: Callable[..., Encode], device_name: str | None) -> np.ndarray:
    device = choose_device(device_name)
    with torch.random.fork_rng(devices=[]):  # so that the cache makes no difference to a seeded run
        encode = load(encoder, device)
    by_length = np.argsort([len(text) for text in texts], kind="stable")
    size = _TEXTS_ON_CPU if device.type == "cpu" else _TEXTS_ON_GPU
    vectors = np.empty((len(texts), encode(["a"]).shape[1]), np.float16)
    for start in range(0, len(texts), size):
        if start % _TEXTS_BETWEEN_LINES < size:
            logger.info("Embedding replies with %s: %s of %s", encoder, f"{start:,}", f"{len(texts):,}")
        rows = by_length[start : start + size]
        vectors[rows] = F.normalize(encode([texts[row] for row in rows]), dim=-1).cpu().numpy()
    return vectors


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
