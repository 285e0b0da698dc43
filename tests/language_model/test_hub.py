"""`push_to_hub`, against a mock of the Hub's client."""

from pathlib import Path
from types import SimpleNamespace
from unittest.mock import create_autospec

import huggingface_hub
import pytest

from latentgen import Responder, UserError
from latentgen.predictors.selector import Selector
from tests.toy import random_responder


@pytest.fixture
def hub(monkeypatch):
    """One repository, which does not exist until `private` is set."""
    repo = SimpleNamespace(private=None, files={}, client=create_autospec(huggingface_hub.HfApi))

    def create_repo(repo_id, *, private, exist_ok):
        repo.private = private if repo.private is None else repo.private
        return type("Url", (str,), {"repo_id": "team/replies"})("address")

    def upload_folder(*, repo_id, folder_path, delete_patterns, **_):
        assert repo_id == "team/replies"
        repo.files = {name: content for name, content in repo.files.items() if name not in (delete_patterns or ())}
        repo.files |= {path.name: path.read_bytes() for path in Path(folder_path).iterdir()}

    def model_info(repo_id):
        return SimpleNamespace(private=repo.private, siblings=[SimpleNamespace(rfilename=name) for name in repo.files])

    for method in (create_repo, upload_folder, model_info):
        getattr(repo.client.return_value, method.__name__).side_effect = method
    monkeypatch.setattr(huggingface_hub, "HfApi", repo.client)
    return repo


@pytest.fixture
def portable(language_models):
    """As if its base and its encoder had come from the Hub."""
    responder = Responder.from_pretrained(language_models.run()[0])
    responder.model.generator.needed_base = "team/base"
    responder.model.selector = Selector("team/encoder", responder.blueprint.pairs)
    return responder


def test_it_uploads_what_save_pretrained_writes_to_a_private_repository(hub, portable, tmp_path):
    assert portable.push_to_hub("replies", token="made-up") == "address"
    portable.save_pretrained(tmp_path)
    assert hub.files == {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert hub.private is True
    assert "pairs.arrow" not in hub.files
    hub.client.assert_called_once_with(token="made-up")


def test_a_public_repository_takes_nothing_unless_that_is_asked_for(hub, portable):
    hub.private = False
    with pytest.raises(UserError, match="is public"):
        portable.push_to_hub("team/replies")
    assert not hub.files
    portable.push_to_hub("team/replies", private=False)
    assert "model.safetensors" in hub.files


def test_a_private_repository_is_never_made_public(hub, portable, caplog):
    hub.private = True
    portable.push_to_hub("team/replies", private=False)
    assert "stays so" in caplog.text


def test_the_pairs_of_an_earlier_push_are_deleted(hub, portable, caplog):
    portable.push_to_hub("team/replies", with_pairs=True)
    assert "pairs.arrow" in hub.files
    portable.push_to_hub("team/replies")
    assert "pairs.arrow" not in hub.files
    assert "history still holds them" in caplog.text


def test_a_model_that_needs_a_local_folder_is_refused(hub, language_models):
    responder = Responder.from_pretrained(language_models.run()[0])
    with pytest.raises(UserError, match="needs its base in the folder"):
        responder.push_to_hub("team/replies")
    responder.model.generator.needed_base = "team/base"
    with pytest.raises(UserError, match="needs its encoder in the folder"):
        responder.push_to_hub("team/replies")
    hub.client.assert_not_called()


def test_a_model_that_is_tuned_in_full_needs_no_base(hub, language_models):
    language_models.plain("llama", **{"generator.lora_rank": 0})[1].push_to_hub("team/replies")
    assert "model.safetensors" in hub.files


def test_a_refusal_by_the_hub_is_a_short_message(hub):
    hub.client.return_value.create_repo.side_effect = RuntimeError("401 Unauthorized\nand much more")
    with pytest.raises(UserError, match=r"could not be uploaded to team/replies.\n401 Unauthorized$"):
        random_responder().push_to_hub("team/replies")
