"""Parquet and ORC: tables whose files declare their own columns and types."""

import functools
import io
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from types import ModuleType
from typing import BinaryIO, NamedTuple

import polars as pl

from mrjobs.errors import UserError
from mrjobs.formats.table import orc, parquet
from mrjobs.formats.table.cells import Cells, Types, as_text, type_named
from mrjobs.formats.table.header import Chosen, Name, find_columns, lacking
from mrjobs.formats.table.layout import LINE, PARQUET, Layout
from mrjobs.inputs.source import Source

_ROWS_AT_ONCE = 250_000
_ROWS_LOOKED_AT = 200
_type_named = functools.cache(type_named)  # every file of an input has the same


class Shared(NamedTuple):
    """The columns of an input as a whole, which a plan carries where its files differ."""

    types: dict[str, str]  # of each column that any file has, as Polars prints them
    conflicts: dict[str, str]  # for each column that no type can hold, the error

    @classmethod
    def of(cls, source: Source) -> "Shared":
        """What the plan says about the input of which `source` is one file."""
        return cls(*(source.split.detail or {}).get("shared", ({}, {})))

    def dtypes(self) -> Types:
        """The type of each column."""
        return {name: _type_named(text) for name, text in self.types.items()}


def format_of(source: Source) -> ModuleType | None:
    """The module that reads the file, if it is Parquet or ORC."""
    return parquet if parquet.is_parquet(source) else orc if orc.is_orc(source) else None


def description(source: Source) -> tuple[object, int]:
    """A value that is equal for files with the same columns and types, and the number of rows."""
    with opened(source) as (reader, file):
        return reader.description(file)


def schema(source: Source) -> pl.Schema:
    """The file's own columns and types."""
    with opened(source) as (reader, file):
        return pl.Schema(reader.schema(file))


def places(
    headings: Sequence[str], names: Mapping[str, Name], where: str, chosen: Chosen
) -> dict[str, int]:
    """The position of each of the job's columns that a file has. With no names, of every column."""
    if not names:
        return {heading: at for at, heading in enumerate(headings)}
    return {name: at[0] for name, at in find_columns(headings, names, where, chosen).items()}


def layout_and_types(
    source: Source, names: Mapping[str, Name], chosen: Chosen, in_folders: Container[str]
) -> tuple[Layout, Types]:
    """Where the job's columns are in the file, and their types unless the job gives others.

    A column that only other files of the input have gets a position past the file's last.
    """
    own, shared = schema(source), Shared.of(source).dtypes()
    header, dtypes = own.names(), own.dtypes()
    found = places(header, names, source.name, chosen)
    if shared and not names:
        folded = {heading.casefold(): at for heading, at in found.items() if heading not in shared}
        found |= {name: folded[name.casefold()] for name in shared if name.casefold() in folded}
    wanted = [name for name in names or shared or found if name in found or name not in in_folders]
    for name in wanted:
        if name not in found and name not in shared:
            kind = getattr(format_of(source), "NAME", "")
            raise lacking(source.name, name, header, chosen, f"the {kind} file")
    columns = {name: found.get(name, len(header)) for name in wanted}
    types = {name: shared[name] if name in shared else dtypes[at] for name, at in columns.items()}
    if names:
        types = {name: as_named(dtype) for name, dtype in types.items()}
    return replace(bare_layout(header), columns=columns), types


def as_named(dtype: pl.DataType) -> pl.DataType:
    """The type of a column that a job names without a type. Labels and all-null become text."""
    return pl.String() if dtype in (pl.Categorical, pl.Enum, pl.Null) else dtype


def bare_layout(headings: Sequence[str]) -> Layout:
    """A layout that has only the header."""
    return Layout("", len(headings), 1, {}, tuple(headings), kind=PARQUET)


def first_rows(source: Source, layout: Layout) -> list[list[str]]:
    """The file's first rows as text, whichever range of it the task has."""
    whole = replace(source, split=source.split._replace(start=0, end=None))
    named = replace(layout, columns={name: at for at, name in enumerate(layout.header)})
    for frame, _ in cells(whole, named, layout.header, _ROWS_LOOKED_AT):
        texts = (as_text(frame[name]).fill_null("") for name in layout.header)
        return [list(row) for row in zip(*texts, strict=True)]
    return []


def cells(
    source: Source, layout: Layout, names: Sequence[str], at_once: int = _ROWS_AT_ONCE
) -> Iterator[Cells]:
    """The named columns of the task's rows, with the input's types. LINE counts rows."""
    if not (source.plain or source.is_first):
        return
    headings = headings_of(layout, names)
    shared = Shared.of(source)
    if conflict := next(filter(None, map(shared.conflicts.get, names)), None):
        raise UserError(conflict)
    widened = {name: dtype for name, dtype in shared.dtypes().items() if dtype != pl.Null}
    needed = list(dict.fromkeys(headings.values())) or list(layout.header[:1])
    with opened(source) as (reader, file):
        for rows_above, frame in reader.batches(source, file, needed, at_once):
            frame, source.line = frame.head(source.tally.room), rows_above + 1
            columns = [
                frame[headings[name]].alias(name)
                if name in headings
                else pl.repeat(None, frame.height, eager=True).alias(name)
                for name in names
            ]
            columns = [c.cast(widened.get(c.name, c.dtype), strict=False) for c in columns]
            lines = pl.int_range(source.line, source.line + frame.height, eager=True)
            yield Cells(pl.DataFrame([*columns, lines.alias(LINE)]), pl.Binary in frame.dtypes)
            if not source.tally.room:
                return


def headings_of(layout: Layout, names: Sequence[str]) -> dict[str, str]:
    """The file's heading for each of these names, if it has the column."""
    positions = ((name, layout.columns.get(name, layout.width)) for name in names)
    return {name: layout.header[at] for name, at in positions if at < layout.width}


@contextmanager
def opened(source: Source) -> Iterator[tuple[ModuleType, BinaryIO]]:
    """The module that reads the file, and the file. Damage found meanwhile is a UserError."""
    reader = format_of(source) or parquet
    try:
        # The source's own stream can be read only once.
        if source.is_small:
            yield reader, io.BytesIO(source.first_bytes)
        elif source.plain:
            with source.reopen() as file:
                yield reader, file
        else:
            with source.from_the_start() as whole, whole.binary() as file:
                yield reader, file
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError, LookupError) as e:
        reason = str(e).partition("\n")[0][:200]
        if "out of range for nanosecond" in reason:
            raise UserError(
                f"{source.name} has a time outside the years 1678 to 2261, which pyarrow cannot "
                "read from ORC. Leave that column out, or write the table as Parquet."
            ) from None
        raise UserError(
            f"{source.name} is a damaged or unfinished {reader.NAME} file ({reason}). "
            "Write it again."
        ) from None
