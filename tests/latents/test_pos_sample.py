from collections import Counter

from latentgen.latents.pos import commonest, commonest_by_length, count_patterns, examples_of
from latentgen.predictors.pattern_classifier import PatternClassifier
from latentgen.text.english import English


def counted(patterns):
    return Counter(map(tuple, patterns))


def test_candidates_cover_each_length_in_proportion_where_the_commonest_are_all_short():
    short = [[tag] for tag in "abcd" for _ in range(6)]
    long = [["x", "y", f"t{number}"] for number in range(18)] * 4 + [["x", "y", "t7"]]
    candidates = commonest_by_length(counted(short + long), 8)
    assert Counter(map(len, candidates)) == {1: 2, 3: 6}
    assert candidates[0] == ("x", "y", "t7")
    assert set(map(len, commonest(counted(short + long), 4))) == {1}


def test_rare_patterns_come_last():
    rare = [["x", "y", f"t{number}"] for number in range(60)]
    assert commonest_by_length(counted(rare + [["a"]] * 4), 2) == [("a",), ("x", "y", "t0")]


def test_k_is_cut_to_the_patterns_that_the_corpus_has():
    assert len(commonest_by_length(counted([["a"], ["a"], ["a", "b"]]), 500)) == 2


def test_a_stock_reply_counts_once_and_is_its_patterns_example():
    replies = list(map(English().tag, ["I want rice.", "I want tea.", "I want tea.", "I want soup."]))
    assert count_patterns(replies) == {("PRP", "VBP", "NN", "."): 3}
    assert examples_of([("PRP", "VBP", "NN", ".")], replies) == ["I want tea."]


def test_a_label_is_the_nearest_candidate_shared_among_ties():
    predictor = PatternClassifier([("PRP", "VB"), ("PRP", "NN"), ("DT", "JJ", "NN")], width=8)
    labels = predictor.labels([["PRP", "VB"], ["PRP", "JJ"], ["DT", "JJ", "JJ", "NN"]])
    weights = labels.sum(1)
    assert (labels / weights[:, None]).tolist() == [[1, 0, 0], [0.5, 0.5, 0], [0, 0, 1]]
    assert 1 == weights[0] > weights[2] > weights[1]  # the further, the less it counts
