"""Budgets in each unit, and giving a finished run more."""

import logging
import shutil
from contextlib import contextmanager

import pytest

import latentgen
from latentgen import Responder, UserError
from latentgen.config import Config, configure
from latentgen.training.engine.budget import SHARES, plan_budgets
from latentgen.training.engine.extension import plan_extension
from latentgen.training.engine.log import read_log
from latentgen.training.run import read_record
from latentgen.training.stages import STAGES, GeneratorStage
from tests.toy import same_weights, toy_bags, weights
from tests.training.test_runs import FIXTURES, assert_same_run, train


def plan(**settings):
    return plan_budgets(configure(Config(), settings), list(SHARES))


def last_steps(folder):
    return {record["stage"]: record["step"] for record in read_log(folder)}


@contextmanager
def watching(stage, stop_at=None):
    """Yields each step's seed and posts. With `stop_at`, the run must crash after that many steps."""
    loss, seen = STAGES[stage].loss, []

    def watched(task, batch, part):
        if len(seen) == stop_at:
            raise KeyboardInterrupt
        seen.append((tuple(task.step_seed), tuple(tuple(example.post) for example in batch)))
        return loss(task, batch, part)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(STAGES[stage], "loss", watched)
        yield seen


def interrupt(folder, during, after, **settings):
    with watching(during, after), pytest.raises(KeyboardInterrupt):
        train(folder, **settings)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    train(folder, steps=6)
    return folder


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


@pytest.fixture(scope="module")
def extended(finished, tmp_path_factory):
    folder = shutil.copytree(finished, tmp_path_factory.mktemp("extended") / "run")
    train(folder, steps=14)
    return folder


def test_epochs_are_passes_over_the_posts_and_resume_exactly(tmp_path):
    budget = {"steps": None, "epochs": 2.5}
    with watching("generator") as generator, watching("predictor") as predictor, watching("joint") as joint:
        posts = len(train(tmp_path / "whole", **budget).blueprint.training_posts)
    for seen in (generator, predictor, joint):
        drawn = [len(batch) for _, batch in seen]
        assert sum(drawn) == pytest.approx(2.5 * posts, abs=max(drawn))
    interrupt(tmp_path / "stopped", "generator", 7, **budget)
    train(tmp_path / "stopped", **budget)
    assert_same_run(tmp_path / "stopped", tmp_path / "whole")


def test_without_the_joint_stage_the_generator_gets_its_minutes():
    off = {"minutes": 10, "joint.enabled": False}
    assert {stage: budget.share for stage, budget in plan(**off).items()} == {"generator": 0.95, "predictor": 0.05}
    assert list(plan(**off, stage="joint")) == ["joint"]
    assert list(plan(minutes=10)) == list(SHARES)


def test_a_run_keeps_to_the_stages_that_it_has_had(tmp_path):
    train(tmp_path, steps=1, joint={"enabled": False})
    assert train(tmp_path, steps=2).model.stage == "predictor"
    assert last_steps(tmp_path) == {"generator": 2, "predictor": 2}
    train(tmp_path, steps=1, stage="joint")
    train(tmp_path, steps=3)
    assert last_steps(tmp_path) == {"generator": 3, "predictor": 3, "joint": 2}


def test_max_epochs_ends_only_the_generator_stage_and_only_under_minutes():
    few = {"generator.max_epochs": 3}
    generator, predictor, _ = plan(minutes=10, **few).values()
    assert generator.progress(45, 3, 0) == predictor.progress(600, 40, 0) == 1
    assert max(generator.progress(44, 9, 0), generator.progress(999, 2.9, 0), predictor.progress(999, 39, 0)) < 1
    assert plan(epochs=6, **few)["generator"].progress(999, 3, 0) == 0.5


def test_minutes_are_a_total_for_the_stages_that_a_command_runs():
    def minutes(budgets):
        return pytest.approx([budget.minutes * budget.share for budget in budgets.values()])

    second = plan_extension(plan(minutes=10), plan(minutes=30))
    assert minutes(second) == [14, 1, 5]
    assert plan_extension(second, plan(minutes=30)) == {}
    joint = plan_extension(second, plan(minutes=10, stage="joint"))
    assert minutes(joint) == [2.5]
    assert plan_extension(second | joint, plan(minutes=30)) == {}
    assert minutes(plan_extension(second | joint, plan(minutes=42.5))) == [7, 0.5, 2.5]


