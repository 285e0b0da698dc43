"""Packing changes no probability: training, the search and a plain forward pass all agree."""

import pytest
import torch
from torch.export import export

from latentgen.corpus.bags import Bag
from latentgen.decoding.strategies import NOISE, Beam, Sample
from latentgen.nn import causal_runners
from latentgen.nn.causal_runners import Packed
from latentgen.nn.pretrained import load_pretrained
from latentgen.text.tokenizer import RESERVED
from tests.generators.test_export import FIRST, OTHER, Prefill, Step, free_sizes, inputs_of, step_arguments
from tests.toy import decode

FAMILIES = ["qwen2", "llama", "gpt2", "gemma2", "bloom"]
POSTS = ["Do you like tea?", "Any more soup or rice?"]


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture
def responder(language_models, family):
    return language_models.run(family, "none", **{"decoding.method": "greedy"})[1]


def tokens_of(responder, post):
    return responder.prompt(Bag(post)).tokens


def plain_log_probs(generator, post, reply):
    """One sequence through the model itself. It ends with any line break, unless its last token has one."""
    prompt, own = generator.tokenizer.prompt(post), [token - RESERVED for token in reply]
    log_probs = generator.model(input_ids=torch.tensor([prompt + own])).logits[0, len(prompt) - 1 :].log_softmax(-1)
    closed = "\n" in generator.tokenizer.tokens[own[-1]]
    return [
        *log_probs[range(len(own)), own].tolist(),
        0.0 if closed else float(log_probs[-1, generator.ends].logsumexp(0)),
    ]


def assert_scores_are_the_generators(responder, found):
    for post, hypotheses in zip(POSTS, found, strict=True):
        assert hypotheses
        for tokens, log_prob in hypotheses:
            own = responder.model.generator([tokens_of(responder, post)], [[tokens]], [()])
            assert float(own.sum()) == pytest.approx(log_prob, abs=1e-3)


def test_a_model_is_packed_if_it_takes_a_mask(responder, family):
    assert isinstance(responder.model.generator.runner, Packed) == (family != "bloom")


@torch.no_grad()
def test_packed_log_probs_are_the_plain_ones(responder):
    generator, posts = responder.model.generator, [tokens_of(responder, post) for post in POSTS]
    replies = [generator.tokenizer.encode_reply([text], {}) for text in ("I want tea.", "I want", "I want", "The door")]
    expected = [each for post in posts for reply in replies for each in plain_log_probs(generator, post, reply)]
    assert generator(posts, [replies] * 2, [()] * 8).tolist() == pytest.approx(expected, abs=1e-4)


@torch.no_grad()
def test_the_scores_of_the_search_are_the_generators(responder):
    noise = torch.rand(2, NOISE, generator=torch.Generator().manual_seed(0))
    for strategy in (Beam(3), Sample(1.0, noise, None, 1.0, 0.0)):
        assert_scores_are_the_generators(responder, decode(responder, POSTS, 1, [(), ()], strategy))


@pytest.mark.parametrize("language, patterns", [("given", ["PRP VBP NN", "DT NN"]), ("en", ["PRP VBP NN .", "DT NN"])])
@torch.no_grad()
def test_a_pattern_leaves_the_scores_as_they_are(language_models, language, patterns):
    more = {"family": "llama", "stage": "generator"} if language == "en" else {}
    responder = language_models.run(language=language, **more)[1]
    assert_scores_are_the_generators(responder, decode(responder, POSTS, 1, list(map(str.split, patterns)), Beam(3)))


def test_a_reply_is_spelled_with_a_token_that_closes_the_line_where_there_is_one(language_models):
    tokenizer = language_models.plain()[1].blueprint.tokenizer
    ids = tokenizer.encode_reply(["I want tea."], {})
    assert tokenizer.tokens[ids[-1] - RESERVED] == ".\n"
    assert tokenizer.decode(ids, {}) == "I want tea."


@torch.no_grad()
def test_a_prompt_too_long_for_the_window_scores_the_same_packed_or_not(language_models):
    responder = language_models.run("gemma2", "none", **{"decoding.method": "greedy"})[1]
    generator, post = responder.model.generator, tokens_of(responder, "Do you like tea or rice? " * 40)
    reply = generator.tokenizer.encode_reply(["I want tea"], {})
    (prompt,) = generator._prompts([post], [1], [()])
    own = [token - RESERVED for token in reply]
    plain = generator.model(input_ids=torch.tensor([prompt + own])).logits[0, len(prompt) - 1 : -1].log_softmax(-1)
    torch.testing.assert_close(generator([post], [[reply]], [()])[:-1], plain[range(len(own)), own])


@torch.no_grad()
def test_prefill_and_step_can_be_given_to_torch_export(language_models):
    responder = language_models.run()[1]
    prefill, step = Prefill(responder.model.generator), Step(responder.model.generator)
    for module, first, other in [
        (prefill, (inputs_of(responder, *FIRST),), (inputs_of(responder, *OTHER),)),
        (step, step_arguments(responder, *FIRST, steps=3), step_arguments(responder, *OTHER, steps=5)),
    ]:
        exported = export(module, first, dynamic_shapes=free_sizes(first)).module()
        torch.testing.assert_close(exported(*other), module(*other))


@pytest.mark.parametrize("family, packs", [("llama", True), ("gpt2", True), ("bloom", False)])
def test_the_rounding_of_bf16_does_not_decide_whether_a_model_is_packed(language_models, monkeypatch, family, packs):
    monkeypatch.setattr(causal_runners, "_SAME_LOGITS", 1e-4)
    model = load_pretrained("AutoModelForCausalLM", str(language_models.base(family)), "base", dtype=torch.bfloat16)
    assert (causal_runners.can_be_packed(model), model.dtype) == (packs, torch.bfloat16)
