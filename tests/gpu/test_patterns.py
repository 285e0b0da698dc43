"""On a GPU the dictionary stands in for the tagger, and a search finds the same replies."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from latentgen.config import DecodingConfig
from latentgen.decoding.constraints import Constraints, TokenRules
from latentgen.decoding.gpu_patterns import HeldToPatternsOnGpu
from latentgen.decoding.patterns import HeldToPatterns
from latentgen.decoding.search import search
from latentgen.decoding.strategies import Beam
from latentgen.decoding.trie_tables import tables_of
from latentgen.decoding.word_trie import trie_of
from latentgen.runtimes.base import FullDistribution
from latentgen.text.chinese import Chinese
from latentgen.text.dialogue_tokenizer import DialogueTokenizer
from latentgen.text.english import English
from latentgen.text.lexicon import Lexicon

# "Tea" has another tag at the start, "don't" has two, and 喜 and 欢 are words, but are one when together.
CASES = {
    "en": ("I want tea. Tea don't need Rice rice, the door", ["Tea want rice.", "I don't want Tea", "the door"]),
    "zh": ("我 你 喜 欢 喜欢 米 饭 米饭 咖啡 很 好", ["我喜欢米饭", "喜你欢", "咖啡很好"]),
}


@pytest.mark.parametrize("name", CASES)
def test_the_dictionary_finds_the_replies_that_the_tagger_does(language_models, monkeypatch, name):
    language, (text, examples) = {"en": English, "zh": Chinese}[name](), CASES[name]
    source = Path(language_models.base("qwen2", name), "tokenizer.json").read_text(encoding="utf-8")
    tokenizer = DialogueTokenizer(source, " " if name == "en" else "")
    words = {word.strip(".,") for word in text.split()}
    entries = [entry for entry in language.dictionary() if entry.word in words]
    monkeypatch.setattr(language, "dictionary", lambda: entries)
    trie = trie_of(tokenizer, language, Lexicon.learn([], [["tea"]]), language.tag)
    patterns = [language.tag(example).tags for example in examples]
    choices = [*([pattern] for pattern in patterns), patterns, []]
    table = torch.randn(len(tokenizer), len(tokenizer), generator=torch.Generator().manual_seed(0)).softmax(1)

    def tags_of(tokens):
        return tuple(language.tag(tokenizer.decode(tokens, {})).tags)

    def replies(constraint):
        """Under a random bigram model."""
        state = SimpleNamespace(first=FullDistribution(table[[0] * len(choices)]), keep=id, reorder=id)
        state.step = lambda tokens, _: FullDistribution(table[tokens])
        limits = [range(1, 12)] * len(choices), [0] * len(choices)
        return search(state, Constraints(TokenRules(tokenizer), DecodingConfig(), *limits, [constraint], 24), Beam(3))

    expected = replies(HeldToPatterns(choices, trie, tags_of))
    found = replies(HeldToPatternsOnGpu(choices, trie, tables_of(trie, tokenizer, tags_of, torch.device("cpu"))))
    assert all(expected[:-1])
    for own, wanted in zip(found, expected, strict=True):
        assert [tokenizer.decode(each.tokens, {}) for each in own] == [
            tokenizer.decode(each.tokens, {}) for each in wanted
        ]
        assert [each.log_prob for each in own] == pytest.approx([each.log_prob for each in wanted], abs=1e-3)
