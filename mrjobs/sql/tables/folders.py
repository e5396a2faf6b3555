"""Hive's rules for the files at a table's location."""

import fnmatch
import importlib
import io
import os
import posixpath
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from mrjobs.errors import UserError
from mrjobs.inputs import hadoop_codecs
from mrjobs.inputs.committed import committed_files
from mrjobs.inputs.unpack import ZSTD, blaming
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.tables.changes import JOURNALS, Change, finish_interrupted
from mrjobs.storage.locations import is_uri, scheme_of
from mrjobs.storage.outputs import HIVE_PART, PART, SQL_PART, description
from mrjobs.storage.store import CHUNK_SIZE, File, reader_of, store_for

_DECOMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".zst": ZSTD}  # the module for each ending
_COMPRESSED = (*_DECOMPRESSORS, *hadoop_codecs.ENDINGS, ".lzo")
_OWN = rf"{SQL_PART}([-.][^/]*)?"
# Also the parts of a job's result, of Spark's, and of Hive's.
_RESULT = rf"{_OWN}|{PART}|{HIVE_PART}"


def new_name() -> str:
    """A unique name for a data file, so that two runs that insert at once keep their rows."""
    return f"part-{time.time_ns()}-{os.urandom(4).hex()}"


class Location:
    """A local folder or an S3 prefix."""

    def __init__(self, name: str) -> None:
        if scheme_of(name) not in ("file", "s3") or not name:
            raise Unsupported(f"the location {name!r}, which is neither on S3 nor local,")
        self.name, self.is_local, self.store = name, scheme_of(name) == "file", store_for(name)
        if name.startswith("file:/"):
            self.path = os.path.abspath("/" + name.removeprefix("file:").lstrip("/"))
        elif self.is_local:
            self.path = os.path.abspath(os.path.expanduser(name))
        else:
            bucket, _, key = name.partition("://")[2].partition("/")
            if not bucket:
                raise UserError(f"{name} names no bucket. Write s3://BUCKET/PREFIX.")
            # As Hadoop does, so that '${DATA}/input' is the same with a slash at the end of DATA.
            self.path = f"s3://{bucket}/{posixpath.normpath(f'/{key}').lstrip('/')}".rstrip("/")

    def __str__(self) -> str:
        return self.name

    def __truediv__(self, inside: str) -> "Location":
        return Location(f"{self.name.rstrip('/')}/{inside}") if inside else self

    def overlaps(self, other: "Location") -> bool:
        one, two = (f"{os.path.realpath(p.path) if p.is_local else p.path}/" for p in (self, other))
        return one.startswith(two) or two.startswith(one)

    def file(self) -> File | None:
        """The file at this location. None if it is a folder, or missing."""
        return None if self.name.endswith("/") else self.store.stat(self.path)

    def files(self, only_committed: bool = False) -> dict[str, File]:
        """The data files at any depth. Hive passes over names that start with _ or a dot.

        With `only_committed`, the markers that Spark and Hive leave in the folder are obeyed.
        """
        listing = self.store.list(self.path)
        if finish_interrupted(listing):
            listing = self.store.list(self.path)
        if only_committed:
            own = (file for file in listing if re.fullmatch(_OWN, file.name))
            listing = sorted({*committed_files(listing), *own})
        named = {file.name_in(self.path): file for file in listing}
        return {name: file for name, file in named.items() if not _is_hidden(name)}

    def finish_interrupted(self) -> None:
        """Finish a statement that was cut short in this folder, without listing its data."""
        finish_interrupted(self.store.list(f"{self.path}/{JOURNALS}"))

    def to_load(self) -> list[File]:
        """The file, the files of the folder, or those that the last part of the path matches."""
        if file := self.file():
            return [file]
        parent, _, pattern = self.path.rpartition("/")
        files = self.files(only_committed=True)
        if not files and set(pattern) & set("*?["):
            beside = Location(parent).files().items()
            files = {n: f for n, f in beside if fnmatch.fnmatchcase(n.split("/")[0], pattern)}
        if not files:
            raise UserError(f"there is no file at {self}. Check the path.")
        if nested := [name for name in files if "/" in name]:
            raise UserError(f"{self} has a subfolder ({nested[0]}), which Hive does not load.")
        return list(files.values())

    def earlier_result(self) -> list[File]:
        """The files that an overwrite may replace. Any other is an error."""
        return self._only(_RESULT, "is no part of an earlier result", "write to another folder")

    def written_here(self) -> list[File]:
        """The files that DROP and TRUNCATE may delete. Any other is an error."""
        return self._only(_OWN, "was not written by `mrjobs sql`", "make the table EXTERNAL")

    def _only(self, pattern: str, fault: str, advice: str) -> list[File]:
        files = self.files()
        for name, file in files.items():
            inside = f"{os.path.realpath(self.path)}/{name}"
            is_linked = self.is_local and os.path.realpath(file.location) != inside
            if is_linked or not re.fullmatch(pattern, name):
                raise UserError(
                    f"this would delete {shown(file)}, which {fault}. Move it away, or {advice}."
                )
        return list(files.values())

    def remove_if_empty(self) -> None:
        """Remove the local folder and its subfolders, where they hold no files."""
        for folder, _, _ in os.walk(self.path, topdown=False) if self.is_local else ():
            with suppress(OSError):
                os.rmdir(folder)

    def check_writable(self, overwrite: bool) -> None:
        if not self.is_local:
            if overwrite and self.path.count("/") == 2:
                raise UserError(f"overwriting {self} would empty the bucket. Give it a prefix.")
            return
        folder = Path(self.path).resolve()
        if overwrite and any(place.is_relative_to(folder) for place in (Path.cwd(), Path.home())):
            raise UserError(
                f"overwriting {self} would empty the current or home folder. "
                "Give the table a folder of its own."
            )
        nearest = next(place for place in (folder, *folder.parents) if place.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise UserError(f"cannot write in {nearest}. Choose another location.")

    def empty(self, old: list[File], change: Change) -> None:
        """Have `change` delete these files of the folder, and the hidden ones about them."""
        edits = change.edits[self.path]
        edits.additions.clear()
        names = [file.name for file in old]
        # Hadoop would hold a new file to the checksum of an old one with its name.
        names += [f".{file.name}.crc" for file in old]
        names += [file.name for file in description.files_in(self.path)] if old else []
        edits.deletions.update(dict.fromkeys(names))


def is_compressed(file: File) -> bool:
    return file.location.endswith(_COMPRESSED)


def _is_hidden(name: str) -> bool:
    return any(part.startswith(("_", ".")) for part in name.split("/"))


def shown(file: File) -> str:
    """A file's name for messages: relative where it is near, and a loaded file's first name."""
    if loaded := re.fullmatch(f"{SQL_PART}-(.+)", file.name):
        return f"the loaded copy of {loaded[1]}"
    is_near = not is_uri(file.location) and file.location.startswith(f"{os.getcwd()}/")
    return os.path.relpath(file.location) if is_near else file.location


@contextmanager
def open_text(file: File) -> Iterator[TextIO]:
    """The file as text in which every kind of line end is \\n."""
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(file.open())
            if is_compressed(file) and stream.peek(1):
                stream = reader_of(_decompressed(file, stream))
            yield stack.enter_context(io.TextIOWrapper(stream, encoding="utf-8-sig"))
    except UnicodeDecodeError:
        message = f"{shown(file)} is not UTF-8 text. Convert it, with iconv for one."
        raise UserError(message) from None


def _decompressed(file: File, stream: Any) -> Iterator[bytes]:
    """As in Hadoop, the file's name says how it is compressed."""
    module = _DECOMPRESSORS.get(os.path.splitext(file.name)[1])
    codec = hadoop_codecs.codec_of(file.name, stream.peek(4))
    if not (codec := importlib.import_module(module).open if module else codec):
        raise Unsupported(f"the compression of {shown(file)}")
    with blaming(shown(file)), codec(stream) as plain:
        yield from iter(lambda: plain.read(CHUNK_SIZE), b"")
