"""Steps that bring in a second input: joins and unions."""

from typing import Any

import polars as pl

from mrjobs.errors import UserError
from mrjobs.kit.frames import batches
from mrjobs.kit.frames.batches import Parts
from mrjobs.kit.frames.columns import NUMBERS, Needed, kind, require_columns, union
from mrjobs.kit.frames.operations import Exchange, Operation, Work
from mrjobs.kit.frames.spool import Spool

HOWS = ("inner", "left", "full", "semi", "anti")

_SUFFIX = "_right"


class TwoInputs(Exchange):
    """An exchange that also takes the rows of a second input, given as `--NAME PATH`."""

    # Whether each task may work on its own rows, with a copy of the whole second input. Not so if
    # the second input's rows reach the result by themselves, since every task would add them.
    may_broadcast = False
    needs_every_row = False

    def __init__(self, name: str, second: list[Operation]) -> None:
        """`second` is a source, and the operations that its rows go through first."""
        self.name, self.second, self.keys = name, second, []

    def reduce(self, work: Work, *inputs: Spool) -> Parts:
        first, second = (spool.lazy() for spool in inputs)
        if first is not None and second is not None:
            yield self.after(first, second)
        else:
            yield from self._with_one_unknown(first, second)

    def _with_one_unknown(self, first: pl.LazyFrame | None, second: pl.LazyFrame | None) -> Parts:
        """The result if an input is None: it has no rows, and not even its columns are known."""
        return (rows for rows in (first, second) if rows is not None)

    def __str__(self) -> str:
        return f"{super().__str__()}({self.name!r})"


class Join(TwoInputs):
    """A join as in SQL, so a null key matches nothing. The keys keep the first input's names."""

    def __init__(
        self, name: str, second: list[Operation], left_on: list[str], right_on: list[str], how: Any
    ) -> None:
        super().__init__(name, second)
        self.keys, self._right_keys, self._how = left_on, right_on, how
        self.may_broadcast = how != "full"
        # A hot key's rows on one side may be spread if the other's can be repeated unseen.
        self.sides_to_spread = {"inner": [0, 1], "full": []}.get(how, [0])
        if how not in HOWS:
            raise UserError(f"{self}: how is one of {', '.join(HOWS)}, not {how!r}.")
        if not left_on or len(left_on) != len(right_on):
            raise UserError(
                f'{self} needs the columns to join on: on="id", or as many in left_on as right_on.'
            )

    def reads(self, needed: Needed) -> list[Needed]:
        # `city_right` has that name only while both inputs have a `city`.
        both = union(needed, (name.removesuffix(_SUFFIX) for name in needed or ()))
        is_filter = self._how in ("semi", "anti")
        return [union(self.keys, both), union(self._right_keys, () if is_filter else both)]

    def partition_keys(self, columns: list[str], side: int) -> list[str]:
        return self._right_keys if side else self.keys

    def before(self, rows: pl.LazyFrame, side: int = 0) -> pl.LazyFrame:
        owner = f"The second input of {self}" if side else self
        require_columns(rows.collect_schema(), self.partition_keys([], side), owner)
        return rows

    def after(self, *rows: pl.LazyFrame, order: Any = None) -> pl.LazyFrame:
        first, second = rows
        for left, right in zip(self.keys, self._right_keys, strict=True):
            ours, theirs = first.collect_schema()[left], second.collect_schema()[right]
            if ours != theirs:
                common = self._common_type(left, ours, theirs)
                first, second = first.cast({left: common}), second.cast({right: common})
        keys: Any = {"left_on": self.keys, "right_on": self._right_keys, "coalesce": True}
        return first.join(second, how=self._how, suffix=_SUFFIX, maintain_order=order, **keys)

    def broadcast(self, parts: Parts, second: Spool, work: Work) -> Parts:
        """The result for one task's `parts` of the first input, given all of the second."""
        theirs = second.settle().lazy()
        for rows in batches.lazily(parts):
            if theirs is None:
                yield from self._with_one_unknown(rows, None)
            else:
                yield self.after(rows, theirs, order="left_right" if work.is_final else None)

    def _with_one_unknown(self, first: pl.LazyFrame | None, second: pl.LazyFrame | None) -> Parts:
        if first is not None and self._how in ("left", "full", "anti"):
            yield first
        elif second is not None and self._how == "full":
            yield second.rename(dict(zip(self._right_keys, self.keys, strict=True)))

    def _common_type(self, key: str, ours: pl.DataType, theirs: pl.DataType) -> pl.DataType:
        if len({kind(ours), kind(theirs)} - {"null"}) > 1:
            raise UserError(
                f"{self}: {key!r} holds {kind(ours)} in the job's rows, but {kind(theirs)} in "
                f"--{self.name}. Give it the same type in both."
            )
        return batches.concat([pl.DataFrame(schema={key: t}) for t in (ours, theirs)]).dtypes[0]


class Union(TwoInputs):
    """Gives the rows of both inputs. Columns match by name, and a missing one is null."""

    def reads(self, needed: Needed) -> list[Needed]:
        return [needed, needed]

    def after(self, *rows: pl.LazyFrame) -> pl.LazyFrame:
        ours, theirs = (own.collect_schema() for own in rows)
        for name in (name for name in ours if name in theirs):
            kinds = {kind(ours[name]), kind(theirs[name])} - {"null"}
            if len(kinds) > 1 and not kinds <= NUMBERS:
                raise UserError(
                    f"{self}: {name!r} holds {kind(ours[name])} in the job's rows, but "
                    f"{kind(theirs[name])} in --{self.name}. Give it the same type in both."
                )
        return pl.concat(rows, how="diagonal_relaxed")
