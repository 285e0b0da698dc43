import codecs
import json
from pathlib import Path

import numpy as np
import pytest

from latentgen import UserError
from latentgen.conversation.trouble.detector import TroubleDetector
from latentgen.conversation.trouble.training import train_trouble
from latentgen.conversation.trouble.turns import Turn
from tests.conversation.trouble.calls import calls

FIXTURE = Path(__file__).parents[2] / "fixtures" / "trouble-format-1"
UNSEEN = calls(100, seed=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("trouble") / "detector"


@pytest.fixture(scope="module")
def detector(folder):
    return train_trouble(calls(120, noise=0.1), out=folder)


def probabilities(detector, turns):
    return np.array([verdict.probability for verdict in detector.detect(turns)])


@pytest.mark.parametrize("hypotheses", [1, 2])
def test_it_finds_problems_in_lists_and_in_single_texts_and_knows_how_noisy_the_labels_are(detector, hypotheses):
    turns = [turn._replace(user=turn.user[:hypotheses]) for turn in UNSEEN]
    pairs = [(turn, verdict) for turn, verdict in zip(turns, detector.detect(turns), strict=True) if turn.turn < 3]
    assert np.mean([turn.problem == verdict.problem for turn, verdict in pairs]) > 0.97
    for problem, frequency in [(True, 0.9), (False, 0.1)]:
        stated = np.mean([verdict.probability for turn, verdict in pairs if turn.problem == problem])
        assert stated == pytest.approx(frequency, abs=0.07)


def test_a_callers_private_details_are_not_stored_and_a_common_number_is(tmp_path):
    turns = [turn._replace(system=f"{turn.system} Or ring 77700.") for turn in calls(30)]
    said = "my name is zorbin quillfeather, card 4111111111111111"
    turns[:2] = [turn._replace(system="Is that zorbin, on 4111111111111111?", user=(said,)) for turn in turns[:2]]
    train_trouble(turns, out=tmp_path)
    stored = (tmp_path / "trouble.json").read_text(encoding="utf-8")
    assert [word for word in ("zorbin", "quillfeather", "4111111111111111", '"77700"') if word in stored] == ['"77700"']


def test_the_latest_turn_is_judged_by_its_own_doubt(detector):
    sure, doubtful = (
        Turn("a", 0, "O", "Where would you like to go?", ("to ely", f"to {x} uh")) for x in ("ely", "ayr")
    )
    assert [detector.detect([turn])[0].problem for turn in (sure, doubtful)] == [False, True]


def test_a_verdict_depends_on_no_label_no_other_dialogue_and_nothing_past_the_next_turn(detector):
    whole = probabilities(detector, UNSEEN[:8])
    interleaved = [UNSEEN[row]._replace(problem=not UNSEEN[row].problem) for row in (0, 4, 1, 5, 2, 6)]
    assert probabilities(detector, interleaved)[:4].tolist() == whole[[0, 4, 1, 5]].tolist()
    assert probabilities(detector, UNSEEN[:1])[0] != whole[0]


def test_an_unfamiliar_system_is_judged_by_the_shape_of_the_dialogue(detector):
    def foreign(turn):
        return turn._replace(system=codecs.encode(turn.system, "rot13"), user=(codecs.encode(turn.user[0], "rot13"),))

    verdicts = detector.detect(map(foreign, UNSEEN))
    assert all(verdict.familiar for verdict in detector.detect(UNSEEN[:8]))
    assert not any(verdict.familiar for verdict in verdicts)
    before_repetition = [verdicts[row - 1].problem for row, turn in enumerate(UNSEEN) if turn.system_knows]
    assert np.mean(before_repetition) > 0.9


def test_a_saved_detector_gives_the_same_verdicts(detector, folder):
    assert TroubleDetector.from_pretrained(folder).detect(UNSEEN[:8]) == detector.detect(UNSEEN[:8])
    assert detector.detect([]) == []


def test_format_1_still_opens_and_means_the_same():
    expected = json.loads((FIXTURE / "expected.json").read_text())
    found = probabilities(TroubleDetector.from_pretrained(FIXTURE), expected["turns"])
    assert found.tolist() == pytest.approx(expected["probabilities"])


def test_training_overwrites_nothing(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for out in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(UserError, match="already in use"):
            train_trouble(calls(20), out=out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_training_needs_second_turns():
    with pytest.raises(UserError, match="second turn"):
        train_trouble([turn for turn in calls(30) if turn.turn == 0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "has no trouble.json"),
        ('{"format_version": 1, "judges"', "damaged"),
        ('{"format_version": 1, "echo_rates": {}, "prompt_words": [], "judges": {}}', "damaged"),
        ('{"format_version": 2}', "Upgrade latentgen"),
    ],
)
def test_a_folder_that_cannot_be_opened_says_why(tmp_path, content, message):
    if content:
        (tmp_path / "trouble.json").write_text(content)
    with pytest.raises(UserError, match=message):
        TroubleDetector.from_pretrained(tmp_path)
