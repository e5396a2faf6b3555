"""The statements that change a table's rows: INSERT, UPDATE, DELETE, TRUNCATE and LOAD DATA."""

import os

from mrjobs.errors import UserError
from mrjobs.kit.console import counted
from mrjobs.sql.hive.casts import cast
from mrjobs.sql.hive.expressions import Scope, Statement
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.syntax.statements import Directory, Insert, StatementParser
from mrjobs.sql.hive.syntax.tree import Call, Cast, Item, Named, Query, Reference, Select
from mrjobs.sql.hive.types import BOOLEAN
from mrjobs.sql.hive.values import NULL, Column, Relation, Value, position_of, select_list
from mrjobs.sql.planner import Planner
from mrjobs.sql.settings import is_on
from mrjobs.sql.tables.base import Table, Writing
from mrjobs.sql.tables.definition import directory_table
from mrjobs.sql.tables.files import FileTable
from mrjobs.sql.tables.folders import Location, new_name, shown

_SIGNATURES = {"textfile": b"", "parquet": b"PAR1", "orc": b"ORC"}


def insert(planner: Planner, inserts: list[Insert]) -> None:
    """The inserts of one statement, which all see the tables as they were before it."""
    for node in inserts:
        writing = Writing(planner.settings, planner.change, node.overwrite, node.partition)
        if isinstance(node.target, Directory):
            assert isinstance(node.rows, Query)
            rows = planner.query(node.rows, len(inserts) > 1)
            table: Table = directory_table(node.target, rows.columns)
            write(planner, table, Relation(rows.sql, table.check_write(writing)), writing)
        else:
            table = planner.catalog.table(node.target)
            rows = _stored_rows(planner, node, table.check_write(writing), len(inserts) > 1)
            write(planner, table, rows, writing)


def write(planner: Planner, table: Table, rows: Relation, writing: Writing) -> None:
    """Have the statement store rows that are in the table's own types."""
    planner.engine.db.execute(f"DESCRIBE {rows.sql}")  # which checks the conversions too
    planner.written += [table.location] if isinstance(table, FileTable) else []
    planner.later_on(table, table.write, planner.engine, rows, writing)


def _stored_rows(
    planner: Planner, node: Insert, columns: list[Column], is_one_of_many: bool
) -> Relation:
    """`columns` are the table's, less the partition columns that the statement gives values."""
    names = node.columns or [column.name for column in columns]
    if len({position_of(name, columns) for name in names}) < len(names):
        raise UserError(f"the insert names a column twice: {', '.join(names)}.")

    def stored(values: list[Value]) -> list[str]:
        if len(values) != len(names):
            counts = f"{len(values)} value(s) for {len(names)} column(s)"
            raise UserError(f"the insert has {counts}: {', '.join(names)}.")
        given = dict(zip(names, values, strict=True))
        return [cast(given.get(column.name, NULL), column.type).sql for column in columns]

    if isinstance(node.rows, Query):
        query = planner.query(node.rows, is_one_of_many)
        return Relation(f"SELECT {select_list(stored(query.values()))} FROM ({query.sql})", columns)
    scope = Scope([], lambda query, _: planner.query(query), Statement("rewritten", False))
    tuples = [stored([scope.value(value) for value in row]) for row in node.rows]
    values = ", ".join(f"({', '.join(row)})" for row in tuples)
    header = ", ".join(f"c{i}" for i in range(len(columns)))
    return Relation(f"SELECT * FROM (VALUES {values}) given({header})", columns)


def update_or_delete(planner: Planner, parser: StatementParser) -> None:
    """Both are carried out as an INSERT OVERWRITE of the rows as they should be."""
    name, verb = parser.table_name(), planner.verb.split()[0].upper()
    is_update = verb == "UPDATE" and parser.expect("set")
    values = parser.pairs(parser.name, "=", parser.expression) if is_update else {}
    where = parser.after("where", parser.expression) or Value("true", BOOLEAN, constant=True)
    parser.finish()
    table, is_hit = planner.catalog.file_table(name), Call("is true", [where])
    if not is_on(table.definition.properties, "transactional"):
        raise UserError(
            f"Hive allows {verb} only on transactional tables, and {table.name} is none. "
            "Use INSERT OVERWRITE with a SELECT of the rows as they should be."
        )
    if table.partition_width:
        raise Unsupported(f"{verb} of a partitioned table")
    items = [Item(Reference([column.name]), []) for column in table.columns]
    for column, value in values.items():
        at = position_of(column, table.columns)
        new = Cast(value, table.columns[at].type)
        items[at].expression = Call("if", [is_hit, new, Reference([column])])
    kept = None if is_update else Call("not", [is_hit])
    query = Query(Select(items, source=Named(name, name.table), where=kept))
    insert(planner, [Insert(name, query, True, {}, [])])


