import torch

from latentgen.corpus.bags import Bag
from latentgen.decoding.strategies import Beam, BeamsAndSamples, Sample
from tests.decoding.test_search import run, sampling
from tests.toy import random_responder


def test_min_p_draws_only_tokens_near_the_likeliest():
    probs = torch.tensor([0.5, 0.3, 0.09, 0.11]).expand(500, -1)
    assert set(sampling(500, min_p=0.2).choose(probs, torch.arange(500), 0, 4).flatten().tolist()) == {0, 1, 3}


def test_beams_and_samples_share_a_search_and_each_is_what_it_would_be_alone():
    responder, posts, sample = random_responder("none"), ["Do you like tea?"], sampling(6)
    mixed = BeamsAndSamples(3, sample, is_sampled=torch.tensor([False, True]))
    beam, samples = run(responder, mixed, posts, [()] * 2)
    (alone,) = run(responder, Beam(3), posts, [()], per_post=1)
    assert [each.tokens for each in beam] == [each.tokens for each in alone]
    drawn = run(responder, Sample(1.0, sample.noise[3:]), posts, [()] * 3, per_post=3)
    assert sorted(each.tokens[0] for each in samples) == sorted(each.tokens[0] for (each,) in drawn)
    assert len({each.tokens for each in samples}) == 3
    post = [responder.prompt(Bag(posts[0])).tokens]
    for tokens, log_prob in samples:
        assert responder.model.generator(post, [[tokens]], [()])[: len(tokens)].sum() >= log_prob - 1e-3


def test_min_p_draws_what_plain_sampling_does_once_the_unlikely_tokens_are_gone():
    probs = (4 * torch.randn(200, 300, generator=torch.Generator().manual_seed(1))).softmax(-1)
    probs[:, 0] = 0
    kept, requests = probs * (probs >= 0.05 * probs.amax(-1, keepdim=True)), torch.arange(200)
    for common in (1, 40, 300):
        drawn = sampling(200, min_p=0.05).choose(probs, requests, 0, common)
        assert torch.equal(drawn, sampling(200).choose(kept, requests, 0, common))
