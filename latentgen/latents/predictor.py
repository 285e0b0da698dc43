"""What training and generation need from a kind of latent."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, NamedTuple, Self

from torch import Tensor, nn

from latentgen.candidate import Latent, LatentForm
from latentgen.config import Config
from latentgen.models.generator import Posts
from latentgen.text.language import Tagged


class Proposals(NamedTuple):
    latents: list[Latent]  # the same number for each post, post by post
    log_probs: Tensor  # [P, that number]


class Exploration(NamedTuple):
    proposals: Proposals
    entropy: Tensor  # [P]
    kl: Tensor  # [P], from the reference predictor


class Predictor(nn.Module, ABC):
    """Picks latents for a post. It reads the encoder's states detached, so it never trains the generator."""

    form: ClassVar[LatentForm] = "tags"

    def __init__(self, candidates: Sequence[Latent], width: int, tags: Sequence[str] = ()) -> None:
        super().__init__()
        self.candidates = list(candidates)

    @classmethod
    @abstractmethod
    def choose_candidates(cls, replies: Sequence[Tagged], config: Config) -> list[Latent]:
        """At most `predictor.candidates` latents, from the training replies."""

    def prepare(self, replies: Sequence[Tagged], config: Config) -> None:
        """Give a new predictor whatever it takes from the corpus before training."""

    def labeller(self, replies: Iterable[Tagged], dev: Iterable[Tagged], config: Config) -> Callable[[Tagged], Latent]:
        """From any of these replies to the latent that it is trained under."""
        return lambda reply: reply.tags

    @abstractmethod
    def loss(self, posts: Posts, latents: Sequence[Sequence[Latent]]) -> Tensor:
        """The pretraining loss of each reply, given the latents of each post's replies."""

    def weight(self, latents: Sequence[Latent]) -> float:
        """What the replies with these latents count for, in a mean of their losses."""
        return len(latents)

    @abstractmethod
    def likeliest(self, posts: Posts, count: int, lengths: range) -> Proposals:
        """Up to `count` latents for each post, fit for a reply whose number of words is in `lengths`."""

    @abstractmethod
    def explore(self, posts: Posts, noise: Tensor, reference: Self) -> Exploration:
        """Independent samples for REINFORCE, from uniform `noise` [P, samples, any even number]."""
