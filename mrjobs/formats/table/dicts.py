"""The reader that gives a mapper each row of a table as a dict."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from typing import Any

import polars as pl

from mrjobs.formats.table.cells import Types, as_text
from mrjobs.formats.table.layout import LINE, Layout
from mrjobs.formats.table.reader import Tables
from mrjobs.formats.table.small_files import by_file
from mrjobs.inputs.source import Source

_DICTS_AT_ONCE = 1024


class Rows(Tables):
    """Gives a mapper each row of a table as a dict: `READS = Rows("shop", units=int)`.

    It takes the same arguments, and reads the same formats, as `Tables`.
    """

    GIVES_FRAMES = False

    def _records(self, source: Source, layout: Layout, types: Types | None) -> Iterator[Any]:
        frames = self._numbered(source, layout, types)
        for file, frame in chain.from_iterable(by_file(source, whole) for whole in frames):
            lines = frame[LINE]
            columns = [c for c in frame if c.name != LINE]
            # Filling small batches by the column is twice as quick as building each dict.
            for start in range(0, frame.height, _DICTS_AT_ONCE):
                numbers = lines.slice(start, _DICTS_AT_ONCE).to_list()
                rows: list[dict[str, Any]] = [{} for _ in numbers]
                for column in columns:
                    name, values = column.name, _values(column.slice(start, _DICTS_AT_ONCE))
                    for row, value in zip(rows, values, strict=True):
                        row[name] = value
                for number, row in zip(numbers, rows, strict=True):
                    file.line = number
                    yield row


def _values(column: pl.Series) -> list[Any]:
    if column.dtype.is_decimal():
        return [text and Decimal(text) for text in as_text(column).to_list()]
    return column.to_list()
