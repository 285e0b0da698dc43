"""A sentence encoder, exported in fp32 with its tokeniser, so that answering does not have to import transformers."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from latentgen.nn.embedding import embed_now, version_of
from latentgen.nn.pooling import has_own_pooling
from latentgen.nn.pretrained import load_sentence_transformer
from latentgen.runtimes.sessions import NotExportableError, cached_graph, open_session, refusing

logger = logging.getLogger(__name__)

_SETTING = "predictor.encoder"
_CPU = torch.device("cpu")
_PROBE = ["Do you like JAZZ?", "你好吗", "a long text, " * 300]
_TOLERANCE = 1e-3
_TEXTS = 32  # at a time


class ExportedEncoder:
    def __init__(self, session: Any) -> None:
        self.session = session
        self.tokenizer = tokenizers.Tokenizer.from_str(session.get_modelmeta().custom_metadata_map["tokenizer"])

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors [texts, D]."""
        return np.concatenate([self._embed(texts[start : start + _TEXTS]) for start in range(0, len(texts), _TEXTS)])

    def _embed(self, texts: Sequence[str]) -> np.ndarray:
        encoded = self.tokenizer.encode_batch_fast(list(texts))
        ids, mask = np.array([(each.ids, each.attention_mask) for each in encoded], np.int64).transpose(1, 0, 2)
        return self.session.run(None, {"ids": ids.copy(), "mask": mask.copy()})[0]


def exported_encoder(name: str) -> ExportedEncoder | None:
    """None for one that cannot be exported, such as one with a prompt of its own. PyTorch then runs it."""
    if version_of(name) is None:  # fetch it first, so that the export is kept under its revision
        embed_now(["a"], name, _CPU)
    try:
        return ExportedEncoder(cached_graph([name, version_of(name)], partial(_export, name), open_session))
    except NotExportableError as error:
        logger.debug("The encoder %s is not exported: %s", name, error)
        return None


class _Graph(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return F.normalize(self.model({"input_ids": ids, "attention_mask": mask})["sentence_embedding"], dim=-1)


def _export(name: str, path: Path) -> None:
    from latentgen.runtimes.graphs.export import export

    if not has_own_pooling(name, _SETTING):
        raise NotExportableError("it is not a sentence-transformers model")
    expected = embed_now(_PROBE, name, _CPU)
    with refusing():
        model = load_sentence_transformer(name, _SETTING, _CPU)
        tokenizer = tokenizers.Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
        tokenizer.enable_truncation(model.max_seq_length)
        tokenizer.enable_padding(pad_id=model.tokenizer.pad_token_id)
        graph, ones = _Graph(model).eval(), torch.ones(2, 5, dtype=torch.int64)
        shapes = [dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)] * 2
        export(graph, (ones, ones.tril()), shapes, graph.get_parameter, None, path, {"tokenizer": tokenizer.to_str()})
        if not np.allclose(ExportedEncoder(open_session(path))(_PROBE), expected, atol=_TOLERANCE):
            raise NotExportableError("its export gives other vectors")
