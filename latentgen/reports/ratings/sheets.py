"""Reading the sheets that raters have filled in."""

import re
import unicodedata

import numpy as np

from latentgen.errors import UserError
from latentgen.files.tables import read_table
from latentgen.files.text import StrPath, name_of
from latentgen.reports.ratings.key import CRITERIA, SCALE, Key

_NEEDED = ("id", *CRITERIA)
_WHOLE_NUMBER = re.compile(r"'?(\d+)(?:[.,]0*)?")


def read_sheet(path: StrPath, key: Key, encoding: str | None = None) -> np.ndarray:
    """One rater's ratings: a row for each item of the key, a column for each criterion, and NaN for a blank."""
    name = name_of(path)
    rows = [[unicodedata.normalize("NFKC", cell).strip() for cell in row] for row in read_table(path, encoding)]
    header, columns = _find_header(rows, name)
    places = {item_id: place for place, item_id in enumerate(key.items)}
    ratings = np.full((len(places), len(CRITERIA)), np.nan)
    seen: dict[str, int] = {}
    for number, row in enumerate(rows[header + 1 :], start=header + 2):
        item_id, *cells = (row[column] if column < len(row) else "" for column in columns)
        item_id, where = item_id.lower(), f"{name}, row {number}"
        if item_id not in places:
            if not any(cells) or row == rows[header]:  # an empty row, a remark, or the header again
                continue
            raise UserError(
                f"{where}: the id {item_id[:40]!r} is not in the key. "
                "Remove any row that was added, and use the key that was exported with this sheet."
            )
        if item_id in seen:
            raise UserError(f"{where}: {item_id} is in row {seen[item_id]} too. Give each rater a sheet of their own.")
        seen[item_id] = number
        ratings[places[item_id]] = [_rating(cell, what, where) for cell, what in zip(cells, CRITERIA, strict=True)]
    if np.isnan(ratings).all():
        raise UserError(f"{name} has no ratings yet: its {', '.join(CRITERIA)} columns are empty.")
    return ratings


def _find_header(rows: list[list[str]], name: str) -> tuple[int, list[int]]:
    """Find the header row and the needed columns. Raters add titles, and move and annotate columns."""
    fewest = list(_NEEDED)
    for place, row in enumerate(rows):
        headings = [re.split("[^a-z_]", cell.lower())[0] for cell in row]  # "Fluency (1-5)" is still fluency
        missing = [heading for heading in _NEEDED if heading not in headings]
        if not missing:
            if repeated := [heading for heading in CRITERIA if headings.count(heading) > 1]:
                raise UserError(
                    f"{name}, row {place + 1}: there are several {repeated[0]} columns. "
                    "Give each rater a sheet of their own."
                )
            return place, [headings.index(heading) for heading in _NEEDED]
        fewest = min(fewest, missing, key=len)
    raise UserError(f"{name} is not a rating sheet: it has no column named {', '.join(fewest)}.")


def _rating(cell: str, criterion: str, where: str) -> float:
    if not cell:
        return np.nan
    if (number := _WHOLE_NUMBER.fullmatch(cell)) and int(number[1]) in SCALE:
        return int(number[1])
    raise UserError(
        f"{where}: {criterion} is {cell[:40]!r}. Give a whole number from {SCALE[0]} to {SCALE[-1]}, or leave it blank."
    )
