from latentgen.config import Choices, Config, configure, resolve
from latentgen.generators.base import Workload
from latentgen.generators.scratch_sizes import choose_sizes

CPU = Workload(words=0, seconds=None, most_epochs=40, processes=1, threads=2, card_bytes=None)
GPU = CPU._replace(card_bytes=80 * 2**30)


def sizes(pairs, hardware=CPU, *, minutes, form="tags", **settings):
    asked, workload = configure(Config(), settings), hardware._replace(words=10 * pairs, seconds=42 * minutes)
    return resolve(asked, Choices(defaults=choose_sizes(asked, workload, form))).generator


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
    plain, default = (sizes(100_000, minutes=15, form=form) for form in (None, "tags"))
    assert plain.model_dump(exclude={"unguided"}) == default.model_dump(exclude={"unguided"})


def test_given_sizes_stand():
    chosen = sizes(100_000, minutes=15, generator={"heads": 5, "dropout": 0.0, "layers": 7})
    assert (chosen.width % 5, chosen.dropout, chosen.layers) == (0, 0.0, 7)
