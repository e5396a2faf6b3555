"""Prints rows: tab-separated as Hive does, or as a table on a terminal."""

import re
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from mrjobs.kit.console import counted
from mrjobs.sql.engine import Engine
from mrjobs.sql.hive import text
from mrjobs.sql.hive.values import Relation, select_list
from mrjobs.sql.tables.serdes.delimited import as_field

_MEASURED_ROWS = 1000
Row = Sequence[str | None]


def result(engine: Engine, rows: Relation, header: list[str] | None) -> None:
    """Print a query's rows. `header` goes above them unless they form a table."""
    names = [column.name for column in rows.columns]
    if sys.stdout.isatty():
        shown = select_list([text.show(value).sql for value in rows.values()])
        cells = chain.from_iterable(engine.pages(f"SELECT {shown} FROM ({rows.sql})"))
        _table(names, cells, [column.type.is_numeric for column in rows.columns])
        return
    advice = "Remove it with regexp_replace, or run the query on a terminal."
    tabs = ["\t"] if names[1:] else []  # a lone column may hold them
    pairs = zip(rows.values(), names, strict=True)
    fields = ", ".join(as_field(value, name, tabs, "NULL", advice).sql for value, name in pairs)
    with engine.folder() as scratch:
        # Through a file, so that a query that fails prints no rows.
        engine.save_lines(f"SELECT concat_ws(chr(9), {fields}) FROM ({rows.sql})", scratch / "rows")
        if header:
            print(*header, sep="\t")
        sys.stdout.flush()
        with (scratch / "rows").open("rb") as lines:
            shutil.copyfileobj(lines, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def listing(names: list[str], rows: Sequence[Row]) -> None:
    if sys.stdout.isatty():
        _table(names, rows, [False] * len(names))
    else:
        for row in rows:
            print(*row, sep="\t")


def _table(names: list[str], rows: Iterable[Row], to_right: list[bool]) -> None:
    cells: Iterator[list[str]] = ([_printable(cell) for cell in row] for row in rows)
    first = list(islice(cells, _MEASURED_ROWS))
    widths = [max(map(_width, column)) for column in zip(names, *first, strict=True)]

    def print_row(row: list[str]) -> None:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        parts = zip(row, gaps, to_right, strict=True)
        padded = [gap + cell if right else cell + gap for cell, gap, right in parts]
        print(" | ".join(padded).rstrip())

    print_row([_printable(name) for name in names])
    print("-+-".join("-" * width for width in widths))
    count = 0
    for row in chain(first, cells):
        print_row(row)
        count += 1
    print(f"({counted(count, 'row')})")


def _printable(cell: str | None) -> str:
    """Data must not be able to send the terminal a control sequence."""
    if cell is None:
        return "NULL"
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], cell)


def _width(cell: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in cell)
    return len(cell) + wide - sum(bool(unicodedata.combining(character)) for character in cell)
