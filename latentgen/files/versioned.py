"""Opening the files and folders that latentgen wrote, perhaps in another release."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from latentgen.errors import UserError
from latentgen.files.atomic import write_json
from latentgen.files.resource_errors import report_resource_errors


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """Read a JSON object, and remove its `format_version` after checking that it is at most `newest`."""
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
    """Report content that cannot be parsed, or does not fit together, as damage to `path`. Other faults are not."""
    try:
        with report_resource_errors(path):
            yield path
    except UserError:
        raise
    except FileNotFoundError:
        if path.exists():  # some other file is missing
            raise
        raise UserError(f"{path} is missing. Copy the whole folder again.") from None
    except Exception as error:
        if not _is_damage(error):
            raise
        reason = str(error).partition("\n")[0]
        raise UserError(f"{path} is damaged ({reason}). Restore it from a copy.") from None


@contextmanager
def building(folder: Path) -> Iterator[None]:
    """Report a failure to build the model that `folder` describes. Its files have been read, and may be sound."""
    try:
        with report_resource_errors(folder):
            yield
    except UserError:
        raise
    except Exception as error:
        reason = str(error).partition("\n")[0]
        raise UserError(f"The model in {folder} could not be built ({type(error).__name__}: {reason}).") from error


def _is_damage(error: Exception) -> bool:
    if isinstance(error, RuntimeError):  # torch's class for anything, here for weights of the wrong names or shapes
        return isinstance(error, RecursionError) or "loading state_dict" in str(error)
    from_rust_parser = type(error) is Exception or type(error).__name__ == "SafetensorError"
    return from_rust_parser or isinstance(error, ValueError | TypeError | LookupError | AttributeError | AssertionError)


def holds_files(folder: Path) -> bool:
    """Whether the folder has anything in it but hidden files, such as `.git`."""
    return folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir())
