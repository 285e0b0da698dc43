"""Holding a language model to patterns on a GPU, where asking the tagger about each token would make the host wait.

The dictionary stands in for the tagger: a reply is read as its likeliest string of entries, which is how jieba reads
it. R is rows, T the tokens that are tried, and D the depth of the trie.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from latentgen.candidate import Latent
from latentgen.decoding.constraints import BeamState
from latentgen.decoding.patterns import MOST_TRIED, PatternSet
from latentgen.decoding.trie_tables import NOWHERE, ROOT, TrieTables
from latentgen.decoding.word_trie import WordTrie
from latentgen.text.tokenizer import END

_ASTRAY = 0  # a stage is a beginning of a request's patterns, and this one begins none


class _Readings(NamedTuple):
    """Of each row, with a column d for the word that began d tokens ago."""

    nodes: Tensor  # [R, D]: where that word has got to
    stages: Tensor  # [R, D]: after the likeliest reading of the tokens before it
    scores: Tensor  # [R, D]: the log-frequency of that reading
    chance: Tensor  # [R]: that the latest word has a tag that suits


class HeldToPatternsOnGpu:
    """A `Constraint` that weights tokens as `HeldToPatterns` does."""

    def __init__(self, choices: Sequence[Sequence[Latent]], trie: WordTrie, tables: TrieTables) -> None:
        """`choices` has the patterns of each request. A request with none is left free."""
        self.tables, self.kinds, new = tables, len(trie.kinds), tables.edges.new_tensor
        tags_of_kind, requests = list(trie.kinds), [tuple(map(tuple, each)) for each in choices]
        starts, moves, whole = {}, [(-1, _ASTRAY)], [False]
        for request in filter(None, dict.fromkeys(requests)):
            patterns = PatternSet(request, trie)
            stage_of = {done: stage for stage, done in enumerate(patterns.next_kinds, start=len(whole))}
            for done, kinds in patterns.next_kinds.items():
                moves += [(stage_of[done] * self.kinds + kind, stage_of[done + tags_of_kind[kind]]) for kind in kinds]
                whole.append(done in patterns.whole)
            starts[request] = stage_of[()]
        self.moves, self.arrivals = new(sorted(moves)).T.contiguous()
        self.starts, self.whole = new([starts.get(request, _ASTRAY) for request in requests]), new(whole).bool()
        self.last: tuple[BeamState, _Readings, Tensor] | None = None

    def __call__(self, probs: Tensor, beams: BeamState) -> None:
        readings, size = self._follow(beams), probs.shape[1]
        going_on, ending = self._shares(readings, beams, size).split(size, dim=1)
        tried = (probs * (going_on + ending)).topk(min(MOST_TRIED, size)).indices
        _, stages, _ = self._read(readings, tried, beams.history)
        fits = torch.where(self.tables.closes[tried], self.whole[stages], stages != _ASTRAY)
        chances = (going_on.gather(1, tried) + ending.gather(1, tried) * fits).clamp_(max=1.0)
        weights = torch.zeros_like(probs).scatter_(1, tried, chances)
        self.last = beams, readings, weights.clone()
        weights[:, END] = self.whole[readings.stages[:, 0]]
        weights.mul_(torch.where(readings.chance > 0, 1 / readings.chance, 0.0)[:, None])
        probs.mul_(weights.masked_fill_((self.starts[beams.request] == _ASTRAY)[:, None], 1.0))

    def _follow(self, beams: BeamState) -> _Readings:
        """The readings of these rows, from those of their parents in the last step."""
        if self.last is None:
            stages = self.starts[beams.request, None]
            scores = torch.zeros_like(stages, dtype=torch.float32)
            return _Readings(torch.full_like(stages, ROOT), stages, scores, scores[:, 0] + 1)
        before, readings, chances = self.last
        same = (beams.history[:, None, :-1] == before.history).all(-1) & (beams.request[:, None] == before.request)
        parent, token = same.int().argmax(1), beams.history[:, -1:]
        readings = _Readings(*(column[parent] for column in readings))
        nodes, stage, score = self._read(readings, token, beams.history[:, :-1])
        pairs = (torch.full_like(stage, ROOT), nodes[:, 0]), (stage, readings.stages), (score, readings.scores)
        nodes, stages, scores = (torch.cat(pair, dim=1)[:, : len(self.tables.most_options)] for pair in pairs)
        return _Readings(nodes, stages, scores, chances[parent, token[:, 0]])

    def _shares(self, readings: _Readings, beams: BeamState, size: int) -> Tensor:
        """[R, 2V]: for each token, the share of its words that have a wanted tag and go on; then of those that end."""
        options, rows, device = self.tables.options, len(beams.request), beams.request.device
        wanted = self._move(readings.stages[..., None], torch.arange(self.kinds, device=device)) != _ASTRAY
        shares = options.shares.new_zeros(rows, 2 * size)
        for depth in range(readings.nodes.shape[1]):
            nodes = readings.nodes[: rows if depth else 1, depth, None].contiguous()  # every row has the same root
            offsets = torch.arange(self.tables.most_options[depth], device=device)
            own = torch.searchsorted(options.parents, nodes) + offsets
            real = own < torch.searchsorted(options.parents, nodes, right=True)
            own = own * real
            suited = wanted[:, depth].gather(1, options.kinds[own].expand(rows, -1)) * (options.shares[own] * real)
            shares.scatter_add_(1, options.places[own].expand(rows, -1), suited)
            if not depth:
                in_word = self.tables.ends_in_word[beams.history[:, -1], None, None]
                shares.view(rows, 2, size).masked_fill_(in_word & self.tables.starts_in_word, 0.0)
        return shares

    def _read(self, readings: _Readings, tokens: Tensor, history: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """After each of `tokens` [R, T]: the nodes [R, T, D], and the stage and score if a word ends with it."""
        tables = self.tables
        nodes, found = _find(tables.edges, readings.nodes[:, None] * len(tables.closes) + tokens[..., None])
        found[..., 0] &= ~(tables.ends_in_word[history[:, -1:]] & tables.starts_in_word[tokens])
        nodes.masked_fill_(~found, NOWHERE)
        scores, depth = (readings.scores[:, None] + tables.log_frequencies[nodes]).max(-1)
        opens = (depth == history.shape[1] - 1).long()
        kinds = tables.kinds[nodes.gather(2, depth[..., None])[..., 0], opens]
        stages = self._move(readings.stages.gather(1, depth), kinds)
        return nodes, stages.masked_fill_(scores.isneginf(), _ASTRAY), scores

    def _move(self, stages: Tensor, kinds: Tensor) -> Tensor:
        places, found = _find(self.moves, stages * self.kinds + kinds)
        return self.arrivals[places].masked_fill_(~found, _ASTRAY)


def _find(ascending: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    """The place of each key, and whether it is there."""
    places = torch.searchsorted(ascending, keys).clamp_(max=len(ascending) - 1)
    return places, ascending[places] == keys
