"""Tables whose rows are in files, in a local folder or under an S3 prefix."""

import gzip
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mrjobs.errors import UserError
from mrjobs.formats.table.result import Description, description_of
from mrjobs.kit.console import counted
from mrjobs.sql.engine import Engine
from mrjobs.sql.hive import text
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.syntax.statements import Definition, PartitionSpec
from mrjobs.sql.hive.values import Column, Relation, no_rows, quote, select_list
from mrjobs.sql.settings import Settings, is_on
from mrjobs.sql.tables.base import DefinedTable, Reading, Writing
from mrjobs.sql.tables.changes import Change
from mrjobs.sql.tables.folders import Location, new_name, shown
from mrjobs.sql.tables.partitions import DEFAULT, Key, Partitions
from mrjobs.sql.tables.serdes.base import SerDe
from mrjobs.storage.store import File

RECURSIVE = ("mapreduce.input.fileinputformat.input.dir.recursive", "mapred.input.dir.recursive")
_CODECS = ("mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec")
_GZIP = "org.apache.hadoop.io.compress.GzipCodec"


@dataclass(eq=False)
class FileTable(DefinedTable):
    """A table of files in one format. Without PARTITIONED BY, its one partition has the key ()."""

    definition: Definition
    location: Location
    serde: SerDe
    partitions: Partitions
    is_private: bool = False  # its files last one run, so nothing else will read them
    file_name: str = ""  # for what it writes; by default, a new name each time
    left_in_place: set[File] = field(default_factory=set)  # by loads that Hive would move

    def __post_init__(self) -> None:
        self.name = str(self.definition.name)
        self.columns = self.serde.columns + self.partitions.columns
        self.partition_width = len(self.partitions.columns)
        if not self.partition_width:
            self.partitions.known[()] = None

    def folder(self, key: Key) -> Location:
        elsewhere = self.partitions.known.get(key)
        return Location(elsewhere) if elsewhere else self.location / self.partitions.folder(key)

    def check_read(self, settings: Settings) -> None:
        if self.location.file():
            raise UserError(f"{self.location} is a file. A table's location is a folder.")
        if not self.partition_width:
            data_files(self.location, settings)

    def load(self, engine: Engine, scratch: Path, reading: Reading) -> str:
        keys = self.partitions.needed(engine, reading)
        found = [(k, file) for k in keys for file in data_files(self.folder(k), reading.settings)]
        if not found:
            self._note_emptiness()
            return no_rows(self.columns)
        rows = self.serde.read(engine, [file for _, file in found], scratch, reading.enough)
        stored = [f"c{i}" for i in range(len(self.serde.columns))]
        values = self.partitions.values([key for key, _ in found], "file_index")
        return f"SELECT {select_list(stored + values)} FROM ({rows})"

    def _note_emptiness(self) -> None:
        if not self.partitions.known and self.location.files():
            reason = f"it has no partitions. To find them, run: msck repair table {self.name};"
        elif self.definition.location and not self.partition_width:
            reason = f"no files in {self.location}"
        else:
            return
        print(f"note: {self.name} is empty: {reason}", file=sys.stderr)

    def check_write(self, writing: Writing) -> list[Column]:
        self.serde.check_write(self.name)
        if self.definition.bucketed and not self.is_private:
            raise Unsupported("writing the buckets of CLUSTERED BY")
        self._is_gzipped(writing.settings)
        given = self.partitions.given(writing.partition)
        dynamic = [column for column in self.partitions.columns if column.name not in given]
        if dynamic != self.partitions.columns[len(given) :]:
            raise UserError("the partition columns with values must come before those without.")
        mode = "hive.exec.dynamic.partition.mode"
        if dynamic and not given and writing.settings.get(mode, "").lower() != "nonstrict":
            raise UserError(f"Hive needs a partition's value here, or first: set {mode}=nonstrict;")
        self.replaced(tuple(given.values()) if not dynamic else None, writing)
        self.check_read(writing.settings)
        return self.serde.columns + dynamic

    def replaced(self, key: Key | None, writing: Writing) -> list[File]:
        """The files that a write to a partition removes. With no key, only the place is checked."""
        folder = self.location if key is None else self.folder(key)
        folder.check_writable(writing.overwrite and key is not None)
        return folder.earlier_result() if writing.overwrite and key is not None else []

    def joined_result(self, key: Key, writing: Writing) -> Description | None:
        """The job's result, if any, to whose folder a write would add rows."""
        return None if writing.overwrite else description_of(self.folder(key).path)

    def _check_like(self, result: Description, written: Path) -> None:
        """Jobs read all the files of a result alike, so rows in another form are refused."""
        names = [column.name for column in self.serde.columns]
        is_tsv, holds = result.format == "tsv", f"{self.location} holds a job's result"
        fits = len(result.columns) == len(names)
        fits &= is_tsv or list(map(str.lower, result.columns)) == names
        if not fits or self.serde.job_format != result.format:
            form = f"{result.format}: {', '.join(result.columns)}"
            raise UserError(f"{holds} ({form}), and these rows differ in form. Use another folder.")
        if is_tsv and any(b"\\" in chunk for chunk in File(str(written)).chunks()):
            raise UserError(
                f"{holds}, which spells NULL and backslashes in its own way. "
                "Leave them out, add NULL DEFINED AS '', or use another folder."
            )

    def _is_gzipped(self, settings: Settings) -> bool:
        if self.is_private or not self.serde.is_text:
            return False
        is_compressed = is_on(settings, "hive.exec.compress.output")
        if is_compressed and _GZIP not in map(settings.get, _CODECS):
            raise Unsupported("hive.exec.compress.output", f"First: set {_CODECS[0]}={_GZIP};")
        return is_compressed

    def write(self, engine: Engine, rows: Relation, writing: Writing) -> str:
        given = tuple(self.partitions.given(writing.partition).values())
        scratch = writing.change.scratch.enter_context(engine.folder())
        counts: list[int] = []
        for key, part in self._by_partition(engine, rows, given):
            path, name = scratch / str(len(counts)), self.file_name or new_name()
            counts.append(self.serde.write(engine, part, path))
            if result := self.joined_result(key, writing):
                self._check_like(result, path)
            if self._is_gzipped(writing.settings):
                path, name = _gzipped(path), f"{name}.gz"
            file = File(str(path))
            writing.change.expendable.add(file)
            self.add(key, {name: file} if counts[-1] or self.file_name else {}, writing)
        parts = f" in {counted(len(counts), 'partition')}" * bool(self.partition_width)
        place = "" if self.is_private else f" to {self.location}"
        return f"wrote {counted(sum(counts), 'row')}{parts}{place}"

    def _by_partition(
        self, engine: Engine, rows: Relation, given: Key
    ) -> Iterator[tuple[Key, Relation]]:
        width = len(self.serde.columns)
        if len(given) == self.partition_width:
            yield given, rows
            return
        shown_values = [text.show(value).sql for value in rows.values()[width:]]
        key = ", ".join(f"coalesce(nullif({sql}, ''), {quote(DEFAULT)})" for sql in shown_values)
        stored = ", ".join(f"c{i}" for i in range(width))
        keyed = f"SELECT {stored}, [{key}] AS key, row_number() OVER () AS place FROM ({rows.sql})"
        # Sorted and numbered, so that DuckDB finds each partition's rows without reading the rest.
        numbered = f"SELECT *, dense_rank() OVER (ORDER BY key) AS part FROM ({keyed})"
        with engine.materialized(f"{numbered} ORDER BY part, place") as table:
            parts = engine.db.execute(f"SELECT DISTINCT part, key FROM {table} ORDER BY part")
            for part, values in parts.fetchall():
                query = f"SELECT {stored} FROM {table} WHERE part = {part}"
                yield (*given, *values), Relation(query, self.serde.columns)

    def add(self, key: Key, files: dict[str, File], writing: Writing) -> None:
        """Have the statement put files into a partition, under these names."""
        folder, old = self.folder(key), self.replaced(key, writing)
        if writing.overwrite:
            folder.empty(old, writing.change)
        writing.change.edits[folder.path].additions.update(files)
        self.partitions.known.setdefault(key, None)

    def check_clear(self, spec: PartitionSpec) -> dict[Key, list[File]]:
        """The files of the matching partitions. One that SQL did not write is an error."""
        return {key: self.folder(key).written_here() for key in self.partitions.matching(spec)}

    def clear(self, spec: PartitionSpec, change: Change) -> list[Key]:
        """Have `change` empty the matching partitions, and give their keys."""
        files = self.check_clear(spec)
        for key in files:
            self.folder(key).empty(files[key], change)
        return list(files)

    def check_unused(self) -> None:
        """Refuse to let a new managed table adopt files that are there already."""
        if found := self.location.file() or next(iter(self.location.files().values()), None):
            raise UserError(
                f"{shown(found)} lies where the new table {self.name} would. "
                "Give the table another name or place."
            )


def data_files(folder: Location, settings: Settings) -> list[File]:
    """The files that a query reads in one table's or partition's folder."""
    files = folder.files(only_committed=True)
    nested = next((name for name in files if "/" in name), None)
    if nested and not is_on(settings, *RECURSIVE):
        # Whether Hive reads these by default depends on its engine and on the query.
        raise UserError(
            f"{folder} has data in a subfolder ({nested}). "
            f"To include it, first run: set {RECURSIVE[0]}=true;"
        )
    return list(files.values())


def _gzipped(path: Path) -> Path:
    with path.open("rb") as plain, gzip.open(f"{path}.gz", "wb", compresslevel=6) as packed:
        shutil.copyfileobj(plain, packed)
    path.unlink()
    return Path(f"{path}.gz")
