import torch

from latentgen.config import Config, configure
from latentgen.corpus.tagged import TaggedBag
from latentgen.text.language import Tagged
from latentgen.training.sizing import choose_sizes


def sizes(pairs, device="cpu", **settings):
    bags = [TaggedBag([["a"]], [Tagged(["a"] * 10, ["n"] * 10)] * 100)] * (pairs // 100)
    return choose_sizes(configure(Config(), settings), bags, torch.device(device)).generator


def test_sizes_grow_with_the_corpus_the_budget_and_the_device():
    assert sizes(2000, minutes=600).width < sizes(4_000_000, minutes=600).width
    assert sizes(4_000_000, minutes=1).width < sizes(4_000_000, minutes=600).width
    assert sizes(4_000_000, minutes=10).width < sizes(4_000_000, "cuda", minutes=10).width
    assert sizes(2000, minutes=10).vocabulary_size < sizes(4_000_000, minutes=10).vocabulary_size


def test_the_baseline_gets_the_same_sizes():
    plain, default = (sizes(100_000, minutes=15, latent=latent) for latent in ("none", "pos-sample"))
    assert plain.model_dump(exclude={"unguided"}) == default.model_dump(exclude={"unguided"})


def test_given_sizes_stand():
    chosen = sizes(100_000, minutes=15, generator={"heads": 5, "dropout": 0.0, "layers": 7})
    assert (chosen.width % 5, chosen.dropout, chosen.layers) == (0, 0.0, 7)
