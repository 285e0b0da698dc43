"""A trained classifier: load, save, tag."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from latentgen.config import Section
from latentgen.conversation.acts.calibration import Calibration, Votes
from latentgen.conversation.acts.embeddings import Embedding, Pretrained, Subwords
from latentgen.conversation.acts.network import Network
from latentgen.conversation.acts.ngrams import NgramIndex, NgramVoter
from latentgen.conversation.acts.settings import FORMAT_VERSION, ActsConfig
from latentgen.conversation.acts.taxonomy import Tagged
from latentgen.conversation.acts.utterances import Utterance
from latentgen.corpus.turns import legible
from latentgen.errors import UserError
from latentgen.files.atomic import write_json
from latentgen.files.versioned import building, read_versioned, reading, write_versioned
from latentgen.nn.hardware import choose_device
from latentgen.nn.pretrained import build_untrained
from latentgen.storage.folder import CONFIG, VOCABULARY, WEIGHTS, find_model
from latentgen.storage.weights import read_tensors, write_tensors

_TEXTS_AT_ONCE = 4096
_LEAST_FAMILIAR = 0.001  # takes away all confidence, but leaves the voters their choice

Voter = NgramVoter | Network


class Description(Section):
    kind: Literal["acts"] = "acts"
    labels: dict[str, int]  # with the training examples of each
    settings: ActsConfig
    ngrams: int
    backbone: dict[str, Any] | None = None  # the transformers config of a pretrained encoder
    calibration: Calibration | None = None  # until training has finished


class ActTagger(nn.Module):
    def __init__(self, description: Description, index: NgramIndex, embeddings: Mapping[str, Embedding]) -> None:
        super().__init__()
        self.description, self.index, self.embeddings = description, index, dict(embeddings)
        self.labels = list(description.labels)
        self.counts = np.array(list(description.labels.values()))
        config, classes = description.settings, len(self.labels)
        self.voters: dict[str, Voter] = {
            name: Network(embeddings[name], classes, config) if name in embeddings else NgramVoter(index, classes)
            for name in config.voters
        }
        for name, voter in self.voters.items():
            self.add_module(name, voter)

    @classmethod
    def from_pretrained(cls, model: str | Path, device: str | None = None) -> Self:
        """Open a folder that `latentgen acts train` wrote, or a Hugging Face Hub id."""
        folder = find_model(model)
        tagger = cls.load(folder)
        if tagger.description.calibration is None:
            raise UserError(f"The training in {folder} has not finished. The command that began it resumes it.")
        return tagger.place(choose_device(device))

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / CONFIG).is_file():
            raise UserError(f"{folder} is not a dialogue act model: it has no {CONFIG}.")
        with reading(folder / CONFIG) as path:
            content = read_versioned(path, FORMAT_VERSION)
            if content.get("kind") != "acts":
                raise UserError(f"{folder} is another kind of model. `latentgen acts train` writes the right one.")
            description = Description.model_validate(content)
        embeddings: dict[str, Embedding] = {}
        with torch.random.fork_rng(devices=[]):
            with reading(folder / VOCABULARY) as path:
                tokenizers = {name: Tokenizer.from_str(saved) for name, saved in json.loads(path.read_bytes()).items()}
            with building(folder):
                for name, tokenizer in tokenizers.items():
                    if name == "subwords":
                        embeddings[name] = Subwords(tokenizer, description.settings.width)
                    else:
                        encoder = build_untrained("AutoModel", description.backbone or {})
                        embeddings[name] = Pretrained(tokenizer, encoder)
                tagger = cls(description, NgramIndex(description.ngrams), embeddings)
            with reading(folder / WEIGHTS) as path:
                tagger.load_state_dict(read_tensors(path)[0])
        return tagger.eval()

    def save(self, folder: Path) -> None:
        tokenizers = {name: embedding.tokenizer.to_str() for name, embedding in self.embeddings.items()}
        write_json(folder / VOCABULARY, tokenizers, indent=None)
        self.save_weights(folder, {})
        self.save_description(folder)

    def save_weights(self, folder: Path, replaced: Mapping[str, Tensor]) -> None:
        write_tensors(folder / WEIGHTS, self.state_dict() | dict(replaced), "acts")

    def save_description(self, folder: Path) -> None:
        write_versioned(folder / CONFIG, FORMAT_VERSION, self.description.model_dump())

    def place(self, device: torch.device) -> Self:
        """Move the networks. The n-grams stay on the CPU, where looking them up is cheap."""
        for name in self.embeddings:
            self.voters[name].to(device)
        return self

    @property
    def calibration(self) -> Calibration:
        return self.description.calibration or Calibration.unfitted(list(self.voters))

    def tag(self, texts: Sequence[str | Utterance]) -> list[Tagged]:
        probabilities = self.probabilities(texts)
        return [
            Tagged(text if isinstance(text, str) else text.text, self.labels[label], float(row[label]))
            for text, row, label in zip(texts, probabilities, self.choose(probabilities), strict=True)
        ]

    def probabilities(self, texts: Sequence[str | Utterance]) -> np.ndarray:
        """[texts, labels], in the order of `labels`. They are nearer to even for a text unlike any in training."""
        if isinstance(texts, str):
            raise UserError("Give a list of texts, even if there is only one.")
        utterances = [Utterance(legible(text)) if isinstance(text, str) else text for text in texts]
        parts = [utterances[start : start + _TEXTS_AT_ONCE] for start in range(0, len(utterances), _TEXTS_AT_ONCE)]
        found = (self.calibration.probabilities(self.votes(part)) for part in parts)
        return np.vstack([np.empty((0, len(self.labels))), *found])

    def choose(self, probabilities: np.ndarray) -> np.ndarray:
        return self.calibration.choose(probabilities, self.counts)

    @torch.no_grad()
    def votes(self, utterances: Sequence[Utterance]) -> Votes:
        """Each voter's logits, shrunk for a text that is unlike any in training."""
        familiarity = self.index.familiarity([each.text for each in utterances]).clip(_LEAST_FAMILIAR)[:, None]
        logits = {name: voter(voter.prepare(utterances)) for name, voter in self.voters.items()}
        return {name: familiarity * each.float().cpu().numpy() for name, each in logits.items()}
