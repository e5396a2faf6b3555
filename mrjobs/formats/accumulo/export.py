"""What `exporttable` says of a table: its files, the rows each one serves, and its settings."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from mrjobs.formats.accumulo.binary import Cursor, Damaged, Unreadable, Unsupported
from mrjobs.formats.accumulo.entries import Batch, Entry

_SCAN_ITERATOR = re.compile(r"table\.iterator\.scan\.[^.]+")
# These drop old versions or merge values, which leaves every cell in place.
_KEEPS_CELLS = re.compile(
    r"org\.apache\.accumulo\.core\.iterators\.(user\.)?"
    r"(VersioningIterator|(Summing|SummingArray|Min|Max)Combiner|BigDecimalCombiner\$\w+)"
)


class RowRange(NamedTuple):
    """The rows of a file that one tablet uses: `after` < row <= `last`, where None is no bound."""

    after: bytes | None
    last: bytes | None
    # A bulk import can give all of a file's entries one new timestamp.
    timestamp: int | None


@dataclass
class Export:
    files: dict[str, list[RowRange]]  # By base name, as copying flattens folders. In row order.
    default_visibility: bytes
    filters: list[str]  # Java classes that scans apply, and that may hide or change cells.


def read_export(metadata: bytes, config: bytes) -> Export:
    """Reads the metadata.bin and the table_config.txt of an exportMetadata.zip."""
    settings = dict(line.partition("=")[::2] for line in config.decode("latin-1").splitlines())
    iterators = [
        value.partition(",")[2].strip()
        for name, value in settings.items()
        if _SCAN_ITERATOR.fullmatch(name)
    ]
    return Export(
        _files(Cursor(metadata)),
        settings.get("table.security.scan.visibility.default", "").encode("latin-1"),
        [name for name in iterators if not _KEEPS_CELLS.fullmatch(name)],
    )


def _files(metadata: Cursor) -> dict[str, list[RowRange]]:
    previous_ends: dict[bytes, bytes | None] = {}
    uses = []
    while metadata.left:
        tablet, family, qualifier, *_ = metadata.key()
        value = metadata.sized()
        if family == b"file":
            uses.append((tablet, qualifier.decode(errors="replace"), value))
        elif (family, qualifier) == (b"~tab", b"~pr"):
            previous_ends[tablet] = value[1:] if value.startswith(b"\1") else None

    if all(b";" in tablet for tablet in previous_ends):
        raise Damaged("the table's last tablet is missing")

    files = defaultdict(list)
    locations: dict[str, str] = {}
    for tablet, location, value in uses:
        if location.startswith("{"):
            raise Unsupported(
                "comes from an Accumulo later than 2.1, whose file ranges mrjobs cannot read"
            )
        name = location.rpartition("/")[2]
        if locations.setdefault(name, location) != location:
            raise Unreadable(
                f"lists two files named {name}. Compact the table and export it again."
            )
        figures = re.fullmatch(rb"\d+,\d+(?:,(?:(\d{1,18})|-\d+))?", value)
        if not figures or tablet not in previous_ends:
            raise Damaged("a tablet's record is incomplete")
        _, has_end, end_row = tablet.partition(b";")
        timestamp = int(figures[1]) if figures[1] else None
        files[name].append(RowRange(previous_ends[tablet], end_row if has_end else None, timestamp))
    return dict(files)


def in_tablets(batch: Batch, ranges: list[RowRange], above: Entry | None = None) -> Iterator[Batch]:
    """The entries of a batch, which is in row order, that a file's tablets still use.

    `above` is the file's entry before the batch.
    """

    def past(row: bytes) -> int:
        return bisect_left(batch, True, key=lambda entry: entry[0] > row)

    lowest, highest = batch[0][0], batch[-1][0]
    first = bisect_left(ranges, True, key=lambda rows: rows.last is None or rows.last >= lowest)
    for after, last, timestamp in ranges[first:]:
        if after is not None and after >= highest:
            break
        start = 0 if after is None or after < lowest else past(after)
        used = batch.part(start, len(batch) if last is None or last >= highest else past(last))
        yield used if timestamp is None else _stamped(used, timestamp, above)


def _stamped(entries: Batch, timestamp: int, above: Entry | None) -> Batch:
    # The file's order still decides between versions of a cell, so its first one must win.
    deleted = {entry[:4]: entry[5] for entry in reversed(list(entries))}
    if above:
        deleted.pop(above[:4], None)
    return Batch.of((*cell, timestamp, is_marker) for cell, is_marker in deleted.items())
