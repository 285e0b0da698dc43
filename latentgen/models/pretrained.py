"""Opening Hugging Face models, by id or folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from latentgen.errors import UserError
from latentgen.files.text import local_path


def load_pretrained(auto_class: str, name: str, setting: str, **options: Any) -> Any:
    """`transformers.<auto_class>.from_pretrained`, which never runs a repository's own code."""
    import transformers  # takes seconds, and most commands do without it

    try:
        with _quiet():
            loader = getattr(transformers, auto_class)
            return loader.from_pretrained(str(local_path(name)), trust_remote_code=False, **options)
    except Exception as error:  # its own, the Hub client's and the parsers' errors share no base
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"{setting}={name} is not a Hugging Face model that can be opened.\n{reason}") from None


@contextmanager
def _quiet() -> Iterator[None]:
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
