"""`prefill` and `step` are plain functions of tensors, so that another runtime can run them."""

import pytest
import torch
from torch.export import Dim, export
from torch.utils._pytree import tree_map

import latentgen
from latentgen.corpus.bags import Bag
from latentgen.text.tokenizer import RESERVED
from tests.toy import KINDS, random_responder, toy_bags


class Prefill(torch.nn.Module):
    def __init__(self, generator):
        super().__init__()
        self.generator = generator

    def forward(self, inputs):
        distribution, cache, _ = self.generator.prefill(inputs)
        return distribution.probs(None), cache


class Step(Prefill):
    def forward(self, tokens, words, cache, memory):
        return self.generator.step(tokens, words, cache, memory).probs(None)


@pytest.fixture(scope="module", params=["pos-sample", "sentence", "t5", "bart"])
def responder(request, pretrained, tmp_path_factory):
    if request.param in KINDS:
        return random_responder(**KINDS[request.param])
    settings = {"generator.pretrained": pretrained(request.param), "generator.max_reply_words": 5, "stage": "generator"}
    out = tmp_path_factory.mktemp("run")
    return latentgen.train(
        data=toy_bags()[:12], out=out, steps=1, quiet=True, decoding={"method": "greedy"}, **settings
    )


def inputs_of(responder, posts, counts):
    generator, latents = responder.model.generator, responder.blueprint.latent.candidates
    encoded = generator.encode([responder.prompt(Bag(post)).tokens for post in posts])
    return generator.prefill_inputs(encoded, counts, (latents * sum(counts))[: sum(counts)])


def step_arguments(responder, posts, counts, steps):
    _, first, memory = responder.model.generator.prefill(inputs_of(responder, posts, counts))
    cache = torch.randn(steps, *first.shape[1:], generator=torch.Generator().manual_seed(0))
    return RESERVED + 30 + torch.arange(sum(counts)), torch.ones(sum(counts), dtype=torch.long), cache, memory


def free_sizes(arguments):
    return tree_map(lambda each: [Dim.AUTO] * each.dim() if torch.is_tensor(each) else None, arguments)


FIRST = ["Do you like tea or soup or rice?", "Tea?", "Any more soup or rice?"], [3, 2, 2]
OTHER = (
    ["Any more bread or cheese or pasta or cake?", "How about milk or honey?", "Would you eat rice?", "Hi"],
    [4, 2, 3, 2],
)


@torch.no_grad()
def test_an_exported_prefill_equals_the_eager_one_on_other_posts(responder):
    prefill, first = Prefill(responder.model.generator), (inputs_of(responder, *FIRST),)
    exported, other = export(prefill, first, dynamic_shapes=free_sizes(first)).module(), inputs_of(responder, *OTHER)
    torch.testing.assert_close(exported(other), prefill(other))


@torch.no_grad()
def test_an_exported_step_equals_the_eager_one_at_another_position_and_fills_the_cache(responder):
    step, first = Step(responder.model.generator), step_arguments(responder, *FIRST, steps=3)
    exported = export(step, first, dynamic_shapes=free_sizes(first)).module()
    eager, other, untouched = (step_arguments(responder, *OTHER, steps=5) for _ in range(3))
    torch.testing.assert_close(exported(*other), step(*eager))
    torch.testing.assert_close(other[2], eager[2])
    assert torch.equal(other[2][:-1], untouched[2][:-1])
    assert not torch.equal(other[2][-1], untouched[2][-1])
