import json
import logging
from statistics import fmean

import pytest
import torch

import latentgen
from latentgen import Responder, UserError
from latentgen.training.engine import loop
from latentgen.training.engine.log import read_log
from latentgen.training.stages import GeneratorStage, JointStage
from tests.toy import FOODS, RIGHT_PATTERN, TINY, same_weights, toy_bags, weights


def train(data, out, **settings):
    return latentgen.train(data=data, out=out, quiet=True, **{"steps": 6, **TINY, **settings})


def test_the_toy_task_is_learned_and_reinforce_raises_its_reward(toy_run):
    posts = [f"Do you eat {food}?" for food in FOODS]
    best = [replies[0] for replies in Responder.from_pretrained(toy_run).generate_many(posts)]
    assert [reply.text for reply in best] == [f"I want {food}." for food in FOODS]
    assert all(reply.pattern == RIGHT_PATTERN for reply in best)

    rewards = [record["reward"] for record in read_log(toy_run) if "reward" in record]
    assert rewards[0] < 0.75
    assert fmean(rewards[-3:]) > 0.89  # the right reply earns 0.90


def test_the_log_has_what_is_needed_to_watch_reinforce(toy_run):
    first = next(record for record in read_log(toy_run) if "reward" in record)
    assert {"step", "seconds", "loss", "reward", "entropy", "kl", "pos_edit_distance"} <= first.keys()


def test_the_same_seed_and_steps_give_the_same_model_and_stages_can_run_alone(toy_file, tmp_path):
    dropout = {"generator.dropout": 0.1}
    train(toy_file, tmp_path / "whole", **dropout)
    train(toy_file, tmp_path / "other", seed=1, **dropout)
    for stage in ("generator", "predictor", "joint"):
        assert train(toy_file, tmp_path / "staged", stage=stage, **dropout).model.stage == stage
    for part in ("", "two-stage"):
        assert same_weights(weights(tmp_path / "whole" / part), weights(tmp_path / "staged" / part))
    assert not same_weights(weights(tmp_path / "whole"), weights(tmp_path / "other"))


def test_a_frozen_predictor_stays_while_the_generator_moves(toy_file, toy_run, tmp_path):
    start = toy_run / "two-stage"
    train(toy_file, tmp_path, init=start, stage="joint", joint={"freeze_predictor": True})
    before, after = weights(start), weights(tmp_path)
    assert {name.partition(".")[0] for name in before if not torch.equal(before[name], after[name])} == {"generator"}


def test_a_trained_model_can_be_tuned_on_new_data(toy_run, tmp_path):
    new = [(f"{opening} {food}?", f"I want {food} and more {food}!") for food in FOODS for opening in ("Some", "Eat")]
    tuned = train(new, tmp_path / "tuned", init=toy_run, steps=1)
    assert tuned.generate("Do you like tea?", pattern=RIGHT_PATTERN)[0].text == "I want tea."
    assert tuned.blueprint.lexicon.knows(["and", "tower"])
    with pytest.raises(UserError, match=r"generator\.width=32"):
        train(new, tmp_path / "wider", init=toy_run, **{"generator.width": 64})
    with pytest.raises(UserError, match="trained on every held-out post"):
        train(new, tmp_path / "leaky", init=toy_run, dev=[("How about rice?", "I want rice.")])


def test_the_plain_model_has_one_stage_and_no_patterns(toy_file, tmp_path):
    responder = train(toy_file, tmp_path, latent="none", steps=100)
    assert {record["stage"] for record in read_log(tmp_path)} == {"generator"}
    replies = responder.generate("Do you like tea?", n=5)
    assert len({reply.text for reply in replies}) == 5
    assert {reply.pattern for reply in replies} == {None}
    with pytest.raises(UserError, match="cannot follow a pattern"):
        responder.generate("Tea?", like="I want tea.")


def test_the_best_checkpoint_that_has_not_collapsed_is_kept(toy_file, tmp_path, monkeypatch):
    verdicts = iter([(1, True), (2, False), (4, False), (9, True), (3, False)])
    seen, stages, validate = {}, [], GeneratorStage.validate

    def scripted(stage):
        score, collapsed = next(verdicts)
        stages.append(stage)
        seen[score] = {name: tensor.clone() for name, tensor in stage.model.state_dict().items()}
        return validate(stage)._replace(score=score, collapsed=collapsed)

    monkeypatch.setattr(GeneratorStage, "validate", scripted)
    train(toy_file, tmp_path, stage="generator")
    assert same_weights(weights(tmp_path), seen[4])
    assert same_weights(stages[0].model.state_dict(), seen[4])  # which the next stage would start from


