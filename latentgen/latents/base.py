"""The interface of a kind of latent. A `Latent` is one pattern or sentence; a kind has all the code for them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import torch

from latentgen.candidate import Candidate, Draft, Latent, LatentForm, Pair, Reply
from latentgen.config import Config, StageName, round_size
from latentgen.decoding.constraints import Constraint
from latentgen.errors import UserError
from latentgen.predictors.base import Predictor
from latentgen.text.language import Language, Tagged
from latentgen.text.lexicon import Lexicon

Labeller = Callable[[Tagged], Latent]
_OPTIONAL_SETTINGS = ("predictor.by_length", "predictor.encoder", "generator.append_tags", "generator.unguided")


class Inventory(NamedTuple):
    """What a kind takes from the training replies. It is stored with the model."""

    tags: Sequence[str] = ()
    candidates: Sequence[Latent] = ()  # the K latents
    examples: Sequence[str] = ()  # a training reply for each, or none
    words: Mapping[str, str] = {}  # the tag of each, for a language with no tagger


class Writing(NamedTuple):
    """What a constraint may know of the model."""

    tokenizer: Any
    lexicon: Lexicon


class LatentKind(ABC):
    form: ClassVar[LatentForm | None]
    stages: ClassVar[tuple[StageName, ...]] = ("generator", "predictor", "joint")
    settings: ClassVar[tuple[str, ...]] = ()  # those of `_OPTIONAL_SETTINGS` that it reads
    shares_generator_with: ClassVar[tuple[str, ...]] = ()  # the kinds that a warm start may change it to
    needs_tags: ClassVar[bool] = False  # on every training reply
    holds_to_any: ClassVar[bool] = False  # its constraints can hold a reply to any one of several latents
    chooses_pairs: ClassVar[bool] = False  # its latents are on the selector's shortlist

    deviation_name: str | None = None  # under which the joint stage logs `deviation`

    def __init__(self, inventory: Inventory, language: Language) -> None:
        self.tags, self.candidates, self.examples = list(inventory.tags), list(inventory.candidates), inventory.examples
        self.words, self.language = inventory.words, language

    @classmethod
    def unused_settings(cls) -> tuple[str, ...]:
        return tuple(name for name in _OPTIONAL_SETTINGS if name not in cls.settings)

    @classmethod
    def defaults(cls, pairs: int) -> dict[str, object]:
        """Settings for a corpus of this many pairs."""
        return {"predictor.candidates": round_size(pairs**0.5, 50, low=500, high=2000)}

    @classmethod
    @abstractmethod
    def learn(cls, replies: Sequence[Tagged], config: Config) -> Inventory:
        """Choose at most `predictor.candidates` latents from the training replies."""

    @abstractmethod
    def labeller(self, replies: Iterable[Tagged], dev: Iterable[Tagged], config: Config) -> Labeller:
        """From any of these replies to the latent that it is trained under."""

    def on_shortlist(self, label: Latent, shortlist: Sequence[Pair]) -> Latent:
        """The latent that a label stands for, once the selector has read its post."""
        return label

    @abstractmethod
    def build_predictor(self, width: int) -> Predictor | None:
        """An untrained predictor that reads encoder states of this width."""

    def initialize(self, predictor: Any, replies: Sequence[Tagged], config: Config) -> None:  # noqa: B027
        """Give a new predictor whatever it takes from the corpus before training."""

    @abstractmethod
    def as_text(self, latent: Latent) -> str:
        """The latent as a pretrained generator reads it after the post."""

    @abstractmethod
    def parse(self, pattern: str | Latent | None, like: Tagged | None, lengths: range, longest: int) -> Latent:
        """The latent that a request gives in one of two ways. `longest` is the model's limit, in words."""

    def constraints(
        self, choices: Sequence[Sequence[Latent]], writing: Writing, device: torch.device
    ) -> list[Constraint]:
        """What holds each request of a search to one of its latents. A sketch has none."""
        return []

    def accepts(self, latent: Latent, reply: Reply) -> bool:
        """Whether a finished reply may be shown under its latent."""
        return True

    def deviation(self, latent: Latent, reply: Reply) -> float:
        """How far the reply is from following its latent; 0 if it follows it."""
        return 0.0

    @abstractmethod
    def candidate(self, draft: Draft, score: float) -> Candidate:
        """The draft as a user sees it."""

    def stored_text(self) -> str:
        """For the model card: the training text that the inventory holds."""
        return ""

    def summary(self) -> dict[str, Any]:
        """The candidates, for `inspect --json`."""
        return {}

    def describe(self) -> Iterator[str]:
        """The same, as lines for a person."""
        return iter(())


def check_length(latent: Latent, lengths: range, name: str) -> Latent:
    if len(latent) not in lengths:
        raise UserError(f"{name} must have from {lengths[0]} to {lengths[-1]} words, not {len(latent)}.")
    return latent
