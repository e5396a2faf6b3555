"""Where a graph's rows come from: a scan that Polars plans, or the frames that a reader gives."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import polars as pl

from mrjobs.inputs.opening import sources
from mrjobs.inputs.plan import Split
from mrjobs.inputs.reader import Reader
from mrjobs.inputs.source import Context
from mrjobs.inputs.tally import Tally
from mrjobs.kit.frames.batches import collected
from mrjobs.kit.frames.columns import Needed, explained
from mrjobs.kit.frames.operations import Operation
from mrjobs.kit.frames.rows import Keep
from mrjobs.kit.task.tasklog import showing_life


@runtime_checkable
class Narrowing(Protocol):
    """A reader of frames that can leave columns and rows out as it reads."""

    def narrowed(self, columns: list[str] | None, filters: Sequence[Any]) -> Reader:
        """Its frames hold `columns`, and the rows that pass each filter, a test and its rule."""


class Source(Operation):
    """The job's input, or the second input `--NAME`. With no reader, an ordinary step's pairs."""

    is_repeatable = True

    def __init__(self, reader: Reader | None, name: str | None = None) -> None:
        self.name = name
        self._reader: Any = reader
        self._may_give_frames = getattr(reader, "GIVES_FRAMES", True)
        self.can_narrow = self._may_give_frames and isinstance(reader, Narrowing)

    def plan(self, files: list[Split], context: Context) -> list[Split]:
        """The files as the reader wants its tasks to get them."""
        return list(self._reader.plan(files, context))

    def can_scan(self, splits: list[Split], context: Context) -> bool:
        """Whether Polars can read the files itself. Asking runs no query."""
        return _can_scan(self._reader, splits, context)

    def schema(self, splits: list[Split], context: Context) -> pl.Schema | None:
        """The columns that the files will give, if the reader can tell."""
        found = getattr(self._reader, "schema", None)
        if hasattr(self._reader, "schema_for"):
            found = self._reader.schema_for(splits, replace(context, tally=Tally()))
        return pl.Schema(found) if self._may_give_frames and isinstance(found, dict) else None

    def read(
        self, splits: list[Split], context: Context, keeps: Sequence[Keep], needed: Needed
    ) -> Iterator[Any]:
        """The files' rows as parts, or their records if the reader gives no frames.

        A source that `can_narrow` reads only the `needed` columns, and applies the tests `keeps`.
        """
        reader, schema = self._reader, self.schema(splits, context)
        columns = [n for n in schema if n in needed] if schema and needed is not None else None
        if self.can_narrow:
            reader = reader.narrowed(columns, [(k.test.expression, k.rule) for k in keeps])
        with showing_life():  # it may copy large files
            can_scan = _can_scan(reader, splits, context)
        if can_scan:
            yield _filtered(reader.scan(splits, context), keeps, context.tally)
            return
        records = reader.records(sources(iter(splits), context), context)
        is_empty = True
        for record in _explained(records, keeps) if keeps else records:
            is_empty = False
            yield record
        if is_empty and schema:  # a result without rows still has its columns
            yield schema.to_frame()


def _can_scan(reader: Any, splits: list[Split], context: Context) -> bool:
    is_offered = hasattr(reader, "can_scan") and not context.tally.limit
    return is_offered and bool(reader.can_scan(splits, context))


def _filtered(rows: pl.LazyFrame, keeps: Sequence[Keep], tally: Tally) -> pl.LazyFrame:
    """Rows are counted by queries of their own, which leaves Polars free to move the tests."""
    height = None  # of `rows`, if it is known
    for keep in keeps:
        kept = keep.apply(rows)
        if keep.rule is None:
            height = None
        else:
            before = _height(rows) if height is None else height
            height = _height(kept)
            tally.dropped(keep.rule, before - height)
        rows = kept
    return rows


def _height(rows: pl.LazyFrame) -> int:
    return int(collected(rows.select(pl.len())).item())


def _explained(frames: Iterable[Any], keeps: Sequence[Keep]) -> Iterator[Any]:
    with explained(" or ".join(map(str, keeps))):
        yield from frames
