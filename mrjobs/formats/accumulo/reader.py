"""The reader that gives a job the entries of an Accumulo table, from any of its forms."""

from argparse import Namespace
from ast import literal_eval
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import polars as pl

from mrjobs.formats.accumulo import cells, delimited, text
from mrjobs.formats.accumulo.binary import Damaged, naming
from mrjobs.formats.accumulo.entries import UNTIMED, Batch, escape
from mrjobs.formats.accumulo.export import RowRange, in_tablets
from mrjobs.formats.accumulo.inventory import FILE_LIST, METADATA, Inventory, base_name
from mrjobs.formats.accumulo.rfile import MAGIC, RFile
from mrjobs.formats.accumulo.visibility import is_visible
from mrjobs.formats.table.header import add_table_options
from mrjobs.formats.table.shared_columns import first_sources
from mrjobs.inputs.plan import Split
from mrjobs.inputs.reader import Reader
from mrjobs.inputs.source import Context, Source


class Entries(Reader):
    """Frames of `shard` and `packet`. All the entries of a cell are in packets of one shard.

    `ReduceStep("shard", Entries.columns)` applies delete markers, and gives the table's columns.
    """

    schema = cells.PACKETS
    NEEDS_EVERY_FILE = True  # to check an export's list
    columns = staticmethod(cells.columns)
    escape = staticmethod(escape)
    is_visible = staticmethod(is_visible)

    def add_options(self, add: Callable[..., object]) -> None:
        add_table_options(add)
        add(
            "--ignore-iterators",
            action="store_true",
            help="read an export even if the table's iterators would hide some of it",
        )
        add(
            "--without-export",
            action="store_true",
            help="read a table's own folder, with any files and rows that it no longer uses",
        )

    def plan(self, files: list[Split], context: Context) -> list[Split]:
        inventory = Inventory.of_input(files)
        export = inventory.export(context.options)
        ranges = inventory.ranges(export) if export else {}
        has_headers = any(map(_names_its_fields, first_sources(files, context)))
        planned = []
        for order, file in enumerate(files):
            detail: dict[str, Any] = {"order": order, "has_headers": has_headers}
            if export:
                if base_name(file.name) in (METADATA, FILE_LIST):
                    continue
                detail["default_label"] = export.default_visibility.hex()
            if file.name in ranges:  # as text, since a plan cannot hold bytes
                detail["ranges"] = repr([tuple(rows) for rows in ranges[file.name]])
            planned.append(file._replace(detail=detail))
        return planned

    def records(self, sources: Iterator[Source], context: Context) -> Iterator[pl.DataFrame]:
        for default_label, run in groupby(_labelled_batches(sources), itemgetter(0)):
            yield from cells.packets(map(itemgetter(1), run), default_label)


def _names_its_fields(source: Source) -> bool:
    if source.first_bytes.startswith(MAGIC) or not source.is_text:
        return source.first_bytes.startswith(MAGIC)
    layout = delimited.find_layout(source)
    return bool(layout and layout.header)


def _labelled_batches(sources: Iterator[Source]) -> Iterator[tuple[bytes, Batch]]:
    for split, members in groupby(sources, lambda source: source.split):
        reading = _SplitReading(split)
        for source in members:
            with naming(source.name):
                yield from ((reading.default_label, batch) for batch in reading.entries(source))


class _SplitReading:
    """One file or archive, with what the plan or the archive itself says about its export."""

    def __init__(self, split: Split) -> None:
        self._split = split
        detail = split.detail or {}
        self._order: int = detail.get("order", 0)
        self.default_label = bytes.fromhex(detail.get("default_label", ""))
        self._ranges: dict[str, list[RowRange]] = {}
        if "ranges" in detail:
            self._ranges[split.name] = [RowRange(*rows) for rows in literal_eval(detail["ranges"])]
        self._members: dict[str, int] = {}

    def _survey_archive(self, options: Namespace) -> None:
        """Takes a pass of its own, because an archive's metadata may follow its RFiles."""
        inventory = Inventory.of_archive(self._split)
        self._members = {name: rank for rank, name in enumerate(sorted(inventory.names))}
        if export := inventory.export(options):
            self._ranges |= inventory.ranges(export)
            self.default_label = export.default_visibility

    def entries(self, source: Source) -> Iterator[Batch]:
        if source.name != self._split.name:
            if not self._members:
                self._survey_archive(source.context.options)
            if f"/{METADATA}/" in source.name or base_name(source.name) == FILE_LIST:
                return
        is_rfile = source.first_bytes.startswith(MAGIC) or source.name.endswith(".rf")
        ranges = self._ranges.get(source.name, self._ranges.get(self._split.name))
        if ranges == [] and (is_rfile or not source.named):
            if source.is_first:
                source.tally.passed_over("not one of the table's files", source.name)
            return
        if is_rfile or ranges:
            yield from _stored(source, ranges)
        elif source.require_text():
            # Scripts run in the order of the input; in an archive by name, as in a folder.
            turn = (self._order << 40) + (self._members.get(source.name, 0) << 28)
            yield from map(Batch.of, text.entries(source, UNTIMED + turn))


def _stored(source: Source, ranges: list[RowRange] | None) -> Iterator[Batch]:
    if not source.first_bytes.startswith(MAGIC):
        raise Damaged("it does not start as an RFile does")
    start, end = (source.split.start, source.split.end) if source.plain else (0, None)
    with source.binary() as file:
        rfile, above = RFile(file), None
        if any(rows.timestamp is not None for rows in ranges or ()):
            for block in deque(rfile.blocks(0, start), maxlen=1):
                for batch in rfile.entries(block):
                    above = batch[-1]
        batches = chain.from_iterable(map(rfile.entries, rfile.blocks(start, end)))
        for whole in source.tally.within_limit(batches):
            batch = whole.part(0, min(len(whole), source.tally.room))
            kept = [batch]
            if ranges:
                kept, above = list(in_tablets(batch, ranges, above)), batch[-1]
            source.tally.read(len(batch))
            source.tally.dropped("entries that no tablet uses", len(batch) - sum(map(len, kept)))
            yield from kept
