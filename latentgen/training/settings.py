"""A run's settings, from a YAML file and from options."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from latentgen.config import Config, configure, parse_yaml
from latentgen.errors import UserError
from latentgen.files.text import read_text


def gather_settings(file: str | Path | None, options: Mapping[str, Any]) -> Config:
    """The file's settings, overridden by the options."""
    if file is not None and Path(file).suffix.lower() not in (".yaml", ".yml"):
        raise UserError(f"{file} is not a .yaml file of settings. Give a corpus with --data.")
    from_file = {} if file is None else parse_yaml(read_text(Path(file)), str(file)) or {}
    if not isinstance(from_file, dict):
        raise UserError(f"{file} does not hold settings, as `name: value` lines.")
    given = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in options.items()}
    if given.get("minutes") or given.get("steps"):  # either replaces the file's budget
        given = {"minutes": None, "steps": None} | given
    return configure(Config(), from_file, given)
