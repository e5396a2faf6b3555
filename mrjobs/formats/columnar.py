"""Bytes into Polars, safely."""

from collections.abc import Mapping
from typing import Any

import polars as pl

# Polars takes input that starts like gzip, zlib or zstd for compressed, and drops a BOM.
_MISLEADING_STARTS = (b"\x1f", b"x", b"(", b"\xef")


def read_lines(data: bytes) -> pl.Series:
    """The lines of text that has no carriage return. An empty one is null."""
    # `pl.read_lines` sets aside 25 times the memory, which a limit such as `ulimit -v` counts.
    return read_cells(data, {"line": pl.String}, "\r", None).to_series()


def read_cells(
    data: bytes, schema: dict[str, Any], separator: str, quote: str | None
) -> pl.DataFrame:
    """One row for each line. Empty and missing cells are null, and extra ones are dropped."""
    return _cells(data, schema, separator, quote, [pl.all()])


def as_one_text(data: bytes) -> pl.Series | None:
    """A series with all the data as its first text, or None if it is not UTF-8.

    Polars checks that seven times as quickly as Python decodes.
    """
    try:
        # Polars would copy a lone value for each operation on it.
        return pl.Series([data, b""]).cast(pl.String)
    except pl.exceptions.PolarsError:
        return None


def as_bytes(lines: pl.Series) -> bytes:
    """The lines as UTF-8, each ending in a newline."""
    text: str = lines.fill_null("").str.join("\n").item()
    return text.encode() + b"\n"


def read_columns(
    data: bytes,
    places: dict[str, int],
    separator: str,
    is_quoted: bool,
    types: Mapping[int, pl.DataType] | None = None,
) -> pl.DataFrame:
    """Some columns, as text unless `types` says otherwise. The others are not decoded."""
    schema = {str(at): (types or {}).get(at, pl.String) for at in range(max(places.values()) + 1)}
    columns = [pl.nth(at).alias(name) for name, at in places.items()]
    return _cells(data, schema, separator, '"' if is_quoted else None, columns)


def _cells(
    data: bytes, schema: dict[str, Any], separator: str, quote: str | None, columns: list[pl.Expr]
) -> pl.DataFrame:
    misleads = data.startswith(_MISLEADING_STARTS)
    rows = pl.scan_csv(
        b"\n" + data if misleads else data,
        schema=schema,
        separator=separator,
        quote_char=quote,
        has_header=False,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
    )
    return rows.select(columns).collect().slice(misleads)
