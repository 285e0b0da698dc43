"""All that the judge measures of a reply: a language model's view, similarity to the post, and its words."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from torch.nn import functional as F

from latentgen.corpus.bags import Bag
from latentgen.corpus.turns import legible
from latentgen.errors import UserError
from latentgen.files.versioned import reading
from latentgen.judging.causal import CausalModel
from latentgen.judging.next_sentence import NextSentenceModel
from latentgen.judging.words import word_features
from latentgen.nn.encoder import PretrainedEncoder
from latentgen.nn.hardware import choose_device
from latentgen.nn.pooling import mean_pool
from latentgen.nn.pretrained import load_pretrained
from latentgen.runtimes.sessions import choose_runtime
from latentgen.text.languages import get_language

Features = dict[str, float]

_POSTS_AT_ONCE = 64
_MOST_CHARACTERS = 2000  # of a turn; the models read far fewer
_TURNS = 4
_ENCODED_TOKENS, _ENCODED_AT_ONCE = 96, 32


class FeatureExtractor:
    def __init__(self, language: str, model: Path, encoder: Path, device: str | None) -> None:
        self._language, chosen = get_language(language), choose_device(device)
        self.model = (NextSentenceModel if _is_bert(model) else CausalModel)(
            model, chosen, choose_runtime(None, chosen)
        )
        self._tokenizer = load_pretrained("AutoTokenizer", str(encoder), "judge")
        self._encoder = PretrainedEncoder(load_pretrained("AutoModel", str(encoder), "judge", dtype=torch.float32)).to(
            chosen
        )

    @torch.inference_mode()
    def extract(self, bags: Sequence[Bag], replies: Sequence[Sequence[str]]) -> list[list[Features | None]]:
        """The features of each bag's replies, or None for a reply with no letter or digit."""
        found: list[list[Features | None]] = []
        for start in range(0, len(bags), _POSTS_AT_ONCE):
            part = slice(start, start + _POSTS_AT_ONCE)
            dialogues = [self._tidy([*bag.context, bag.post][-_TURNS:]) for bag in bags[part]]
            texts = list(map(self._tidy, replies[part]))
            worded = [list(filter(_has_words, group)) for group in texts]
            by_model = self.model.features(dialogues, worded)
            vectors = self._embed({turns[-1] for turns in dialogues}.union(*worded))
            for turns, group in zip(dialogues, texts, strict=True):
                found.append([None] * len(group))
                for place, reply in enumerate(group):
                    if _has_words(reply):
                        similarity = {"similarity": float(vectors[reply] @ vectors[turns[-1]])}
                        found[-1][place] = next(by_model) | similarity | word_features(turns, reply, self._language)
        return found

    def _tidy(self, texts: Sequence[str]) -> list[str]:
        """One spacing and a final stop, so that tokenised text is judged as plain text is."""
        tidied = (self._language.tidy(legible(text[:_MOST_CHARACTERS])) for text in texts)
        stop = "。" if self._language.name == "zh" else "."
        return [text + stop if text[-1:].isalnum() else text for text in tidied]

    def _embed(self, texts: set[str]) -> dict[str, torch.Tensor]:
        ordered = sorted(texts, key=lambda text: (len(text), text))
        vectors: dict[str, torch.Tensor] = {}
        for start in range(0, len(ordered), _ENCODED_AT_ONCE):
            batch = ordered[start : start + _ENCODED_AT_ONCE]
            inputs = self._tokenizer(
                batch, padding=True, truncation=True, max_length=_ENCODED_TOKENS, return_tensors="pt"
            ).to(self._encoder.model.device)
            pooled = mean_pool(self._encoder(inputs.input_ids, inputs.attention_mask), inputs.attention_mask)
            vectors.update(zip(batch, F.normalize(pooled, dim=1).cpu(), strict=True))
        return vectors


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def _is_bert(model: Path) -> bool:
    if not (model / "config.json").is_file():
        raise UserError(f"{model} is not a Hugging Face model: it has no config.json.")
    with reading(model / "config.json") as path:
        return json.loads(path.read_bytes()).get("model_type") == "bert"
