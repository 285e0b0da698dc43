from itertools import product

import torch

from latentgen.config import Config
from latentgen.corpus.bags import Bag
from latentgen.corpus.examples import encode_bag
from latentgen.corpus.tagged import tag_bags
from latentgen.training.reinforce import reinforce_loss
from latentgen.training.rewards import max_f1
from latentgen.training.stages import JointStage
from tests.toy import random_responder, toy_bags


def test_the_estimate_matches_the_enumerated_gradient():
    logits = torch.tensor([0.3, -1.0, 0.8], dtype=torch.float64, requires_grad=True)
    reward = torch.tensor([0.9, 0.2, 0.5], dtype=torch.float64)
    (exact,) = torch.autograd.grad(-(logits.softmax(0) * reward).sum(), logits)

    expected_estimate = torch.zeros_like(logits)
    for samples in map(list, product(range(3), repeat=4)):
        log_probs = logits.log_softmax(0)[samples]
        (estimate,) = torch.autograd.grad(reinforce_loss(log_probs[None], reward[samples][None]), logits)
        expected_estimate += log_probs.detach().sum().exp() * estimate
    torch.testing.assert_close(expected_estimate, exact)


def test_reinforce_trains_the_predictor_and_sends_no_gradient_into_the_generator():
    responder = random_responder()
    bags = tag_bags([Bag(bag["post"], tuple(bag["responses"])) for bag in toy_bags()[::3]], responder.language)
    batch = [
        example
        for bag in bags
        for example in encode_bag(bag, responder.blueprint.vocabulary, 128, lambda reply: reply.tags)
    ]
    loss, *_ = JointStage(responder, Config(), batch, dev=None, reward=max_f1).policy_loss(batch)
    loss.backward()
    assert all(parameter.grad is None for parameter in responder.generator.parameters())
    assert all(parameter.grad.abs().max() > 1e-6 for parameter in responder.predictor.parameters())


def test_the_predictor_reads_the_encoder_detached():
    responder = random_responder()
    posts = responder.generator.encode([responder.prompt(Bag("Tea?")).pieces])
    responder.predictor.loss(posts, [[["NN"]]]).sum().backward()
    assert all(parameter.grad is None for parameter in responder.generator.parameters())
