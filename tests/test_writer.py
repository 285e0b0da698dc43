"""Proposing and writing, each without the other steps."""

import pytest
import torch

from latentgen.candidate import FREE
from latentgen.config import DecodingConfig
from latentgen.corpus.bags import Bag
from latentgen.decoding.methods import Greedy, Mbr, Search
from latentgen.predictors.base import Proposals
from latentgen.prompts import make_prompt
from latentgen.proposer import Proposer
from latentgen.text.tokenizer import END
from latentgen.writer import Writer
from tests.toy import random_responder


def encoded(model, post="Do you like tea?"):
    prompts = [make_prompt(Bag(post), model.blueprint)]
    return prompts, model.generator.encode([prompts[0].tokens])


def test_the_proposer_gives_the_likeliest_latents_that_fit_or_the_one_that_is_forced():
    model = random_responder().model
    proposer, posts = Proposer(model), encoded(model)[1]
    latents, log_probs = proposer.propose(posts, 9, DecodingConfig(min_words=2))
    assert sorted(map(len, latents)) == [2, 4, 5]
    assert log_probs[0].tolist() == sorted(log_probs[0].tolist(), reverse=True)
    assert proposer.propose(posts, 9, DecodingConfig(), proposer.parse("NN .", None, DecodingConfig()))[0] == [
        ["NN", "."]
    ]


def test_the_writer_writes_a_draft_under_each_latent_that_it_is_given():
    model, patterns = random_responder().model, [("NN",), ("DT", "NN", ".")]
    proposals, method = (
        Proposals(patterns, torch.tensor([[-1.0, -2.0]])),
        Greedy(DecodingConfig(), 2, True, False, False),
    )
    (drafts,) = Writer(model).write(*encoded(model), proposals, [Search()], method)
    assert {(each.latent, each.latent_log_prob, len(each.reply.words)) for each in drafts} == {
        (patterns[0], -1.0, 1),
        (patterns[1], -2.0, 3),
    }


@pytest.mark.parametrize("no_repeat, penalty", [(0, 0.5), (2, 0.5)])
@pytest.mark.parametrize("kind", [{"latent": "none"}, {"unguided": 0.4}], ids=["plain", "default"])
@torch.no_grad()
def test_the_plain_and_the_default_model_rank_on_the_same_likelihood(kind, no_repeat, penalty, monkeypatch):
    """It is the generator's own, without a pattern and without the search's penalties."""
    model, has_latent = random_responder(**kind).model, "unguided" in kind
    model.generator.write_bias.data.fill_(-3.0)  # it copies the post's one word again and again
    model.generator.softmax.bias.data[END] += 6.0
    config = DecodingConfig(
        no_repeat=no_repeat, repeat_penalty=penalty, min_words=3, temperature=0.3 if no_repeat else 1
    )
    prompts, posts = encoded(model, "The")
    proposals = Proposals([("NN",) * 4 if has_latent else FREE], torch.zeros(1, 1))
    monkeypatch.setattr(Writer, "_finish_all", lambda self, prompt, written, method: written)
    searches = [Search(beam=12), Search([40], sketches=40)]
    (written,) = Writer(model).write(prompts, posts, proposals, searches, Mbr(config, 1, has_latent, False, has_latent))
    ended = [each for each in written if model.rules.count_words(each.tokens) <= 6]
    assert any(len(set(each.tokens)) < len(each.tokens) for each in ended if each.is_free)
    for each in ended:
        assert each.log_prob == pytest.approx(
            model.generator(posts.tokens, [[each.tokens]], [FREE]).sum().item(), abs=1e-3
        )
