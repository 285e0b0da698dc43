"""The log-probabilities that drafts are ranked by, which are not always those of their search."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from latentgen.candidate import FREE, Source
from latentgen.config import DecodingConfig
from latentgen.decoding.choices import Choices
from latentgen.decoding.constraints import TokenRules
from latentgen.generators.base import EncodedPosts, Generator
from latentgen.nn.packing import owners
from latentgen.text.tokenizer import Tokenizer, Tokens


class Written(NamedTuple):
    """A draft that is still tokens."""

    tokens: Tokens
    log_prob: float
    choices: Choices  # it follows one of them
    behind: float = 0.0
    prior: float = 0.0
    source: Source = "written"

    @property
    def is_free(self) -> bool:
        return not self.choices[0][0]


@dataclass(frozen=True)
class Rescorer:
    generator: Generator
    tokenizer: Tokenizer
    rules: TokenRules

    def rescore(
        self, posts: EncodedPosts, written: list[list[Written]], config: DecodingConfig, freely: bool
    ) -> list[list[Written]]:
        """Give each draft the generator's own log-probability, without the search's penalty for repeats.

        If `freely`, it is also without the latent, since nonsense can be likely under a pattern that suits no reply.
        """

        def own(each: Written) -> float:
            return each.log_prob + self.rules.repeat_cost(each.tokens, config)

        if not (freely and self.generator.reads_latent):
            return [[Written(each.tokens, own(each), *each[2:]) for each in group] for group in written]
        known = [{each.tokens: own(each) for each in group if each.is_free} for group in written]
        unknown = [
            [each.tokens for each in group if each.tokens not in table]
            for group, table in zip(written, known, strict=True)
        ]
        tables = map(dict.__or__, known, self.log_probs(posts.tokens, unknown))
        return [
            [Written(each.tokens, table[each.tokens], *each[2:]) for each in group]
            for group, table in zip(written, tables, strict=True)
        ]

    def with_priors(self, written: list[list[Written]]) -> list[list[Written]]:
        """Add each draft's log-probability as a reply to no post."""
        nothing = self.tokenizer.encode_post([[]], 2)[0]
        tables = self.log_probs([nothing] * len(written), [[each.tokens for each in group] for group in written])
        return [
            [each._replace(prior=table[each.tokens]) for each in group]
            for group, table in zip(written, tables, strict=True)
        ]

    def log_probs(self, posts: Sequence[Tokens], replies: Sequence[Iterable[Tokens]]) -> list[dict[Tokens, float]]:
        """That of each of each post's replies, without a latent."""
        distinct, most = [list(dict.fromkeys(group)) for group in replies], self.generator.most_tokens
        if not (sizes := [len(reply[:most]) + 1 for group in distinct for reply in group]):
            return [{} for _ in posts]
        by_token = self.generator(posts, distinct, [FREE] * len(sizes))
        totals = iter(by_token.new_zeros(len(sizes)).index_add(0, owners(sizes, by_token.device), by_token).tolist())
        return [dict(zip(group, totals, strict=False)) for group in distinct]
