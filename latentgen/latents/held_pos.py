"""`pos-sample` and `pos-generate` for a language model, which is held to a pattern by constraints."""

from collections import Counter
from collections.abc import Sequence

import torch

from latentgen.candidate import Latent, Reply
from latentgen.config import Config
from latentgen.corpus.stored import evenly_sampled
from latentgen.decoding.constraints import Constraint
from latentgen.decoding.gpu_patterns import HeldToPatternsOnGpu
from latentgen.decoding.patterns import HeldToPatterns
from latentgen.decoding.trie_tables import tables_of
from latentgen.decoding.word_trie import trie_of
from latentgen.latents.base import Inventory, Writing
from latentgen.latents.pos import Pos, PosGenerate, PosSample
from latentgen.predictors.pattern_classifier import PatternClassifier
from latentgen.text.language import Tagged
from latentgen.text.tokenizer import Tokens

_REPLIES_COUNTED = 20_000


class HeldPos(Pos):
    holds_to_any = True

    @classmethod
    def learn(cls, replies: Sequence[Tagged], config: Config) -> Inventory:
        """Without a tagger, a word is taken to have its commonest tag in the corpus."""
        inventory = super().learn(replies, config)
        if config.tagger != "given":
            return inventory
        uses = Counter(pair for words, tags in replies for pair in zip(map(str.strip, words), tags, strict=True))
        return inventory._replace(words=dict(pair for pair, _ in reversed(uses.most_common())))

    def constraints(
        self, choices: Sequence[Sequence[Latent]], writing: Writing, device: torch.device
    ) -> list[Constraint]:
        if not any(choices):
            return []
        trie = trie_of(writing.tokenizer, self.language, writing.lexicon, self._tag)

        def tags_of(tokens: Tokens) -> tuple[str, ...]:
            return self._tags_of(writing.tokenizer.decode(tokens, {}))

        if device.type == "cpu":
            return [HeldToPatterns(choices, trie, tags_of)]
        return [HeldToPatternsOnGpu(choices, trie, tables_of(trie, writing.tokenizer, tags_of, device))]

    def accepts(self, latent: Latent, reply: Reply) -> bool:
        return not latent or tuple(latent) == (tuple(reply.tags) if reply.tags else self._tags_of(reply.text))

    def _tags_of(self, text: str) -> tuple[str, ...]:
        return tuple(self._tag(self.language.tidy(text)).tags)

    def _tag(self, text: str) -> Tagged:
        words, tags = self.language.tag(text)
        return Tagged(words, [self.words.get(word.strip(), "") for word in words] if self.words else tags)


class HeldPosSample(HeldPos, PosSample):
    @classmethod
    def defaults(cls, pairs: int) -> dict[str, object]:
        """The commonest patterns are those that most words can fill."""
        return super().defaults(pairs) | {"predictor.by_length": False}

    def initialize(self, predictor: PatternClassifier, replies: Sequence[Tagged], config: Config) -> None:
        """Start from how often each pattern is a label, since a large model leaves this stage few steps."""
        labels = predictor.labels([reply.tags for reply in evenly_sampled(replies, _REPLIES_COUNTED)])
        predictor.by_pattern.bias.data = (labels.sum(0) + 0.1).log()


class HeldPosGenerate(HeldPos, PosGenerate):
    @classmethod
    def defaults(cls, pairs: int) -> dict[str, object]:
        return super().defaults(pairs) | {"decoding.choices": 64}  # the width of the tag decoder's beam
