"""Opening the files and folders that latentgen wrote, perhaps in another release."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from latentgen.errors import UserError
from latentgen.files.atomic import write_json


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """A JSON object without its `format_version`, which may be `newest` at most."""
    content = json.loads(path.read_bytes())
    if "format_version" not in content:
        raise UserError(f"{path} was not written by latentgen: it has no format version.")
    check_version(path, content.pop("format_version"), newest)
    return content


def write_versioned(
    path: Path, version: int, content: Mapping[str, Any], indent: int | None = 2, private: bool = False
) -> None:
    write_json(path, {"format_version": version, **content}, indent, private)


def check_version(origin: object, version: int, newest: int) -> None:
    if version > newest:
        raise UserError(f"{origin} has format {version}, and this release reads up to {newest}. Upgrade latentgen.")


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Blame whatever goes wrong inside on the file."""
    try:
        yield path
    except (UserError, PermissionError):
        raise
    except FileNotFoundError:
        raise UserError(f"{path} is missing. Copy the whole folder again.") from None
    except Exception as error:  # the Rust parsers raise plain Exception
        reason = str(error).partition("\n")[0]
        raise UserError(f"{path} is damaged ({reason}). Restore it from a copy.") from None


def holds_files(folder: Path) -> bool:
    """Hidden files, such as a `.git` folder, do not count."""
    return folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir())
