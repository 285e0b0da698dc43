"""A from-scratch model with its products in 8 bits."""

import pytest
import torch

from latentgen import Responder
from latentgen.corpus.bags import Bag
from latentgen.runtimes.int8_product import Int8Product
from latentgen.runtimes.sessions import weight_bits
from tests.toy import toy_bags

POSTS = [bag["post"] for bag in toy_bags()[:60:3]]


@pytest.fixture(scope="module")
def both(toy_run):
    return Responder.from_pretrained(toy_run), Responder.from_pretrained(toy_run, runtime="int8")


def log_probs(responder, posts):
    generator = responder.model.generator
    reply = responder.blueprint.tokenizer.encode_reply(responder.language.split("I want tea."), {})
    tokens, latent = [responder.prompt(Bag(post)).tokens for post in posts], responder.blueprint.latent.candidates[0]
    with torch.no_grad():
        return generator(tokens, [[reply]] * len(posts), [latent] * len(posts))


@pytest.mark.parametrize("inputs", [64, 20])
def test_a_product_is_near_the_true_one_despite_a_huge_activation_or_a_row_of_zeros(inputs):
    generator = torch.Generator().manual_seed(0)
    weight, states = torch.randn(48, inputs, generator=generator), torch.randn(4, inputs, generator=generator)
    states[0], states[1, 3], weight[:, 3] = 0.0, 100.0, 0.0
    expected = states @ weight.T
    errors = (Int8Product(weight, weight_bits())(states) - expected).norm(dim=1)
    assert (
        errors
        <= torch.tensor([0.0, 0.15 if inputs == 64 else 0.4, 0.03, 0.03])
        * 2 ** (8 - weight_bits())
        * expected.norm(dim=1)
    ).all()


def test_it_scores_nearly_as_in_fp32_and_writes_the_same_best_replies(both):
    assert 1e-6 < (log_probs(both[0], POSTS) - log_probs(both[1], POSTS)).abs().mean() < 0.05
    eager, int8 = ([best.text for (best,) in each.generate_many(POSTS, settings={"method": "greedy"})] for each in both)
    assert sum(map(str.__eq__, eager, int8)) >= len(POSTS) - 1


def test_a_posts_scores_do_not_depend_on_its_batch(both):
    alone = torch.cat([log_probs(both[1], [post]) for post in POSTS])
    torch.testing.assert_close(log_probs(both[1], POSTS), alone, atol=2e-5, rtol=0)
