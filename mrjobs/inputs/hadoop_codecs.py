"""Text that Hadoop, Hive or Spark compressed as `.deflate`, `.snappy` or `.lz4`.

These formats have no signature, so the file's name decides, as it does in Hadoop.
"""

import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO

from mrjobs.storage.store import reader_of

ENDINGS = (".deflate", ".snappy", ".lz4")

_ZLIB_HEADER = re.compile(rb"\x78[\x01\x5e\x9c\xda]")
_CHUNK = 1 << 18
_LARGEST_BLOCK = 1 << 28


def codec_of(name: str, first_bytes: bytes) -> Callable[[BinaryIO], BinaryIO] | None:
    """A function from the file's stream to its decompressed one, if it is such a file.

    Reading from that raises EOFError if the file is cut short, and other errors if it is damaged.
    """
    if not name.endswith(ENDINGS):
        return None
    if name.endswith(".deflate"):
        is_zlib = _ZLIB_HEADER.match(first_bytes)
        return (lambda file: reader_of(_inflated(file))) if is_zlib else None
    # A block begins with its length. Parquet, text and the tools' own formats begin otherwise.
    if first_bytes[:1] != b"\0":
        return None
    return lambda file: reader_of(blocks(file, is_snappy=name.endswith(".snappy")))


def _inflated(file: BinaryIO) -> Iterator[bytes]:
    """One zlib stream after another, as `hadoop fs -getmerge` leaves them."""
    stream = zlib.decompressobj()
    for packed in iter(partial(file.read, _CHUNK), b""):
        while packed:
            stream = zlib.decompressobj() if stream.eof else stream
            yield stream.decompress(packed, 16 * _CHUNK)
            packed = stream.unused_data if stream.eof else stream.unconsumed_tail
    yield stream.flush()
    if not stream.eof:
        raise EOFError


def blocks(file: BinaryIO, is_snappy: bool) -> Iterator[bytes]:
    """Each block is its plain length, and then compressed pieces, each after its own length."""
    import cramjam

    def exactly(size: int) -> bytes:
        if len(data := file.read(size)) < size:
            raise EOFError
        return data

    while first := file.read(1):
        left = int.from_bytes(first + exactly(3))
        while left > 0:
            size = int.from_bytes(exactly(4))
            if max(left, size) > _LARGEST_BLOCK:
                raise ValueError("a block is too long")
            piece, plain = exactly(size), bytearray(left)
            if is_snappy:
                length = cramjam.snappy.decompress_raw_into(piece, plain)
            else:
                length = cramjam.lz4.decompress_block_into(piece, plain, output_len=left)
            yield bytes(plain[:length])
            left -= length
