"""Brings all the entries of a cell to one reducer, which then sees what a scan would show.

A line for each entry would cost several times what reading it does. So cells are dealt into shards,
and travel in packets. A reducer holds the cells of one shard at a time.
"""

import marshal
import zlib
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator

from mrjobs.inputs.accumulo.entries import Entry

SHARDS = 4096
_BUFFER_BYTES = 96 << 20
_BYTES_PER_ENTRY = 250  # What Python needs for one, besides the bytes of its key.
_MARSHAL_VERSION = 4

Cell = tuple[bytes, bytes, bytes, bytes]


class Dealer:
    """Gives a mapper (shard, packet) pairs to yield."""

    def __init__(self) -> None:
        self._shards: defaultdict[int, list[Entry]] = defaultdict(list)
        self._size = 0

    def deal(self, entries: list[Entry]) -> Iterator[tuple[str, str]]:
        shards, crc32, size = self._shards, zlib.crc32, _BYTES_PER_ENTRY * len(entries)
        for entry in entries:
            key = entry[0] + entry[1] + entry[2] + entry[3]
            shards[crc32(key) % SHARDS].append(entry)
            size += len(key)
        self._size += size
        if self._size > _BUFFER_BYTES:
            yield from self.finish()

    def finish(self) -> Iterator[tuple[str, str]]:
        while self._shards:
            shard, entries = self._shards.popitem()
            yield f"{shard:04}", b64encode(marshal.dumps(entries, _MARSHAL_VERSION)).decode()
        self._size = 0


def resolve(packets: Iterable[str]) -> tuple[list[Cell], int]:
    """The cells of a shard that are there, and the number of those that are deleted."""
    newest: dict[Cell, tuple[int, bool]] = {}
    for packet in packets:
        for entry in marshal.loads(b64decode(packet)):
            # At one timestamp, a delete marker wins: True is more than False.
            cell, version = entry[:4], entry[4:]
            if version > newest.setdefault(cell, version):
                newest[cell] = version
    live = [cell for cell, (_, is_deleted) in newest.items() if not is_deleted]
    return live, len(newest) - len(live)
