"""Brings all the entries of a cell to one reducer, which then sees what a scan would show.

A row for each entry would cost several times what reading it does. So cells are divided among
shards, and their entries travel in packets.
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate

import polars as pl

from mrjobs.errors import UserError
from mrjobs.formats import columnar, native
from mrjobs.formats.accumulo.entries import HEAD, LOOPS, Batch
from mrjobs.formats.native import Buffer

SHARDS = 4096
PACKETS = pl.Schema({"shard": pl.Int16, "packet": pl.Binary, "default_label": pl.Binary})

_BUFFER_BYTES = 24 << 20
_SPARE = 8
_NAMES = ["family", "qualifier", "label"]
_IN_HEX = {**dict.fromkeys(_NAMES, pl.String), "count": pl.Int64, "deleted": pl.Int64}


def packets(batches: Iterable[Batch], default_label: bytes) -> Iterator[pl.DataFrame]:
    """The entries as frames of PACKETS. `default_label` stands in for an empty one."""
    held, size = list[memoryview](), 0
    for batch in batches:
        held.append(batch.packed)
        size += len(batch.packed)
        if size >= _BUFFER_BYTES:
            yield _partitioned(held, default_label)
            held, size = [], 0
    yield _partitioned(held, default_label)


def _partitioned(batches: list[memoryview], default_label: bytes) -> pl.DataFrame:
    size, partition = sum(map(len, batches)), native.loop(LOOPS, "partition")
    ordered, ends, codes = Buffer(size + _SPARE * SHARDS), Buffer(8 * SHARDS), Buffer(size // 3 + 8)
    partition(b"".join([*batches, bytes(_SPARE)]), size, ordered, ends, SHARDS, codes)
    starts = [0, *(end + _SPARE for end in ends.integers)]
    shards = [shard for shard in range(SHARDS) if ends.integers[shard] > starts[shard]]
    data = [ordered.data[starts[shard] : ends.integers[shard]] for shard in shards]
    return pl.DataFrame([shards, data, [default_label] * len(data)], PACKETS, orient="col")


def columns(shards: pl.DataFrame) -> pl.DataFrame:
    """The columns in whole shards, each a `family`, `qualifier` and `label` as bytes.

    `count` is the number of its cells that a scan would find, and `deleted` that of the others.
    """
    tables = shards.partition_by("default_label") or [shards]
    return pl.concat(_resolved(table.sort("shard")) for table in tables)


def _resolved(shards: pl.DataFrame) -> pl.DataFrame:
    sizes = shards.group_by("shard", maintain_order=True).agg(
        pl.col("packet").bin.size().cast(pl.Int64).sum()
    )["packet"]
    packed = b"".join([*shards["packet"].to_list(), bytes(_SPARE)])
    most = len(packed) // HEAD.size + 1
    ends, lines = Buffer(8 * len(sizes) + 8), Buffer(2 * len(packed) + 8)
    for at, end in enumerate(accumulate(sizes)):
        ends.integers[at] = end
    # Few pages of these two are used, unless most cells have a column of their own.
    by_column, used = Buffer(24 * 2 * most, sparse=True), Buffer(8 * most, sparse=True)
    resolve, by_cell = native.loop(LOOPS, "resolve"), Buffer(8 * most)
    size = resolve(packed, ends, len(sizes), by_cell, by_column, 2 * most, used, lines)
    if size < 0:
        raise UserError("a reducer got damaged packets. Give it the first mapper's output.")
    found = columnar.read_cells(lines.data[:size], _IN_HEX, ",", None)
    default = pl.lit(shards["default_label"].first(), pl.Binary).bin.encode("hex")
    found = found.with_columns(pl.col("label").fill_null(default))
    return found.with_columns(pl.col(_NAMES).fill_null("").str.decode("hex"))
