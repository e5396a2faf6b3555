"""ALTER TABLE, MSCK REPAIR and ANALYZE."""

import os
from dataclasses import replace
from functools import partial

from mrjobs.errors import UserError
from mrjobs.kit.console import counted
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.syntax.statements import (
    LAZY_SIMPLE,
    Definition,
    PartitionSpec,
    StatementParser,
)
from mrjobs.sql.hive.values import position_of
from mrjobs.sql.planner import Planner
from mrjobs.sql.tables.changes import JOURNALS, Change
from mrjobs.sql.tables.files import FileTable
from mrjobs.sql.tables.folders import Location

_CHANGES = ["add columns", "replace columns", "change column", "change", "rename to"]
_CHANGES += ["set location", "set tblproperties", "set serdeproperties"]


def alter_table(planner: Planner, parser: StatementParser) -> None:
    table = partial(planner.catalog.file_table, parser.table_name())
    if parser.sees("add partition", "add if not exists partition"):
        _add_partitions(planner, parser, table())
    elif parser.sees("drop partition", "drop if exists partition"):
        _drop_partitions(planner, parser, table())
    elif parser.take("recover partitions"):  # EMR's spelling of MSCK REPAIR
        planner.later_on(table(), _find_partitions, table())
    elif words := parser.take(*_CHANGES):
        _redefine(planner, table(), _changed(parser, words, table().definition), words)
    else:
        raise Unsupported(f"`alter table ... {parser.peek().text} {parser.peek(1).text[:30]}`")


def _changed(parser: StatementParser, words: str, old: Definition) -> Definition:
    match words:
        case "add columns":
            return replace(old, columns=old.columns + parser.columns())
        case "rename to":
            return replace(old, name=parser.table_name())
        case "set location":
            return replace(old, location=parser.string())
        case "set tblproperties":
            return replace(old, properties=old.properties | parser.properties())
        case "set serdeproperties":
            storage = replace(old.storage, properties=old.storage.properties | parser.properties())
            return replace(old, storage=replace(storage, serde=storage.serde or LAZY_SIMPLE))
    if (stored := old.storage.file_format) != "textfile":
        raise Unsupported(f"changing the columns of a table stored as {stored}")
    if words == "replace columns":
        return replace(old, columns=parser.columns())
    columns = list(old.columns)
    at, column = position_of(parser.name(), columns), parser.column()
    comment = columns.pop(at).comment
    if place := parser.take("first", "after"):
        at = position_of(parser.name(), columns) + 1 if place == "after" else 0
    columns.insert(at, replace(column, comment=column.comment or comment))
    return replace(old, columns=columns)


def _redefine(planner: Planner, old: FileTable, definition: Definition, words: str) -> None:
    catalog, before = planner.catalog, old.definition
    added = dict(definition.properties.items() - before.properties.items())
    is_label = words == "set tblproperties" and not any("." in name for name in added)
    if old.partition_width and not (is_label or words == "rename to"):
        raise Unsupported("altering a partitioned table, whose partitions keep the old format,")
    if words == "rename to":
        catalog.is_free(definition.name, if_absent=False, temporary=before.temporary)
    catalog.remove(before.name)
    new = catalog.add(definition)
    assert isinstance(new, FileTable)
    new.partitions.known = old.partitions.known
    if words == "rename to" and before.location is None:
        if before.external:
            raise Unsupported("renaming an external table that has no LOCATION")
        root = catalog.temporary_root if before.temporary else catalog.root
        planner.later(_move, old.location, new, root, planner.change)


def _move(folder: Location, table: FileTable, root: Location, change: Change) -> None:
    """Give a managed table the folder that it had under its old name. Both are in `root`."""
    table.check_unused()
    folder.files()  # which finishes any interrupted write, while its paths still hold
    if os.path.exists(folder.path):
        table.location.store.delete_folder(f"{table.location.path}/{JOURNALS}")
        table.location.remove_if_empty()
        if os.path.lexists(table.location.path):
            raise UserError(f"{table.location} is in the way. Give the table another name.")
        old, new = (os.path.relpath(each.path, root.path) for each in (folder, table.location))
        change.edits[root.path].renames[old] = new


def _add_partitions(planner: Planner, parser: StatementParser, table: FileTable) -> None:
    if_absent, places = parser.take("add if not exists", "add") != "add", {}
    while parser.sees("partition"):
        key = table.partitions.whole(parser.partition())
        places[key] = _elsewhere(table, parser.string()) if parser.take("location") else None
    planner.later(table.partitions.add, places, if_absent)


def _elsewhere(table: FileTable, place: str) -> str:
    """A partition's location in full. Hive takes a relative one as inside the table's."""
    stored, is_bucketed = table.definition.storage.file_format, table.definition.bucketed
    if table.is_private and (is_bucketed or stored not in ("textfile", "parquet")):
        # Its files are in a stand-in format, which must not outlast the run.
        kind = "with CLUSTERED BY" if is_bucketed else f"stored as {stored}"
        raise Unsupported(f"a partition's LOCATION in a table {kind}")
    is_relative = not place.startswith(("/", "~")) and ":/" not in place
    return (table.location / place if is_relative else Location(place)).path


def _drop_partitions(planner: Planner, parser: StatementParser, table: FileTable) -> None:
    def drop(spec: PartitionSpec) -> None:
        if not table.definition.external:
            for key in table.clear(spec, planner.change):
                planner.change.afterwards.append(table.folder(key).remove_if_empty)
        for key in table.partitions.matching(spec):
            del table.partitions.known[key]

    parser.take("drop if exists", "drop")
    for spec in parser.several(parser.partition):
        if len(table.partitions.given(spec)) < max(1, len(spec)):
            raise UserError("DROP PARTITION needs a value for each column that it names.")
        planner.later(drop, spec)
    parser.take("purge")


def repair(planner: Planner, parser: StatementParser) -> None:
    """MSCK REPAIR, which adds the partitions whose folders hold files."""
    table = planner.catalog.file_table(parser.table_name())
    planner.later_on(table, _find_partitions, table)


def _find_partitions(table: FileTable) -> str:
    partitions, before = table.partitions, len(table.partitions.known)
    for path in table.location.files(only_committed=True) if table.partition_width else ():
        if (key := partitions.key_of(path)) is None:
            shape = partitions.folder(("VALUE",) * table.partition_width)
            raise UserError(f"{table.location / path} is in no folder like {shape}.")
        partitions.known.setdefault(key, None)
    return f"found {counted(len(partitions.known) - before, 'new partition')}"


def analyze(planner: Planner, parser: StatementParser) -> None:
    """ANALYZE TABLE, which is only checked, because statistics only guide Hive's plans."""
    planner.catalog.table(parser.table_name())
    parser.partition()
    parser.expect("compute statistics")
    if parser.take("noscan", "for columns") and parser.sees_name():
        parser.several(parser.name)
