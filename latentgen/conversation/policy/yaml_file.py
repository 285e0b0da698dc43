"""Reading a YAML or JSON file with the line number of each value, for error messages."""

from typing import Any

import yaml

from latentgen.config import parse_yaml
from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.text import StrPath

Place = tuple[str | int, ...]  # keys and positions, from the top of the file
_NULLS = ("", "~", "null")


class YamlFile:
    """A parsed file. Scalars stay text, since YAML would turn the examples `no` and `10:30` into False and 630."""

    def __init__(self, path: StrPath) -> None:
        document = Document(path)
        self.name = document.name
        self._lines: dict[Place, int] = {}
        text = document.text
        if text.lstrip().startswith("{"):
            text = text.replace("\t", " ")  # JSON is YAML, but for its tabs
        try:
            root = yaml.compose(text, yaml.BaseLoader)
            self.content = None if root is None else self._value(root, ())
        except yaml.YAMLError:
            parse_yaml(text, self.name)  # fails too, with the message that every YAML file gets
            raise
        except RecursionError:
            raise UserError(f"{self.name} contains itself, or is nested too deeply.") from None

    def error_at(self, place: Place, problem: str) -> UserError:
        while place and place not in self._lines:
            place = place[:-1]
        return UserError(f"{self.name}, line {self._lines.get(place, 1)}: {problem}")

    def _value(self, node: yaml.Node, place: Place) -> Any:
        self._lines.setdefault(place, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*place, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        return None if node.value in _NULLS and not getattr(node, "style", None) else _text(node)

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error_at(place, "a key must be a name. Put text that starts with { or [ in quotes.")
            name = _text(key)
            self._lines[(*place, name)] = key.start_mark.line + 1
            if name in mapping:
                raise self.error_at((*place, name), f"'{name}' is given twice.")
            mapping[name] = self._value(value, (*place, name))
        return mapping


def _text(node: yaml.Node) -> str:
    """Return a scalar's text with surrogate pairs joined: JSON escapes an emoji as two, and YAML leaves them apart."""
    return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
