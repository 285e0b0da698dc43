import math
from collections import Counter

import numpy as np
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

from latentgen.conversation.trouble.ib1 import IB1IG
from latentgen.conversation.trouble.ripper import Ripper


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("learner", [IB1IG(), Ripper()], ids=repr)
def test_it_is_a_scikit_learn_estimator(learner):
    check_estimator(learner)


def entropy(items):
    return -sum(count / len(items) * math.log2(count / len(items)) for count in Counter(items).values())


def gain_ratio(column, labels):
    remaining = sum(np.mean(column == value) * entropy(labels[column == value]) for value in set(column))
    return (entropy(labels) - remaining) / entropy(column) if len(set(column)) > 1 else 0


def nearest_by_definition(rows, labels, weights, query):
    distances = ((rows != query) @ weights).round(9)
    leaders = []
    for reach in np.unique(distances)[:2]:
        votes = Counter(labels[distances <= reach])
        leaders.append([label for label in sorted(votes) if votes[label] == max(votes.values())])
        if len(leaders[-1]) == 1:
            return leaders[-1][0]
    return max(leaders[0], key=Counter(labels).get)


@pytest.mark.parametrize("seed", range(4))
def test_ib1_follows_its_definition_with_ties_rare_symbols_and_unseen_ones(seed):
    random = np.random.default_rng(seed)
    common, rare = random.integers(0, 3, (300, 3)), random.random((300, 12)) < 0.02
    rows = np.column_stack([common, rare, np.ones(300)])
    labels = (rows[:, 0] + random.integers(0, 2, 300)) % 3
    queries = rows[200:].copy()
    queries[::5, 1] = 7
    learner = IB1IG().fit(sparse.csr_array(rows[:200]), labels[:200])
    weights = np.array([gain_ratio(column, labels[:200]) for column in rows[:200].T])
    assert learner.feature_weights_ == pytest.approx(weights, abs=1e-9)
    expected = [nearest_by_definition(rows[:200], labels[:200], weights, query) for query in queries]
    assert learner.predict(queries).tolist() == expected


def test_ripper_finds_planted_rules_through_noise():
    random = np.random.default_rng(0)
    rows = np.column_stack([random.integers(0, 4, 1500), random.random((1500, 20)) < 0.3])
    truth = ((rows[:, 0] == 2) & (rows[:, 1] == 0)) | ((rows[:, 2] == 1) & (rows[:, 3] == 1))
    learner = Ripper().fit(rows, truth ^ (random.random(1500) < 0.05))
    found = {frozenset(rule.conditions) for rule in learner.rules_}
    assert found == {frozenset({(0, 2), (1, 0)}), frozenset({(2, 1), (3, 1)}), frozenset()}
    assert (learner.predict(sparse.csr_array(rows)) == truth).all()
    assert sum(rule.right + rule.wrong for rule in learner.rules_) == 1500


def test_ripper_leaves_noise_to_the_default_rule():
    random = np.random.default_rng(0)
    learner = Ripper().fit(random.random((600, 40)) < 0.2, random.random(600) < 0.3)
    default = learner.rules_[-1]
    assert len(learner.rules_) <= 3 and not default.label and default.right + default.wrong > 0.9 * 600


def test_ripper_takes_the_rarest_class_first_and_leaves_the_commonest_as_the_default():
    codes = np.repeat([0, 1, 2], [30, 60, 15])
    learner = Ripper().fit(codes[:, None], np.array(["some", "most", "few"])[codes])
    assert [(rule.label, rule.right) for rule in learner.rules_] == [("few", 15), ("some", 30), ("most", 60)]


@pytest.mark.parametrize("learner", [IB1IG(), Ripper()], ids=repr)
def test_features_that_say_nothing_give_the_majority(learner):
    assert learner.fit(np.zeros((5, 2)), [1, 0, 1, 1, 0]).predict([[0, 0], [3, 1]]).tolist() == [1, 1]
