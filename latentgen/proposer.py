"""Propose: the latents that a post's drafts will follow."""

import torch

from latentgen.candidate import FREE, Latent
from latentgen.config import DecodingConfig
from latentgen.corpus.turns import legible
from latentgen.errors import UserError
from latentgen.generators.base import EncodedPosts
from latentgen.model import Model
from latentgen.predictors.base import Proposals


class Proposer:
    def __init__(self, model: Model) -> None:
        self.predictor, self.blueprint = model.predictor, model.blueprint
        self.needs_latent = model.generator.reads_latent

    def parse(self, pattern: str | Latent | None, like: str | None, config: DecodingConfig) -> Latent | None:
        """The latent that a request asks for, if any."""
        blueprint, language, lengths = self.blueprint, self.blueprint.language, self.blueprint.lengths(config)
        if pattern is None and like is None:
            return None
        if pattern is not None and like is not None:
            raise UserError("Give a pattern or an example reply to follow, not both.")
        example = None if like is None else language.tag(language.tidy(legible(like)))
        return blueprint.latent.parse(pattern, example, lengths, blueprint.most_words)

    def propose(
        self, posts: EncodedPosts, count: int, config: DecodingConfig, forced: Latent | None = None
    ) -> Proposals:
        """Each post's `count` likeliest latents. There is only one if it is forced, or if the model has none."""
        lengths = self.blueprint.lengths(config)
        if forced or self.predictor is None or not (self.needs_latent or self._has_suitable(lengths)):
            return Proposals([forced or FREE] * len(posts.tokens), torch.zeros(len(posts.tokens), 1))
        return self.predictor.likeliest(posts, count, lengths)

    def _has_suitable(self, lengths: range) -> bool:
        """A language model writes freely where the limits leave no pattern."""
        try:
            return bool(self.predictor and self.predictor.suitable(lengths))
        except UserError:
            return False
