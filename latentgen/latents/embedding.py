"""Sentence embeddings from a transformers encoder."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional as F

from latentgen.files.cache import cached_array
from latentgen.files.text import local_path
from latentgen.models.hardware import choose_device
from latentgen.models.packing import pad
from latentgen.models.pretrained import load_pretrained

logger = logging.getLogger(__name__)

_SETTING = "predictor.encoder"
_MOST_PIECES = 128
_TEXTS_ON_CPU, _TEXTS_ON_GPU = 64, 1024
_TEXTS_BETWEEN_LINES = 20_000


def embed(texts: Sequence[str], encoder: str, device: str | None) -> np.ndarray:
    """Unit vectors [texts, D]: the mean of each text's last hidden states."""
    folder = local_path(encoder)
    # A folder's model may have been replaced since it was last used.
    version = sorted((path.name, path.stat().st_mtime_ns) for path in folder.iterdir()) if folder.is_dir() else None
    vectors = cached_array("embedded", [encoder, version, texts], lambda: _embed(texts, encoder, choose_device(device)))
    return vectors.astype(np.float32)


@torch.no_grad()
def _embed(texts: Sequence[str], encoder: str, device: torch.device) -> np.ndarray:
    tokenizer = load_pretrained("AutoTokenizer", encoder, _SETTING)
    with torch.random.fork_rng(devices=[]):  # so that the cache makes no difference to a seeded run
        model = load_pretrained("AutoModel", encoder, _SETTING, dtype=torch.float32)
    model = (model.get_encoder() if model.config.is_encoder_decoder else model).to(device).eval()
    pieces = tokenizer(list(texts), truncation=True, max_length=min(_MOST_PIECES, tokenizer.model_max_length))
    by_length = np.argsort([len(ids) for ids in pieces.input_ids], kind="stable")
    size = _TEXTS_ON_CPU if device.type == "cpu" else _TEXTS_ON_GPU
    vectors = np.empty((len(texts), model.config.hidden_size), np.float16)
    for start in range(0, len(texts), size):
        if start % _TEXTS_BETWEEN_LINES < size:
            logger.info("Embedding replies with %s: %s of %s", encoder, f"{start:,}", f"{len(texts):,}")
        rows = by_length[start : start + size]
        ids, real = pad([pieces.input_ids[row] for row in rows], device)
        states = model(input_ids=ids, attention_mask=real.long()).last_hidden_state
        vectors[rows] = F.normalize((states * real[..., None]).sum(1), dim=-1).cpu().numpy()
    return vectors
