"""Apache Parquet."""

from latentgen.errors import UserError
from latentgen.files.document import Document
from latentgen.files.rows import Numbered, Rows


def matches(document: Document) -> bool:
    return document.suffix == ".parquet" or (document.signature.startswith(b"PAR1") and document.data.endswith(b"PAR1"))


def read(document: Document) -> list[Rows]:
    return [Rows(document.name, "row", lambda: _records(document))]


def _records(document: Document) -> Numbered:
    import pyarrow
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(document.data)).iter_batches()
        yield from enumerate((record for batch in batches for record in batch.to_pylist()), 1)
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(f"{document.name}: the Parquet file is damaged or incomplete.") from error
