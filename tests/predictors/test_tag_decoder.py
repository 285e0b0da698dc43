import copy
from collections import Counter

import pytest
import torch

from latentgen.corpus.bags import Bag
from latentgen.text.tokenizer import END
from tests.toy import random_responder


@pytest.fixture
def responder():
    return random_responder("pos-generate")


def encode(responder, *posts):
    return responder.model.generator.encode([responder.prompt(Bag(post)).tokens for post in posts])


def test_the_likeliest_patterns_differ_fit_the_limits_and_carry_their_own_probability(responder):
    responder.model.predictor.output[1].bias.data[END] += 2.0
    posts = encode(responder, "Do you like tea?", "Hi")
    patterns, log_probs = responder.model.predictor.likeliest(posts, 6, range(2, 5))
    assert len(set(map(tuple, patterns[:6]))) == 6
    assert {len(pattern) for pattern in patterns} <= {2, 3, 4}
    losses = responder.model.predictor.loss(posts, [patterns[:6], patterns[6:]])
    ended = torch.tensor([len(pattern) < 4 for pattern in patterns])
    assert ended.any()
    torch.testing.assert_close(log_probs.flatten()[ended], -losses[ended], atol=1e-3, rtol=0)


def test_patterns_are_sampled_as_often_as_reinforce_takes_them_to_be(responder):
    torch.manual_seed(0)
    (patterns, log_probs), _, kl = responder.model.predictor.explore(
        encode(responder, "Tea?"), torch.rand(1, 4000, 32), responder.model.predictor
    )
    pattern, count = Counter(map(tuple, patterns)).most_common(1)[0]
    assert count / 4000 == pytest.approx(log_probs[0, patterns.index(list(pattern))].exp().item(), rel=0.35)
    assert kl.item() == pytest.approx(0, abs=1e-5)


def test_reinforce_reaches_the_predictor_alone_and_the_penalty_sees_a_change(responder):
    reference = copy.deepcopy(responder.model.predictor)
    reference.output[1].bias.data[-1] += 2.0
    (_, log_probs), _, kl = responder.model.predictor.explore(
        encode(responder, "Tea?"), torch.rand(1, 4, 32), reference
    )
    log_probs.sum().backward()
    assert kl.item() > 0.01
    assert all(parameter.grad is not None for parameter in responder.model.predictor.parameters())
    assert all(parameter.grad is None for parameter in responder.model.generator.parameters())
