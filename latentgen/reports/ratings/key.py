"""The key, which says what system wrote each row of a sheet. Raters must not see it."""

from typing import Self

from pydantic import BaseModel, ValidationError, model_validator

from latentgen.errors import UserError
from latentgen.files.text import StrPath, name_of, read_text

CRITERIA = ("fluency", "relevance", "informativeness")
SCALE = range(1, 6)


class Item(BaseModel):
    post: int  # its place in the input, from 1
    systems: list[str]  # every system that gave this reply


class Key(BaseModel):
    systems: list[str]
    items: dict[str, Item]  # by the sheet's id

    @model_validator(mode="after")
    def _check_systems(self) -> Self:
        if {system for item in self.items.values() for system in item.systems} != set(self.systems):
            raise ValueError("the rows' systems are not those listed")
        return self


def read_key(path: StrPath) -> Key:
    try:
        return Key.model_validate_json(read_text(path))
    except ValidationError:
        raise UserError(f"{name_of(path)} is not a key as `ratings export` writes it (SHEET.key.json).") from None
