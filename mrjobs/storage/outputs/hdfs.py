"""Output on HDFS: gathered beside its place, then renamed into it."""

import logging
import posixpath
import uuid
from typing import Self

from mrjobs.errors import UserError
from mrjobs.interrupts import signals_held
from mrjobs.storage import hdfs
from mrjobs.storage.outputs import BACKUP, Output
from mrjobs.storage.store import File

log = logging.getLogger(__name__)


class HdfsOutput(Output):
    """A hidden folder beside the output holds the new result, and for a moment the old one."""

    def __enter__(self) -> Self:
        if hdfs.is_pattern(self._name):
            raise UserError(f"Hadoop would take {self._name} for a pattern. Choose a plainer name.")
        if hdfs.path_of(self._name) == "/":
            raise UserError(f"{self._name} is the whole of HDFS. Name a place inside it.")
        self._parent, _, name = self._location.rpartition("/")
        self._staging = f"{self._parent}/.mrjobs-{uuid.uuid4().hex}"
        self._new, self._old = f"{self._staging}/new/{name}", f"{self._staging}/{name}.old"
        if not self._is_folder:
            self._old = self._location + BACKUP
        self._holds_only_copy = False
        self._check()
        self._fs("-mkdir", "-p", posixpath.dirname(self._new))
        return self

    def __exit__(self, *error: object) -> None:
        if self._holds_only_copy:
            log.warning(
                "If %s is missing, the old result is in %s, and the new one in %s.",
                *(self._name, self._old, self._new),
            )
        elif not self._keeps_staged:
            self._store.delete_folder(self._staging)

    def _stage(self, parts: dict[str, File], markers: list[str]) -> None:
        cluster = self._location.removesuffix(hdfs.path_of(self._location)) + "/"
        movable = {n: p for n, p in parts.items() if p.location.startswith(cluster) and p.name == n}
        others = {name: parts.get(name) for name in [*parts, *markers] if name not in movable}
        hdfs.put_folder(f"write {self._name}", others, self._new)
        hdfs.move(f"write {self._name}", [part.location for part in movable.values()], self._new)

    def _commit(self) -> None:
        replaces = self._check()
        with signals_held(self._name):
            if replaces:
                if not self._is_folder:
                    self._fs("-rm", "-f", self._old)
                self._holds_only_copy = True
                self._fs("-mv", self._location, self._old)
            try:
                # Into the parent: moved to its own name, it would go inside a rival's folder.
                self._fs("-mv", self._new, f"{self._parent}/")
            except UserError:
                if replaces:
                    self._fs("-mv", self._old, self._location)
                    self._holds_only_copy = False
                raise
            self._holds_only_copy = False

    def _look(self) -> tuple[File | None, list[str] | None]:
        entries = hdfs.entries(self._location)
        if entries is None:
            return None, None
        if [entry.location for entry in entries] == [self._location]:
            return entries[0], None
        return None, [entry.name_in(self._location) for entry in entries]

    def _fs(self, *arguments: str) -> None:
        hdfs.fs(f"write {self._name}", *arguments)
