from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.formats import format_of
from latentgen.files.rows import Numbered, Rows
from latentgen.files.text import StrPath


def read_table(path: StrPath, encoding: str | None = None) -> list[list[str]]:
    """Every row of a delimited file, or of a workbook's first sheet with anything in it. All cells are text."""
    document = Document(path, encoding=encoding)
    for rows in format_of(document).read(document):
        if rows.shape == "records":
            raise UserError(f"{document.name}: expected a table, saved as CSV or .xlsx.")
        return [cells for _, cells in with_empty_rows(rows)]
    return []


def with_empty_rows(rows: Rows) -> Numbered:
    """A table's rows, with the empty ones that a sheet leaves out."""
    following = 1
    for number, cells in rows.read():
        if rows.unit == "row":
            yield from ((empty, []) for empty in range(following, number))
        yield number, cells
        following = number + 1
