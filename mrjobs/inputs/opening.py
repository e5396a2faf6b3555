"""Opens the splits of a plan, and makes sure that they have not changed."""

import io
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import groupby
from typing import Any, BinaryIO, cast

from mrjobs.errors import UserError
from mrjobs.inputs.folders import cannot_read
from mrjobs.inputs.plan import Split
from mrjobs.inputs.source import HEAD_SIZE, Context, Source
from mrjobs.inputs.tally import BY_GROUP, FILES, Tally
from mrjobs.inputs.threads import overlapped
from mrjobs.inputs.unpack import is_packed, unpack
from mrjobs.storage.remote import changed
from mrjobs.storage.store import File

_DOWNLOADS_AHEAD = 8

Opened = tuple[Split, Any, bytes]  # the split, its stream and the first bytes taken from it


class _Metered(io.RawIOBase):
    """A file that reports the progress of its reading."""

    def __init__(self, file: BinaryIO, tally: Tally) -> None:
        self._file, self._tally = file, tally

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(size)
        self._tally.advance(len(data))
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def open_split(split: Split) -> Any:
    """The whole file that the split is part of, seekable, from its start."""
    if split.offset is None:
        return File(split.location, split.size, split.stamp).open()
    with File(split.location).open() as pack:
        return _from_pack(pack, split)


def _from_pack(pack: BinaryIO, split: Split) -> BinaryIO:
    """One of the small files that were joined for their way to a cluster."""
    pack.seek(split.offset or 0)
    return io.BytesIO(pack.read(split.length))


def sources(splits: Iterable[Split], context: Context) -> Iterator[Source]:
    """Each file in the splits, with archives opened. Empty files are only counted."""
    tally = context.tally
    for split, stream, first in tally.within_limit(_opened(splits, context)):
        done = tally.bytes_read + split.length
        reopen = partial(open_split, split)
        file = Source(split.name, split, context, first, stream, reopen, split.named, True)
        packed = is_packed(first, split.name)
        if split.start == 0 or not packed:
            before = context.found
            for source in tally.within_limit(unpack(file)) if packed else (file,):
                context.source = source
                tally.counters[FILES] += split.start == 0
                if source.first_bytes:
                    yield source
                elif source.name == file.name:  # what a writer leaves on a day without rows
                    context.uncounted += 1
            if split.group and context.found > before:
                tally.counters[BY_GROUP, str(split.group)] += context.found - before
            is_archive = packed and not (context.source and context.source.name == file.name)
            is_barren = is_archive and split.named and context.found == before
            if is_barren and not context.selection.has_patterns:
                raise UserError(f"{split.name} holds nothing that this job can read. Check it.")
        context.source = None
        tally.advance(max(0, done - tally.bytes_read))


def _opened(splits: Iterable[Split], context: Context) -> Iterator[Opened]:
    def kind(split: Split) -> str:
        if split.offset is not None:
            return split.location
        return "local" if split.location[0] == "/" else "remote"

    for key, run in groupby(splits, kind):
        if key == "local":
            for split in run:
                yield from _members(split, context) if split.members else _alone(split, context)
        elif key == "remote":
            for split, file, first in overlapped(_begun, run, _DOWNLOADS_AHEAD, waits=False):
                with closing(file):
                    yield split, _Metered(file, context.tally), first
        else:
            with File(key).open() as pack:
                for split in run:
                    file = _from_pack(pack, split)
                    yield split, file, file.read(HEAD_SIZE)


def _begun(split: Split) -> Opened:
    file = open_split(split)
    return split, file, file.read(HEAD_SIZE)


def _alone(split: Split, context: Context) -> Iterator[Opened]:
    return _local(split, _start_of(split.location, split.name)[0], context.tally)


def _members(combined: Split, context: Context) -> Iterator[Opened]:
    """The files of a combined split, now measured, but for those that the reader takes at once."""
    real, listed_at = os.path.join(combined.location, ""), cast(int, combined.stamp)
    tally, takes = context.tally, context.takes_file
    # Through a descriptor, the system need not follow the whole path for each file.
    folder = _open(combined.location, combined.name)
    try:
        for member in tally.within_limit(combined.members or ()):
            name = combined.name + member
            first, status = _start_of(member, name, folder)
            size, stamp = status.st_size, status.st_mtime_ns
            if stamp > listed_at and stamp <= time.time_ns():  # not merely dated ahead
                raise changed(name)
            if takes and takes(name, first):
                tally.counters[FILES] += 1
                tally.bytes_read += size
                if combined.group:
                    tally.counters[BY_GROUP, str(combined.group)] += 1
            else:
                detail, group = combined.detail, combined.group
                split = Split(name, real + member, size, stamp, detail=detail, group=group)
                yield from _local(split, first, tally)
    finally:
        os.close(folder)
    tally.advance(0)  # reports the progress


def _start_of(path: str, name: str, folder: int | None = None) -> tuple[bytes, os.stat_result]:
    descriptor = _open(path, name, folder)
    try:
        return os.read(descriptor, HEAD_SIZE), os.fstat(descriptor)
    finally:
        os.close(descriptor)


def _local(split: Split, first: bytes, tally: Tally) -> Iterator[Opened]:
    if len(first) == split.size:  # a small file needs no file object
        stream = io.BytesIO(first)
        stream.seek(0, io.SEEK_END)
        yield split, stream, first
        return
    with open(_open(split.location, split.name), "rb") as file:
        _check_unchanged(split, file.fileno())
        yield split, _Metered(file, tally), file.read(HEAD_SIZE)
        _check_unchanged(split, file.fileno())


def _open(path: str, name: str, folder: int | None = None) -> int:
    try:
        return os.open(path, os.O_RDONLY, dir_fd=folder)
    except OSError as error:
        raise cannot_read(name, error) from None


def _check_unchanged(split: Split, descriptor: int) -> None:
    status = os.fstat(descriptor)
    if status.st_size != split.size or split.stamp not in (None, status.st_mtime_ns):
        raise changed(split.name)
