"""Output on this machine: written beside its place, then renamed into it."""

import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from mrjobs.errors import UserError
from mrjobs.interrupts import signals_held
from mrjobs.storage.outputs import BACKUP, Output
from mrjobs.storage.store import File


class LocalOutput(Output):
    """A hidden folder beside the output holds `new` and `old`. Its lock keeps out other runs."""

    staging: str

    def __enter__(self) -> Self:
        self._location = os.path.realpath(self._name)
        parent, name = os.path.split(self._location)
        self.staging = os.path.join(parent, f".{name[:200]}.mrjobs")
        self._new, self._old = f"{self.staging}/new/result", f"{self.staging}/old"
        self.drafts = f"{self.staging}/new/drafts"
        with self._explained(), ExitStack() as clean_up:
            self._check()
            clean_up.callback(os.close, self._locked_staging())
            clean_up.callback(os.rmdir, self.staging)
            for _ in range(2):  # in case Ctrl-C cuts the first try short
                clean_up.callback(self._clear_staging)
            self._clear_staging()
            self._check()
            os.makedirs(self.drafts)
            self._clean_up = clean_up.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._clean_up.close()

    def publish(self, parts: list[File], description: bytes = b"", ending: str = "") -> list[File]:
        with self._explained():
            return super().publish(parts, description, ending)

    def write(self, chunks: Iterable[bytes], size: int = 0) -> None:
        with self._explained():
            super().write(chunks, size)

    def _take(self, part: File, location: str) -> None:
        if os.path.dirname(part.location) != self.drafts:
            return super()._take(part, location)
        with part.open() as file:
            os.fsync(file.fileno())
        os.makedirs(os.path.dirname(location), exist_ok=True)
        os.rename(part.location, location)

    def _commit(self) -> None:
        with self._explained(), signals_held(self._name):
            if self._check():
                shutil.copymode(self._location, self._new)
                os.rename(self._location, self._old if self._is_folder else self._location + BACKUP)
            os.rename(self._new, self._location)
            shutil.rmtree(self._old, ignore_errors=True)

    def _keep_staged(self) -> str:
        kept = f"{os.path.dirname(self._location)}/.mrjobs-{os.urandom(8).hex()}"
        os.rename(self._new, kept)
        return kept

    def _look(self) -> tuple[File | None, list[str] | None]:
        path = self._location
        if not os.path.isdir(path):
            if os.path.exists(path) and not os.path.isfile(path):
                raise UserError(f"{self._name} is not an ordinary file. Choose another place.")
            return self._store.stat(path), None
        if self._is_folder and (os.path.ismount(path) or f"{os.getcwd()}/".startswith(f"{path}/")):
            raise UserError(f"{self._name} is in use and cannot be replaced. Name a folder in it.")
        is_file = {each.name: each.is_file(follow_symlinks=False) for each in os.scandir(path)}
        return None, [name if is_file[name] else f"{name}/" for name in is_file]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except BlockingIOError:
            raise UserError(
                f"another run is writing {self._name}. Wait, or choose another."
            ) from None
        except OSError as error:
            raise UserError(
                f"cannot write {self._name}: {error.strerror}. Choose another place."
            ) from None

    def _locked_staging(self) -> int:
        while True:
            os.makedirs(self.staging, exist_ok=True)
            lock = os.open(self.staging, os.O_RDONLY | os.O_NOFOLLOW)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(lock).st_nlink:  # else a run that just ended has removed it
                    return lock
            except OSError:
                os.close(lock)
                raise
            os.close(lock)

    def _clear_staging(self) -> None:
        if os.path.exists(self._old) and not os.path.exists(self._location):
            os.rename(self._old, self._location)  # a run was killed between its two renames
        for leftover in (os.path.dirname(self._new), self._old):
            shutil.rmtree(leftover, ignore_errors=True)
