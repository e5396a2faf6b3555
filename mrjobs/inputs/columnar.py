"""Bytes into Polars, safely."""

from typing import Any

import polars as pl

# Polars takes input that starts like gzip, zlib or zstd for compressed, and drops a BOM.
_MISLEADING_STARTS = (b"\x1f", b"x", b"(", b"\xef")


def read_lines(data: bytes) -> pl.Series:
    misleads = data.startswith(_MISLEADING_STARTS)
    return pl.read_lines(b"\n" + data if misleads else data).to_series().slice(misleads)


def read_cells(
    data: bytes, schema: dict[str, Any], separator: str, quote: str | None
) -> pl.DataFrame:
    """One row for each line. Empty and missing cells are null, and extra ones are dropped."""
    misleads = data.startswith(_MISLEADING_STARTS)
    return pl.read_csv(
        b"\n" + data if misleads else data,
        has_header=False,
        schema=schema,
        separator=separator,
        quote_char=quote,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
    ).slice(misleads)


def as_bytes(lines: pl.Series) -> bytes:
    text: str = lines.str.join("\n").item()
    return text.encode() + b"\n"
