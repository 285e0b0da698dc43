from itertools import product
from types import SimpleNamespace

import torch

from latentgen.config import Config
from latentgen.corpus.bags import Bag
from latentgen.corpus.examples import Encoder, Examples
from latentgen.corpus.stored import read_stored
from latentgen.corpus.tagged import TaggedCorpus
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
    corpus = TaggedCorpus(read_stored(toy_bags()[::3], None), responder.language, 64)
    examples = Examples.of(corpus, Encoder(responder.blueprint.tokenizer, 128, lambda reply: reply.tags))
    stage = JointStage(responder, Config(), examples, SimpleNamespace(bags=[], examples=[]), max_f1)
    loss, *_ = stage.policy_loss(examples.by_post, torch.rand(len(examples.by_post), 4, 2))
    loss.backward()
    assert all(parameter.grad is None for parameter in responder.model.generator.parameters())
    assert all(parameter.grad.abs().max() > 1e-6 for parameter in responder.model.predictor.parameters())


def test_the_predictor_reads_the_encoder_detached():
    responder = random_responder()
    posts = responder.model.generator.encode([responder.prompt(Bag("Tea?")).tokens])
    responder.model.predictor.loss(posts, [[["NN"]]]).sum().backward()
    assert all(parameter.grad is None for parameter in responder.model.generator.parameters())
