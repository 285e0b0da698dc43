from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.formats import format_of
from latentgen.files.text import StrPath


def read_table(path: StrPath) -> list[list[str]]:
    """Every row of a delimited file, or of a workbook's first sheet with anything in it. All cells are text."""
    document = Document(path)
    for rows in format_of(document).read(document):
        if rows.shape == "records":
            raise UserError(f"{document.name}: expected a table, saved as CSV or .xlsx.")
        return [cells for _, cells in rows.read()]
    return []
