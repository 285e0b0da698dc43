"""Prints docs/settings.md: `python -m tests.settings_page > docs/settings.md`."""

import json

from latentgen.config import Config, Section
from latentgen.generators.causal_defaults import DECODING
from latentgen.text.chinese import Chinese

HEADING = """# Settings

Give settings in a YAML file, with `--set name=value`, or as keyword arguments of `latentgen.train`. Options override
the file, and paths are relative to the working folder. A dotted name is a nested key in YAML. `generate` and `evaluate`
take the `decoding` settings. Where the default is blank, training chooses a value.
A [language model](language-models.md) also has a `generator.max_epochs` of 3, no weight decay,
`predictor.by_length` off, and a smaller joint batch and rates.
The [act classifier](acts.md#settings) and [the policy](conversations.md#settings) have settings of their own.

This page is generated from `latentgen/config/schema.py` by `python -m tests.settings_page`.

| Setting | Default | Meaning |
|---|---|---|
"""
LANGUAGE_MODEL = {f"decoding.{name}": value for name, value in DECODING.items()}


def rows(section, prefix=""):
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            yield from rows(type(field.default), f"{name}.")
        else:
            default = "" if field.default is None else f"`{json.dumps(field.default)}`"
            if prefix + name in Chinese.defaults:
                default += f"; `{Chinese.defaults[prefix + name]}` in Chinese"
            if (
                value := LANGUAGE_MODEL.get(prefix + name, field.default)
            ) != field.default or prefix + name in Chinese.defaults:
                default += f"; `{json.dumps(value)}` for a language model"
            yield f"| `{prefix}{name}` | {default} | {field.description} |\n"


def settings_page():
    return HEADING + "".join(rows(Config))


if __name__ == "__main__":
    print(settings_page(), end="")
