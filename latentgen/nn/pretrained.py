"""Opening Hugging Face models, by id or folder."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from latentgen.errors import UserError
from latentgen.files.resource_errors import report_resource_errors
from latentgen.files.text import local_path

# Or on a GPU, transformers would download kernels from the Hub and run them.
_MODEL_OPTIONS = {"use_kernels": False}


def load_pretrained(auto_class: str, name: str, setting: str, **options: Any) -> Any:
    """`transformers.<auto_class>.from_pretrained`, which never runs a repository's own code."""
    with _opening(name, setting):
        import transformers  # takes seconds, and most commands do without it

        loader = getattr(transformers, auto_class)
        options |= {} if auto_class in ("AutoConfig", "AutoTokenizer") else _MODEL_OPTIONS
        return loader.from_pretrained(_source(name), trust_remote_code=False, **options)


def load_sentence_transformer(name: str, setting: str, device: torch.device) -> Any:
    """A `SentenceTransformer` in fp32, with all its modules. A repository's own code is never run."""
    with _opening(name, setting):
        from sentence_transformers import SentenceTransformer

        options = {"dtype": torch.float32, **_MODEL_OPTIONS}
        return SentenceTransformer(_source(name), device=str(device), trust_remote_code=False, model_kwargs=options)


def cached_file(name: str, file: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(name, file, revision=revision)
    return Path(found) if isinstance(found, str) else None


def cached_revision(name: str) -> str | None:
    """The commit that a Hub model's config was last fetched from."""
    config = cached_file(name, "config.json", None)
    return config.parent.name if config else None


def tokenizer_json(loaded: Any, name: str, setting: str) -> str:
    if getattr(loaded, "backend_tokenizer", None) is None:
        raise UserError(f"{setting}={name} has no tokeniser that the `tokenizers` library can run.")
    return loaded.backend_tokenizer.to_str()


def architecture_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """A transformers config without the keys that name a path, or code to fetch and run."""
    return {key: value for key, value in config.items() if not key.startswith(("_", "auto_map")) and "_impl" not in key}


def build_untrained(auto_class: str, architecture: Mapping[str, Any]) -> Any:
    """`transformers.<auto_class>.from_config` in fp32, for weights that are loaded afterwards."""
    import transformers

    config = transformers.AutoConfig.for_model(**architecture_of(architecture))
    return getattr(transformers, auto_class).from_config(config, dtype=torch.float32, trust_remote_code=False)


def causal_skeleton(architecture: Mapping[str, Any]) -> Any:
    """A causal language model with no memory behind its weights."""
    with torch.device("meta"):
        return build_untrained("AutoModelForCausalLM", architecture)


@torch.no_grad()
def merged_weight(model: Any, name: str) -> torch.Tensor:
    """A weight by its name without peft. One that has an adapter is in fp32, with the adapter added in."""
    prefix, _, leaf = name.rpartition(".")
    layer = model.get_submodule(prefix)
    weight = getattr(layer, leaf).detach()
    for adapter in getattr(layer, "lora_A", ()) if leaf == "weight" else ():
        weight = weight.float() + layer.get_delta_weight(adapter)
    return weight


def _source(name: str) -> str:
    """A folder's path, or else the id as it was given: as a path on Windows, its slash would be turned round."""
    path = local_path(name)
    return str(path) if path.exists() else name


@contextmanager
def _opening(name: str, setting: str) -> Iterator[None]:
    try:
        with report_resource_errors(f"{setting}={name}"), quietly():
            yield
    except UserError:
        raise
    except Exception as error:  # its own, the Hub client's and the parsers' errors share no base
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"{setting}={name} is not a Hugging Face model that can be opened.\n{reason}") from None


@contextmanager
def quietly() -> Iterator[None]:
    """Without the warnings and progress bars of transformers."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
