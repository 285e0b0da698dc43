import csv
import io

from latentgen.files.text import StrPath, read_text


def read_table(path: StrPath) -> list[list[str]]:
    """The cells of a table, all as text."""
    text = read_text(path)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
