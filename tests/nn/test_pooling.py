import json

import huggingface_hub
import pytest
import torch

from latentgen import UserError
from latentgen.nn.pooling import pool, pooling_of

MODULES = [
    {"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.models.Transformer"},
    {"idx": 1, "name": "1", "path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
]
TOKENS = [[1.0, -8.0], [2.0, -2.0], [6.0, -5.0], [3.0, -1.0]]
POOLED = {
    "cls": [1.0, -8.0],
    "max": [6.0, -1.0],
    "mean": [3.0, -4.0],
    "mean_sqrt_len_tokens": [6.0, -8.0],
    "weightedmean": [3.5, -3.1],
    "lasttoken": [3.0, -1.0],
}


def with_pooling(folder, config):
    (folder / "modules.json").write_text(json.dumps(MODULES))
    (folder / "1_Pooling").mkdir()
    if config is not None:
        (folder / "1_Pooling" / "config.json").write_text(json.dumps(config))
    return str(folder)


@pytest.mark.parametrize("mode", POOLED)
def test_each_mode_pools_the_real_tokens_wherever_the_padding_is(mode):
    padding = [[99.0, 99.0]] * 2
    states, mask = (
        torch.tensor([TOKENS + padding, padding + TOKENS]),
        torch.tensor([[1] * 4 + [0] * 2, [0] * 2 + [1] * 4]),
    )
    torch.testing.assert_close(pool(states, mask, [mode]), torch.tensor([POOLED[mode]] * 2))
    torch.testing.assert_close(pool(torch.tensor([TOKENS]), None, [mode]), torch.tensor([POOLED[mode]]))


def test_several_modes_are_concatenated_in_fp32_and_pass_gradients():
    states = torch.tensor([TOKENS], dtype=torch.bfloat16, requires_grad=True)
    pooled = pool(states, None, ("cls", "mean"))
    torch.testing.assert_close(pooled, torch.tensor([POOLED["cls"] + POOLED["mean"]]))
    pooled.sum().backward()
    assert states.grad[0, :, 0].tolist() == [1.25, 0.25, 0.25, 0.25]


@pytest.mark.parametrize(
    "config, pooling",
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, ("cls",)),
        ({"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True}, ("max", "mean")),
        ({"pooling_mode": "lasttoken"}, ("lasttoken",)),
        ({"pooling_mode": ["mean", "cls"]}, ("mean", "cls")),
        ({"word_embedding_dimension": 8}, ("mean",)),
    ],
)
def test_a_folder_gives_its_pooling_in_the_old_or_the_new_form(tmp_path, config, pooling):
    assert pooling_of(with_pooling(tmp_path, config), "encoder") == pooling


def test_a_plain_encoder_names_no_pooling(tmp_path):
    assert pooling_of(str(tmp_path), "encoder") is None


def test_a_hub_id_gives_its_pooling(tmp_path, monkeypatch):
    with_pooling(tmp_path, {"pooling_mode_cls_token": True})
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda name, file: str(tmp_path / file))
    assert pooling_of("team/encoder", "encoder") == ("cls",)


@pytest.mark.parametrize("config, reason", [(None, "is missing"), ({"pooling_mode": "median"}, "no pooling mode")])
def test_a_pooling_that_cannot_be_read_is_not_taken_for_the_mean(tmp_path, config, reason):
    with pytest.raises(UserError, match=rf"pooling of encoder=.*\n.*{reason}"):
        pooling_of(with_pooling(tmp_path, config), "encoder")
