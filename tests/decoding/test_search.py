from collections import Counter

import pytest
import torch

from latentgen.config import DecodingConfig
from latentgen.corpus.bags import Bag
from latentgen.decoding.strategies import Beam, Sample
from latentgen.text.vocabulary import RESERVED, SLOTS
from tests.toy import KINDS, random_responder

POSTS = ["Do you like tea?", "", "Any more soup or rice or 猫?"]
PATTERNS = [("NN",), ("DT", "NN", "NN", "NN", ".")] * len(POSTS)


def run(responder, strategy, posts=POSTS, patterns=PATTERNS, per_post=2, **settings):
    encoded = responder.generator.encode([responder.prompt(Bag(post)).pieces for post in posts])
    patterns = None if responder.predictor is None else patterns
    return responder.write(encoded, per_post, patterns, strategy, DecodingConfig(**{"repeat_penalty": 0, **settings}))


def sampling(requests, temperature=1.0, **limits):
    return Sample(temperature, torch.rand(requests, 256, generator=torch.Generator().manual_seed(0)), **limits)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("strategy", [Beam(1), Beam(3), sampling(6)], ids=["greedy", "beam", "sample"])
def test_cached_decoding_equals_uncached(kind, strategy):
    responder = random_responder(**KINDS[kind])
    for request, hypotheses in enumerate(run(responder, strategy, no_repeat=0)):
        post = [responder.prompt(Bag(POSTS[request // 2])).pieces]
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


@pytest.mark.parametrize(
    "settings, odds",
    [
        ({"temperature": 0.5}, {1: 36, 3: 9, 4: 1}),
        ({"top_k": 2}, {1: 6, 3: 3}),
        ({"top_k": 99}, {1: 6, 3: 3, 4: 1}),
        ({"top_p": 0.7}, {1: 6, 3: 3}),
        ({"top_p": 0.7, "temperature": 0.5}, {1: 1}),
    ],
)
def test_sampling_follows_the_tempered_and_truncated_distribution(settings, odds):
    probs, draws = torch.tensor([0.0, 0.6, 0.0, 0.3, 0.1, 0.0]), 20_000
    drawn = sampling(draws, **settings).choose(probs.expand(draws, -1), torch.arange(draws), 0, common=2)
    shares = {piece: count / draws for piece, count in Counter(drawn.flatten().tolist()).items()}
    assert shares == pytest.approx({piece: odd / sum(odds.values()) for piece, odd in odds.items()}, abs=0.01)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_no_run_of_pieces_is_used_twice_when_repeats_are_blocked(size):
    responder = random_responder()
    responder.generator.write_bias.data.fill_(-9.0)  # it would copy the post's one word again and again

    def repeats(no_repeat):
        ((pieces, _),) = run(responder, Beam(1), ["The"], [["NN"] * 6], per_post=1, no_repeat=no_repeat)[0]
        runs = [tuple(pieces[start : start + size]) for start in range(len(pieces) - size + 1)]
        return len(runs) - len(set(runs))

    assert repeats(0) > 0
    assert repeats(size) == 0
