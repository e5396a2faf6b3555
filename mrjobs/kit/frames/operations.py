"""What a frame step does, written once as pieces of a lazy query. Every runner uses these."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from mrjobs.kit.frames.batches import Part, Parts, lazily
from mrjobs.kit.frames.columns import Needed, require_columns
from mrjobs.kit.frames.plan import FramePlan
from mrjobs.kit.frames.spool import Spool
from mrjobs.kit.task.task import Task

Function = Callable[..., Any]


@dataclass
class Work:
    """What an operation has at hand in a task."""

    task: Task
    plan: FramePlan
    spool: Callable[[Iterable[Part]], Spool]
    needed: Needed  # of the columns that it gives
    is_lazy: Callable[[pl.Schema], bool]  # whether its function works on a query of these columns
    is_final: bool  # the order of its rows may reach the result
    lends_columns: bool  # a later join or union needs its columns, even if it gives no rows
    follows_a_scan: bool  # every operation before it `is_repeatable`


class Operation:
    """What one node of a graph does. It keeps no state, so one step may be in many graphs."""

    function: Function | None = None  # the job's own
    needs_every_row = False  # it gives a wrong answer in a task that has only some rows of a key
    is_repeatable = False  # a second run costs little, and gives the very same rows
    top: int | None = None  # the most rows that it gives

    def outline(self, *rows: pl.LazyFrame) -> pl.LazyFrame | None:
        """A query with the columns that it gives, or None if only real rows would tell.

        Raises UserError unless it can work on the columns of its inputs.
        """
        raise NotImplementedError

    def reads(self, needed: Needed) -> list[Needed]:
        """The columns that it must get from each input, to give these."""
        return [None]

    def stream(self, parts: Parts, work: Work) -> Parts:
        """The parts that it gives for the parts of one task, unless it `needs_every_row`."""
        return parts

    def __str__(self) -> str:
        return f"{type(self).__name__}Step"


class RowOperation(Operation):
    """Works on each row alone, so it runs wherever the rows are."""

    def apply(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """The query `rows`, with this operation added."""
        raise NotImplementedError

    def outline(self, *rows: pl.LazyFrame) -> pl.LazyFrame | None:
        return self.apply(*rows)

    def stream(self, parts: Parts, work: Work) -> Parts:
        return map(self.apply, lazily(parts))


class Exchange(Operation):
    """Needs the rows of each key together. The graph may be cut between `before` and `after`."""

    keys: list[str]
    needs_every_row = True
    usual_schema: pl.Schema | None = None  # of the rows that it sends; a shell pipe need not say it

    def before(self, rows: pl.LazyFrame, side: int = 0) -> pl.LazyFrame:
        """What is done to each part of the input number `side`, wherever that is."""
        require_columns(rows.collect_schema(), self.keys, self)
        return rows

    def merge(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Turns what `before` gave for several parts into what it would give for one."""
        return rows

    def after(self, *rows: pl.LazyFrame) -> pl.LazyFrame:
        """What is done once all the rows of each key are together."""
        return rows[0]

    def outline(self, *rows: pl.LazyFrame) -> pl.LazyFrame | None:
        return self.after(*(self.before(own, side) for side, own in enumerate(rows)))

    def partition_keys(self, columns: list[str], side: int) -> list[str]:
        """Rows that agree in these columns must meet in one reducer."""
        return self.keys

    def combine(self, parts: Parts, work: Work) -> Parts:
        """Shrinks or marks what `before` gave. It is called only if the rows will be shuffled."""
        return parts

    def reduce(self, work: Work, *inputs: Spool) -> Parts:
        """Its result, from all that `before` gave for some keys."""
        (spool,) = inputs
        if (rows := spool.lazy()) is not None:
            yield self.after(rows if spool.is_one_part else self.merge(rows))
