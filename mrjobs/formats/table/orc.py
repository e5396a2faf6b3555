"""ORC files, read by pyarrow and split between tasks by stripe."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import polars as pl

from mrjobs.errors import UserError
from mrjobs.inputs.source import Source
from mrjobs.storage.signatures import ORC

NAME = "ORC"

_TRANSACTION_COLUMNS = {"operation", "originalTransaction", "rowId", "row"}


def is_orc(source: Source) -> bool:
    """Whether the file begins as ORC does."""
    return re.match(ORC, source.first_bytes) is not None


def description(file: BinaryIO) -> tuple[str, int]:
    """A value that is equal for files with the same columns and types, and the number of rows."""
    with _opened(file) as orc:
        return str(orc.schema), orc.nrows


def schema(file: BinaryIO) -> pl.Schema:
    """The file's columns and types. Raises ValueError if it cannot be read."""
    with _opened(file) as orc:
        return pl.DataFrame(orc.schema.empty_table()).schema


def frames(file: BinaryIO) -> Iterator[pl.DataFrame]:
    """All the rows, a stripe at a time. Raises ValueError if they cannot be read."""
    with _opened(file) as orc:
        yield from (pl.DataFrame(orc.read_stripe(stripe)) for stripe in range(orc.nstripes))


def batches(
    source: Source, file: BinaryIO, headings: Sequence[str], at_once: int
) -> Iterator[tuple[int, pl.DataFrame]]:
    """These columns of the task's stripes, each frame after the number of rows above it."""
    split = source.split
    with _opened(file) as orc:
        columns = list(map(orc.schema.get_field_index, headings))  # a name's dot would be a path
        stripes, rows_above = range(orc.nstripes), 0
        if source.plain and (split.start or split.end):
            # pyarrow does not tell where a stripe lies, so tasks share them out by number.
            start, end = split.start, split.end or orc.file_length
            stripes = range(*(at * orc.nstripes // orc.file_length for at in (start, end)))
            rows_above = sum(
                orc.read_stripe(at, columns[:1]).num_rows for at in range(stripes.start)
            )
        for stripe in stripes:
            for frame in pl.DataFrame(orc.read_stripe(stripe, columns)).iter_slices(at_once):
                yield rows_above, frame
                rows_above += frame.height


@contextmanager
def _opened(file: BinaryIO) -> Iterator[Any]:
    try:
        import pyarrow.orc
    except ImportError:
        raise UserError('reading ORC needs pyarrow. Run: pip install ".[orc]"') from None
    try:
        orc = pyarrow.orc.ORCFile(file)
        if _TRANSACTION_COLUMNS.issubset(orc.schema.names):
            raise UserError(
                "this is a transactional (ACID) table of Hive, whose ORC files hold changes and "
                "not rows. Copy it to an external table first."
            )
        yield orc
    except (pyarrow.ArrowException, OSError) as error:
        if getattr(error, "errno", None):  # the disk's fault, not the file's
            raise
        raise ValueError(str(error)) from None
