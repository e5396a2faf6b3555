"""The reader of who wrote to whom and when, from mail or from tables."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Self

import polars as pl

from mrjobs.formats import timestamps
from mrjobs.formats.interactions import export, pairs, search
from mrjobs.formats.interactions.columns import MIDNIGHT, refuse_late_addresses
from mrjobs.formats.interactions.layout import interaction_layout, pass_over_or_refuse
from mrjobs.formats.interactions.mail import MailBatch, with_people
from mrjobs.formats.mail import mailfiles
from mrjobs.formats.table import typed
from mrjobs.formats.table.header import add_table_options
from mrjobs.formats.table.layout import Layout
from mrjobs.formats.table.nulls import NULL_PATTERN
from mrjobs.formats.table.small_files import SmallTables, Table, with_places
from mrjobs.formats.timestamps import Timestamps
from mrjobs.inputs import opening
from mrjobs.inputs.names import passed_over_by_name
from mrjobs.inputs.plan import Split
from mrjobs.inputs.reader import Reader
from mrjobs.inputs.source import Context, Source
from mrjobs.inputs.tally import Tally

Filters = Sequence[tuple[pl.Expr, str]]  # each test, and the rule under which the rest is dropped

_DATES = ("timestamp", "day", "clock_at")
_COLUMNS = [*_DATES, "sender", "recipient", "subject", "file", "line", "counted_from"]
_FRAME_ROWS, _MOST_FRAMES_HELD = 150_000, 16
_FRAME_BYTES = 4 << 20  # of recipients, which become pairs, and of whole messages


class Interactions(Reader):
    """Gives a job frames of who wrote to whom and when, from mail or from tables of it.

    There is a row for each message or table row that has a date. `day` is the day as written, or
    null if `timestamp` is unreadable. `sender`, `recipient` and `subject` are as written too;
    `subject` is null where the input has none. `file` and `line` say where the record is, with
    lines counted from the byte `counted_from`.

    With `bodies`, the column `raw` has each message's bytes, and a table stops the run. With
    `whole_files`, one task reads all of a file, so that lines count from its top.
    """

    # Tools for the steps of a job: tests for a KeepStep, and functions of a frame.
    within = staticmethod(timestamps.within)
    is_among = staticmethod(pairs.is_among)
    mentions = staticmethod(search.mentions)
    has_attachment = staticmethod(search.has_attachment)
    with_times = staticmethod(pairs.with_times)
    tidied = staticmethod(pairs.tidied)
    pairs = staticmethod(pairs.pairs)

    PREFILTERS_FILES = True

    def __init__(self, bodies: bool = False, whole_files: bool = False) -> None:
        self._bodies, self._whole_files = bodies, whole_files
        self._filters: Filters = ()

    def narrowed(self, columns: Iterable[str] | None, filters: Filters = ()) -> Self:
        """A reader that applies the filters. Those on dates alone come before all other work."""
        narrow = copy.copy(self)
        narrow._filters = filters
        return narrow

    def add_options(self, add: Callable[..., object]) -> None:
        add_table_options(add)
        timestamps.add_date_order_option(add)
        mailfiles.add_options(add)

    def records(self, sources: Iterator[Source], context: Context) -> Iterator[pl.DataFrame]:
        early = list(takewhile(_needs_only_dates, self._filters))
        columns = [*_COLUMNS, "raw"] if self._bodies else _COLUMNS
        frames = (f.select(columns) for f in self._frames(sources, context, early) if f.height)
        for frame in _gathered(frames):
            yield _filtered(frame, self._filters[len(early) :], context.tally)

    def mbox(
        self, places: set[export.Place], splits: Iterable[Split], context: Context
    ) -> Iterator[bytes]:
        """An mbox of the messages at these places, read again from the splits that tasks read."""
        found = opening.sources(export.splits_with(places, splits), context)
        return export.mbox(places, _uncut(found) if self._whole_files else found)

    def _frames(
        self, sources: Iterator[Source], context: Context, filters: Filters
    ) -> Iterator[pl.DataFrame]:
        mail, tables = MailBatch(context, self._bodies), SmallTables(context)
        stamps = Timestamps(timestamps.given_orders(context.options))
        context.takes_file = mail.takes_file

        def held_mail() -> pl.DataFrame:
            return with_people(_dated(mail.take(), stamps, filters, context.tally))

        for source in _uncut(sources) if self._whole_files else sources:
            if mail.is_full:
                yield held_mail()
            if source.is_first and mail.takes_file(source.name, source.first_bytes):
                continue
            if passed_over_by_name(source):
                continue
            found = mailfiles.messages_in(source, self._bodies)
            may_be_a_table = found is None or mailfiles.may_be_a_title(source)
            if may_be_a_table and (layout := interaction_layout(source)):
                if self._bodies:
                    source.refuse("a table, which has no whole messages", "Give the mail itself")
                for table in tables.add(Table(source, layout, {"timestamp": pl.Datetime()})):
                    yield from _table_frames(table.source, table.layout, filters)
                continue
            if found is None:
                pass_over_or_refuse(source)
            for message in context.tally.within_limit(found or ()):
                mail.add(message.block, message.raw, source.name, source.line, source.counted_from)
                if mail.is_full:
                    yield held_mail()
        for table in tables.take():
            yield from _table_frames(table.source, table.layout, filters)
        if not mail.is_empty:
            yield held_mail()


def _uncut(sources: Iterator[Source]) -> Iterator[Source]:
    """Each file whole, for the task that has its first range."""
    for source in sources:
        if source.is_first:
            source.split = source.split._replace(end=None)
            yield source


def _gathered(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same rows in fewer, larger frames, because each call of Polars has a fixed cost."""
    held: list[pl.DataFrame] = []
    size = 0.0
    for frame in frames:
        held.append(frame)
        size += sum(c.estimated_size() for c in frame if c.name.startswith(("recipient", "raw")))
        is_full = size >= _FRAME_BYTES or sum(map(len, held)) >= _FRAME_ROWS
        if is_full or len(held) == _MOST_FRAMES_HELD:
            whole, held, size = pl.concat(held, rechunk=True), [], 0
            yield whole
    if held:
        yield pl.concat(held, rechunk=True)


