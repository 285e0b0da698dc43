from statistics import fmean

import pytest

import latentgen
from latentgen import UserError
from latentgen.training.log import read_log
from tests.toy import TINY


def tune(toy_file, toy_run, out, **settings):
    start = {"init": toy_run / "two-stage", "stage": "joint", "steps": 2}
    return latentgen.train(data=toy_file, out=out, quiet=True, **{**TINY, **start, **settings})


def test_the_predictor_learns_what_a_users_reward_pays_for(toy_file, toy_run, tmp_path):
    seen = []

    def opens_with_the(attempt):
        seen.append(attempt)
        return float(attempt.words[0] == "the")

    tuned = tune(toy_file, toy_run, tmp_path, reward=opens_with_the, steps=60)
    rewards = [record["reward"] for record in read_log(tmp_path) if "reward" in record]
    assert rewards[0] < 0.9 < fmean(rewards[-2:])
    assert tuned.generate("Do you like tea?", settings={"method": "greedy"})[0].text.startswith("The")
    assert f"I want {seen[0].post_words[-2]}." in seen[0].references


def test_a_reward_is_found_by_name_in_the_working_folder(toy_file, toy_run, tmp_path, monkeypatch):
    (tmp_path / "my_rewards.py").write_text("def flat(attempt):\n    return 0.25\n")
    monkeypatch.chdir(tmp_path)
    tune(toy_file, toy_run, "run", joint={"reward": "my_rewards:flat"})
    assert {record["reward"] for record in read_log(tmp_path / "run") if "reward" in record} == {0.25}


def test_a_resumed_run_does_not_import_the_reward_that_its_folder_names(toy_file, toy_run, tmp_path):
    with pytest.raises(ZeroDivisionError):
        tune(toy_file, toy_run, tmp_path, reward=lambda attempt: 1 / 0)
    with pytest.raises(UserError, match=r"joint\.reward"):
        tune(toy_file, toy_run, tmp_path)


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"joint.reward": "bleu"}, "no reward 'bleu'"),
        ({"reward": "f2"}, "no reward 'f2'"),
        ({"joint.reward": "absent:function"}, "could not be imported"),
        ({"joint.reward": "math:pi"}, "not a function"),
        ({"reward": lambda attempt: float("nan")}, "gave nan for the reply"),
        ({"reward": lambda attempt: None}, "gave None for the reply"),
    ],
)
def test_a_bad_reward_is_explained(toy_file, toy_run, tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        tune(toy_file, toy_run, tmp_path, **settings)
