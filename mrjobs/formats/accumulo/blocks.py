"""Decompresses an RFile's blocks, and decodes keys, each written relative to the one before."""

import bz2
import importlib
import io
from collections.abc import Callable, Iterator
from typing import Any

from isal import isal_zlib

from mrjobs.formats import native
from mrjobs.formats.accumulo.binary import Damaged, Unreadable
from mrjobs.formats.accumulo.entries import HEAD, LOOPS, Batch, escape
from mrjobs.formats.native import Buffer
from mrjobs.inputs import hadoop_codecs
from mrjobs.inputs.unpack import ZSTD
from mrjobs.storage.store import reader_of

BATCH_SIZE = 1 << 20

_SPARE = bytes(32)
_FAULTS = {
    -1: "a block holds fewer entries than its index gives",
    -2: "a key with an impossible length",
}


def _inflated(stored: io.BytesIO, most: int) -> bytes:
    stream = isal_zlib.decompressobj()
    data = stream.decompress(stored.read(), most)
    return data if stream.eof else b""  # the checksum is at the end


# Each gives the plain bytes, but no more than it is asked for.
_CODECS: dict[bytes, Callable[[Any, int], bytes]] = {
    b"none": io.BytesIO.read,
    b"gz": _inflated,
    b"bzip2": lambda stored, most: bz2.BZ2File(stored).read(most),
    b"zstd": lambda stored, most: importlib.import_module(ZSTD).open(stored).read(most),
    b"snappy": lambda stored, most: reader_of(hadoop_codecs.blocks(stored, True)).read(most),
    b"lz4": lambda stored, most: reader_of(hadoop_codecs.blocks(stored, False)).read(most),
}


def decompress(codec: bytes, stored: bytes, size: int) -> bytes:
    """A block's plain bytes, of which its index says that there are `size`."""
    if codec not in _CODECS:
        raise Unreadable(
            f"is compressed with '{escape(codec[:40])}', which mrjobs cannot read. "
            "Set table.file.compress.type=gz on a clone of the table, and compact it."
        )
    try:
        data = _CODECS[codec](io.BytesIO(stored), size + 1)
    except Exception as error:  # each library has its own
        raise Damaged(f"a {codec.decode()} block does not decompress") from error
    if len(data) != size:
        raise Damaged("a block is not the size that its index gives")
    return data


class Decoder:
    """Turns data blocks into entries. It keeps its buffers from one block to the next."""

    def __init__(self) -> None:
        self._packed = Buffer(2 * BATCH_SIZE)
        self._starts, self._position = Buffer(8 * (BATCH_SIZE // HEAD.size + 2)), Buffer(8)

    def batches(self, data: bytes, count: int) -> Iterator[Batch]:
        """The block's `count` entries, without their values."""
        if count and data[:1] and (data[0] & 0x1F or data[0] & 0x80 and data[1:2] != b"\0"):
            raise Damaged("a block's first key refers to one before it")
        # No key is longer than its block, and a batch lies between two keys.
        room = BATCH_SIZE + 2 * (len(data) + HEAD.size) + len(_SPARE)
        if room > len(self._packed.data):
            self._packed = Buffer(room)
        decode, padded = native.loop(LOOPS, "decode"), data + _SPARE
        packed, starts = self._packed, self._starts
        previous, position = bytes(HEAD.size), 0
        while count > 0:
            packed.data[: len(previous)], self._position.integers[0] = previous, position
            found = decode(padded, len(data), count, packed, BATCH_SIZE, starts, self._position)
            if found in _FAULTS:
                raise Damaged(_FAULTS[found])
            position, count = self._position.integers[0], count - found
            places = memoryview(starts.data[: 8 * (found + 1)]).cast("q")
            previous = packed.data[places[-2] : places[-1]]
            yield Batch(packed.data[: places[-1]], places)
        if position != len(data):
            raise Damaged("a block does not end with its last entry")
