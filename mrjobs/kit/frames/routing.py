"""Sends each row to its partition: by its key, by its place in an order, or around a hot key.

Where a row goes depends only on its values and its task, never on when it came. A task that is run
again must route alike, or reducers that fetched from different attempts would lose rows.
"""

from collections.abc import Iterable
from typing import Any

import polars as pl

from mrjobs.kit.frames import batches
from mrjobs.kit.frames.batches import Parts
from mrjobs.kit.frames.columns import Needed
from mrjobs.kit.frames.operations import Exchange, Work
from mrjobs.kit.frames.partitioning import partitioned, partitions_of
from mrjobs.kit.frames.plan import HotKeys
from mrjobs.kit.frames.sorting import PLACE, KeyOrder, Sort

KEY_CODES = 1 << 31  # a hot key is known by its partition among so many

_SAMPLED_BY_A_TASK = 64
_HASH, _WEIGHT, _RANGE = "mrjobs hash", "mrjobs weight", "mrjobs range"

Shares = Iterable[tuple[int, pl.DataFrame]]


class Ranges(Exchange):
    """An extra shuffle before a large sort, so that its part files follow each other in order.

    Each task sends every reducer a sample of its rows. From the samples, all reducers find the
    same borders, and send each range of rows on to a reducer of its own. Uncut, it does nothing.
    """

    needs_every_row = False

    def __init__(self, order: Sort | KeyOrder) -> None:
        self.keys, self._order = [], order

    def reads(self, needed: Needed) -> list[Needed]:
        return [needed]

    def partition_keys(self, columns: list[str], side: int) -> list[str]:
        return self._order.ordered_by([name for name in columns if name != PLACE])

    def combine(self, parts: Parts, work: Work) -> Parts:
        return self._order.with_places(parts) if isinstance(self._order, KeyOrder) else parts

    def sampled(self, sample: pl.DataFrame | None, frame: pl.DataFrame) -> pl.DataFrame:
        """The sample, after one more frame: the sort keys of the rows with the lowest hashes."""
        hashes = frame.drop(PLACE, strict=False).hash_rows().alias(_HASH)
        chosen = frame.with_columns(hashes).bottom_k(_SAMPLED_BY_A_TASK, by=_HASH)
        rows = batches.collected(self._order.before(chosen.drop(_HASH).lazy()))
        keys = self._sort_keys(rows)[0].with_columns(chosen[_HASH])
        both = keys if sample is None else batches.concat([sample, keys])
        return batches.trimmed(both.bottom_k(_SAMPLED_BY_A_TASK, by=_HASH))

    def weighed(self, sample: pl.DataFrame, rows: int) -> pl.DataFrame:
        """A task's sample as it is sent, with the number of rows that each key stands for."""
        return sample.drop(_HASH).with_columns(pl.lit(rows // (sample.height or 1)).alias(_WEIGHT))

    def by_range(self, samples: pl.DataFrame, count: int, frame: pl.DataFrame) -> Shares:
        """The frame's rows under the numbers of their ranges, given every task's sample."""
        keys, descending = self._sort_keys(frame)
        order: Any = {"by": keys.columns, "descending": descending, "nulls_last": True}
        samples = samples.sort(**order)
        reached = samples[_WEIGHT].cast(pl.Int64).cum_sum()
        wanted = pl.int_range(1, count, eager=True) * reached[-1] // count
        borders = samples.drop(_WEIGHT)[reached.search_sorted(wanted)]
        # A row's range is the number of borders that sort before it, or with it.
        merged = batches.concat([borders, keys]).with_row_index(PLACE)
        merged = merged.sort(**order, maintain_order=True)
        ranges = merged.select(PLACE, (pl.col(PLACE) < borders.height).cum_sum().alias(_RANGE))
        return partitioned(frame, ranges.sort(PLACE)[_RANGE][borders.height :])

    def _sort_keys(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, list[bool]]:
        rows = rows.drop(PLACE, strict=False)
        count = len(self._order.ordered_by(rows.columns))
        by, descending = self._order.order(rows.schema)
        keys = [key.alias(str(number)) for number, key in enumerate(by[:count])]
        return rows.select(keys), descending[:count]

    def __str__(self) -> str:
        return str(self._order)


def around_hot_keys(
    frame: pl.DataFrame, keys: list[str], side: int, hot: HotKeys, count: int, task: int
) -> Shares:
    """The rows of one `side` of a join, under their partitions among `count`.

    A hot key's rows of the side `hot.side` are spread over several partitions, and its rows of
    the other side are copied to each of those.
    """
    codes = partitions_of(frame, keys, KEY_CODES, portable=True).cast(pl.Int64)
    is_hot = codes.is_in(hot.codes)
    if side == hot.side:  # the task's number parts rows that are alike in every column
        salt = (frame.hash_rows() % hot.ways).cast(pl.Int64) + task
        yield from partitioned(frame, (codes + is_hot * (salt % hot.ways)) % count)
        return
    yield from partitioned(frame, codes % count)
    rows, codes = frame.filter(is_hot), codes.filter(is_hot)
    for way in range(1, hot.ways) if rows.height else ():
        yield from partitioned(rows, (codes + way) % count)
