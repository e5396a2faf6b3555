"""A remote file that can seek, and that outlasts transient errors."""

import io
import time
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

from mrjobs.errors import UserError
from mrjobs.storage.locations import shown

RETRY_WAITS = (0.2, 0.5, 1.0, 2.0, 4.0)
_CHEAPER_TO_READ_THAN_TO_SEEK = 1 << 20


class TransientError(Exception):
    """A failure that may not happen on the next try."""


class Download(NamedTuple):
    """A server's answer to a request for a file's bytes."""

    read: Callable[[int], bytes]
    close: Callable[[], object]
    offset: int  # of the first byte; 0 if the server ignores ranges
    size: int | None = None  # of the whole file
    stamp: str | None = None  # changes when the file does
    is_proof: bool = True  # false if the file may change and keep its stamp


class RemoteFile(io.RawIOBase):
    """A broken download goes on from its last byte only if the stamp proves the file the same.

    Otherwise it starts again, and what comes must match the checksum of what came before.
    """

    def __init__(
        self, fetch: Callable[[str, int], Download], uri: str, size: int | None, stamp: object
    ) -> None:
        self._fetch, self._uri, self._name = fetch, uri, shown(uri)
        self._size, self._stamp = size, stamp
        self._download: Download | None = None
        self._position = self._downloaded_to = self._furthest = 0
        self._is_proven = False
        self._began_at = self._checksum = 0  # of the download, where nothing proves it

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            while self._size is None:
                self.read(1 << 20)
            offset += self._size
        self._position = offset + (self._position if whence == io.SEEK_CUR else 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        from urllib3.exceptions import HTTPError  # which would slow the start of every task

        for wait in (0, *RETRY_WAITS):
            if wait:
                time.sleep(wait)
            try:
                data = self._read(len(buffer))
            except (TransientError, HTTPError) as error:
                self._hang_up()
                # Only the kind of a library's error: its text can hold the URL's query.
                kind = type(getattr(error, "reason", None) or error).__name__
                cause = str(error) if isinstance(error, TransientError) else kind
            else:
                buffer[: len(data)] = data
                self._position += len(data)
                return len(data)
        raise UserError(
            f"could not download {self._name} in {len(RETRY_WAITS) + 1} tries ({cause}). "
            "Check the address, or try again later."
        )

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _read(self, size: int) -> bytes:
        if self._size is not None and self._position >= self._size:
            return b""
        if not 0 <= self._position - self._downloaded_to <= _CHEAPER_TO_READ_THAN_TO_SEEK:
            self._hang_up()
            self._began_at = self._downloaded_to = self._position
            self._checksum = 0
        download = self._download or self._connect()
        while True:
            gap = self._position - self._downloaded_to
            data = download.read(min(gap, 1 << 20) or size)
            self._downloaded_to += len(data)
            self._furthest = max(self._furthest, self._downloaded_to if data else 0)
            if not self._is_proven:
                self._checksum = zlib.crc32(data, self._checksum)
            if not data:
                if self._downloaded_to < (self._size or self._furthest):
                    raise TransientError("the connection closed early")
                self._size = self._downloaded_to
            if not data or not gap:
                return data

    def _connect(self) -> Download:
        if self._is_proven:
            self._began_at, self._checksum = self._downloaded_to, 0
        download = self._download = self._fetch(self._uri, self._began_at)
        for known, seen in ((self._stamp, download.stamp), (self._size, download.size)):
            if known is not None and seen is not None and known != seen:
                raise changed(self._name)
        if self._is_proven and download.stamp is None:
            raise TransientError("the answer was another page")
        _pass_over(download, self._began_at - download.offset)
        if _pass_over(download, self._downloaded_to - self._began_at) != self._checksum:
            raise changed(self._name)
        self._is_proven = download.stamp is not None and download.is_proof
        self._stamp = self._stamp or download.stamp
        self._size = download.size if self._size is None else self._size
        return download

    def _hang_up(self) -> None:
        if self._download is not None:
            self._download.close()
            self._download = None


def _pass_over(download: Download, count: int) -> int:
    """Read this many bytes, and give their checksum."""
    checksum = 0
    while count:
        if not (data := download.read(min(count, 1 << 20))):
            raise TransientError("the connection closed early")
        checksum, count = zlib.crc32(data, checksum), count - len(data)
    return checksum


def changed(name: str) -> UserError:
    return UserError(f"{name} changed during the run. Run again once nothing is writing to it.")
