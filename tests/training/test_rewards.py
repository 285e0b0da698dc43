import json
import os
import re
import subprocess
import sys
from functools import partial
from statistics import fmean

import pytest

import latentgen
from latentgen import UserError
from latentgen.training.engine.log import read_log
from latentgen.training.rewards import keeping_name, name_of
from latentgen.training.run import read_record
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


def test_a_resumed_run_does_not_import_the_reward_that_its_folder_names(toy_file, toy_run, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("open('imported', 'w').close()\ndef reward(attempt): return 0.5\n")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ZeroDivisionError):
        tune(toy_file, toy_run, "run", reward=lambda attempt: 1 / 0)
    record = json.loads((tmp_path / "run" / "run.json").read_text())
    del record["asked"]["joint"]  # so that the next command looks like the one that began the run
    record["config"]["joint"]["reward"] = "planted:reward"
    (tmp_path / "run" / "run.json").write_text(json.dumps(record))
    with pytest.raises(UserError, match=r"reward is planted:reward\. Give it again"):
        tune(toy_file, toy_run, "run")
    assert not (tmp_path / "imported").exists()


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


# Each kind of callable, as a script that defines `reward` from a parameter.
DEFINITIONS = {
    "lambda": "reward = lambda attempt: {} * len(attempt.words)",
    "inner code": "reward = lambda attempt: sum({} for word in attempt.words)",
    "default": "def reward(attempt, *, weight={}): return weight",
    "global": "WEIGHT = {}\nreward = lambda attempt: sum(WEIGHT for word in attempt.words)",
    "helper": "def helper(n): return helper(n - 1) if n else {}\nreward = lambda attempt: helper(1)",
    "closure": "reward = (lambda weight: lambda attempt: weight)({})",
    "set": "reward = lambda attempt: attempt.text in {{'tea', 'rice', 'soup', 'cake', '{}'}}",
    "partial": "from functools import partial\nreward = partial(lambda attempt, weight: weight, weight={})",
    "object": "class R:\n def __call__(self, attempt): return self.weight\nreward = R()\nreward.weight = {}",
    "slots": "class R:\n __slots__ = ('w',)\n def __call__(self, attempt): return self.w\nreward = R()\nreward.w = {}",
    "class": "class R:\n weight = {}\n def __call__(self, attempt): return self.weight\nreward = R()",
    "method": "class R:\n def pay(self, attempt): return self.w['a']\nr = R()\nr.w = dict(a={})\nreward = r.pay",
    "options": "import argparse\nargs = argparse.Namespace(weight={})\nreward = lambda attempt: args.weight",
    "pattern": "import re\nfind = re.compile('a{}').search\nreward = lambda attempt: bool(find(attempt.text))",
    "array": "import numpy\ntable = numpy.arange(5000) * (numpy.arange(5000) != 99 * {})\nreward = lambda a: table[9]",
    "tensor": "import torch\ntable = torch.tensor([{}])\nreward = lambda attempt: float(table)",
    "cached": "import functools\n@functools.cache\ndef f(text): return {}\nreward = lambda attempt: f(attempt.text)",
    "logging": "import logging, sys\nlog = logging.getLogger('r')\nreward = lambda a: log.info(sys.argv) or {}",
}


def define(script):
    exec(script, scope := {"__name__": "script"})
    return scope["reward"]


@pytest.mark.parametrize("script", DEFINITIONS.values(), ids=DEFINITIONS)
def test_rewards_have_one_name_only_if_their_code_and_parameters_are_the_same(script):
    first, again, other = (
        name_of(define(text)) for text in (script.format(2), "\n" + script.format(2), script.format(3))
    )
    assert first == again != other


def test_a_reward_has_the_same_name_in_another_process():
    scripts = [script.format(2) for script in DEFINITIONS.values()]
    program = f"""
from latentgen.training.rewards import name_of
for script in {scripts!r}:
    exec(script, scope := dict(__name__="script"))
    print(name_of(scope["reward"]))
"""
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True, timeout=200)
    assert printed.split() == [name_of(define(script)) for script in scripts]


def test_what_a_reward_changes_in_itself_while_training_does_not_rename_it():
    seen = []
    reward = partial(lambda attempt, weight: seen.append(attempt) or weight, weight=1.0)
    name = name_of(reward)
    for _ in range(2):
        with keeping_name(reward):
            reward("an attempt")
        assert name_of(reward) == name
    reward.keywords["weight"] = 2.0
    assert name_of(reward) != name


def test_a_run_resumes_with_its_own_lambda_and_no_other(toy_file, toy_run, tmp_path):
    tune(toy_file, toy_run, tmp_path, reward=lambda attempt: 0.25)
    assert tune(toy_file, toy_run, tmp_path, reward=lambda attempt: 0.25).model.stage == "joint"
    rewritten = define("reward = lambda attempt: 0.5 / len('ab')")
    rewritten.__module__, rewritten.__qualname__ = re.split("[:#]", read_record(tmp_path).config.joint.reward)[:2]
    with pytest.raises(UserError, match=r"joint\.reward"):
        tune(toy_file, toy_run, tmp_path, reward=lambda attempt: 0.5)
    with pytest.raises(UserError, match="code or parameters differ") as refusal:
        tune(toy_file, toy_run, tmp_path, reward=rewritten)
    rewritten.fingerprint = re.search(r"fingerprint = '(\w+)'", str(refusal.value))[1]
    assert tune(toy_file, toy_run, tmp_path, reward=rewritten).model.stage == "joint"


def test_a_run_that_recorded_only_its_rewards_name_resumes_with_the_function(toy_file, toy_run, tmp_path, monkeypatch):
    (tmp_path / "failing_once.py").write_text("pays = [0.5] * 999 + [None]\ndef reward(attempt): return pays.pop()\n")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="gave None"):
        tune(toy_file, toy_run, "run", reward="failing_once:reward")
    tune(toy_file, toy_run, "run", reward=sys.modules["failing_once"].reward)
    assert read_record(tmp_path / "run").finished == ["joint"]


def test_a_reward_that_keeps_notes_resumes_in_the_same_process(toy_file, toy_run, tmp_path):
    seen = []

    def interrupted_once(attempt):
        seen.append(attempt.text)
        if len(seen) == 20:
            raise KeyboardInterrupt
        return 0.5

    with pytest.raises(KeyboardInterrupt):
        tune(toy_file, toy_run, tmp_path, reward=interrupted_once)
    assert tune(toy_file, toy_run, tmp_path, reward=interrupted_once).model.stage == "joint"
