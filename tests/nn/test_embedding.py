import json
import shutil

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from transformers import AutoModel, AutoTokenizer

from latentgen import UserError
from latentgen.files.cache import cached_array
from latentgen.nn.embedding import embed
from latentgen.runtimes.exported_encoder import exported_encoder

TEXTS = ["The door window table chair garden", "Tea.", "I want rice."]


@pytest.fixture
def encoder(pretrained, tmp_path):
    """A tiny BERT, as sentence-transformers publishes one that is pooled by its first token."""
    folder = shutil.copytree(pretrained("bert"), tmp_path / "encoder")
    AutoTokenizer.from_pretrained(folder, pad_token="<pad>").save_pretrained(folder)
    write_modules(folder, "Transformer", "Pooling")
    write(folder / "Pooling" / "config.json", word_embedding_dimension=32, pooling_mode_cls_token=True)
    return folder


def write(path, **content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def write_modules(folder, *kinds):
    modules = [
        {"idx": i, "name": str(i), "path": kind if i else "", "type": f"sentence_transformers.models.{kind}"}
        for i, kind in enumerate(kinds)
    ]
    (folder / "modules.json").write_text(json.dumps(modules))


@torch.no_grad()
def assert_embeds(folder, reduce, prompt="", length=None):
    """Against each text's states [L, D], worked out alone."""
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    ids = [tokenizer(prompt + text, truncation=bool(length), max_length=length).input_ids for text in TEXTS]
    expected = torch.stack([reduce(model(torch.tensor([row])).last_hidden_state[0]) for row in ids])
    np.testing.assert_allclose(embed(TEXTS, str(folder), "cpu"), F.normalize(expected), atol=2e-3)


def test_an_encoder_is_pooled_as_it_says_even_after_that_changes(encoder):
    assert_embeds(encoder, lambda states: states[0])
    write(encoder / "Pooling" / "config.json", word_embedding_dimension=32, pooling_mode_max_tokens=True)
    assert_embeds(encoder, lambda states: states.amax(0))


def test_an_exported_encoder_gives_the_same_vectors(encoder):
    expected = embed(TEXTS * 12, str(encoder), "cpu")
    np.testing.assert_allclose(exported_encoder(str(encoder))(TEXTS * 12), expected, atol=2e-3)


def test_one_whose_export_would_lose_its_prompt_is_not_exported(encoder):
    write(encoder / "Pooling" / "config.json", word_embedding_dimension=32, pooling_mode_mean_tokens=True)
    write(encoder / "config_sentence_transformers.json", prompts={"query": "Like: "}, default_prompt_name="query")
    assert exported_encoder(str(encoder)) is None


def test_its_dense_layer_prompt_and_length_are_used(encoder):
    from safetensors.torch import save_file

    weight = torch.randn(8, 32, generator=torch.Generator().manual_seed(0)) / 8
    write_modules(encoder, "Transformer", "Pooling", "Dense", "Normalize")
    write(encoder / "Pooling" / "config.json", word_embedding_dimension=32, pooling_mode_mean_tokens=True)
    write(encoder / "Dense" / "config.json", in_features=32, out_features=8, bias=False)
    save_file({"linear.weight": weight}, encoder / "Dense" / "model.safetensors")
    write(encoder / "sentence_bert_config.json", max_seq_length=5)
    write(encoder / "config_sentence_transformers.json", prompts={"query": "Like: "}, default_prompt_name="query")
    assert_embeds(encoder, lambda states: (weight @ states.mean(0)).tanh(), prompt="Like: ", length=5)


@pytest.mark.parametrize("family", ["bert", "t5", "bart"])
def test_a_model_that_names_no_pooling_gives_the_mean_of_its_encoders_states(pretrained, family):
    assert_embeds(pretrained(family), lambda states: states.mean(0))


def test_vectors_that_an_earlier_release_cached_are_not_used(encoder):
    files = sorted((path.name, path.stat().st_mtime_ns) for path in encoder.iterdir())
    cached_array("embedded", [str(encoder), files, TEXTS], lambda: np.zeros((3, 32), np.float16))
    assert_embeds(encoder, lambda states: states[0])


@pytest.mark.parametrize("config", [None, {"word_embedding_dimension": 32, "pooling_mode": "median"}])
def test_a_pooling_that_cannot_be_read_is_not_taken_for_the_mean(encoder, config):
    (encoder / "Pooling" / "config.json").unlink()
    if config:
        write(encoder / "Pooling" / "config.json", **config)
    with pytest.raises(UserError, match=r"predictor\.encoder="):
        embed(TEXTS, str(encoder), "cpu")


def test_an_encoders_own_code_is_never_run(encoder, tmp_path):
    (encoder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Module: ...\n")
    modules = json.loads((encoder / "modules.json").read_text())
    (encoder / "modules.json").write_text(json.dumps([*modules, {"name": "2", "path": "", "type": "own.Module"}]))
    with pytest.raises(UserError, match=r"predictor\.encoder="):
        embed(TEXTS, str(encoder), "cpu")
    assert not (tmp_path / "ran").exists()
