"""Decompresses the blocks of a bzip2 file on several cores, since one is slower than any job.

Each block begins with a marker at any bit, and becomes a stream of its own when it is given
a header and an end. cramjam then takes half the time of Python's `bz2`.
"""

import os
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import cramjam

from mrjobs.inputs.threads import overlapped
from mrjobs.storage.store import reader_of

_BLOCK, _END = 0x314159265359, 0x177245385090  # 48 bits, before a checksum of 32
_CHUNK = 1 << 20
_LONGEST_BLOCK = 4 << 20
_THREADS = min(os.cpu_count() or 1, 4)  # a block may expand to 45 MB


class _Bits(NamedTuple):
    """From a marker up to the next one."""

    value: int
    length: int

    def at(self, start: int, length: int) -> int:
        if start + length > self.length:
            raise EOFError
        return self.value >> (self.length - start - length) & ((1 << length) - 1)


def open(packed: BinaryIO) -> BinaryIO:
    """The plain bytes of a bzip2 file, as `bz2.open` gives them."""
    return reader_of(_blocks(packed))


def _blocks(packed: BinaryIO) -> Iterator[bytes]:
    checksum, failed, bits = 0, None, _Bits(0, 0)
    sections = _sections(packed)
    for bits, data in overlapped(lambda one: (one, _decompressed(one)), sections, _THREADS):
        if failed:  # a block may hold a marker by chance, about once in 20 TB
            bits = _Bits(failed.value << bits.length | bits.value, failed.length + bits.length)
            if (data := _decompressed(bits)) is None:
                raise ValueError("a block is damaged")
        failed = None
        if bits.at(0, 48) == _END:
            if bits.at(48, 32) != checksum:
                raise ValueError("a block is missing")
            checksum = 0
        elif data is None:
            failed = bits
        else:
            checksum = (checksum << 1 & 0xFFFFFFFF | checksum >> 31) ^ bits.at(48, 32)
            yield data
    after_the_end = bits.value & ((1 << max(0, bits.length - 80) // 8 * 8) - 1)
    if bits.at(0, 48) != _END or after_the_end:
        raise EOFError


def _decompressed(bits: _Bits) -> bytes | None:
    if bits.length < 80 or bits.at(0, 48) == _END:
        return None
    padding = -bits.length % 8
    stream = (bits.value << 80 | _END << 32 | bits.at(48, 32)) << padding
    try:
        return bytes(cramjam.bzip2.decompress(b"BZh9" + stream.to_bytes((bits.length + 87) // 8)))
    except cramjam.DecompressionError:
        return None


def _sections(packed: BinaryIO) -> Iterator[_Bits]:
    data, start = packed.read(_CHUNK), 32  # in bits: the first marker follows "BZh9"
    while True:
        for end in _markers(data):
            if end > start:
                yield _cut(data, start, end)
                start = end
        data, start = data[start // 8 :], start % 8
        if len(data) > _LONGEST_BLOCK:
            raise ValueError("a block is damaged")
        if not (more := packed.read(_CHUNK)):
            yield _cut(data, start, len(data) * 8)
            return
        data += more


def _markers(data: bytes) -> list[int]:
    found = []
    for marker in (_BLOCK, _END):
        for shift in range(8):
            middle, at = (marker << (8 - shift)).to_bytes(7)[1:6], 0
            while (at := data.find(middle, at + 1)) > 0:
                start = (at - 1) * 8 + shift
                if start + 48 <= len(data) * 8 and _cut(data, start, start + 48).value == marker:
                    found.append(start)
    return sorted(found)


def _cut(data: bytes, start: int, end: int) -> _Bits:
    value = int.from_bytes(data[start // 8 : (end + 7) // 8]) >> (-end % 8)
    return _Bits(value & ((1 << (end - start)) - 1), end - start)
