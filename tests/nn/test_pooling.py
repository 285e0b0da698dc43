import json

import huggingface_hub
import pytest
import torch

from latentgen import UserError
from latentgen.nn.pooling import has_own_pooling, mean_pool

MODULES = [{"type": f"sentence_transformers.models.{kind}"} for kind in ("Transformer", "Pooling")]


def test_the_mean_is_of_the_real_tokens_wherever_the_padding_is_and_in_fp32():
    tokens, padding = [[1.0, -8.0], [2.0, -2.0], [6.0, -5.0]], [[99.0, 99.0]]
    states, mask = torch.tensor([tokens + padding, padding + tokens]), torch.tensor([[1, 1, 1, 0], [0, 1, 1, 1]])
    torch.testing.assert_close(mean_pool(states.bfloat16(), mask), torch.tensor([[3.0, -5.0]] * 2))


def test_a_folder_or_a_hub_id_says_whether_it_has_a_pooling(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda name, file: str(tmp_path / file))
    assert not has_own_pooling(str(tmp_path), "encoder")
    (tmp_path / "modules.json").write_text(json.dumps(MODULES))
    assert has_own_pooling(str(tmp_path), "encoder")
    assert has_own_pooling("team/encoder", "encoder")


def test_a_list_of_modules_that_cannot_be_read_is_not_taken_for_none(tmp_path):
    (tmp_path / "modules.json").write_text("[{")
    with pytest.raises(UserError, match="pooling of encoder="):
        has_own_pooling(str(tmp_path), "encoder")
