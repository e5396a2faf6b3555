"""What every Accumulo reader yields: entries, packed into bytes for the compiled loops."""

import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

# Row, family, qualifier, visibility, timestamp, is a delete marker. The first four name a cell.
# A plain tuple, because a named one takes as long to build as the entry takes to decode.
Entry = tuple[bytes, bytes, bytes, bytes, int, bool]

# The time of text that gives none: the year 2100. Like a server's clock, it is later than times in
# milliseconds and earlier than times in microseconds, but it is the same in every task and run.
UNTIMED = 4_102_444_800_000

LOOPS = "mrjobs.formats.accumulo.loops"

# The timestamp, and the lengths of row, family, qualifier and label. Those four follow it.
HEAD = struct.Struct("<q4I")
_IS_MARKER = 1 << 31  # added to the label's length
_WHOLE_NUMBER = re.compile(rb"[-+]?\d{1,19}")
_UNPRINTABLE = re.compile(rb"[^ -\[\]-~]")
_ESCAPE = re.compile(rb"\\(?:x([0-9A-Fa-f]{2})|(.)|$)", re.DOTALL)


class Batch:
    """Entries in a row. `starts` has the place of each in `data`, and then the last one's end."""

    def __init__(self, data: bytes, starts: Sequence[int]) -> None:
        self._data, self._starts = data, starts

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> "Batch":
        packed = [
            HEAD.pack(time, len(row), len(family), len(name), len(label) + deleted * _IS_MARKER)
            + b"".join((row, family, name, label))
            for row, family, name, label, time, deleted in entries
        ]
        return cls(b"".join(packed), list(accumulate(map(len, packed), initial=0)))

    @property
    def packed(self) -> memoryview:
        return memoryview(self._data)[self._starts[0] : self._starts[-1]]

    def part(self, first: int, end: int) -> "Batch":
        return Batch(self._data, self._starts[first : max(first, end) + 1])

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __iter__(self) -> Iterator[Entry]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Entry:
        start = self._starts[index % len(self)]
        time, *lengths = HEAD.unpack_from(self._data, start)
        ends = list(accumulate((size % _IS_MARKER for size in lengths), initial=start + HEAD.size))
        row, family, name, label = (self._data[ends[n] : ends[n + 1]] for n in range(4))
        return row, family, name, label, time, lengths[3] >= _IS_MARKER


def escape(raw: bytes) -> str:
    r"""Doubles a backslash, and writes any byte outside printable ASCII as \xHH."""
    return _UNPRINTABLE.sub(
        lambda found: b"\\\\" if found[0] == b"\\" else b"\\x%02X" % found[0][0], raw
    ).decode("ascii")


def unescape(text: bytes, literals: bytes = b"\\") -> bytes:
    """Undoes `escape`. A backslash may also come before any of `literals`; else ValueError."""

    def replace(found: re.Match[bytes]) -> bytes:
        if found[1]:
            return bytes([int(found[1], 16)])
        if found[2] and found[2] in literals:
            return found[2]
        raise ValueError("a backslash that starts no escape")

    return _ESCAPE.sub(replace, text) if b"\\" in text else text


def parse_timestamp(text: bytes) -> int:
    if not _WHOLE_NUMBER.fullmatch(text) or not -(1 << 63) <= int(text) < 1 << 63:
        raise ValueError("a timestamp that is not a whole number of 64 bits")
    return int(text)