def _table_frames(source: Source, layout: Layout, filters: Filters) -> Iterator[pl.DataFrame]:
    stamps = Timestamps(typed.day_order(source, layout, "timestamp").settled_for)
    recipients = [name for name in layout.columns if name.startswith("recipient")]
    for cells in _gathered(typed.frames(source, layout)):
        refuse_late_addresses(cells, layout, source.name)
        if "time" in layout.columns:
            day = pl.col("timestamp").str.replace(MIDNIGHT, "")
            time = pl.col("time").str.replace(NULL_PATTERN, "")
            cells = cells.with_columns((day + " " + time).str.strip_chars())
        rows = with_places(source, _dated(cells, stamps, filters, source.tally))
        yield rows.with_columns(
            recipient=pl.concat_str(recipients, separator=",") if recipients[1:] else recipients[0],
            subject="subject" if "subject" in layout.columns else pl.lit(None, pl.String),
            counted_from=pl.lit(source.counted_from, pl.Int64),
        )


def _dated(rows: pl.DataFrame, stamps: Timestamps, filters: Filters, tally: Tally) -> pl.DataFrame:
    """The rows with their `day`, less those that have no date or that a filter drops."""
    rows = rows.with_columns(stamps.days(rows["timestamp"]))
    if rows["day"].null_count() < rows.height:
        tally.span("dates in the input", str(rows["day"].min()), str(rows["day"].max()))
    if rows["day"].has_nulls():
        filters = [(~pl.col("timestamp").str.contains(NULL_PATTERN), "no date (records)"), *filters]
    kept = _filtered(rows, filters, tally)
    # A few rows would hold all of their blocks in memory, unless their text is copied.
    return kept.with_columns(pl.col(pl.String) + "") if kept.height < rows.height // 4 else kept


def _needs_only_dates(test: tuple[pl.Expr, str]) -> bool:
    return {*test[0].meta.root_names()}.issubset(_DATES)


def _filtered(rows: pl.DataFrame, filters: Filters, tally: Tally) -> pl.DataFrame:
    for test, rule in filters:
        kept = rows.filter(test)
        tally.dropped(rule, rows.height - kept.height)
        rows = kept
    return rows
