"""Keeps the rows of some days, and drops the others as cheaply as it can."""

import re
from datetime import date
from typing import NamedTuple

import polars as pl

from mrjobs.inputs import timestamps
from mrjobs.inputs.tally import Tally

OUTSIDE_THE_DATES = "outside the dates"

_DATES = "dates"
_ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Window(NamedTuple):
    """Whole days, as YYYY-MM-DD, taken as written or in a time zone."""

    start: str
    end: str
    zone: str | None = None

    def rows_of(self, frame: pl.DataFrame, tally: Tally) -> pl.DataFrame:
        days = timestamps.days(frame["timestamp"])
        first, last = str(days.min()), str(days.max())
        tally.span(_DATES, first, last)
        if self.zone:
            days = timestamps.days(frame["timestamp"], self.zone)
        elif self.start <= first and last <= self.end:
            return frame
        kept = frame.filter((days >= self.start) & (days <= self.end))
        tally.dropped(OUTSIDE_THE_DATES, frame.height - kept.height)
        return kept


class DaySieve:
    """Drops the lines that start with an ISO day which cannot be in the window."""

    def __init__(self, window: Window, tally: Tally) -> None:
        self._tally = tally
        margin = 2 if window.zone else 0  # two zones can be 26 hours apart
        self._first = date.fromisoformat(window.start).toordinal() - margin
        self._last = date.fromisoformat(window.end).toordinal() + margin
        self._outside = pl.Series(dtype=pl.String)  # the days met so far

    def __call__(self, lines: pl.Series) -> pl.Series:
        starts = lines.str.head(10).fill_null("")
        kept = self._not_outside(starts)
        new = sorted(filter(self._is_outside, starts.gather(kept).unique().to_list()))
        if new:
            self._tally.span(_DATES, new[0], new[-1])
            self._outside = pl.concat([self._outside, pl.Series(new)], rechunk=True)
            kept = self._not_outside(starts)
        self._tally.read(len(lines) - len(kept))
        self._tally.dropped(OUTSIDE_THE_DATES, len(lines) - len(kept))
        return kept

    def _not_outside(self, starts: pl.Series) -> pl.Series:
        is_outside = pl.lit(starts).is_in(pl.lit(self._outside).implode())
        return pl.select(is_outside.not_().arg_true()).to_series()

    def _is_outside(self, start: str) -> bool:
        if not _ISO_DAY.fullmatch(start):
            return False
        try:
            return not self._first <= date.fromisoformat(start).toordinal() <= self._last
        except ValueError:
            return False
