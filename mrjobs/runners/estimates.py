"""Guesses, from a sample of the input, how many bytes each node of a graph of frame steps gives.

A wrong guess costs time and never changes a result: a task spills what its memory cannot hold.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import polars as pl

from mrjobs.errors import UserError
from mrjobs.inputs import plan
from mrjobs.inputs.plan import Split
from mrjobs.kit.frames import batches
from mrjobs.kit.frames.graph import Node
from mrjobs.kit.frames.grouping import Group
from mrjobs.kit.frames.joining import Join, TwoInputs
from mrjobs.kit.frames.partitioning import partitions_of
from mrjobs.kit.frames.plan import HotKeys
from mrjobs.kit.frames.routing import KEY_CODES, Ranges

_PIECES = 16
_ROWS_OF_A_PIECE = 10_000
_SMALL_FILE = 1 << 20  # is read to its end, which shows how much of it becomes rows
_COLUMNAR_EXPANSION = 3
_ROWS_OF_A_GROUP = 16  # where no sample can tell
_ROWS_OF_A_HOT_KEY = 20  # in the sample, at least
_SAMPLE_FAILURES = (UserError, OSError, pl.exceptions.PolarsError)  # a task will explain them


class Estimate(NamedTuple):
    """A guess at the rows that a node gives."""

    size: float  # in bytes of memory
    rows: pl.DataFrame | None = None  # a sample
    is_typical: bool = True  # or else it lacks what a join adds and drops, and shows only keys


def is_columnar(split: Split) -> bool:
    """Whether the file is Parquet or ORC, by its name."""
    return split.name.lower().endswith((".parquet", ".orc"))


class Estimates:
    """Estimates each node's size by running the steps, but no function of the job's, on a sample.

    `read` gives the first records of a source's split.
    """

    def __init__(
        self,
        job_input: list[Split],
        splits: Mapping[int, list[Split]],
        read: Callable[[Node, Split, int | None], list[Any]],
    ) -> None:
        self._input, self._splits, self._read = job_input, splits, read
        self._known: dict[int, Estimate] = {}  # by number, as a cut graph is built anew

    def of(self, node: Node) -> Estimate:
        """The size of what a node gives, and a sample of it if one can be had."""
        if node.number not in self._known:
            self._known[node.number] = self._estimate(node)
        return self._known[node.number]

    def inflow(self, exchange: Node) -> float:
        """The bytes that are shuffled, after tasks have totalled groups or kept top rows."""
        operation = exchange.operation
        sends_totals = isinstance(operation, Group) and not operation.sends_values
        if sends_totals or operation.top is not None:
            return self.of(exchange).size
        return sum(self.of(node).size for node in exchange.inputs)

    def hot_keys(self, join: Node, reducers: int) -> HotKeys | None:
        """The keys of a join's larger side that have more than two reducers' share of its rows."""
        operation = join.operation
        sides = operation.sides_to_spread if isinstance(operation, Join) else []
        side = max(sides, key=lambda side: self.of(join.inputs[side]).size, default=None)
        if side is None or (rows := self.of(join.inputs[side]).rows) is None:
            return None
        if not set(keys := operation.partition_keys([], side)) <= set(rows.columns):
            return None
        codes = partitions_of(rows, keys, KEY_CODES, portable=True).alias("code").value_counts()
        least = max(_ROWS_OF_A_HOT_KEY, min(2 / reducers, 0.5) * rows.height)
        if not (hot := codes.filter(pl.col("count") >= least)).height:
            return None
        ways = math.ceil(2 * reducers * max(hot["count"]) / rows.height)
        return HotKeys(sorted(hot["code"]), side, min(ways, reducers))

    def _estimate(self, node: Node) -> Estimate:
        operation, given = node.operation, [self.of(each) for each in node.inputs]
        if not given:
            return self._of_source(node)
        size, rows, is_typical = given[0]
        if isinstance(operation, Ranges):
            return given[0]
        if isinstance(operation, TwoInputs):
            return Estimate(size + given[1].size, rows, is_typical=False)
        if operation.top is not None:
            return Estimate(min(size, operation.top * 1000))
        if rows is not None and is_typical and not operation.function:
            with suppress(*_SAMPLE_FAILURES):
                if (query := operation.outline(rows.lazy())) is not None:
                    made = batches.collected(query)
                    # Three more, since a row that the sample lacks may still be there.
                    return Estimate(size * (made.height + 3) / (rows.height + 3), made)
        if isinstance(operation, Group):
            return Estimate(size / _ROWS_OF_A_GROUP if operation.keys else 0)
        return Estimate(size, rows, is_typical=False)

    def _of_source(self, source: Node) -> Estimate:
        # The rows of an ordinary step are taken to be as large as the job's input.
        splits = self._splits.get(source.number, self._input)
        weight = sum(
            plan.weight(s) * (_COLUMNAR_EXPANSION if is_columnar(s) else 1) for s in splits
        )
        if len(pieces := splits) < _PIECES:
            pieces = [own[0] for own in plan.divide(splits, _PIECES) if own]
        pieces = pieces[:: len(pieces) // _PIECES or 1] if source.number in self._splits else []
        is_whole = all(piece.size is not None and piece.size < _SMALL_FILE for piece in pieces)
        frames: list[pl.DataFrame] = []
        for piece in pieces:
            with suppress(*_SAMPLE_FAILURES):
                for part in self._read(source, piece, None if is_whole else 2):
                    if not isinstance(part, pl.DataFrame | pl.LazyFrame):
                        return Estimate(weight)
                    part = part.lazy() if is_whole else part.lazy().head(_ROWS_OF_A_PIECE)
                    frames.append(batches.trimmed(batches.collected(part)))
        with suppress(*_SAMPLE_FAILURES):
            if frames := [frame for frame in frames if frame.height]:
                rows = batches.concat(frames)
                share = sum(map(plan.weight, pieces)) / sum(map(plan.weight, splits))
                return Estimate(batches.size(rows) / share if is_whole else weight, rows)
        return Estimate(weight)
