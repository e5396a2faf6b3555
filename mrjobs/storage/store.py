"""One way to list, read, write and delete files, wherever they are."""

import io
import pkgutil
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

from mrjobs.errors import UserError
from mrjobs.storage.account import Account
from mrjobs.storage.locations import scheme_of, shown
from mrjobs.storage.remote import Download, RemoteFile

CHUNK_SIZE = 1 << 20

# By name, so that a task imports only the transport that it uses.
_STORES = {
    "file": "local:LocalStore",
    "s3": "s3:S3Store",
    "http": "web:WebStore",
    "https": "web:WebStore",
    "hdfs": "hdfs:HdfsStore",
}


class File(NamedTuple):
    location: str  # an absolute path or a URI
    size: int | None = None  # unknown for a URL
    stamp: int | str | None = None  # modification time or ETag, to notice a change

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    def name_in(self, folder: str) -> str:
        """Its path below a folder whose listing gave it."""
        return self.location.removeprefix(store_for(folder).canonical(folder).rstrip("/") + "/")

    def open(self, account: Account | None = None) -> BinaryIO:
        return store_for(self.location, account).open(*self)

    def chunks(self, account: Account | None = None) -> Iterator[bytes]:
        with self.open(account) as stream:
            while chunk := stream.read(CHUNK_SIZE):
                yield chunk


class Store:
    """A failure is a UserError that names the location, or on a local disk an OSError."""

    def __init__(self, account: Account | None = None) -> None:
        self.account = account

    def canonical(self, location: str) -> str:
        """The location as listings spell it."""
        return location

    def find(self, location: str) -> Iterable[File]:
        """What an input stands for: a file, those in a folder, or those that a pattern matches."""
        file = self.stat(location)
        return [file] if file else self.list(location)

    def stat(self, location: str) -> File | None:
        """None if the location is missing, or is a folder."""
        raise _unsupported("list", location)

    def list(self, folder: str) -> list[File]:
        """The files at any depth, in order of name. A missing folder has none."""
        raise _unsupported("list", folder)

    def open(
        self, location: str, size: int | None = None, stamp: int | str | None = None
    ) -> BinaryIO:
        """A seekable file. A download resumes if it breaks, and fails if the file has changed."""
        return io.BufferedReader(RemoteFile(self.fetch, location, size, stamp), 64 << 10)

    def fetch(self, uri: str, offset: int) -> Download:
        raise NotImplementedError

    def put(self, location: str, chunks: Iterable[bytes], size: int = 0) -> None:
        """Writes or replaces a file, whole or not at all. `size` is an estimate."""
        raise _unsupported("write to", location)

    def copy(self, file: File, location: str) -> None:
        """As `put`, from a file in any store."""
        self.put(location, file.chunks(self.account), file.size or 0)

    def fill(self, folder: str, files: dict[str, File]) -> None:
        """Makes a new folder, closed to other users, with copies of the files under these names."""
        from concurrent.futures import ThreadPoolExecutor

        def copy(name: str) -> None:
            self.copy(files[name], f"{folder}/{name}")

        # A big file goes in parts side by side anyway, and only this thread hears Ctrl-C.
        big = {name for name, file in files.items() if file.size is None or file.size > 8 << 20}
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(copy, files.keys() - big))
        list(map(copy, big))

    def stamped(self, files: Iterable[File]) -> Iterable[File]:
        """The files with their stamps, where those cost more than a listing does."""
        return files

    def delete(self, locations: Iterable[str]) -> None:
        """Files that are gone already are no error."""
        raise NotImplementedError

    def delete_folder(self, folder: str) -> None:
        self.delete([folder])


def store_for(location: str, account: Account | None = None) -> Store:
    """`account` chooses an AWS profile and region in place of the environment's."""
    scheme = scheme_of(location)
    if scheme not in _STORES:
        raise UserError(f"cannot read {scheme}:// locations. Use a path, s3, http(s) or hdfs.")
    return pkgutil.resolve_name(f"{__package__}.{_STORES[scheme]}")(account)


def _unsupported(action: str, location: str) -> UserError:
    return UserError(f"cannot {action} {shown(location)}. Use a path, s3 or hdfs.")


def reader_of(chunks: Iterable[bytes], buffer_size: int = 64 << 10) -> io.BufferedReader:
    """The chunks as a file to read."""
    return io.BufferedReader(_ChunkStream(chunks), buffer_size)


class _ChunkStream(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._unread = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size