def test_a_joint_stage_that_collapses_leaves_the_two_stage_weights(toy_file, toy_run, tmp_path, monkeypatch):
    verdicts, validate = iter([(1, False), (7, True), (8, True), (9, True)]), JointStage.validate

    def scripted(stage):
        score, collapsed = next(verdicts)
        return validate(stage)._replace(score=score, collapsed=collapsed)

    monkeypatch.setattr(JointStage, "validate", scripted)
    train(toy_file, tmp_path, init=toy_run / "two-stage", stage="joint")
    assert same_weights(weights(tmp_path), weights(toy_run / "two-stage"))


def test_a_resumed_run_uses_only_the_minutes_that_are_left(toy_file, tmp_path, monkeypatch):
    class Clock:
        now, steps, crash_at = 0.0, 0, 25

        def monotonic(self):
            return self.now

    clock, loss = Clock(), GeneratorStage.loss

    def one_second_a_step(*step):
        if clock.steps == clock.crash_at:
            raise KeyboardInterrupt
        clock.now, clock.steps = clock.now + 1, clock.steps + 1
        return loss(*step)

    monkeypatch.setattr(loop, "time", clock)
    monkeypatch.setattr(GeneratorStage, "loss", one_second_a_step)
    settings = {"stage": "generator", "steps": None, "minutes": 1, "save_every": 5}
    with pytest.raises(KeyboardInterrupt):
        train(toy_file, tmp_path, **settings)
    clock.now, clock.crash_at = 1000.0, None
    train(toy_file, tmp_path, **settings)
    assert clock.steps == 60


def test_dev_posts_are_left_out_of_training_and_long_replies_are_counted(tmp_path, caplog):
    bags = [*toy_bags(), {"post": "Speech!", "responses": ["word " * 65, "word " * 513]}]
    with caplog.at_level(logging.WARNING):
        responder = train(bags, tmp_path, dev=[("do you like  TEA ?", "I want tea.")], steps=1)
    assert len(responder.blueprint.training_posts) == len(bags) - 1
    assert responder.blueprint.most_words == 65
    assert "Left 1 posts out of training" in caplog.text
    assert "Left out 1 training replies of over 512 words" in caplog.text


def test_users_can_bring_their_own_words_and_tags(tmp_path):
    pairs = [(f"{food} ister misin {mark}", f"Evet/INTJ {food}/NOUN isterim/VERB") for food in FOODS for mark in "?!."]
    responder = train(pairs, tmp_path / "run", steps=80, stage="generator")
    (reply,) = responder.generate("tea ister misin ?", like="Hayır/INTJ su/NOUN içerim/VERB")
    assert (reply.text, reply.pattern) == ("Evet tea isterim", ["INTJ", "NOUN", "VERB"])
    with pytest.raises(UserError, match="word/TAG"):
        train([(post, "Evet isterim") for post, _ in pairs], tmp_path / "untagged", language="given")


def test_earlier_turns_steer_the_reply(tmp_path):
    bags = [
        {"context": [f"We have {food}."], "post": f"Hungry{mark}", "responses": [f"I want {food}."]}
        for food in FOODS
        for mark in "?!."
    ]
    responder = train(bags, tmp_path, steps=80, stage="generator")
    assert responder.generate("Hungry?", context=["We have soup."])[0].text == "I want soup."


def test_trackers_get_the_log(toy_file, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    train(toy_file, tmp_path / "run", trackers="tensorboard")
    events = EventAccumulator(str(tmp_path / "run" / "trackers" / "latentgen")).Reload()
    assert {"generator/loss", "joint/reward", "joint/kl"} <= set(events.Tags()["scalars"])
    with pytest.raises(UserError, match="Installed trackers: tensorboard"):
        train(toy_file, tmp_path / "other", trackers="tensorbored")


def test_chosen_sizes_are_recorded(toy_run):
    config = json.loads((toy_run / "run.json").read_text())["config"]
    del config["generator"]["gradient_checkpointing"], config["generator"]["adapter_weight"]  # a language model's
    assert None not in (*config["generator"].values(), config["predictor"]["candidates"], config["language"])
