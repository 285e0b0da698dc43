"""`word`: the latent is a content word that the reply must contain, as in HGFU and GMDR."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn

from latentgen.candidate import Candidate, Draft, Latent, Reply
from latentgen.config import Config, round_size
from latentgen.decoding.bans import spellings_of
from latentgen.decoding.constraints import Constraint
from latentgen.decoding.required_words import RequiredWords
from latentgen.errors import UserError
from latentgen.latents.base import Inventory, Labeller, LatentKind, Writing
from latentgen.predictors.classifier import Classifier
from latentgen.text.dialogue_tokenizer import DialogueTokenizer
from latentgen.text.language import Language, Tagged
from latentgen.text.spans import MASK
from latentgen.text.tokenizer import Tokenizer

# Nouns, verbs and adjectives, as the Penn Treebank, jieba and Universal Dependencies tag them; or any untagged word.
_CONTENT_TAG = re.compile(r"(NN|VB|JJ).*|[nva]|NOUN|PROPN|VERB|ADJ|")
_REPLIES_PER_WORD = 10


class WordClassifier(Classifier):
    def __init__(self, candidates: Sequence[Latent], width: int) -> None:
        super().__init__(candidates, width)
        self.by_word = nn.Linear(width, len(candidates))
        nn.init.zeros_(self.by_word.weight)

    def logits(self, summary: Tensor) -> Tensor:
        return self.by_word(summary)


class Word(LatentKind):
    """The generator reads the word as a sentence of one word, and a candidate shows it as its `sentence`."""

    form, deviation_name = "sentence", "missing_word"

    def __init__(self, inventory: Inventory, language: Language) -> None:
        super().__init__(inventory, language)
        self._ranks = {word.lower(): rank for rank, (word,) in enumerate(self.candidates)}

    @classmethod
    def defaults(cls, pairs: int) -> dict[str, object]:
        return {"predictor.candidates": round_size(pairs / _REPLIES_PER_WORD, 100, low=500, high=10_000)}

    @classmethod
    def learn(cls, replies: Sequence[Tagged], config: Config) -> Inventory:
        """The commonest content words, commonest first, each in its commonest case."""
        forms: dict[str, Counter[str]] = defaultdict(Counter)
        for reply in replies:
            for word in _content_words(reply):
                forms[word.lower()][word] += 1
        if not forms:
            raise UserError("No training reply has a noun, a verb or an adjective. Choose another --latent.")
        commonest = sorted(forms.values(), key=Counter.total, reverse=True)[: config.predictor.candidates]
        return Inventory(candidates=[(counts.most_common(1)[0][0],) for counts in commonest])

    def labeller(self, replies: Iterable[Tagged], dev: Iterable[Tagged], config: Config) -> Labeller:
        return self._key_word

    def build_predictor(self, width: int) -> WordClassifier:
        return WordClassifier(self.candidates, width)

    def initialize(self, predictor: WordClassifier, replies: Sequence[Tagged], config: Config) -> None:
        """Start from how often each word is a label, which a short stage could not learn for so many."""
        labels = Counter(map(self._key_word, replies))
        predictor.by_word.bias.data = torch.tensor([labels[word] + 0.1 for word in self.candidates]).log()

    def as_text(self, latent: Latent) -> str:
        return f" Word: {latent[0]}"

    def parse(self, pattern: str | Latent | None, like: Tagged | None, lengths: range, longest: int) -> Latent:
        if like is None or not like.words:
            raise UserError("This model follows a word, not tags. Give one with --like.")
        first, *rest = like.words  # whose capital may only be that of a sentence
        return self._key_word(Tagged([first.lower() if first.istitle() else first, *rest], like.tags))

    def constraints(
        self, choices: Sequence[Sequence[Latent]], writing: Writing, device: torch.device
    ) -> list[Constraint]:
        spellings = [_spellings(word, writing.tokenizer) for ((word,),) in choices]
        closing = writing.tokenizer.closing_tokens if isinstance(writing.tokenizer, DialogueTokenizer) else []
        return [RequiredWords(spellings, device, closing)]

    def accepts(self, latent: Latent, reply: Reply) -> bool:
        """In any case; as a whole word where there are spaces, and wherever it stands in Chinese."""
        if not latent:  # a selected reply
            return True
        return latent[0].lower() in (self.language.words(reply.text) if self.language.word_gap else reply.text.lower())

    def deviation(self, latent: Latent, reply: Reply) -> float:
        return float(bool(latent) and latent[0].lower() not in reply.words)

    def candidate(self, draft: Draft, score: float) -> Candidate:
        if not draft.latent:
            return Candidate(draft.reply.text, score=score, sketch=True)
        return Candidate(draft.reply.text, sentence=MASK.sub("…", draft.latent[0]), score=score)

    def summary(self) -> dict[str, Any]:
        return {"words": [word for (word,) in self.candidates]}

    def describe(self) -> Iterator[str]:
        yield f"Words ({len(self.candidates):,}), commonest first"
        yield from (f"  {word}" for (word,) in self.candidates)

    def _key_word(self, reply: Tagged) -> Latent:
        """The reply's rarest candidate. Failing that, its longest word, which only the generator learns from."""
        content = _content_words(reply)
        if ranks := [self._ranks[word.lower()] for word in content if word.lower() in self._ranks]:
            return self.candidates[max(ranks)]
        return (max(content or map(str.strip, reply.words), key=lambda word: (word.isalpha(), len(word))),)


def _content_words(reply: Tagged) -> list[str]:
    words = zip(map(str.strip, reply.words), reply.tags, strict=True)
    return [word for word, tag in words if word.isalpha() and _CONTENT_TAG.fullmatch(tag)]


@lru_cache(maxsize=20_000)
def _spellings(word: str, tokenizer: Tokenizer) -> list[tuple[int, ...]]:
    return spellings_of(word, lambda form: [form], tokenizer)
