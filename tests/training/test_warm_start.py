"""The settings that trained a model can start another run from it, even where its K was cut to fit the corpus."""

import pytest

import latentgen
from latentgen import Responder, UserError
from tests.toy import TINY, encoder_for, toy_bags

K = 5000  # more than the toy task has replies


@pytest.fixture(scope="module", params=["pos-sample", "sentence"])
def parent(request, pretrained, tmp_path_factory):
    """Its folder and settings."""
    settings = {**TINY, "latent": request.param, "predictor.candidates": K, **encoder_for(request.param, pretrained)}
    folder = tmp_path_factory.mktemp("parent")
    assert len(train(folder, settings).blueprint.latent.candidates) < K
    return folder, settings


def train(out, settings, **more):
    return latentgen.train(data=toy_bags(), out=out, quiet=True, steps=1, **settings | more)


def candidates(folder):
    return Responder.from_pretrained(folder).blueprint.latent.candidates


@pytest.mark.parametrize("part, stage", [("", None), ("two-stage", "joint")])
def test_the_same_k_keeps_the_predictor(parent, tmp_path, caplog, part, stage):
    folder, settings = parent
    train(tmp_path / "child", settings, init=folder / part, stage=stage)
    train(tmp_path / "child", settings, init=folder / part, stage=stage)  # and resumes
    train(tmp_path / "grandchild", settings, init=tmp_path / "child", stage=stage)
    assert candidates(tmp_path / "grandchild") == candidates(folder)
    assert "replaces the predictor" not in caplog.text


def test_a_model_that_was_saved_apart_from_its_run_can_be_tuned_too(parent, tmp_path):
    folder, settings = parent
    Responder.from_pretrained(folder).save_pretrained(tmp_path / "saved")
    train(tmp_path / "child", settings, init=tmp_path / "saved", stage="joint")
    assert candidates(tmp_path / "child") == candidates(folder)


def test_a_smaller_k_is_still_a_change(parent, tmp_path):
    folder, settings = parent
    with pytest.raises(UserError, match=r"cannot change|replaces the predictor"):
        train(tmp_path, settings | {"predictor.candidates": 1}, init=folder, stage="joint")


def test_a_larger_k_is_a_change_to_a_model_that_had_all_it_asked_for(parent, tmp_path):
    settings = parent[1]
    train(tmp_path / "whole", settings | {"predictor.candidates": 1})
    with pytest.raises(UserError, match=r"cannot change|replaces the predictor"):
        train(tmp_path / "child", settings, init=tmp_path / "whole", stage="joint")
