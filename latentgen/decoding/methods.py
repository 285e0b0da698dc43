"""The decoding methods. Each plans the searches that write a post's drafts, and runs none itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import ClassVar, NamedTuple

from latentgen.config import DecodingConfig

_DRAFTS_PER_CANDIDATE = 3
_SPARE_SAMPLES = 0.2  # as some come out the same
_FURTHER_SAMPLINGS = 3


class Search(NamedTuple):
    """So many samples for each post, spread over its latents; or else a beam under each latent."""

    samples: Sequence[int] = ()
    beam: int = 1
    sketches: int = 0  # of each post's samples, written without a latent
    pooled: bool = False  # where the latents' kind can hold a reply to any of them, the rest are beams that do so
    turn: int = 0  # each has other random numbers


class Round(NamedTuple):
    """The first round is for every post, and each later one for those that still have too few different drafts."""

    latents: int  # to propose for each post
    rows: int  # about how many replies it writes at once for each
    searches: Callable[[int, Sequence[int]], list[Search]]  # from the latents proposed, and what each post lacks


@dataclass(frozen=True)
class Method(ABC):
    config: DecodingConfig
    n: int
    has_predictor: bool
    forced: bool  # the request gave the latent
    unguided: bool  # the generator has learned to write without its latent too

    ranks: ClassVar[bool] = False  # or else the first different drafts are the candidates

    @property
    def drafts(self) -> int:
        return self.n

    @property
    def wanted(self) -> int:
        """The candidates to return."""
        return self.n

    @property
    def samples(self) -> bool:
        """Whether the sampling settings have any effect."""
        return False

    @abstractmethod
    def rounds(self) -> list[Round]: ...

    def _wider_beam(self) -> Round:
        """Run a wider beam search for posts that have too few distinct drafts."""
        beam, wanted = self.config.beam, 2 * self.drafts + 4
        return Round(wanted, 4 * self.drafts * beam, lambda got, _: [Search(beam=max(2 * beam, ceil(wanted / got)))])


class Greedy(Method):
    @property
    def wanted(self) -> int:
        return self.n if self.has_predictor and not self.forced else 1  # there is one greedy reply to a latent

    def rounds(self) -> list[Round]:
        return [Round(self.n, self.n, lambda *_: [Search()]), self._wider_beam()]


class BeamSearch(Method):
    def rounds(self) -> list[Round]:
        n, beam = self.n, self.config.beam
        return [Round(n, n * beam, lambda got, _: [Search(beam=max(beam, ceil(n / got)))]), self._wider_beam()]


class Sampling(Method):
    samples = True

    def rounds(self) -> list[Round]:
        turns = range(1 + _FURTHER_SAMPLINGS)
        return [*(Round(self.n, self.n, partial(self._searches, turn)) for turn in turns), self._wider_beam()]

    def _searches(self, turn: int, latents: int, lacking: Sequence[int]) -> list[Search]:
        if turn:
            return [Search([min(2 * self.n, 2**turn * (lack + 1)) for lack in lacking], turn=turn)]
        return [Search([self.n + int(_SPARE_SAMPLES * self.n) * (latents < self.n)] * len(lacking))]


class Mbr(Method):
    """Many drafts, to be ranked: a beam under each latent and some sketches, or else only samples."""

    ranks = True

    @property
    def drafts(self) -> int:
        return max(self.config.drafts, _DRAFTS_PER_CANDIDATE * self.n)

    @property
    def samples(self) -> bool:
        return not self.has_predictor or self._sketched > 0 or self._all_sampled

    @property
    def _all_sampled(self) -> bool:
        """One search then writes every draft, which suits a large model. A given latent is better served by a beam."""
        return self.config.search == "sample" and not self.forced

    @property
    def _sketched(self) -> int:
        """How many of the latents give way to sketches, which bring a pattern of their own."""
        return int(self.config.sketches * self.drafts) if self.unguided and not self.forced else 0

    def rounds(self) -> list[Round]:
        if self._all_sampled:
            turns = (partial(self._samples, turn) for turn in range(_FURTHER_SAMPLINGS))
            return [*(Round(self.config.choices, self.drafts, turn) for turn in turns), self._wider_beam()]
        latents = max(1, self.drafts - self._sketched)
        return [Round(latents, self.drafts * self.config.beam, self._searches), self._wider_beam()]

    def _samples(self, turn: int, latents: int, lacking: Sequence[int]) -> list[Search]:
        return [Search([self.drafts] * len(lacking), sketches=self._sketched, pooled=True, turn=turn)]

    def _searches(self, latents: int, lacking: Sequence[int]) -> list[Search]:
        beam, sketched, posts = self.config.beam, self._sketched, len(lacking)
        if not self.has_predictor:
            return [Search([self.drafts * beam] * posts)]
        guided = Search(beam=max(beam, ceil((self.drafts - sketched) / latents)))
        return [guided, Search([sketched * beam] * posts, sketches=sketched * beam)] if sketched else [guided]


METHODS: dict[str, type[Method]] = {"mbr": Mbr, "greedy": Greedy, "beam": BeamSearch, "sample": Sampling}
