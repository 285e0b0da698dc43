import numpy as np
import pytest

from latentgen.metrics.agreement import exact_agreement, krippendorff_alpha


def ratings(*raters):
    return np.array([[np.nan if mark == "." else int(mark) for mark in rater] for rater in raters]).T


def test_alpha_on_krippendorffs_example_with_missing_ratings():
    example = ratings("123321412...", "1233224125.3", ".3332342251.", "12332441251.")
    assert krippendorff_alpha(example) == pytest.approx(0.815, abs=0.001)


def test_alpha_is_one_for_equal_raters_and_near_zero_for_random_ones():
    assert krippendorff_alpha(ratings("1352", "1352")) == 1
    assert abs(krippendorff_alpha(np.random.default_rng(0).integers(1, 6, (2000, 3)))) < 0.05


def test_exact_agreement_counts_only_items_with_two_ratings():
    assert exact_agreement(ratings("12345", "1235.")) == 0.75


def test_agreement_is_undefined_for_one_rater_or_one_value():
    assert krippendorff_alpha(ratings("135")) is exact_agreement(ratings("135")) is None
    assert krippendorff_alpha(ratings("55", "55")) is None
