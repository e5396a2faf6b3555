"""Opens the pieces of a plan, and makes sure that they have not changed."""

import io
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import groupby
from typing import Any, BinaryIO, cast

from mrjobs.errors import UserError
from mrjobs.inputs.locations import open_location
from mrjobs.inputs.plan import Piece
from mrjobs.inputs.remote import changed
from mrjobs.inputs.source import HEAD_SIZE, Context, Source
from mrjobs.inputs.tally import BY_GROUP, FILES, Tally
from mrjobs.inputs.unpack import is_packed, unpack

_DOWNLOADS_AHEAD = 8

Opened = tuple[Piece, Any, bytes]  # the piece, its stream and the first bytes taken from it


class _Window(io.RawIOBase):
    """A file inside a pack, or a whole file, read with a report of progress."""

    def __init__(self, file: BinaryIO, piece: Piece, tally: Tally | None = None) -> None:
        self._file, self._tally = file, tally
        self._offset = piece.offset or 0
        self._size = None if piece.offset is None else piece.size
        self._owns_file = tally is None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END and self._size is not None:
            offset, whence = offset + self._size, io.SEEK_SET
        shift = self._offset if whence == io.SEEK_SET else 0
        return self._file.seek(offset + shift, whence) - self._offset

    def read(self, size: int | None = -1) -> bytes:
        size = -1 if size is None else size
        if self._size is not None:
            left = max(0, self._size + self._offset - self._file.tell())
            size = left if size < 0 else min(size, left)
        data = self._file.read(size)
        if self._tally:
            self._tally.advance(len(data))
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if self._owns_file:
            self._file.close()


def open_piece(piece: Piece) -> Any:
    """The whole file that the piece is part of, seekable, from its start."""
    if piece.offset is None:
        return open_location(piece.location, piece.size, piece.stamp)
    window = _Window(open_location(piece.location), piece)
    window.seek(0)
    return window


def sources(pieces: Iterable[Piece], context: Context) -> Iterator[Source]:
    """Each file in the pieces, with archives opened. Empty files are only counted."""
    tally = context.tally
    for piece, stream, first in _opened(pieces, context):
        done = tally.bytes_read + piece.length
        reopen = partial(open_piece, piece)
        file = Source(piece.name, piece, context, first, stream, reopen, piece.named, True)
        packed = is_packed(first)
        if piece.start == 0 or not packed:
            before = tally.records
            for source in unpack(file) if packed else (file,):
                context.source = source
                tally.counters[FILES] += piece.start == 0
                if source.first_bytes:
                    yield source
            if piece.group and tally.records > before:
                tally.counters[BY_GROUP, str(piece.group)] += tally.records - before
            if packed and piece.named and tally.records == before and not _merely_compressed(file):
                raise UserError(f"{piece.name} holds nothing that this job can read. Check it.")
        context.source = None
        tally.advance(max(0, done - tally.bytes_read))


def _merely_compressed(file: Source) -> bool:
    return file.context.source is not None and file.context.source.name == file.name


def _opened(pieces: Iterable[Piece], context: Context) -> Iterator[Opened]:
    def kind(piece: Piece) -> str:
        if piece.offset is not None:
            return piece.location
        return "local" if piece.location[0] == "/" else "remote"

    tally = context.tally
    for key, run in groupby(pieces, kind):
        if key == "local":
            yield from _local(run, context)
        elif key == "remote":
            yield from _remote(run, tally)
        else:
            with open_location(key) as pack:
                for piece in run:
                    window = _Window(pack, piece, tally)
                    window.seek(0)
                    yield piece, window, window.read(HEAD_SIZE)


def _local(pieces: Iterable[Piece], context: Context) -> Iterator[Opened]:
    for listed in pieces:
        files = _members(listed, context) if listed.members else _alone(listed)
        for piece, descriptor, first in files:
            # A small file takes one call, and needs no file object.
            if len(first) == piece.size:
                stream = io.BytesIO(first)
                stream.seek(0, io.SEEK_END)
                yield piece, stream, first
                continue
            _check_unchanged(piece, descriptor)
            with open(descriptor, "rb", closefd=False) as file:
                first += file.read(HEAD_SIZE - len(first))
                yield piece, _Window(file, piece, context.tally), first
            _check_unchanged(piece, descriptor)


def _alone(piece: Piece) -> Iterator[Opened]:
    descriptor = _open(piece.location, piece.name)
    try:
        yield piece, descriptor, os.read(descriptor, HEAD_SIZE)
    finally:
        os.close(descriptor)


def _members(bunch: Piece, context: Context) -> Iterator[Opened]:
    """The files of a bunch, now measured. Each is open until the next is asked for."""
    real, listed_at = os.path.join(bunch.location, ""), cast(int, bunch.stamp)
    drops, dropped, dropped_bytes = context.drops_at_a_glance, 0, 0
    # Through a descriptor, the system need not follow the whole path for each file.
    folder = _open(bunch.location, bunch.name)
    try:
        for member in bunch.members or ():
            name = bunch.name + member
            descriptor = _open(member, name, folder)
            try:
                first = os.read(descriptor, HEAD_SIZE)
                if drops and drops(first):
                    dropped, dropped_bytes = dropped + 1, dropped_bytes + len(first)
                    continue
                status = os.fstat(descriptor)
                stamp = status.st_mtime_ns
                if stamp > listed_at and stamp <= time.time_ns():  # not merely dated ahead
                    raise changed(name)
                piece = Piece(name, real + member, status.st_size, stamp, group=bunch.group)
                yield piece, descriptor, first
            finally:
                os.close(descriptor)
    finally:
        os.close(folder)
    context.tally.counters[FILES] += dropped
    if bunch.group and dropped:
        context.tally.counters[BY_GROUP, str(bunch.group)] += dropped
    context.tally.advance(dropped_bytes)


def _open(path: str, name: str, folder: int | None = None) -> int:
    try:
        return os.open(path, os.O_RDONLY, dir_fd=folder)
    except OSError as error:
        raise UserError(f"cannot read {name}: {error.strerror}.") from None


def _check_unchanged(piece: Piece, descriptor: int) -> None:
    status = os.fstat(descriptor)
    if status.st_size != piece.size or piece.stamp not in (None, status.st_mtime_ns):
        raise changed(piece.name)


def _remote(pieces: Iterable[Piece], tally: Tally) -> Iterator[Opened]:
    from concurrent.futures import Future, ThreadPoolExecutor

    def begin(piece: Piece) -> Opened:
        file = open_piece(piece)
        return piece, file, file.read(HEAD_SIZE)

    def finish(download: Future[Opened]) -> Iterator[Opened]:
        piece, file, first = download.result()
        with closing(file):
            yield piece, _Window(file, piece, tally), first

    threads = ThreadPoolExecutor(_DOWNLOADS_AHEAD)
    begun: deque[Future[Opened]] = deque()
    try:
        for piece in pieces:
            begun.append(threads.submit(begin, piece))
            if len(begun) > _DOWNLOADS_AHEAD:
                yield from finish(begun.popleft())
        while begun:
            yield from finish(begun.popleft())
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
