"""Reads small tables many at a time, because Polars takes some 4 ms for even the least of them.

Each file is first looked at alone. It joins its neighbours only if they agree in all that is
decided for a whole file: the layout, the decimal marks, and the order of day and month.
"""

import functools
import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import polars as pl

from mrjobs.errors import UserError
from mrjobs.formats import dates, timestamps
from mrjobs.formats.table import totals, typed
from mrjobs.formats.table.layout import DELIMITED, JSON_LINES, LINE, PARQUET, Layout
from mrjobs.inputs.joining import Joined, SmallFile
from mrjobs.inputs.source import BLOCK_SIZE, Context, Source

_FILE = "#file"
_MOST_FILES = 1000
_HAS_A_CELL = re.compile(rb'[^\s,;|"\x01]')
_QUOTED_COMMA = re.compile(rb'"(?:[^",]+,\d|,\d+")')
_MAY_GROUP_THOUSANDS = re.compile(rb"\.(?:000\b|\d{3}\.)")
_CLOCK = r"\d+:\d[\d:]*(?:\.\d+)?"


class Table(NamedTuple):
    """A file, and how to read it."""

    source: Source
    layout: Layout
    types: dict[str, pl.DataType] | None  # that its columns will get


class SmallTables:
    """Takes tables one by one, and gives them back in order, some of them joined.

    Read each table before asking for the next.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._held: list[tuple[SmallFile, Table]] = []
        self._size = 0
        self._kind: object = None

    def add(self, table: Table) -> Iterator[Table]:
        """Hold the table if it is small, and give those that are ready to be read."""
        source, layout, _ = table
        file = _if_joinable(source, layout)
        try:
            kind = file and (_shape(layout), _decimal_marks(table, file.records))
        except UserError:  # it matters only if the job reads that column
            file = kind = None
        is_full = self._size >= BLOCK_SIZE // 2 or len(self._held) == _MOST_FILES
        if is_full or kind != self._kind:
            yield from self.take()
        if not file:
            yield table
            return
        self._held.append((file, table))
        self._size, self._kind = self._size + len(file.records), kind
        self._context.uncounted += 1

    def take(self) -> Iterator[Table]:
        """The tables that are still held."""
        held, self._held, self._size = self._held, [], 0
        if not held:
            return
        orders = _day_orders([file for file, _ in held], held[0][1])
        with self._context.going_back():
            for _, run in groupby(zip(orders, held, strict=True), itemgetter(0)):
                files, tables = zip(*map(itemgetter(1), run), strict=True)
                source = Joined(files, self._context) if files[1:] else files[0].source
                self._context.turn_to(source)
                yield tables[0]._replace(source=source)


def _day_orders(files: list[SmallFile], first: Table) -> list[object]:
    """For each file, a value that is equal where files show the same order of day and month."""
    context = first.source.context
    names = [name for name, dtype in (first.types or {}).items() if dtype.is_temporal()]
    is_given = timestamps.given_orders(context.options) != timestamps.ANY_ORDER
    if is_given or not (names and files[1:]):
        return [None] * len(files)
    joined = Joined(files, context)
    shown: list[dict[str, timestamps.Orders]] = [{} for _ in files]
    with joined.from_the_start() as uncounted:
        for frame in typed.frames(uncounted, first.layout, columns=names):
            for name in names:
                days = _placed(joined, frame).select(_FILE, pl.col(name).str.replace(_CLOCK, ""))
                for at, day in days.unique().iter_rows():
                    if fitting := _orders_of(day):
                        shown[at][name] = shown[at].get(name, fitting) & fitting
    return [own if all(len(orders) == 1 for orders in own.values()) else object() for own in shown]


@functools.lru_cache(10_000)
def _orders_of(day: str) -> timestamps.Orders:
    return frozenset(dates.readings(day))


def _if_joinable(source: Source, layout: Layout) -> SmallFile | None:
    if layout.kind == PARQUET or layout.written or source.tally.limit:
        return None
    if layout.has_all_keys and not source.is_small:  # more keys may follow
        return None
    text, top = source.text_if_small(), layout.first_line - 1
    records = text.split(b"\n", top)[-1]
    if not _HAS_A_CELL.search(records):
        return None
    if layout.kind == DELIMITED:
        has_odd_quotes = b'"' in text and (
            b'\\"' in text or not _closed_cells(layout.separator).fullmatch(records)
        )
        has_a_footer = layout.may_have_totals and totals.has_footer(records, layout)
        if has_odd_quotes or has_a_footer:
            return None
    return SmallFile(source, top, records)


def _decimal_marks(table: Table, records: bytes) -> list[str | None] | None:
    """None where every number reads the same with any mark that the file could show."""
    source, layout, types = table
    if layout.kind == DELIMITED and layout.separator != ";":
        if layout.separator == ",":
            has_commas = b'"' in records and _QUOTED_COMMA.search(records) is not None
        else:
            has_commas = b"," in records
        if not (has_commas or _MAY_GROUP_THOUSANDS.search(records)):
            return None
    return typed.decimal_marks(source, layout, types or {})


@functools.cache
def _closed_cells(separator: str) -> re.Pattern[bytes]:
    """A quote that a file leaves open would swallow the next one's rows."""
    cell = rf' *+(?:"(?:[^"]++|"")*+" *+|(?!")[^{separator}\n]*+)'
    return re.compile(rf"(?:{cell}[{separator}\n])*+".encode())


def _shape(layout: Layout) -> object:
    if layout.kind == JSON_LINES:  # other keys, and their order, do not matter
        return [(name, layout.header[at]) for name, at in layout.columns.items()], layout.constants
    return vars(layout) | {"first_line": 0}


def _placed(joined: Joined, frame: pl.DataFrame) -> pl.DataFrame:
    """The rows with the position of their file, and with LINE as in that file."""
    at = pl.Series(joined.starts).search_sorted(frame[LINE], "right") - 1
    return frame.with_columns(at.alias(_FILE), frame[LINE] - pl.Series(joined.shifts).gather(at))


def with_places(source: Source, frame: pl.DataFrame) -> pl.DataFrame:
    """The rows with two more columns: the name of their `file`, and their `line` in it."""
    files = typed.file_names(source, frame[LINE])
    placed = _placed(source, frame) if isinstance(source, Joined) else frame
    return placed.with_columns(file=files, line=LINE)


def by_file(source: Source, frame: pl.DataFrame) -> Iterator[tuple[Source, pl.DataFrame]]:
    """The rows of each file apart, for a mapper that is told which file it reads."""
    if not isinstance(source, Joined):
        yield source, frame
        return
    rows, start = _placed(source, frame), 0
    runs, rows = rows[_FILE].rle().struct.unnest(), rows.drop(_FILE)
    for length, at in runs.iter_rows():
        source.context.turn_to(source.files[at].source)
        yield source.files[at].source, rows.slice(start, length)
        start += length
