"""JSON objects with no line end between them, as Amazon Data Firehose writes them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import BinaryIO

from mrjobs.inputs.source import BLOCK_SIZE, HEAD_SIZE, MAX_RECORD_SIZE, Source
from mrjobs.storage.store import reader_of

_JOINT = re.compile(rb"\}[ \t]*\{")
# Outside strings, JSON has `}{` only between two objects. A string cannot hold a line end, so
# a damaged line does not confuse the next.
_UP_TO_A_JOINT = re.compile(
    rb'(?:[^"}\n]++|"(?:[^"\\\n]++|\\.)*+"|\}(?![ \t]*\{))*+(?:\}(?=[ \t]*\{)|[^\n]*+\n)'
)


def separate_objects(source: Source) -> None:
    """If the file's first objects are joined, make the source give each on a line of its own.

    One task then reads the whole file, and in messages an object's number stands for its line.
    """
    head = source.first_bytes
    if not (head.lstrip().startswith(b"{") and _JOINT.search(head)):
        return
    if b"".join(_separated([head])) == head:
        return
    reopen = source.reopen

    @contextmanager
    def reopen_separated() -> Iterator[BinaryIO]:
        with reopen() as file:
            yield reader_of(_separated(iter(partial(file.read, BLOCK_SIZE), b"")))

    rest = () if source.is_small else iter(partial(source.stream.read, BLOCK_SIZE), b"")
    source.stream, source.reopen = reader_of(_separated(chain([head], rest))), reopen_separated
    source.first_bytes, source.plain = source.stream.read(HEAD_SIZE), False


def _separated(chunks: Iterable[bytes]) -> Iterator[bytes]:
    data = b""
    for chunk in chunks:
        data, at, lines = data + chunk, 0, []
        while found := _UP_TO_A_JOINT.match(data, at):
            lines.append(found[0].removesuffix(b"\n"))
            at = found.end()
        yield b"\n".join([*lines, b""])
        data = data[at:]
        if len(data) > MAX_RECORD_SIZE:  # the reader of lines refuses it
            break
    yield data
