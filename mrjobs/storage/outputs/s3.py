"""Output on S3. It has no rename, so `_SUCCESS` is what says that a folder is whole.

A result is staged whole, and then copied into place by the one run that holds the claim.
"""

import logging
import uuid
from contextlib import suppress
from typing import Self, cast

from mrjobs.errors import UserError
from mrjobs.interrupts import signals_held
from mrjobs.storage.aws import split_s3_uri
from mrjobs.storage.outputs import BACKUP, SUCCESS, Output
from mrjobs.storage.outputs.claim import Claim
from mrjobs.storage.s3 import S3Store
from mrjobs.storage.store import File

log = logging.getLogger(__name__)


class S3Output(Output):
    def __enter__(self) -> Self:
        if not split_s3_uri(self._location)[1]:
            raise UserError(f"{self._name} is a whole bucket. Name a place inside it.")
        # Inside a folder, so that the right to write there is enough. Hadoop skips such a name.
        self._staging = self._location + ("/_" if self._is_folder else ".") + "mrjobs-staging/"
        self._own = f"{self._staging}{uuid.uuid4().hex}"
        self._new = self._own if self._is_folder else f"{self._own}/file"
        store = cast(S3Store, self._store)
        self._claim = Claim(store, f"{self._staging}claim", self._name)
        self._claim.refuse_if_held()
        # What earlier runs have left is out of date once this one has published.
        self._leftovers = [file.location for file in store.list(self._staging)]
        self._at_start: list[File] | None = None
        return super().__enter__()

    def rehearse(self) -> None:
        trial = f"{self._own}/trial"
        self._store.put(trial, [])
        self._store.copy(File(trial), f"{trial}-copy")
        self._store.delete_folder(self._own)

    def __exit__(self, *error: object) -> None:
        try:
            if not self._keeps_staged:
                self._store.delete_folder(self._own)
        except UserError as failure:  # it must not hide how the run ended
            log.warning("warning: %s", failure)
        finally:
            self._claim.release()

    def _commit(self) -> None:
        self._claim.take()
        self._check()
        with signals_held(f"{self._name}. Until then, the whole result is in {self._new}"):
            self._keeps_staged = True
            if self._at_start and not self._is_folder:
                self._store.copy(self._at_start[0], self._location + BACKUP)
            self._copy_into_place()
            self._keeps_staged = False
            with suppress(UserError):  # the result is in place
                self._store.delete(self._leftovers)

    def _copy_into_place(self) -> None:
        store, marker = self._store, f"{self._location}/{SUCCESS}"
        staged = {self._location + f.location[len(self._new) :]: f for f in store.find(self._new)}
        old = [file.location for file in self._at_start or ()]
        store.delete([marker] if marker in old else [])
        for location in sorted(staged, key=lambda location: location == marker):
            self._claim.renew()
            if location == marker:
                store.delete(stale for stale in old if stale not in staged)
            store.copy(staged[location], location)

    def _look(self) -> tuple[File | None, list[str] | None]:
        file, inside = self._store.stat(self._location), self._store.list(self._location)
        if self._is_folder and file and not file.size:
            file = None  # some tools mark a folder with an empty object
        files = [each for each in inside if not each.location.startswith(self._staging)]
        if self._at_start is None:
            self._at_start = [file] if file else files
        elif self._at_start != ([file] if file else files):
            raise UserError(
                f"another run wrote {self._name} while this one ran. Choose another place."
            )
        names = [each.name_in(self._location) for each in files]
        staged = [each.location for each in inside if each.name == SUCCESS and each not in files]
        if staged and names and SUCCESS not in names and not self._overwrite:
            whole = staged[0].removesuffix(f"/{SUCCESS}")
            raise UserError(
                f"{self._name} is unfinished, and its whole result is in {whole}. "
                "Copy that, or run again with --overwrite."
            )
        return file, names or None
