import math

import numpy as np
import pytest

from latentgen import UserError
from latentgen.conversation.trouble.study import study_trouble
from latentgen.conversation.trouble.tasks import TASKS, PaperFeatures
from latentgen.conversation.trouble.turns import Turn
from latentgen.conversation.trouble.validation import assign_folds
from tests.conversation.trouble.calls import calls


def test_a_pattern_holds_two_bags_and_six_questions_of_its_own_dialogue():
    questions = ["O", "I", "E", "Y", "M", "OR", "IR"]
    turns = [Turn("a", turn, kind, "", (f"w{turn}", f"v{turn}"), turn == 5) for turn, kind in enumerate(questions)]
    turns.insert(6, Turn("b", 0, "YR", "", ("other",), False))
    patterns = PaperFeatures(turns).patterns(TASKS[7])

    def described(row):
        values = patterns.values.toarray()[row]
        return {patterns.features[column].describe(values[column]) for column in np.flatnonzero(values)}

    assert patterns.labels.tolist() == [False] * 5 + [True]
    assert described(0) == {'"w0" in t-1', '"v0" in t-1', '"w1" in t', '"v1" in t', "Q(t) = I", "Q(t-1) = O"}
    assert described(5) == {
        *('"w5" in t-1', '"v5" in t-1', '"w6" in t', '"v6" in t'),
        *("Q(t) = IR", "Q(t-1) = OR", "Q(t-2) = M", "Q(t-3) = Y", "Q(t-4) = E", "Q(t-5) = I"),
    }


def test_folds_keep_each_dialogue_whole():
    turns = calls(30)
    folds = assign_folds(turns, 10, seed=0)
    assert len({(turn.dialogue, fold) for turn, fold in zip(turns, folds, strict=True)}) == 30
    assert set(folds) == set(range(10))


def test_the_study_finds_the_protest_only_where_it_can_be_seen():
    study = study_trouble(calls(40))
    results = {(result.task or result.target, result.learner): result for result in study.results}
    assert len(results) == 8 * 2 + 3
    for learner in ("RIPPER", "IB1-IG"):
        assert [results[task, learner].mean.f1 for task in (4, 6, 7, 8)] == [1] * 4
        assert max(results[task, learner].mean.f1 for task in (1, 2, 3, 5)) < 0.8
    knows, majority = results["previous", "system knows"], results["previous", "majority"]
    assert (knows.mean.precision, knows.spread.precision) == (1, 0)
    assert 0.3 < knows.mean.recall < 0.7 and knows.spread.recall > 0
    assert majority.mean.recall == 0 and math.isnan(majority.mean.precision)
    assert study.rules[4][0] == f'if "i" in t then problem ({study.problems}/0)'


@pytest.mark.parametrize(
    ("turns", "message"),
    [
        (calls(5), "too few dialogues"),
        ([turn._replace(problem=turn[:2] == ("call-0", 0)) for turn in calls(20)], "too few turns of one kind"),
        ([turn._replace(user=("",)) for turn in calls(20)], "have no words"),
    ],
)
def test_a_log_that_cannot_be_studied_says_why(turns, message):
    with pytest.raises(UserError, match=message):
        study_trouble(turns)
