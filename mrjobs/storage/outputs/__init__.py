"""Where results go. A result appears whole or not at all, and never over its own input."""

import os
import pkgutil
import re
from collections.abc import Iterable, Iterator
from typing import Self

from mrjobs.errors import UserError
from mrjobs.storage.account import Account
from mrjobs.storage.locations import local_path, scheme_of, shown
from mrjobs.storage.outputs.description import NAME, names_for
from mrjobs.storage.store import File, store_for

SUCCESS = "_SUCCESS"
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"  # the folder of rows whose value is null or empty
BACKUP = "~"  # ends the name under which a replaced file is kept

_OUTPUTS = {"file": "local:LocalOutput", "s3": "s3:S3Output", "hdfs": "hdfs:HdfsOutput"}
# As we, Hadoop and Spark name them, and the checksum that Hadoop keeps beside each.
PART_ENDINGS = r"(?:\.(?:tsv|csv|txt|jsonl?|parquet|gz|bz2|deflate|snappy|lz4|zst))*"
PART = rf"part-(?:[mr]-)?\d{{5}}(?:-[0-9a-f-]{{36}}(?:[-.]c\d+)?)?{PART_ENDINGS}"
HIVE_PART = rf"00\d{{4}}_\d+(?:_copy_\d+)*{PART_ENDINGS}"
SQL_PART = r"part-\d{19}-[0-9a-f]{8}"  # what `mrjobs sql` inserts
_PART_FILE = f"{PART}|{HIVE_PART}|{SQL_PART}{PART_ENDINGS}"
_PART_OR_MARKER = f"{PART}|{SUCCESS}|{NAME}"
_IN_A_RESULT = rf"{_PART_OR_MARKER}|\.(?:{_PART_OR_MARKER})\.crc"


class Unpublished(UserError):
    """A whole result could not be put in place. It is kept, and the message says where."""


class Output:
    """A folder of part files, or one file. It is staged first, and then put in place.

    Entering it refuses, before any work is done, a place that is taken or cannot be written.
    A folder is replaced only if it holds an earlier result. A file is replaced whatever it holds,
    and stays beside the new one as `NAME~`.
    """

    staging: str | None = None  # a local folder to clear if the process is killed
    drafts: str | None = None  # a local folder whose files `publish` moves, and need not copy

    def __init__(
        self, location: str, is_folder: bool, overwrite: bool, account: Account | None
    ) -> None:
        self._name, self._is_folder, self._overwrite = location, is_folder, overwrite
        self._store = store_for(location, account)
        self._location = self._store.canonical(location).rstrip("/")
        self._new = ""  # the staged folder or file
        self._keeps_staged = False  # true while that may be the only whole copy

    def __enter__(self) -> Self:
        self._check()
        return self

    def __exit__(self, *error: object) -> None:
        raise NotImplementedError

    def rehearse(self) -> None:
        """Try a small write, to learn before the run whether the place can be written."""

    def publish(self, parts: list[File], description: bytes = b"", ending: str = "") -> list[File]:
        """Puts the result in place, and says where the parts can now be read.

        In a folder, the names of parts end in `ending`, and markers keep `description`.
        """
        if self._is_folder:
            named = {part_name(number) + ending: part for number, part in enumerate(parts)}
            self._stage(named, [*names_for(description), SUCCESS])
            self._finish()
            return [File(f"{self._location}/{name}", part.size) for name, part in named.items()]
        if len(parts) == 1:
            self._take(parts[0], self._new)
            self._finish()
        else:
            self.write(joined(parts), sum(part.size or 0 for part in parts))
        return parts

    def write(self, chunks: Iterable[bytes], size: int = 0) -> None:
        """Publish one file with these bytes. `size` is their expected number, if known."""
        self._store.put(self._new, chunks, size)
        self._finish()

    def _finish(self) -> None:
        try:
            self._commit()
        except UserError as error:
            raise Unpublished(f"{error}\nThe whole result is in {self._keep_staged()}.") from None

    def _stage(self, parts: dict[str, File], markers: list[str]) -> None:
        for name, part in parts.items():
            self._take(part, f"{self._new}/{name}")
        for name in markers:
            self._store.put(f"{self._new}/{name}", [])

    def _take(self, part: File, location: str) -> None:
        self._store.copy(part, location)

    def _commit(self) -> None:
        raise NotImplementedError

    def _keep_staged(self) -> str:
        """Save the staged result from being cleared away, and give its location."""
        self._keeps_staged = True
        return self._new

    def _look(self) -> tuple[File | None, list[str] | None]:
        """The file at the location, or the names in the folder there. Subfolders' end in "/"."""
        raise NotImplementedError

    def _check(self) -> bool:
        """Refuses to replace what is at the location, or says whether anything is there."""
        file, names = self._look()
        if self._is_folder and file:
            raise UserError(f"{self._name} is a file. Name a folder, or use --merge-to.")
        if not self._is_folder and (names is not None or self._name.endswith("/")):
            raise UserError(f"{self._name} is a folder. Name a file.")
        foreign = sorted(name for name in names or () if not is_in_a_result(name))
        if foreign:
            raise UserError(
                f"{self._name} holds {foreign[0]}, which is no part of an earlier result, so it "
                "is not replaced. Choose another place."
            )
        if (file or names) and not self._overwrite:
            state = "exists" if file else "is not empty"
            raise UserError(
                f"{self._name} {state}. Add --overwrite to replace it, or choose another."
            )
        return file is not None or names is not None


