"""A `WordTrie` as tensors, which a GPU can walk without the host."""

import re
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from latentgen.decoding.word_trie import Level, Tags, WordTrie
from latentgen.text.dialogue_tokenizer import DialogueTokenizer
from latentgen.text.tokenizer import RESERVED, Tokens

NOWHERE, ROOT = 0, 1  # nodes; the others follow in the order of their edges
_LETTER = re.compile(r"[^\W\u2e80-\U0010ffff]")  # of a script that puts spaces between words


class Options(NamedTuple):
    """How the nodes go on. Each has one option for each next token, kind of entry, and whether that ends there."""

    parents: Tensor  # ascending
    places: Tensor  # the token, plus V if the entry ends with it
    kinds: Tensor
    shares: Tensor  # by frequency, of the entries that go on with the token


class TrieTables(NamedTuple):
    edges: Tensor  # [nodes]: each one's parent * V + token, ascending
    log_frequencies: Tensor  # [nodes]: of the commonest entry that ends there, or -inf
    kinds: Tensor  # [nodes, 2]: that entry's kind inside a reply, and at its start
    options: Options
    most_options: list[int]  # of a node at each depth
    closes: Tensor  # [V]: it ends the reply
    starts_in_word: Tensor  # [V]: it starts with a letter, and no space
    ends_in_word: Tensor  # [V]: such a token would go on with its word


_TABLES: WeakKeyDictionary[WordTrie, dict[torch.device, TrieTables]] = WeakKeyDictionary()


def tables_of(
    trie: WordTrie, tokenizer: DialogueTokenizer, tags_of: Callable[[Tokens], Tags], device: torch.device
) -> TrieTables:
    """Built once for each trie and device."""
    built = _TABLES.setdefault(trie, {})
    if device not in built:
        built[device] = _build(trie, tokenizer, tags_of, device)
    return built[device]


def _build(
    trie: WordTrie, tokenizer: DialogueTokenizer, tags_of: Callable[[Tokens], Tags], device: torch.device
) -> TrieTables:
    size, kinds, nodes = len(tokenizer), len(trie.kinds), ROOT + 1
    node_of = np.full(trie.root.stop, ROOT)  # each entry, at the depth reached
    by_node = [(np.array([-2, -1]), np.full(nodes, -np.inf), np.zeros((nodes, 2), np.int64))]
    options, most_options = [], []
    for level in trie.levels():
        edges, edge = np.unique(node_of[level.entries] * size + level.tokens, return_inverse=True)
        by_node.append((edges, *_words(trie, level, edge, tags_of)))
        node_of[level.entries], nodes = nodes + edge, nodes + len(edges)

        keys, option = np.unique((2 * edge + level.ends) * kinds + level.kinds, return_inverse=True)
        own_edge, ends = np.divmod(keys // kinds, 2)
        parents, tokens = np.divmod(edges[own_edge], size)
        shares = np.bincount(option, level.frequencies) / np.bincount(edge, level.frequencies)[own_edge]
        options.append((parents, tokens + size * ends, keys % kinds, shares))
        most_options.append(int(np.bincount(parents).max()))

    def joined(*parts: np.ndarray) -> Tensor:
        whole = np.concatenate(parts)
        return torch.as_tensor(whole.astype(np.float32) if whole.dtype == np.float64 else whole, device=device)

    texts = [""] * RESERVED + tokenizer.tokens
    closes = [token in trie.closing for token in range(size)]
    starts = [bool(_LETTER.match(text)) for text in texts]
    ends_in_word = [bool(text.strip() if tokenizer.gap else _LETTER.match(text[-1:])) for text in texts]
    edge_table, log_frequencies, kind_table = map(joined, *by_node)
    by_token = torch.tensor([closes, starts, ends_in_word], device=device)
    return TrieTables(edge_table, log_frequencies, kind_table, Options(*map(joined, *options)), most_options, *by_token)


def _words(
    trie: WordTrie, level: Level, edge: np.ndarray, tags_of: Callable[[Tokens], Tags]
) -> tuple[np.ndarray, np.ndarray]:
    """The `log_frequencies` and `kinds` of a level's nodes. `edge` has that of each of its entries."""
    log_frequencies, kinds = np.full(edge.max() + 1, -np.inf), np.zeros((edge.max() + 1, 2), np.int64)
    ending = np.flatnonzero(level.ends)
    ending = ending[np.argsort(-level.frequencies[ending], kind="stable")]
    ended, first = np.unique(edge[ending], return_index=True)
    log_frequencies[ended] = np.log(level.frequencies[ending[first]])
    kinds[ended] = level.kinds[ending[first], None]
    # A word with two kinds, such as "Well", has one of them at the start of a reply and the other inside.
    second = ending[level.kinds[ending] != kinds[edge[ending], 0]]
    for row, usual, other in zip(second, kinds[edge[second], 0], level.kinds[second], strict=True):
        opening = trie.kinds.get(tags_of(trie.spelling(level.entries[row])))
        kinds[edge[row]] = (usual, other) if opening == other else (other, usual)
    return log_frequencies, kinds
