"""Apache Parquet."""

from collections.abc import Iterator
from typing import Any

from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.limits import check_unpacked_size, unpacked_limit
from latentgen.files.rows import Numbered, Rows

_BATCH = 10_000  # rows
_LEAST_ROW_SIZE = 8  # bytes; a run of equal or missing values is stored in almost none


def matches(document: Document) -> bool:
    return document.suffix == ".parquet" or (document.signature.startswith(b"PAR1") and document.data.endswith(b"PAR1"))


def read(document: Document) -> list[Rows]:
    return [Rows(document.name, "row", lambda: _records(document))]


def _records(document: Document) -> Numbered:
    import pyarrow
    import pyarrow.parquet

    try:
        batches = _batches(pyarrow.parquet.ParquetFile(pyarrow.BufferReader(document.data)), document)
        yield from enumerate((record for batch in batches for record in batch.to_pylist()), 1)
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(f"{document.name}: the Parquet file is damaged or incomplete.") from error


def _batches(file: Any, document: Document) -> Iterator[Any]:
    """Batches of rows, within the limit on unpacking. The stated sizes count a repeated value only once."""
    sizes = [file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)]
    check_unpacked_size(max(sum(sizes), _LEAST_ROW_SIZE * file.metadata.num_rows), document.stored_size, document.name)
    rows = min(_BATCH, unpacked_limit(document.stored_size) // max([1, *sizes]))
    unpacked = 0
    for batch in file.iter_batches(rows):
        unpacked += batch.nbytes
        check_unpacked_size(unpacked, document.stored_size, document.name)
        yield batch
