"""The names and types of `--table`'s columns, where neither the user nor the files give them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from mrjobs.errors import UserError
from mrjobs.formats.table import numbers
from mrjobs.formats.table.nulls import NULL_PATTERN, is_null, shows_nothing
from mrjobs.sql.hive.types import BIGINT, DOUBLE, STRING
from mrjobs.sql.hive.values import Column
from mrjobs.sql.tables.given_files import EXTRACTED, WHOLE_NUMBER, WITH_SUBJECTS

SAMPLE_ROWS = 1000
NO_ROWS = "it has no rows to take the columns from. Name them: --table 'NAME(a string, ...)=PATH'."

_PLAIN = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?", re.ASCII)
_NUMBER = re.compile(WHOLE_NUMBER.pattern + r"(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_SIGN_OR_UNIT = re.compile(r"^[^\w\s]{0,2}\s?|\s?[^\d\s]{0,4}$")


def columns_of(rows: list[list[str | None]], headings: list[str], mark: str | None) -> list[Column]:
    """Columns for these first rows. Without a header, the built-in jobs' rows get their names."""
    cells = [[cell or "" for cell in column] for column in zip(*rows, strict=False)]
    if headings and not rows:
        return [Column(heading, STRING) for heading in headings]
    if not rows:
        raise UserError(NO_ROWS)
    if any(heading != f"column_{i}" for i, heading in enumerate(headings, 1)):
        return [_column_of(*each, mark) for each in zip(headings, cells, strict=True)]
    while cells[1:] and not any(cells[-1]):
        cells.pop()
    is_dated = all(re.match(r"\d{4}-\d\d-\d\d", cell) for cell in cells[0])
    if is_dated and len(rows[0]) == 4 and all("@" in cell for cell in cells[1]):
        return WITH_SUBJECTS
    if is_dated and len(cells) == 3:
        return EXTRACTED
    columns = [_column_of(f"c{i}", column, mark) for i, column in enumerate(cells, 1)]
    if [column.type for column in columns[1:]] == [BIGINT]:
        are_addresses = all("@" in cell for cell in cells[0])
        return [Column("sender" if are_addresses else "key", STRING), Column("count", BIGINT)]
    return columns


def _column_of(heading: str, cells: list[str], mark: str | None) -> Column:
    values = _values(cells)
    _refuse_dressed_numbers(heading, values, mark)
    for kind, pattern in ((BIGINT, WHOLE_NUMBER), (DOUBLE, _NUMBER)):
        if values and all(map(pattern.fullmatch, values)):
            return Column(heading, kind)
    return Column(heading, replace(STRING, is_guessed=True))


def _values(cells: Iterable[str | None]) -> list[str]:
    return [cell.strip() for cell in cells if cell and not is_null(cell.strip())]


def _refuse_dressed_numbers(heading: str, values: list[str], given_mark: str | None) -> None:
    """As a string, a column with `$12` or `1,200` would add up without those cells."""
    odd = [value for value in values if not _PLAIN.fullmatch(value)]
    pointed = [value for value in values if "." in value]
    if len(pointed) < len(values) and all(map(numbers.MAY_BE_THOUSANDS.fullmatch, pointed)):
        odd += [] if given_mark else pointed
    if not odd:
        return
    filled = (unicodedata.normalize("NFKC", value) for value in values if not shows_nothing(value))
    figures = [_SIGN_OR_UNIT.sub("", value) for value in filled]
    if figures and any(_are_numbers(figures, mark) for mark in ".,"):
        is_unclear = _are_numbers(values, ".") or _are_numbers(values, ",")
        raise UserError(
            f"the column {heading} holds {odd[0]!r}, which is no plain number. "
            f"{'Add --decimal-mark . or ,' if is_unclear else 'Save it as one,'} or name the "
            f"columns and their types: --table 'NAME({heading} string, ...)=PATH'."
        )


def _are_numbers(values: list[str], mark: str | None) -> bool:
    if not all(map(numbers.NUMBER.fullmatch, values)):
        return False
    return not numbers.plain(pl.Series(values, dtype=pl.String), mark).has_nulls()


def decimal_marks(
    frame: pl.DataFrame, columns: list[Column], given_mark: str | None
) -> dict[str, str | None]:
    """The columns with numbers such as `1.234,5` or `1 200`, each with its decimal mark."""
    types = {column.name: column.type for column in columns}
    if not types.keys() <= set(frame.columns):  # then they are given in order
        types = dict(zip(frame.columns, types.values(), strict=False))
    marks = {}
    for texts in frame.head(SAMPLE_ROWS).select(pl.col(pl.String)):
        values = _values(texts)
        mark = given_mark or numbers.decimal_mark(values)
        if texts.name in types:
            is_dressed = types[texts.name].is_numeric
        else:
            # Without a mark, `555 123` may be a telephone number.
            is_dressed = bool(mark) and _are_numbers(values, mark)
        if is_dressed and (mark == "," or not all(map(_PLAIN.fullmatch, values))):
            marks[texts.name] = mark
    return marks


def with_plain_numbers(frame: pl.DataFrame, marks: dict[str, str | None]) -> pl.DataFrame:
    """These columns as Hive spells numbers. A cell that is no such number is marked as a misfit."""
    for name, mark in marks.items():
        texts, plain = frame[name], numbers.plain(frame[name], mark)
        is_missing = texts.str.contains(NULL_PATTERN)
        misfit = pl.when(~is_missing).then(texts + f" (where the decimal mark is {mark})")
        frame = frame.with_columns(pl.coalesce(plain, misfit if mark else texts).alias(name))
    return frame
