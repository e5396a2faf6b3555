"""Walks a tar stream.

`tarfile` spends longer on each member than a job spends on the mail inside it, and takes an
archive that is cut between two members for a whole one.
"""

import io
import re
import struct
from collections.abc import Iterator
from typing import Any

from isal.isal_zlib import adler32

from mrjobs.errors import UserError
from mrjobs.storage.store import reader_of

_RECORD = 512
# Name, size, checksum, kind, a link's target, the format's mark, and the name's first folders.
_HEADER = struct.Struct("100s 24x 12s 12x 8s B 100s 6s 82x 155s 12x")
_BUFFER = 1 << 20
_FILE, _FOLDER, _ABOUT_ARCHIVE = b"0\x007", b"5D", b"gV"
_HARD_LINK, _SPARSE, _PAX_FIELDS = b"1Sx"
_LONG_NAMES = {ord("L"): b"path", ord("K"): b"linkpath"}  # of the next member, as GNU writes them
_PAX_FIELD = re.compile(rb"^\d+ (path|linkpath|size|GNU\.sparse)[^=]*=(.*)$", re.MULTILINE)


def members(stream: Any, archive: str) -> Iterator[tuple[str, str | None, Any]]:
    """Each member but folders, as (name, hard link's target or None, content or None).

    The content of a small file is bytes, and that of a large one is a stream.
    """
    extended: dict[bytes, bytes] = {}
    has_ended = False
    while header := stream.read(_RECORD):
        # Archives joined with `cat` go on after the zeros that end the first.
        if has_ended := not (header[0] or any(header)):
            continue
        if len(header) < _RECORD:
            break
        name, stated_size, checksum, kind, target, mark, folders = _HEADER.unpack(header)
        try:
            _verify(header, checksum)
            size = abs(int(extended[b"size"])) if b"size" in extended else _number(stated_size)
        except ValueError:
            raise UserError(
                f"{archive} is a damaged tar archive. Get a sound copy of it."
            ) from None
        padding = -size % _RECORD
        content: Any = (
            _read(stream, size, archive)
            if size <= _BUFFER
            else reader_of(_chunks(stream, size, archive))
        )

        if kind == _PAX_FIELDS:
            extended.update(_PAX_FIELD.findall(as_stream(content).read(_BUFFER)))
        elif kind in _LONG_NAMES:
            extended[_LONG_NAMES[kind]] = as_stream(content).read(_BUFFER)
        elif kind not in _ABOUT_ARCHIVE:
            if folders[0] and mark == b"ustar\0":
                name = folders.partition(b"\0")[0] + b"/" + name
            path = _text(extended.get(b"path", name))
            if kind == _SPARSE or b"GNU.sparse" in extended:
                raise UserError(f"{archive}/{path} is a sparse file. Unpack the archive first.")
            if kind in _FILE:
                yield path, None, content
            elif kind == _HARD_LINK:
                yield path, _text(extended.get(b"linkpath", target)), None
            elif kind not in _FOLDER:
                yield path, None, None
            extended.clear()

        while size > _BUFFER and content.read(_BUFFER):
            pass
        stream.read(padding)
    if not has_ended:
        raise _cut_short(archive)


def as_stream(content: Any) -> Any:
    """A member's content, whatever its size, as something to `read`."""
    return io.BytesIO(content) if isinstance(content, bytes) else content


def _read(stream: Any, size: int, archive: str) -> bytes:
    data: bytes = stream.read(size)
    if len(data) < size:
        raise _cut_short(archive)
    return data


def _chunks(stream: Any, size: int, archive: str) -> Iterator[bytes]:
    return (_read(stream, min(_BUFFER, size - at), archive) for at in range(0, size, _BUFFER))


def _verify(header: bytes, checksum: bytes) -> None:
    """The checksum is the sum of the header's bytes, with spaces in its own place."""
    # Adler-32's low half is one more than such a sum, and far quicker than sum().
    total = (adler32(header) & 0xFFFF) - (adler32(checksum) & 0xFFFF) + 8 * 32
    if (total - int(checksum.strip(b"\0 "), 8)) % 65521:
        raise ValueError


def _number(field: bytes) -> int:
    is_binary = field[0] == 0x80  # as GNU writes sizes from 8 GiB
    return int.from_bytes(field[1:]) if is_binary else abs(int(field.strip(b"\0 ") or b"0", 8))


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode("utf-8", "surrogateescape")


def _cut_short(archive: str) -> UserError:
    return UserError(f"{archive} is cut short. Get a sound copy of it.")
