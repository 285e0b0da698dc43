"""Settings from YAML, `--set` and dictionaries, with errors that name the setting."""

import difflib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from latentgen.config.schema import Section
from latentgen.errors import UserError

SectionT = TypeVar("SectionT", bound=Section)


def configure(base: SectionT, *layers: Mapping[str, Any]) -> SectionT:
    """`base` with the settings of each layer laid over it. Keys are nested or dotted."""
    names = _names_of(type(base))
    values = base.model_dump(exclude_unset=True)
    for layer in layers:
        for name, value in flatten(layer).items():
            if value is None and isinstance(getattr(base, name, None), Section):
                continue  # a heading with nothing under it
            if name not in names:
                raise UserError(_unknown_setting(name, names))
            section, _, key = name.rpartition(".")
            (values.setdefault(section, {}) if section else values)[key] = value
    try:
        return type(base).model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] == "value_error":
            raise UserError(f"The settings conflict: {fault['msg'].removeprefix('Value error, ')}.") from None
        name = ".".join(map(str, fault["loc"]))
        hint = " Put words such as yes and no in quotes." if isinstance(fault["input"], bool) else ""
        raise UserError(f"Setting '{name}' cannot be {fault['input']!r}. {fault['msg']}.{hint}") from None


@cache
def _names_of(section: type[Section]) -> list[str]:
    return list(flatten(section().model_dump()))


def flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings under dotted names."""
    flat = {}
    for name, value in settings.items():
        if isinstance(value, Mapping) and name != "columns":
            flat.update({f"{name}.{key}": inner for key, inner in value.items()})
        else:
            flat[str(name)] = value
    return flat


def given_settings(config: Section) -> dict[str, Any]:
    """The settings that were given a value, under dotted names."""
    return flatten(config.model_dump(exclude_unset=True, exclude_none=True))


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """The settings in `--set key=value` options. Values are YAML."""
    settings = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set takes key=value, but got '{assignment}'.")
        settings[name.strip()] = parse_yaml(value, f"--set {assignment}")
    return settings


def parse_yaml(text: str, origin: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{origin}, line {line}: not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{origin}: not valid YAML: {str(error).splitlines()[0]}.") from None


def _unknown_setting(name: str, names: list[str]) -> str:
    by_last_part = [known for known in names if known.rpartition(".")[2] == name.rpartition(".")[2]]
    close = by_last_part or difflib.get_close_matches(name, names, n=1, cutoff=0.5)
    hint = "Did you mean " + " or ".join(f"'{known}'" for known in close) + "?" if close else "See docs/settings.md."
    return f"There is no setting '{name}'. {hint}"
