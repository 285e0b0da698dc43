from collections import Counter
from functools import partial

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from latentgen.candidate import FREE
from latentgen.config import DecodingConfig
from latentgen.corpus.bags import Bag
from latentgen.decoding import search
from latentgen.decoding.strategies import Beam, Sample
from latentgen.nn.output import Outputs
from latentgen.text.tokenizer import RESERVED
from tests.toy import KINDS, decode, random_responder

POSTS = ["Do you like tea?", "", "Any more soup or rice or 猫?"]
PATTERNS = [("NN",), ("DT", "NN", "NN", "NN", ".")] * len(POSTS)


def run(responder, strategy, posts=POSTS, patterns=PATTERNS, per_post=2, **settings):
    patterns = [FREE] * len(patterns) if responder.model.predictor is None else patterns
    return decode(responder, posts, per_post, patterns, strategy, DecodingConfig(**{"repeat_penalty": 0, **settings}))


def sampling(requests, temperature=1.0, **limits):
    return Sample(temperature, torch.rand(requests, 256, generator=torch.Generator().manual_seed(0)), **limits)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("strategy", [Beam(1), Beam(3), sampling(6)], ids=["greedy", "beam", "sample"])
def test_cached_decoding_equals_uncached(kind, strategy):
    responder = random_responder(**KINDS[kind])
    for request, hypotheses in enumerate(run(responder, strategy, no_repeat=0)):
        post = [responder.prompt(Bag(POSTS[request // 2])).tokens]
        assert len({tuple(hypothesis.tokens) for hypothesis in hypotheses}) == strategy.width
        for tokens, log_prob in hypotheses:
            whole = responder.model.generator(post, [[tokens]], [PATTERNS[request]])
            cut_short = responder.model.generator.ends_word[list(tokens)].sum() == 7  # so it never chose to end
            assert whole[: len(tokens) if cut_short else None].sum().item() == pytest.approx(log_prob, abs=1e-3)


def test_a_beam_comes_best_first_and_finds_likelier_replies_than_greedy():
    responder = random_responder()
    greedy, wide = run(responder, Beam(1)), run(responder, Beam(8))
    assert all(found == sorted(found, key=lambda hypothesis: -hypothesis.log_prob) for found in wide)
    assert sum(found[0].log_prob for found in wide) > sum(found[0].log_prob for found in greedy)


def test_even_a_random_model_writes_whole_words_and_as_many_as_the_pattern_has():
    responder = random_responder()
    patterns, vocabulary = [("DT", "NN", ".")] * 300, responder.blueprint.tokenizer
    for request, ((tokens, _),) in enumerate(run(responder, sampling(300, 3.0), patterns=patterns, per_post=100)):
        slots = responder.prompt(Bag(POSTS[request // 100])).slots
        assert all(token >= RESERVED or token in slots for token in tokens)
        spelled = "".join(vocabulary.tokens[token - RESERVED] if token >= RESERVED else "?" for token in tokens)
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
    shares = {token: count / draws for token, count in Counter(drawn.flatten().tolist()).items()}
    assert shares == pytest.approx({token: odd / sum(odds.values()) for token, odd in odds.items()}, abs=0.01)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_no_run_of_tokens_is_used_twice_when_repeats_are_blocked(size):
    responder = random_responder()
    responder.model.generator.write_bias.data.fill_(-9.0)  # it would copy the post's one word again and again

    def repeats(no_repeat):
        ((tokens, _),) = run(responder, Beam(1), ["The"], [["NN"] * 6], per_post=1, no_repeat=no_repeat)[0]
        runs = [tuple(tokens[start : start + size]) for start in range(len(tokens) - size + 1)]
        return len(runs) - len(set(runs))

    assert repeats(0) > 0
    assert repeats(size) == 0


@pytest.mark.parametrize("no_repeat", [0, 1, 2, 3])
def test_what_the_search_takes_off_for_repeats_can_be_given_back(no_repeat):
    responder, pattern = random_responder(), ["NN"] * 6
    responder.model.generator.write_bias.data.fill_(-40.0)  # it can only copy the post's one word, blocked or not
    config = DecodingConfig(no_repeat=no_repeat, repeat_penalty=1.5)
    (((tokens, log_prob),),) = decode(responder, ["The"], 1, [pattern], Beam(1), config)
    own = responder.model.generator([responder.prompt(Bag("The")).tokens], [[tokens]], [pattern]).sum().item()
    assert own - log_prob > 5
    assert responder.model.rules.repeat_cost(tokens, config) == pytest.approx(own - log_prob, abs=1e-3)


def test_the_search_itself_keeps_from_a_banned_word():
    responder = random_responder()
    responder.model.generator.write_bias.data.fill_(-9.0)  # it would copy the post's one word

    def words(banned):
        ((tokens, _),) = run(responder, Beam(1), ["The"], [["NN"]], per_post=1, banned=banned)[0]
        return responder.writer.read(tokens, {}).words

    assert words([]) == ["the"] != words(["the"])


def many(responder, strategy, **settings):
    """Enough rows for the search to drop finished ones, and to spare the rare tokens."""
    found = run(responder, strategy, patterns=PATTERNS * 10, per_post=20, **settings)
    return [[(tokens, round(log_prob, 2)) for tokens, log_prob in hypotheses] for hypotheses in found]


@pytest.mark.parametrize("strategy", [Beam(1), Beam(3), sampling(60, 0.7), sampling(60)], ids=str.split("1 3 .7 1."))
@pytest.mark.parametrize("latent", ["pos-sample", "none"])
def test_sparing_the_rare_tokens_changes_no_reply(latent, strategy, monkeypatch):
    responder, settings = random_responder(latent), {"repeat_penalty": 1, "banned": ["tea", "the door"]}
    responder.model.generator.write_bias.data.fill_(3.0)
    responder.model.generator.softmax.bias.data[: RESERVED + 10] += 2.0
    rows, probs = [], Outputs.probs
    monkeypatch.setattr(
        Outputs, "probs", lambda self, some: rows.append(len(self.states) * (some is None)) or probs(self, some)
    )
    spared, spared_rows = many(responder, strategy, **settings), sum(rows)
    rows.clear()
    monkeypatch.setattr(type(strategy), "decides_early", False)
    assert many(responder, strategy, **settings) == spared
    assert 0 < spared_rows < sum(rows)


class Waits(TorchDispatchMode):
    """Counts the operations for which a host would wait on a GPU."""

    count = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        waits = ("item", "is_nonzero", "_local_scalar_dense", "nonzero", "masked_select", "lift_fresh")
        self.count += operation.overloadpacket.__name__ in waits
        return operation(*arguments, **options or {})


@pytest.mark.parametrize("strategy", [Beam(3), sampling(60, 0.7)], ids=["beam", "sample"])
def test_the_gpus_way_gives_the_same_replies_and_waits_only_when_it_looks(strategy, monkeypatch):
    responder = random_responder("none")
    expected, waits = many(responder, strategy, banned=["tea"]), {}
    for look_every in (4, 64, 128):
        monkeypatch.setattr("latentgen.writer.search", partial(search.search, look_every=look_every))
        with Waits() as waits[look_every]:
            assert many(responder, strategy, banned=["tea"]) == expected
    assert waits[4].count > waits[64].count == waits[128].count
