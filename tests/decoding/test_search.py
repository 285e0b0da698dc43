from collections import Counter

import pytest
import torch

from latentgen.corpus.bags import Bag
from latentgen.decoding.search import Beam, Sample, search
from latentgen.text.vocabulary import RESERVED, SLOTS
from tests.toy import random_responder

POSTS = ["Do you like tea?", "", "Any more soup or rice or 猫?"]
PATTERNS = [("NN",), ("DT", "NN", "NN", "NN", ".")] * len(POSTS)


def run(responder, strategy, posts=POSTS, patterns=PATTERNS, per_post=2):
    encoded = responder.generator.encode([responder.prompt(Bag(post)).pieces for post in posts])
    patterns = None if responder.predictor is None else patterns
    return search(responder.generator, responder.rules, encoded, per_post, patterns, strategy, max_words=6)


def sampling(requests, temperature=1.0):
    return Sample(temperature, torch.rand(requests, 256, generator=torch.Generator().manual_seed(0)))


@pytest.mark.parametrize("latent", ["pos-sample", "none"])
@pytest.mark.parametrize("strategy", [Beam(1), Beam(3), sampling(6)], ids=["greedy", "beam", "sample"])
def test_cached_decoding_equals_uncached(latent, strategy):
    responder = random_responder(latent)
    responder.rules.has_text.fill_(False)  # no penalty for repeats, so that scores are the model's own
    for request, hypotheses in enumerate(run(responder, strategy)):
        post = responder.generator.encode([responder.prompt(Bag(POSTS[request // 2])).pieces])
        assert len({tuple(hypothesis.pieces) for hypothesis in hypotheses}) == strategy.width
        for pieces, log_prob in hypotheses:
            whole = responder.generator(post, [[pieces]], [PATTERNS[request]])
            cut_short = responder.generator.ends_word[pieces].sum() == 6  # so it never chose to end
            assert whole[: len(pieces) if cut_short else None].sum().item() == pytest.approx(log_prob, abs=1e-3)


def test_a_beam_comes_best_first_and_finds_likelier_replies_than_greedy():
    responder = random_responder()
    greedy, wide = run(responder, Beam(1)), run(responder, Beam(8))
    assert all(found == sorted(found, key=lambda hypothesis: -hypothesis.log_prob) for found in wide)
    assert sum(found[0].log_prob for found in wide) > sum(found[0].log_prob for found in greedy)


def test_even_a_random_model_writes_whole_words_and_as_many_as_the_pattern_has():
    responder = random_responder()
    patterns, vocabulary = [("DT", "NN", ".")] * 300, responder.blueprint.vocabulary
    for request, ((pieces, _),) in enumerate(run(responder, sampling(300, 3.0), patterns=patterns, per_post=100)):
        rare = responder.prompt(Bag(POSTS[request // 100])).rare
        assert all(piece >= RESERVED or piece in SLOTS[: len(rare)] for piece in pieces)
        spelled = "".join(vocabulary.pieces[piece - RESERVED] if piece >= RESERVED else "?" for piece in pieces)
        *words, rest = spelled.split("\n")
        assert rest == ""
        assert [len(word.split()) for word in words] == [1, 1, 1]


def test_sampling_follows_the_tempered_distribution():
    probs, draws = torch.tensor([0.0, 0.6, 0.0, 0.3, 0.1, 0.0]), 20_000
    counts = Counter(sampling(draws, 0.5).choose(probs.expand(draws, -1), torch.arange(draws), 0).flatten().tolist())
    assert counts.keys() == {1, 3, 4}
    assert [counts[i] / draws for i in (1, 3, 4)] == pytest.approx([36 / 46, 9 / 46, 1 / 46], abs=0.01)
