from collections import Counter

from latentgen.latents.pos_sample import PosSampler


def test_candidates_cover_each_length_in_proportion():
    short = [[tag] for tag in "abcd" for _ in range(5)]
    long = [["x", "y", f"t{number}"] for number in range(15)] * 4 + [["x", "y", "t7"]]
    candidates = PosSampler.choose_candidates(short + long, 8)
    assert Counter(map(len, candidates)) == {1: 2, 3: 6}
    assert candidates[0] == ("x", "y", "t7")


def test_rare_patterns_come_last():
    rare = [["x", "y", f"t{number}"] for number in range(60)]
    assert PosSampler.choose_candidates(rare + [["a"]] * 4, 2) == [("a",), ("x", "y", "t0")]


def test_k_is_cut_to_the_patterns_that_the_corpus_has():
    assert len(PosSampler.choose_candidates([["a"], ["a"], ["a", "b"]], 500)) == 2


def test_a_label_is_the_nearest_candidate_shared_among_ties():
    predictor = PosSampler([("PRP", "VB"), ("PRP", "NN"), ("DT", "JJ", "NN")], width=8)
    labels = predictor.labels([["PRP", "VB"], ["PRP", "JJ"], ["DT", "JJ", "JJ", "NN"]])
    weights = labels.sum(1)
    assert (labels / weights[:, None]).tolist() == [[1, 0, 0], [0.5, 0.5, 0], [0, 0, 1]]
    assert 1 == weights[0] > weights[2] > weights[1]  # the further, the less it counts
