import pytest
import torch

from latentgen.corpus.bags import Bag
from latentgen.text.tokenizer import RESERVED, START
from tests.toy import KINDS, random_responder

BAGS = {
    "Do you like tea?": ["I want tea.", "The door", "The river road house school market"],
    "": ["Tea."],
    "Any more soup or rice or bread or cheese 😀?": ["😀", "I want rice."],
    "Hi": ["The tower"],
}


def log_probs(responder, posts):
    prompts = [responder.prompt(Bag(post)) for post in posts]
    tagged = [[responder.language.tag(reply) for reply in BAGS[post]] for post in posts]
    encode = responder.blueprint.tokenizer.encode_reply
    replies = [
        [encode(reply.words, prompt.slots) for reply in bag] for prompt, bag in zip(prompts, tagged, strict=True)
    ]
    latents = [
        reply.words[::-1] if responder.blueprint.latent.form == "sentence" else reply.tags
        for bag in tagged
        for reply in bag
    ]
    return responder.model.generator([prompt.tokens for prompt in prompts], replies, latents)


@pytest.mark.parametrize("kind", KINDS)
def test_packed_posts_do_not_see_each_other(kind):
    responder = random_responder(**KINDS[kind])
    alone = torch.cat([log_probs(responder, [post]) for post in BAGS])
    torch.testing.assert_close(log_probs(responder, list(BAGS)), alone, atol=1e-4, rtol=0)


@pytest.mark.parametrize("latent", ["none", "sentence"])
def test_the_next_token_has_a_proper_distribution_and_training_sees_the_same_one(latent):
    generator = random_responder(latent).model.generator
    tokens = torch.arange(RESERVED, generator.embedding.num_embeddings)
    post, sentence = [START, RESERVED, RESERVED + 40, RESERVED], ["I", " want", " tea"]
    with torch.no_grad():
        (probs,) = generator.prefill(generator.prefill_inputs(generator.encode([post]), [1], [sentence]))[0].probs(None)
        trained = generator([post], [tokens[:, None].tolist()], [sentence] * len(tokens))[::2]  # less each END
    assert probs.sum() == pytest.approx(1, abs=1e-5)
    torch.testing.assert_close(trained, probs[tokens].log(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("bias", [-1e4, 1e4])
def test_gradients_stay_finite_when_the_model_only_copies_or_never_does(bias):
    responder = random_responder()
    responder.model.generator.write_bias.data.fill_(bias)
    log_probs(responder, list(BAGS)).mean().backward()
    assert all(parameter.grad.isfinite().all() for parameter in responder.model.generator.parameters())
