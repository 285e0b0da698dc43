"""jieba's HMM for words that its dictionary lacks, searched with NumPy. It gives the same words and tags, sooner."""

from collections.abc import Iterator
from functools import cache
from types import ModuleType

import numpy as np

_UNSEEN = -3.14e100  # jieba's log-probability for a character in a state that it never had


class WordGuesser:
    """A state is a character's place in its word (B, M, E or S), and that word's tag."""

    def __init__(self, posseg: ModuleType) -> None:
        """`posseg` is `jieba.posseg`, which has the tables."""
        self.states = sorted(posseg.trans_P, reverse=True)  # the greatest wins a tie
        self.start = np.array([posseg.start_P[state] for state in self.states])
        self.transitions = np.array([[posseg.trans_P[a].get(b, -np.inf) for b in self.states] for a in self.states])
        self.follows = np.isfinite(self.transitions)
        self.goes_on = self.follows.any(1)

        @cache
        def emissions(character: str) -> tuple[np.ndarray, np.ndarray]:
            """Whether it can be in each state, and its log-probability there."""
            possible = set(posseg.char_state_tab_P.get(character, self.states))
            log_probs = [posseg.emit_P[state].get(character, _UNSEEN) for state in self.states]
            return np.array([state in possible for state in self.states]), np.array(log_probs)

        self.emissions = emissions

    def cut(self, run: str) -> Iterator[tuple[str, str]]:
        """The words of a run of Chinese characters, with their tags."""
        path, begin, done = self._viterbi(run), 0, 0
        for end, (place, tag) in enumerate(path, start=1):
            begin = end - 1 if place == "B" else begin
            if place in "ES":
                yield run[begin if place == "E" else end - 1 : end], tag
                done = end
        if done < len(run):
            yield run[done:], path[done][1]

    def _viterbi(self, run: str) -> list[tuple[str, str]]:
        possible, log_probs = self.emissions(run[0])
        states = possible.nonzero()[0]
        scores, parents = (self.start + log_probs)[states], []
        for character in run[1:]:
            going, (possible, log_probs) = self.goes_on[states], self.emissions(character)
            before, reached = states[going], self.follows[states].any(0)
            states = (suiting if (suiting := reached & possible).any() else reached).nonzero()[0]
            paths = scores[going, None] + self.transitions[before[:, None], states] + log_probs[states]
            scores = paths.max(0)
            parents.append((states, before[paths.argmax(0)]))
        path = [states[scores.argmax()]]
        for states, before in reversed(parents):
            path.append(before[states.searchsorted(path[-1])])
        return [self.states[state] for state in reversed(path)]
