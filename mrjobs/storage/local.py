"""Paths on this machine, and file:// URIs."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from typing import BinaryIO

from mrjobs.storage.locations import is_uri, local_path
from mrjobs.storage.store import File, Store


class LocalStore(Store):
    def canonical(self, location: str) -> str:
        return os.path.abspath(local_path(location))

    def stat(self, location: str) -> File | None:
        path = self.canonical(location)
        return _described(path) if os.path.exists(path) and not os.path.isdir(path) else None

    def list(self, folder: str) -> list[File]:
        # Not os.walk or rglob, which pass over a folder that they cannot read.
        files: list[File] = []
        with suppress(NotADirectoryError):
            for entry in os.scandir(path) if os.path.exists(path := self.canonical(folder)) else ():
                files += self.list(entry.path) if entry.is_dir() else [_described(entry.path)]
        return sorted(files)

    def open(
        self, location: str, size: int | None = None, stamp: int | str | None = None
    ) -> BinaryIO:
        return open(local_path(location), "rb")

    def put(self, location: str, chunks: Iterable[bytes], size: int = 0) -> None:
        path = self.canonical(location)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        aside = f"{os.path.dirname(path)}/.mrjobs-{os.urandom(8).hex()}"
        try:
            with open(aside, "wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            os.replace(aside, path)
        finally:
            self.delete([aside])

    def fill(self, folder: str, files: dict[str, File]) -> None:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        super().fill(folder, files)

    def stamped(self, files: Iterable[File]) -> Iterable[File]:
        """The files, each stamped with its ctime, which no program can set back as it can mtime."""
        return (file._replace(stamp=os.stat(file.location).st_ctime_ns) for file in files)

    def delete(self, locations: Iterable[str]) -> None:
        for location in locations:
            with suppress(FileNotFoundError):
                os.remove(local_path(location))

    def delete_folder(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(local_path(folder))


def _described(path: str) -> File:
    status = os.stat(path)
    return File(path, status.st_size, status.st_mtime_ns)


def saved(chunks: Iterable[bytes], path: str) -> File:
    """Write a temporary file. Unlike `put`, this neither waits for the disk nor writes aside."""
    with open(path, "wb") as file:
        file.writelines(chunks)
        return File(path, file.tell())


def link_or_copy(file: File, path: str) -> str:
    """Makes `path` a link to a local file, or a copy of a remote one."""
    if is_uri(file.location):
        LocalStore().copy(file, path)
    else:
        os.symlink(os.path.abspath(file.location), path)
    return path
