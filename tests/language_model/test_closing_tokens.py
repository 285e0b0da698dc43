"""A token such as ".\\n" ends the reply, so it may come only where END may."""

import pytest
import torch

from latentgen import Responder
from latentgen.decoding.strategies import Beam
from tests.toy import decode


@pytest.mark.parametrize("latent, asked, least", [("word", ("tea",), 1), ("none", (), 4)])
def test_nothing_is_written_after_the_line_is_closed(language_models, latent, asked, least):
    responder = Responder.from_pretrained(language_models.run(latent=latent)[0])
    generator, tokenizer = responder.model.generator, responder.blueprint.tokenizer
    eager = 20.0 * (torch.arange(generator.model.config.vocab_size) == tokenizer.tokens.index(".\n"))
    generator.model.lm_head.register_forward_hook(lambda layer, inputs, logits: logits + eager)
    config = responder.blueprint.config.decoding.model_copy(update={"min_words": least})
    (((tokens, _),),) = decode(responder, ["Any tea?"], 1, [asked], Beam(1), config)
    text = tokenizer.decode(tokens, {})
    assert "\n" not in text
    assert all(word in text for word in asked)
    assert responder.model.rules.count_words(tokens) >= least
