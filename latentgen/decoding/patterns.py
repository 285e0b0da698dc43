"""The constraint that holds a language model to a pattern, or to any one of several."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from latentgen.candidate import Latent
from latentgen.decoding.constraints import BeamState
from latentgen.decoding.word_trie import Node, Tags, WordTrie
from latentgen.text.tokenizer import END, Tokens

MOST_TRIED, _MOST_KEPT = 96, 16  # tokens for a row; the tagger checks each
_NEGLIGIBLE = 1e-3  # against the best token that passes
_MOST_WORDS_IN_TOKEN = 4


class _State(NamedTuple):
    """The ways to read a partial reply: the tags of its finished words, and the word that has begun, if any."""

    readings: tuple[tuple[Tags, Node], ...]
    chance: float  # that the latest word has a tag that suits


class PatternSet:
    def __init__(self, patterns: Sequence[Latent], trie: WordTrie) -> None:
        self.whole = set(map(tuple, patterns))
        self.next_kinds: dict[Tags, set[int]] = {}  # after each beginning of a pattern
        for pattern in self.whole:
            for done in range(len(pattern) + 1):
                runs = (pattern[done : done + size] for size in range(1, _MOST_WORDS_IN_TOKEN + 1))
                self.next_kinds.setdefault(pattern[:done], set()).update(
                    trie.kinds[run] for run in runs if run in trie.kinds
                )


class HeldToPatterns:
    """A `Constraint`. A token may come next if it begins or continues a word with the next tag, and the tagger agrees.

    A token is weighted by the chance that its word will have that tag, or ` I` would be the likeliest start of a noun.
    The next step takes the weight off again, so a finished reply's score is the model's own log-probability.
    """

    def __init__(self, choices: Sequence[Sequence[Latent]], trie: WordTrie, tags_of: Callable[[Tokens], Tags]) -> None:
        """`choices` has the patterns of each request. A request with none is left free."""
        self.trie, self.tags_of = trie, lru_cache(None)(tags_of)
        compiled = lru_cache(None)(lambda patterns: PatternSet(patterns, trie))
        self.patterns = [compiled(tuple(map(tuple, each))) if each else None for each in choices]
        start = _State((((), trie.root),), 1.0)
        self.states: dict[tuple[int, Tokens], _State] = {(request, ()): start for request in range(len(choices))}

    def __call__(self, probs: Tensor, beams: BeamState) -> None:
        requests, histories, states = beams.request.tolist(), beams.history[:, 1:].tolist(), self.states
        self.states = {}
        for row, (request, history) in enumerate(zip(requests, map(tuple, histories), strict=True)):
            if (patterns := self.patterns[request]) is None:
                continue
            weights = np.zeros(probs.shape[1], np.float32)
            if state := states.get((request, history)):  # or else the row is done
                for token, after in self._extend(history, state, patterns, probs[row].cpu().numpy()).items():
                    weights[token], self.states[request, (*history, token)] = after.chance / state.chance, after
                if any(node == self.trie.root and done in patterns.whole for done, node in state.readings):
                    weights[END] = 1 / state.chance
            probs[row] *= torch.from_numpy(weights).to(probs.device)

    def _extend(self, history: Tokens, state: _State, patterns: PatternSet, probs: np.ndarray) -> dict[int, _State]:
        """The state after each of the likeliest tokens that may come next."""
        options: list[tuple] = []
        for done, node in state.readings:
            tokens, ending, going_on = self.trie.children(node, frozenset(patterns.next_kinds[done]))
            scores = probs[tokens] * (ending + going_on)
            best = np.argpartition(-scores, MOST_TRIED)[:MOST_TRIED] if len(tokens) > MOST_TRIED else slice(None)
            columns = (column[best].tolist() for column in (scores, tokens, ending, going_on))
            options += [(*option, done, node) for option in zip(*columns, strict=True)]
        found: dict[int, _State] = {}
        least = 0.0
        for score, token, ends, goes_on, done, node in sorted(options, reverse=True)[:MOST_TRIED]:
            if score <= least or len(found) == _MOST_KEPT:
                break
            readings, chance = found.get(token, ((), 0.0))
            if goes_on:
                readings, chance = (*readings, (done, self.trie.child(node, token))), chance + goes_on
            if ends and len(tags := self.tags_of((*history, token))) > len(done):
                fits = tags in (patterns.whole if token in self.trie.closing else patterns.next_kinds)
                if fits and (tags, self.trie.root) not in readings:
                    readings, chance = (*readings, (tags, self.trie.root)), chance + ends
            if readings:
                found[token] = _State(readings, min(1.0, chance))
                least = max(least, _NEGLIGIBLE * probs[token] * chance)
        return found