def truncate(planner: Planner, parser: StatementParser) -> None:
    table, partition = planner.catalog.file_table(parser.table_name()), parser.partition()
    if table.definition.external:
        raise UserError(f"Hive truncates only managed tables, and {table.name} is external.")
    table.check_clear(partition)
    planner.later(table.clear, partition, planner.change)


def load(planner: Planner, parser: StatementParser) -> None:
    """LOAD DATA, which moves files into a table, or with LOCAL copies them."""
    move = parser.expect("local inpath", "inpath") == "inpath"
    source = Location(parser.string())
    overwrite = parser.expect("overwrite into table", "into table") != "into table"
    table = planner.catalog.file_table(parser.table_name())
    writing = Writing(planner.settings, planner.change, overwrite, parser.partition())
    is_plain_move = move and not (overwrite or table.partition_width)
    if is_plain_move and source.file() in table.location.files().values():
        return  # Hive would move the file to where it is
    _check_load(table, source, writing)
    if not any(map(source.overlaps, planner.written)):
        source.to_load()
    planner.written.append(table.location)
    planner.later_on(table, _load, table, source, writing, move)


def _check_load(table: FileTable, source: Location, writing: Writing) -> None:
    """Refuse a load that cannot succeed, whatever files `source` holds by then."""
    key = table.partitions.whole(writing.partition)
    if (stored := table.definition.storage.file_format) not in _SIGNATURES:
        raise Unsupported(f"LOAD DATA into a table stored as {stored}")
    if table.definition.bucketed:
        raise Unsupported("LOAD DATA into a table with CLUSTERED BY")
    if source.overlaps(table.folder(key)):
        raise UserError(f"{source} overlaps the folder of {table.name}, so it needs no loading.")
    if table.joined_result(key, writing):
        raise UserError(f"{table.folder(key)} holds a job's result. Add rows to it with INSERT.")
    table.replaced(key, writing)


def _load(table: FileTable, source: Location, writing: Writing, move: bool) -> str:
    _check_load(table, source, writing)  # the partition may have been given a place since
    key, change = table.partitions.whole(writing.partition), writing.change
    folder, stored = table.folder(key), table.definition.storage.file_format
    folder.finish_interrupted()  # an earlier load may still have to remove its source
    files = source.to_load()
    for file in files:
        if source.is_local and Location(os.path.realpath(file.location)).overlaps(folder):
            raise UserError(f"{shown(file)} is a link to a file of {table.name}. Leave it out.")
        with file.open() as stream:
            start = stream.read(4)
        if not start.startswith(_SIGNATURES[stored]) or (start, stored) == (b"PAR1", "textfile"):
            raise UserError(f"{shown(file)} does not suit a table stored as {stored}.")
    if move and table.is_private and not table.partitions.known.get(key):
        # The rows end with this run, so the files stay, and later loads take them as gone.
        files, move = [file for file in files if file not in table.left_in_place], False
        if not files:
            raise UserError(f"{source} is loaded already. To load it again, use LOAD DATA LOCAL.")
        change.afterwards.append(lambda: table.left_in_place.update(files))
    for file in files if move else ():
        parent = Location(file.location.removesuffix(file.name))
        if parent.is_local and not os.access(parent.path, os.W_OK):
            raise UserError(f"cannot move {shown(file)}. To copy it, use LOAD DATA LOCAL.")
        change.expendable.add(file)
        change.edits[parent.path].deletions[file.name] = file.stamp
    table.add(key, {f"{new_name()}-{file.name[-100:]}": file for file in files}, writing)
    return f"{'moved' if move else 'copied'} {counted(len(files), 'file')} from {source}"
