"""BERTScore F1 (Zhang et al., 2020), as the `bert-score` package gives it by default: no IDF weights, no rescaling."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import normalize

from latentgen.judging.fetching import fetch
from latentgen.metrics.judge import JudgeUnavailableError
from latentgen.nn.hardware import choose_device
from latentgen.nn.pretrained import load_pretrained

# Each language's model, and the layer that `bert-score` reads it at.
MODELS = {"en": ("distilbert/distilbert-base-uncased", 5), "zh": ("google-bert/bert-base-chinese", 8)}

_POSTS_AT_ONCE = 64  # whose embeddings are held in memory
_TOKENS_IN_BATCH = 1024


class Embedded(NamedTuple):
    vectors: torch.Tensor  # of unit length, one for each token
    counted: torch.Tensor  # false for [CLS] and [SEP], which other tokens may still match


class BertScore:
    def __init__(self, folder: Path, layer: int, name: str, device: torch.device) -> None:
        self.name = f"{name}_L{layer}"
        self._tokenizer = load_pretrained("AutoTokenizer", str(folder), "bertscore")
        model = load_pretrained("AutoModel", str(folder), "bertscore", num_hidden_layers=layer, dtype=torch.float32)
        self._model = model.to(device).eval()

    @torch.inference_mode()
    def compare(self, replies: Sequence[Sequence[str]], references: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """For each post, F1 with a row for each reply and a column for each reference."""
        posts, matrices = list(zip(replies, references, strict=True)), []
        for start in range(0, len(posts), _POSTS_AT_ONCE):
            chunk = posts[start : start + _POSTS_AT_ONCE]
            embedded = self._embed(list(dict.fromkeys(text for post in chunk for side in post for text in side)))
            for rows, columns in chunk:
                matrices.append(
                    np.array([[_f1(embedded[row], embedded[column]) for column in columns] for row in rows])
                )
        return matrices

    def _embed(self, texts: list[str]) -> dict[str, Embedded]:
        longest = min(self._tokenizer.model_max_length, self._model.config.max_position_embeddings)
        encoded = self._tokenizer([text.strip() for text in texts], truncation=True, max_length=longest)["input_ids"]
        waiting = sorted(zip(texts, encoded, strict=True), key=lambda pair: -len(pair[1]))
        markers, embedded = (self._tokenizer.cls_token_id, self._tokenizer.sep_token_id), {}
        while waiting:
            size = max(1, _TOKENS_IN_BATCH // len(waiting[0][1]))
            batch, waiting = waiting[:size], waiting[size:]
            inputs = self._tokenizer.pad({"input_ids": [ids for _, ids in batch]}, return_tensors="pt")
            states = normalize(self._model(**inputs.to(self._model.device)).last_hidden_state, dim=-1).cpu()
            for (text, ids), vectors in zip(batch, states, strict=True):
                embedded[text] = Embedded(vectors[: len(ids)], torch.tensor([token not in markers for token in ids]))
        return embedded


def load_bertscore(language: str, device: str | None = None) -> BertScore:
    if language not in MODELS:
        raise JudgeUnavailableError(f"It has no model for language '{language}'.")
    name, layer = MODELS[language]
    return BertScore(fetch(name), layer, Path(name).name, choose_device(device))


def _f1(reply: Embedded, reference: Embedded) -> float:
    if not (reply.counted.any() and reference.counted.any()):
        return 0.0
    similarities = reply.vectors @ reference.vectors.T
    precision = similarities.amax(dim=1)[reply.counted].mean()
    recall = similarities.amax(dim=0)[reference.counted].mean()
    return float(2 * precision * recall / (precision + recall))
