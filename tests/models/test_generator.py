import pytest
import torch

from latentgen.corpus.bags import Bag
from latentgen.text.vocabulary import RESERVED, START
from tests.toy import random_responder

BAGS = {
    "Do you like tea?": ["I want tea.", "The door", "The river road house school market"],
    "": ["Tea."],
    "Any more soup or rice or bread or cheese 😀?": ["😀", "I want rice."],
    "Hi": ["The tower"],
}


def log_probs(responder, posts):
    prompts = [responder.prompt(Bag(post)) for post in posts]
    tagged = [[responder.language.tag(reply) for reply in BAGS[post]] for post in posts]
    encode = responder.blueprint.vocabulary.encode_reply
    replies = [[encode(reply.words, prompt.rare) for reply in bag] for prompt, bag in zip(prompts, tagged, strict=True)]
    encoded = responder.generator.encode([prompt.pieces for prompt in prompts])
    return responder.generator(encoded, replies, [reply.tags for bag in tagged for reply in bag])


@pytest.mark.parametrize("latent", ["pos-sample", "none"])
def test_packed_posts_do_not_see_each_other(latent):
    responder = random_responder(latent)
    alone = torch.cat([log_probs(responder, [post]) for post in BAGS])
    torch.testing.assert_close(log_probs(responder, list(BAGS)), alone, atol=1e-4, rtol=0)


def test_the_next_piece_has_a_proper_distribution_and_training_sees_the_same_one():
    generator = random_responder("none").generator
    pieces = torch.arange(RESERVED, generator.embedding.num_embeddings)
    zeros = torch.zeros_like(pieces)
    posts = generator.encode([[START, RESERVED, RESERVED + 40, RESERVED]])
    inputs = generator.embed(zeros + START, zeros, None, zeros, zeros)
    outputs = generator.decode(inputs, posts, zeros, generator.new_caches())
    with torch.no_grad():
        probs = outputs.probs()[0]
    assert probs.sum() == pytest.approx(1, abs=1e-5)
    torch.testing.assert_close(outputs.log_prob_of(pieces), probs[pieces].log(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("bias", [-1e4, 1e4])
def test_gradients_stay_finite_when_the_model_only_copies_or_never_does(bias):
    responder = random_responder()
    responder.generator.write_bias.data.fill_(bias)
    log_probs(responder, list(BAGS)).mean().backward()
    assert all(parameter.grad.isfinite().all() for parameter in responder.generator.parameters())
