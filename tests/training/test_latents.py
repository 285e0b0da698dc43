from pathlib import Path
from statistics import fmean

import pytest

import latentgen
from latentgen import UserError
from latentgen.training.engine.log import read_log
from tests.toy import FOODS, RIGHT_PATTERN, TINY, encoder_for, same_weights, toy_bags, weights

PAPER = Path(__file__).parents[2] / "configs" / "paper"


def generator_of(folder):
    return {name: tensor for name, tensor in weights(folder).items() if name.startswith("generator.")}


@pytest.mark.parametrize("latent", ["pos-sample", "pos-generate", "sentence", "word"])
def test_each_paper_config_runs_at_a_tiny_size(toy_file, pretrained, tmp_path, latent):
    tiny = {**TINY, "generator.max_reply_words": 8, **encoder_for(latent, pretrained)}
    responder = latentgen.train(PAPER / f"{latent}.yaml", data=toy_file, out=tmp_path, steps=20, quiet=True, **tiny)
    assert (responder.blueprint.config.latent, responder.model.stage) == (latent, "joint")
    assert not responder.model.generator.ends_with_pattern
    losses = [record["loss"] for record in read_log(tmp_path) if record["stage"] == "generator" and "loss" in record]
    assert losses[-1] < losses[0]
    assert len(responder.generate("Do you like tea?", n=2)) == 2


def test_appended_tags_are_followed(toy_file, tmp_path):
    settings = {**TINY, "generator.append_tags": True, "stage": "generator"}
    responder = latentgen.train(data=toy_file, out=tmp_path, steps=150, quiet=True, **settings)
    assert responder.generate("Do you like tea?", pattern=RIGHT_PATTERN)[0].text == "I want tea."
    assert responder.generate("Do you like tea?", pattern="DT NN NN NN")[0].text.startswith("The ")


def test_a_generator_takes_a_new_predictor_that_writes_tags_and_reinforce_tunes_it(toy_file, toy_run, tmp_path):
    settings = {"data": toy_file, "out": tmp_path, "init": toy_run, "latent": "pos-generate", "steps": 60, **TINY}
    with pytest.raises(UserError, match="needs the predictor stage first"):
        latentgen.train(stage="joint", quiet=True, **settings)
    latentgen.train(stage="predictor", quiet=True, **settings)
    assert same_weights(generator_of(tmp_path), generator_of(toy_run))

    responder = latentgen.train(stage="joint", quiet=True, **settings)
    rewards = [record["reward"] for record in read_log(tmp_path) if "reward" in record]
    assert fmean(rewards[-2:]) > rewards[0] + 0.1
    best = responder.generate_many([f"Do you eat {food}?" for food in FOODS], settings={"method": "greedy"})
    assert [reply.text for (reply,) in best] == [f"I want {food}." for food in FOODS]


def test_a_generator_that_follows_tags_cannot_be_given_sentences(toy_file, toy_run, tmp_path):
    with pytest.raises(UserError, match="has latent=pos-sample"):
        latentgen.train(data=toy_file, out=tmp_path, init=toy_run, latent="sentence", quiet=True)


def test_the_papers_loss_frees_the_generator_from_its_pattern(toy_file, toy_run, tmp_path):
    settings = {"init": toy_run / "two-stage", "stage": "joint", "steps": 30, "joint.generator_learning_rate": 0.02}

    def distance(share):
        out, loss = tmp_path / str(share), {"joint.sampled_loss": share, "joint.freeze_predictor": True}
        latentgen.train(data=toy_file, out=out, quiet=True, **TINY, **settings, **loss)
        return [record["pos_edit_distance"] for record in read_log(out) if "pos_edit_distance" in record][-1]

    assert distance(0) < 0.05 < distance(1)


def test_new_replies_to_the_same_posts_teach_new_words(toy_run, tmp_path):
    rewritten = [(bag["post"], "I want more and more.") for bag in toy_bags()]
    tuned = latentgen.train(data=rewritten, out=tmp_path, init=toy_run, stage="generator", steps=1, quiet=True)
    assert tuned.blueprint.lexicon.knows(["and"])


def test_limits_that_no_pattern_meets_are_refused_before_any_training(toy_file, tmp_path):
    with pytest.raises(UserError, match="None of this model's patterns"):
        latentgen.train(data=toy_file, out=tmp_path, steps=1, quiet=True, pretrained="none", decoding={"min_words": 20})
    assert read_log(tmp_path) == []
