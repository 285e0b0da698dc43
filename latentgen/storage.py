"""The model folder: JSON and safetensors, so that opening one never runs code."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import safetensors
import safetensors.torch
from torch import Tensor

from latentgen.candidate import Latent
from latentgen.config import DecodingConfig, GeneratorConfig, Section
from latentgen.corpus.bags import Bag
from latentgen.corpus.splitting import post_key
from latentgen.errors import UserError
from latentgen.files import versioned
from latentgen.files.atomic import write_atomically, write_json
from latentgen.files.text import local_path
from latentgen.files.versioned import holds_files as holds_files
from latentgen.files.versioned import reading as reading
from latentgen.files.versioned import write_versioned
from latentgen.text.backbone_vocabulary import BackboneVocabulary
from latentgen.text.language import Language
from latentgen.text.languages import get_language
from latentgen.text.lexicon import Lexicon, short_digest
from latentgen.text.masking import Masker
from latentgen.text.vocabulary import Vocabulary

FORMAT_VERSION = 3
CONFIG, VOCABULARY, PATTERNS, WEIGHTS = "config.json", "vocabulary.json", "patterns.json", "model.safetensors"
LEXICON, TRAINING_POSTS, CARD = "lexicon.json", "training-posts.json", "README.md"
UNTRAINED = "untrained"
_HUB_ID = re.compile(r"(?!runs/)\w[\w.-]*/[\w.-]+", re.ASCII)


class ModelConfig(Section):
    language: str
    tagger: str
    latent: str
    reads_context: bool  # earlier turns would only confuse a model that never saw any
    generator: GeneratorConfig
    decoding: DecodingConfig
    encoder: str | None = None  # what embedded the latent sentences
    backbone: dict[str, Any] | None = None  # the transformers config of a pretrained generator


@dataclass(frozen=True)
class Blueprint:
    """All of a model but its weights."""

    config: ModelConfig
    vocabulary: Vocabulary | BackboneVocabulary
    lexicon: Lexicon
    tags: list[str]
    candidates: list[Latent]
    training_posts: frozenset[str]  # digests, so that evaluation can tell when a test post was trained on
    examples: list[str] = field(default_factory=list)  # a training reply for each pattern; format 1 has none

    @property
    def language(self) -> Language:
        language = get_language(self.config.language, self.config.tagger)
        return language.splitting_spans() if self.lexicon.spans is None else language

    @property
    def masker(self) -> Masker | None:
        """None for a model that learned its corpus unmasked."""
        return None if self.lexicon.public is None else Masker(self.language, self.lexicon.public)

    def unseen(self, bags: Sequence[Bag]) -> list[Bag]:
        """The bags whose posts the model has not trained on."""
        digests = post_digests(post_key(bag.post) for bag in bags)
        return [bag for bag, digest in zip(bags, digests, strict=True) if digest not in self.training_posts]

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / VOCABULARY, self.vocabulary.to_json(), indent=None)
        write_json(folder / LEXICON, self.lexicon.to_json(), indent=None)
        patterns = {"tags": self.tags, "candidates": self.candidates, "examples": self.examples}
        write_json(folder / PATTERNS, patterns, indent=None)
        write_json(folder / TRAINING_POSTS, sorted(self.training_posts), indent=None)
        write_versioned(folder / CONFIG, FORMAT_VERSION, self.config.model_dump())

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / CONFIG).is_file():
            raise UserError(f"{folder} is not a latentgen model: it has no {CONFIG}.")
        with reading(folder / CONFIG) as path:
            content = read_versioned(path)
            if content.get("kind") == "acts":
                raise UserError(f"{folder} holds a classifier, not a model that writes replies. See `latentgen acts`.")
            config = ModelConfig.model_validate(content)
        with reading(folder / VOCABULARY) as path:
            vocabulary = (BackboneVocabulary if config.backbone else Vocabulary)(**json.loads(path.read_bytes()))
        with reading(folder / LEXICON) as path:
            lexicon = Lexicon(**json.loads(path.read_bytes()))
        with reading(folder / TRAINING_POSTS) as path:
            training_posts = frozenset(json.loads(path.read_bytes()))
        with reading(folder / PATTERNS) as path:
            patterns = json.loads(path.read_bytes())
            tags, examples = list(patterns["tags"]), list(patterns.get("examples", ()))
            candidates: list[Latent] = list(map(tuple, patterns["candidates"]))
        return cls(config, vocabulary, lexicon, tags, candidates, training_posts, examples)


def post_digests(keys: Iterable[str]) -> list[str]:
    return list(map(short_digest, keys))


def find_model(name: str | Path) -> Path:
    """A local folder, or the download of a Hugging Face Hub id."""
    folder = local_path(name)
    if folder.is_dir():
        return folder
    if folder.exists():
        raise UserError(f"{name} is a file. A model is the whole folder that `latentgen train` wrote.")
    # A mistyped folder is a mistake, not a reason to ask the Hub for a stranger's model.
    if isinstance(name, Path) or not _HUB_ID.fullmatch(name) or folder.parent.is_dir():
        raise UserError(f"There is no model folder {name}.")

    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(name, allow_patterns=[CONFIG, VOCABULARY, LEXICON, PATTERNS, TRAINING_POSTS, WEIGHTS])
        )
    except Exception as error:  # its HTTP client's errors share no base with its own
        reason = str(error).strip().partition("\n")[0]
        raise UserError(
            f"There is no model folder {name}, and the Hugging Face Hub did not give one.\n{reason}"
        ) from None


def write_tensors(path: Path, tensors: Mapping[str, Tensor], note: str) -> None:
    on_host = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    content = safetensors.torch.save(on_host, metadata={"latentgen": json.dumps([note, _checksum(on_host)])})
    write_atomically(path, content)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], str]:
    """The tensors, and the note that was saved with them."""
    with reading(path), safetensors.safe_open(path, "pt") as file:
        # Copied, since a tensor would keep the file mapped, and Windows cannot replace or delete a mapped file.
        tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
        note, checksum = json.loads(file.metadata()["latentgen"])
        if checksum != _checksum(tensors):
            raise ValueError("its checksum does not match")
        return tensors, note


def read_versioned(path: Path) -> dict[str, Any]:
    return versioned.read_versioned(path, FORMAT_VERSION)


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].numpy().data)
    return digest.hexdigest()
