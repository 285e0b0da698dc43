"""Uploading a model to the Hugging Face Hub."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from latentgen.errors import UserError
from latentgen.files.text import local_path
from latentgen.model import Model
from latentgen.storage.folder import PAIRS, save_model, shareable

logger = logging.getLogger(__name__)


def push_model(model: Model, repo_id: str, private: bool, with_pairs: bool, token: str | None) -> str:
    """Returns the repository's address."""
    from huggingface_hub import HfApi

    _check_portable(model)
    api, blueprint = HfApi(token=token), shareable(model.blueprint, with_pairs)
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, Path(folder), blueprint)
        with _reaching(repo_id):
            url = api.create_repo(repo_id, private=private, exist_ok=True)
            info = api.model_info(url.repo_id)  # one that exists keeps its visibility
            if private and not info.private:
                raise UserError(
                    f"{url.repo_id} exists and is public, so nothing was uploaded. "
                    "Make it private on the Hub, choose another name, or give private=False."
                )
            api.upload_folder(
                repo_id=url.repo_id,
                folder_path=folder,
                commit_message="Upload a latentgen model",
                delete_patterns=[PAIRS] if blueprint.pairs is None else None,
            )
    if info.private and not private:
        logger.warning("%s was private already, and stays so. Make it public in its settings on the Hub.", url.repo_id)
    if blueprint.pairs is None and any(file.rfilename == PAIRS for file in info.siblings or ()):
        logger.warning(
            "The training pairs of an earlier push were deleted from %s, but its history still holds them. "
            "`huggingface_hub.super_squash_history` removes that.",
            url.repo_id,
        )
    return str(url)


def _check_portable(model: Model) -> None:
    needed = {"base": model.generator.needed_base, "encoder": model.selector.encoder if model.selector else None}
    for key, name in needed.items():
        if name and local_path(name).is_dir():
            raise UserError(
                f"This model needs its {key} in the folder {name}, which nobody else has. Upload that, and give its id "
                f'as "{key}" in the model\'s config.json. Or use `export`, whose folder needs nothing else.'
            )


@contextmanager
def _reaching(repo_id: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # its HTTP client's errors share no base with its own
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"The model could not be uploaded to {repo_id}.\n{reason}") from error
