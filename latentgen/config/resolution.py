"""From what the user asked for to the settings that a run uses."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from latentgen.config.parsing import configure, given_settings, parse_yaml
from latentgen.config.schema import Config
from latentgen.errors import UserError
from latentgen.files.text import read_text

_BUDGETS = ("minutes", "steps", "epochs")


class Choices(NamedTuple):
    """What one part of a run, such as its latent or the model that it starts from, says about the settings."""

    owner: str = ""  # that part, for messages
    defaults: Mapping[str, Any] = {}  # for settings that have no value yet
    fixed: Mapping[str, Any] = {}  # giving another value is an error
    overrides: Mapping[str, Any] = {}  # replace a given value, as a full path does a relative one
    unused: tuple[str, ...] = ()  # names or prefixes; giving any value is an error


def resolve(asked: Config, *sources: Choices | Callable[[Config], Choices]) -> Config:
    """Fill in `asked` from each source in turn, so that the user's value wins, and then the earliest default.

    A callable gets the settings so far.
    """
    config, given = asked, given_settings(asked)
    for source in sources:
        owner, defaults, fixed, overrides, unused = source if isinstance(source, Choices) else source(config)
        if misplaced := [name for name in given if name.startswith(unused)]:
            raise UserError(f"{misplaced[0]} cannot be set for {owner}, which does not use it. Leave it out.")
        for name, value in fixed.items():
            if given.get(name, value) != value:
                raise UserError(f"{owner} has {name}={value}, which this run cannot change.")
        chosen = given_settings(config)
        config = configure(config, {name: defaults[name] for name in defaults if name not in chosen}, fixed, overrides)
    return config


def read_settings(file: str | Path | None, options: Mapping[str, Any]) -> Config:
    """The file's settings, overridden by the options."""
    if file is not None and Path(file).suffix.lower() not in (".yaml", ".yml"):
        raise UserError(f"{file} is not a .yaml file of settings. Give a corpus with --data.")
    from_file = {} if file is None else parse_yaml(read_text(Path(file)), str(file)) or {}
    if not isinstance(from_file, dict):
        raise UserError(f"{file} does not hold settings, as `name: value` lines.")
    given = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in options.items()}
    if any(map(given.get, _BUDGETS)):  # any of them replaces the file's budget
        given = dict.fromkeys(_BUDGETS) | given
    if (pretrained := given.pop("pretrained", None)) is not None:
        given["generator.pretrained"] = pretrained
    return configure(Config(), from_file, given)


def round_size(value: float, unit: int, low: int, high: int) -> int:
    """An automatic size: the nearest multiple of `unit`, within limits."""
    return min(high, max(low, unit * round(value / unit)))
