"""`--warehouse DIR`: a folder of managed tables, with every definition as a Hive script."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from mrjobs.errors import UserError
from mrjobs.sql.catalog import Catalog
from mrjobs.sql.engine import Engine
from mrjobs.sql.hive.queries import View
from mrjobs.sql.hive.syntax.statements import Definition
from mrjobs.sql.hive.values import Column
from mrjobs.sql.script import Statement, statements
from mrjobs.sql.tables.changes import Change
from mrjobs.sql.tables.files import FileTable
from mrjobs.sql.tables.folders import Location, open_text
from mrjobs.storage.store import File

SHAPE = "mrjobs.columns"  # a view's property
_SCRIPT = "definitions.hql"
_HEADING = "-- The tables of this warehouse. `mrjobs sql` writes this file anew as they change.\n"


class Warehouse:
    """Reads and writes `definitions.hql`, from which a run rebuilds its catalog."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self._script = location / _SCRIPT

    def definitions(self) -> list[Statement]:
        return list(statements(self._saved(), str(self._script)))

    def _saved(self) -> str:
        self.location.finish_interrupted()
        if not (file := self._script.file()):
            return _HEADING
        with open_text(file) as script:
            text = script.read()
        if not text.startswith(_HEADING):
            raise UserError(f"{self._script} is not a warehouse's. Choose another folder.")
        return text

    def save(self, catalog: Catalog, change: Change, engine: Engine) -> None:
        """Have `change` write the catalog's definitions, if they differ from the saved ones."""
        text = _HEADING + "".join(f"\n{statement};\n" for statement in _statements(catalog))
        if text != self._saved():
            draft = change.scratch.enter_context(engine.folder()) / _SCRIPT
            draft.write_bytes(text.encode())
            change.edits[self.location.path].additions[_SCRIPT] = File(str(draft))


@contextmanager
def open_warehouse(folder: str) -> Iterator[Warehouse]:
    location = Location(folder)
    if not location.is_local or location.file():
        raise UserError(f"--warehouse takes a local folder, which {folder} is not.")
    os.makedirs(location.path, exist_ok=True)
    lock = os.open(location.path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another run is using the warehouse {folder}. Wait for it.") from None
        yield Warehouse(location)
    finally:
        os.close(lock)


def _statements(catalog: Catalog) -> Iterator[str]:
    """Statements that rebuild the catalog. Locations are absolute, to suit any current folder."""
    yield from (f"create database `{name}`" for name in sorted(catalog.databases - {"default"}))
    views = []
    for name, entry in catalog.lasting.items():
        if isinstance(entry, View):
            views.append(entry)
            continue
        yield _create_table(entry.definition)
        if isinstance(entry, FileTable) and entry.partition_width and entry.partitions.known:
            yield f"alter table {_name(*name)} add" + "".join(_partitions(entry))
    for view in views:
        if view.database in catalog.databases:
            yield f"use `{view.database}`"
        columns = ", ".join(map(_name, view.columns))
        properties = _pairs({SHAPE: view.shape})
        heading = f"create view {_name(*view.name)} ({columns})"
        yield f"{heading}\ntblproperties {properties}\nas {view.text}"
    yield from ["use default"] * bool(views)


def _create_table(table: Definition) -> str:
    kind, storage = "external table" if table.external else "table", table.storage
    lines = [f"create {kind} {_name(*table.name)} {_columns(table.columns)}"]
    if table.partitioned_by:
        lines.append(f"partitioned by {_columns(table.partitioned_by)}")
    if storage.handler:
        lines.append(f"stored by {_text(storage.handler)}")
    elif storage.serde:
        lines.append(f"row format serde {_text(storage.serde)}")
    if storage.properties:
        lines.append(f"with serdeproperties {_pairs(storage.properties)}")
    if not storage.handler:
        lines.append(f"stored as {storage.file_format}")
    if table.location:
        lines.append(f"location {_text(Location(table.location).path)}")
    if table.properties:
        lines.append(f"tblproperties {_pairs(table.properties)}")
    return "\n".join(lines)


def _partitions(table: FileTable) -> Iterator[str]:
    for key, location in sorted(table.partitions.known.items()):
        pairs = zip(table.partitions.columns, key, strict=True)
        values = ", ".join(f"{_name(column.name)} = {_text(value)}" for column, value in pairs)
        place = f" location {_text(Location(location).path)}" if location else ""
        yield f"\n  partition ({values}){place}"


def _columns(columns: list[Column]) -> str:
    def line(column: Column) -> str:
        kind = re.sub(r"([\w$]+):", r"`\1`:", str(column.type))  # a field may be a reserved word
        comment = f" comment {_text(column.comment)}" if column.comment else ""
        return f"\n  {_name(column.name)} {kind}{comment}"

    return f"({','.join(map(line, columns))})"


def _pairs(pairs: dict[str, str]) -> str:
    return f"({', '.join(f'{_text(name)} = {_text(value)}' for name, value in pairs.items())})"


def _name(*parts: str) -> str:
    return ".".join(f"`{part.replace('`', '``')}`" for part in parts)


def _text(text: str) -> str:
    return "'" + re.sub(r"[\x00-\x1f\\';$]", lambda found: f"\\{ord(found[0]):03o}", text) + "'"