def output_at(location: str, kind: str, overwrite: bool, account: Account | None = None) -> Output:
    """The `Output` for a path or URI. `kind` is "Folder" for part files, or "File"."""
    if location == "-":
        raise UserError("- is no place for output. To print the result, leave the option out.")
    scheme = scheme_of(location)
    if scheme not in _OUTPUTS:
        raise UserError(f"cannot write to {scheme}:// locations. Use a path, s3 or hdfs.")
    output_class = pkgutil.resolve_name(f"{__name__}.{_OUTPUTS[scheme]}")
    return output_class(local_path(location), kind == "Folder", overwrite, account)


def parts_in(folder: str, account: Account | None = None) -> list[File]:
    """A step's part files. Those of failed attempts lie deeper, in `_temporary`."""
    store = store_for(folder, account)
    inside = store.canonical(folder).rstrip("/") + "/"
    files = [file for file in store.list(folder) if file.location == inside + file.name]
    return [file for file in files if file.name[0] not in "_."]


def joined(parts: Iterable[File]) -> Iterator[bytes]:
    for part in parts:
        yield from part.chunks()


def refuse_overlap(output: str, inputs: Iterable[str], listed: Iterable[str] = ()) -> None:
    """Raise UserError if the output lies in an input, or an input lies in the output.

    `inputs` are as the user typed them. `listed` are the files and folders found under them.
    """
    folder = _as_folder(output)
    # A listing spells each place in one way already, but for the host of an HDFS cluster.
    spelled = _as_folder if folder.startswith("hdfs:") else "{}/".format
    places = {spelled(place): place for place in listed}
    places |= {_as_folder(place): place for place in inputs if place != "-"}
    overlapping = [places[at] for at in places if folder.startswith(at) or at.startswith(folder)]
    if overlapping:
        raise UserError(
            f"{output} overlaps {shown(overlapping[0])}. Write the output somewhere else."
        )


def _as_folder(location: str) -> str:
    scheme = scheme_of(location)
    if scheme == "file":
        return os.path.realpath(local_path(location)).rstrip("/") + "/"
    rest = location.partition("://")[2]
    if scheme == "hdfs":
        rest = store_for(location).canonical(location).split("/", 3)[3]
    return f"{scheme}://{rest}".rstrip("/") + "/"


def is_in_a_result(name: str) -> bool:
    """Whether a file of this name belongs to a result folder, and so may be replaced with it."""
    return re.fullmatch(_IN_A_RESULT, name) is not None


def is_part_file(path: str) -> bool:
    return re.fullmatch(_PART_FILE, path.rpartition("/")[2]) is not None


def part_name(number: int) -> str:
    return f"part-{number:05}"
