from latentgen.config import Config, configure
from latentgen.training.sizing import Hardware, choose_sizes

CPU, GPU = Hardware(1, 2, None), Hardware(1, 2, 80 * 2**30)


def sizes(pairs, hardware=CPU, **settings):
    return choose_sizes(configure(Config(), settings), pairs, 10 * pairs, hardware).generator


def test_a_batch_grows_with_the_cards_memory_and_their_number():
    shape = {"minutes": 60, "generator": {"width": 512, "layers": 6}}
    cards = [GPU._replace(card_bytes=8 * 2**30), GPU, GPU._replace(processes=4)]
    small, large, four = (sizes(4_000_000, each, **shape).batch_tokens for each in cards)
    assert 4 * small < large == four / 4


def test_sizes_grow_with_the_corpus_the_budget_and_the_device():
    assert sizes(2000, minutes=600).width < sizes(4_000_000, minutes=600).width
    assert sizes(4_000_000, minutes=1).width < sizes(4_000_000, minutes=600).width
    assert sizes(4_000_000, minutes=10).width < sizes(4_000_000, GPU, minutes=10).width
    assert sizes(2000, minutes=10).vocabulary_size < sizes(4_000_000, minutes=10).vocabulary_size


def test_the_baseline_gets_the_same_sizes():
    plain, default = (sizes(100_000, minutes=15, latent=latent) for latent in ("none", "pos-sample"))
    assert plain.model_dump(exclude={"unguided"}) == default.model_dump(exclude={"unguided"})


def test_given_sizes_stand():
    chosen = sizes(100_000, minutes=15, generator={"heads": 5, "dropout": 0.0, "layers": 7})
    assert (chosen.width % 5, chosen.dropout, chosen.layers) == (0, 0.0, 7)
