import json

from latentgen.conversation.acts.report import print_scores
from tests.conversation.acts.toy_acts import TRAIN, UNSEEN
from tests.toy import write_bags


def test_train_then_tag_and_evaluate(cli, tmp_path):
    data, test = write_bags(tmp_path / "train.jsonl", TRAIN), write_bags(tmp_path / "test.jsonl", UNSEEN)
    trained = cli("acts", "train", "--data", data, "--out", tmp_path / "run", "--steps", 40, "--set", "subwords=false")
    assert (trained.returncode, trained.stdout) == (0, "")
    assert "Calibrated on 21 dev utterances" in trained.stderr

    tagged = cli("acts", "tag", tmp_path / "run", "I want tea.", "--input", "-", "--json", stdin="Is there any rice?\n")
    rows = list(map(json.loads, tagged.stdout.splitlines()))
    assert [(row["text"], row["act"]) for row in rows] == [("I want tea.", "SR"), ("Is there any rice?", "QY")]
    assert all(0.5 < row["confidence"] <= 1 for row in rows)

    scores = json.loads(cli("acts", "evaluate", tmp_path / "run", "--data", test, "--json").stdout)
    assert [scores[key] for key in ("accuracy", "weighted_f1", "macro_f1", "auc")] == [1, 1, 1, 1]
    assert scores["confusion"] == [[10, 0, 0], [0, 10, 0], [0, 0, 10]]


def test_a_mistake_ends_in_one_line(cli):
    result = cli("acts", "tag", "runs/none")
    assert result.returncode == 1
    assert result.stderr == "Error: Give an utterance to tag, or a file of them with --input.\n"


def scores_for(labels):
    summary = dict.fromkeys(("accuracy", "precision", "recall", "weighted_f1", "macro_f1", "calibration_error"), 0.5)
    by_label = {label: {"precision": 0.5, "recall": 0.5, "f1": 0.5, "support": 2} for label in labels}
    confusion = [[0] * len(labels) for _ in labels]
    confusion[0][1] = 777
    return summary | {"auc": None, "utterances": 4, "labels": by_label, "confusion": confusion}


def test_labels_stay_text_in_the_tables(capsys):
    print_scores(scores_for(["[red]a", "\x1b[2J"]))
    shown = capsys.readouterr().out
    assert "[red]a" in shown and "777" in shown and "\x1b" not in shown


def test_many_labels_give_the_commonest_mistakes(capsys):
    print_scores(scores_for([f"intent{number}" for number in range(30)]))
    assert ["intent0", "intent1", "777"] in [line.split() for line in capsys.readouterr().out.splitlines()]