def test_a_larger_budget_trains_on_for_the_difference_and_the_log_counts_on(finished, extended):
    before, after = read_log(finished), read_log(extended)
    assert after[: len(before)] == before
    assert last_steps(extended) == dict.fromkeys(SHARES, 14)
    starts = [record["stage"] for record in after[len(before) :] if record["step"] == 6]
    assert starts == list(SHARES)
    assert not same_weights(weights(extended), weights(finished))
    assert Responder.from_pretrained(extended / "two-stage").model.stage == "predictor"


def test_an_extension_is_announced_runs_once_and_can_be_extended(extended, tmp_path, caplog):
    run = shutil.copytree(extended, tmp_path / "run")
    with caplog.at_level(logging.INFO, "latentgen"):
        train(run, steps=14)
        assert "already run" in caplog.text
        assert_same_run(run, extended)
        train(run, steps=15)
    assert "to --steps 15: 1 more" in caplog.text
    assert last_steps(run) == dict.fromkeys(SHARES, 15)


def test_each_round_has_its_own_batches_and_random_numbers(tmp_path):
    with watching("generator") as seen:
        for steps in (12, 18, 24):
            train(tmp_path, steps=steps, stage="generator")
    seeds, batches = zip(*seen, strict=True)
    assert len(set(seeds)) == len(set(batches)) == 24


def test_an_interrupted_extension_resumes_exactly_and_in_order(run, extended):
    interrupt(run, "generator", 0, steps=14)
    interrupt(run, "generator", 5, steps=14)
    with pytest.raises(UserError, match=r"was --steps 14, now --steps 20(.|\n)*first finish"):
        train(run, steps=20)
    with pytest.raises(UserError, match="needs the generator stage first"):
        train(run, steps=14, stage="joint")
    interrupt(run, "predictor", 5, steps=14)
    interrupt(run, "joint", 4, steps=14)
    train(run, steps=14)
    assert_same_run(run, extended)


def test_an_interrupted_extension_answers_as_a_fully_trained_model(run, caplog):
    interrupt(run, "generator", 5, steps=14)
    responder = Responder.from_pretrained(run)
    assert responder.generate("tea") and responder.model.stage == "joint"
    assert "predictor stage" not in caplog.text


def test_a_round_that_does_worse_leaves_the_weights(tmp_path, monkeypatch):
    train(tmp_path, steps=3, stage="generator")
    before, validate, scores = weights(tmp_path), GeneratorStage.validate, iter(range(9, 0, -1))
    monkeypatch.setattr(GeneratorStage, "validate", lambda stage: validate(stage)._replace(score=next(scores)))
    train(tmp_path, steps=6, stage="generator")
    assert same_weights(weights(tmp_path), before)


def test_the_last_stage_can_be_extended_alone(run):
    train(run, steps=8, stage="joint")
    assert last_steps(run) == {"generator": 6, "predictor": 6, "joint": 8}


@pytest.mark.parametrize("name", ["format-1", "format-2-pos-sample", "format-4"])
def test_a_run_of_a_released_format_can_be_extended(tmp_path, name):
    run = shutil.copytree(FIXTURES / name, tmp_path / "run")
    latentgen.train(**read_record(run).asked | {"data": toy_bags(), "out": run, "steps": 121}, quiet=True)
    assert last_steps(run) == dict.fromkeys(SHARES, 121)


def test_a_run_keeps_its_generator_when_the_command_names_none(tmp_path, pretrained):
    command = {"data": toy_bags(), "out": tmp_path, "stage": "generator", "quiet": True, "decoding.drafts": 4}
    latentgen.train(**command, steps=1, pretrained=pretrained("t5"))
    assert latentgen.train(**command, steps=2).blueprint.config.generator_kind == "seq2seq"
    with pytest.raises(UserError, match=r"generator\.pretrained"):
        latentgen.train(**command, steps=2, pretrained="none")
