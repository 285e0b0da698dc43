import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from latentgen.corpus.batches import plan_batches


@given(st.lists(st.integers(1, 50), min_size=1, max_size=200), st.integers(1, 300))
def test_an_epoch_has_each_example_once_in_batches_near_the_budget(sizes, budget):
    batches = plan_batches(sizes, budget, [0])
    assert sorted(np.concatenate(batches)) == list(range(len(sizes)))
    assert all(0 < sum(sizes[i] for i in batch) <= 1.5 * budget + max(sizes) for batch in batches)


def test_batches_depend_on_the_seed_alone():
    first, again, other = (np.concatenate(plan_batches([3] * 50, 9, seed)).tolist() for seed in ([0], [0], [1]))
    assert first == again != other
