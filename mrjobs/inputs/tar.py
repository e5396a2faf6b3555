"""Walks a tar stream.

`tarfile` spends longer on each member than a job spends on the mail inside it, and takes an
archive that is cut between two members for a whole one.
"""

import io
import os
import re
from collections.abc import Iterator
from typing import Any
from zlib import adler32

from mrjobs.errors import UserError

_RECORD = 512
_BUFFER = 1 << 20
_FILE, _HARD_LINK, _FOLDER, _SPARSE = b"0\x007", b"1", b"5D", b"S"
_ABOUT_NEXT_MEMBER, _ABOUT_ARCHIVE = b"xLK", b"gV"
_PAX_FIELD = re.compile(rb"^\d+ (path|linkpath|size|GNU\.sparse)[^=]*=(.*)$", re.MULTILINE)


class _Content:
    """A member too big for the buffer."""

    def __init__(self, start: bytes, stream: Any, size: int, archive: str) -> None:
        self._start, self._stream, self._left, self._archive = start, stream, size, archive

    def read(self, size: int) -> bytes:
        size = min(size, self._left)
        data, self._start = self._start[:size], self._start[size:]
        if len(data) < size:
            data += self._stream.read(size - len(data))
        if len(data) < size:
            raise _cut_short(self._archive)
        self._left -= size
        return data


def members(stream: Any, archive: str) -> Iterator[tuple[str, str | None, Any]]:
    """Each member but folders, as (name, hard link's target or None, content or None)."""
    buffer, at = b"", 0
    extended: dict[bytes, bytes] = {}
    while True:
        if len(buffer) - at < _RECORD:
            buffer, at = buffer[at:] + stream.read(_BUFFER), 0
            if len(buffer) < _RECORD:
                raise _cut_short(archive)
        header = buffer[at : at + _RECORD]
        at += _RECORD
        if not header[0] and not any(header):
            # Archives joined with `cat` go on after the zeros that end the first.
            while not buffer[at:].strip(b"\0"):
                buffer, at = stream.read(_BUFFER), 0
                if not buffer:
                    return
            zeros = len(buffer) - at - len(buffer[at:].lstrip(b"\0"))
            at += zeros - zeros % _RECORD
            continue
        size, kind = _size(header, extended, archive), header[156]
        padded = -(-size // _RECORD) * _RECORD
        content: Any
        if padded <= _BUFFER:
            if len(buffer) - at < padded:
                buffer, at = buffer[at:] + stream.read(_BUFFER), 0
                if len(buffer) < padded:
                    raise _cut_short(archive)
            content = io.BytesIO(buffer[at : at + size])
            at += padded
        else:
            content = _Content(buffer[at : at + size], stream, size, archive)

        if kind in _ABOUT_NEXT_MEMBER:
            text = content.read(_BUFFER)
            if kind == ord("x"):
                extended.update(_PAX_FIELD.findall(text))
            else:
                extended[b"path" if kind == ord("L") else b"linkpath"] = text.rstrip(b"\0")
        elif kind not in _ABOUT_ARCHIVE:
            name = header[:100].partition(b"\0")[0]
            if header[345] and header[262] == 0:
                name = header[345:500].partition(b"\0")[0] + b"/" + name
            path = os.fsdecode(extended.get(b"path", name))
            if kind in _SPARSE or b"GNU.sparse" in extended:
                raise UserError(f"{archive}/{path} is a sparse file. Unpack the archive first.")
            if kind in _FILE:
                yield path, None, content
            elif kind in _HARD_LINK:
                target = extended.get(b"linkpath", header[157:257].partition(b"\0")[0])
                yield path, os.fsdecode(target), None
            elif kind not in _FOLDER:
                yield path, None, None
            extended = {}

        if padded > _BUFFER:
            while content.read(_BUFFER):
                pass
            unread = padded - max(size, len(buffer) - at)
            buffer, at = buffer[at + padded :], 0
            if unread > 0 and len(stream.read(unread)) < unread:
                raise _cut_short(archive)


def _size(header: bytes, extended: dict[bytes, bytes], archive: str) -> int:
    try:
        # Adler-32's low half is one more than the sum of the bytes, and far quicker than sum().
        total = adler32(header[156:], adler32(header[:148])) & 0xFFFF
        if (total - 1 + 8 * ord(" ") - int(header[148:156].strip(b"\0 "), 8)) % 65521:
            raise ValueError
        if b"size" in extended:
            return abs(int(extended[b"size"]))
        if header[124] == 0x80:
            return int.from_bytes(header[125:136])
        return abs(int(header[124:136].strip(b"\0 ") or b"0", 8))
    except ValueError:
        raise UserError(f"{archive} is a damaged tar archive. Get a sound copy of it.") from None


def _cut_short(archive: str) -> UserError:
    return UserError(f"{archive} is cut short. Get a sound copy of it.")
