"""CREATE and DROP of databases, tables and views, and USE."""

from mrjobs.errors import UserError
from mrjobs.sql.catalog import check_name
from mrjobs.sql.hive.queries import View, converted, shape_of
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.syntax.statements import StatementParser, Storage
from mrjobs.sql.hive.syntax.tree import TableName
from mrjobs.sql.hive.values import Column
from mrjobs.sql.planner import Planner
from mrjobs.sql.statements import writes
from mrjobs.sql.tables.base import Writing
from mrjobs.sql.tables.files import FileTable
from mrjobs.sql.warehouse import SHAPE


def create_database(planner: Planner, parser: StatementParser) -> None:
    if_absent, name = parser.take("if not exists"), parser.name()
    parser.after("comment", parser.string)
    if parser.sees("location"):
        raise Unsupported("a database's LOCATION", "Use --warehouse, or external tables.")
    parser.properties("with dbproperties")
    check_name(name)
    if name in planner.catalog.databases and not if_absent:
        raise UserError(f"the database {name} already exists.")
    planner.catalog.databases |= {name}


def drop_database(planner: Planner, parser: StatementParser) -> None:
    parser.take("if exists")  # Hive ignores a missing database either way
    catalog, name = planner.catalog, parser.name()
    if name == "default":
        raise UserError("the database default cannot be dropped.")
    held = catalog.names_in(name)
    if parser.take("cascade", "restrict") != "cascade" and held:
        raise UserError(f"the database {name} holds {held[0]}. Add CASCADE.")
    for each in held:
        _drop(planner, each)
    if name in catalog.databases:
        catalog.databases -= {name}
        planner.change.afterwards.append((catalog.root / f"{name}.db").remove_if_empty)


def use(planner: Planner, parser: StatementParser) -> None:
    planner.catalog.current = planner.catalog.database(parser.name())


def create_table(planner: Planner, parser: StatementParser) -> None:
    catalog, if_absent = planner.catalog, bool(parser.take("if not exists"))
    name, like = parser.table_name(), parser.after("like", parser.table_name)
    definition, query = parser.definition(name), parser.after("as", parser.query)
    parser.finish()
    definition.temporary = "temporary" in planner.verb
    definition.external = "external" in planner.verb
    if not catalog.is_free(name, if_absent, definition.temporary):
        return
    if like:  # as in Hive, the model's TBLPROPERTIES are not copied
        model = catalog.file_table(like).definition
        storage = model.storage if definition.storage == Storage() else definition.storage
        definition.columns, definition.storage = model.columns, storage
        definition.partitioned_by, definition.bucketed = model.partitioned_by, model.bucketed
    if query and (definition.columns or definition.partitioned_by or definition.external):
        raise UserError("in Hive 3, CREATE TABLE AS takes no EXTERNAL, columns or partitions.")
    if rows := planner.query(query) if query else None:
        definition.columns = [Column(column.name, column.type) for column in rows.columns]
    table = catalog.add(definition)
    if isinstance(table, FileTable) and (rows or not (definition.location or definition.external)):
        planner.later(table.check_unused)
    if rows:
        writing = Writing(planner.settings, planner.change, overwrite=False)
        writes.write(planner, table, converted(rows, table.check_write(writing)), writing)


def create_view(planner: Planner, parser: StatementParser) -> None:
    def column() -> str:
        name = parser.name()
        parser.after("comment", parser.string)
        return name

    catalog, if_absent = planner.catalog, bool(parser.take("if not exists"))
    name = parser.table_name().within(catalog.current)
    names = parser.bracketed_list(column) if parser.sees("(") else []
    parser.after("comment", parser.string)
    shape = parser.properties("tblproperties").get(SHAPE)
    parser.expect("as")
    text, query = parser.statement[parser.peek().start :], parser.query()
    parser.finish()
    is_replaced = "replace" in planner.verb and catalog.view(name)
    if not is_replaced and not catalog.is_free(name, if_absent):
        return
    if shape is None:  # else it comes from a warehouse, where its tables may be gone
        rows = planner.unread(query)
        names, shape = names or [each.name for each in rows.columns], shape_of(rows)
        if len(set(names)) != len(rows.columns):
            raise UserError("a view needs a name of its own for each of its columns.")
    catalog.lasting[name] = View(name, text, query, catalog.current, names, shape)


def drop(planner: Planner, parser: StatementParser) -> None:
    parser.take("if exists")  # Hive ignores a missing table either way
    name = parser.table_name()
    parser.take("purge")
    kind = "view" if planner.catalog.view(name) else "table"
    if planner.catalog.get(name) and kind not in planner.verb:
        raise UserError(f"{name} is a {kind}. Use DROP {kind.upper()}.")
    _drop(planner, name)


def _drop(planner: Planner, name: TableName) -> None:
    """Forget a table or view, and delete a managed table's files."""
    found = planner.catalog.remove(name)
    if isinstance(found, FileTable) and not found.definition.external:
        found.check_clear({})
        planner.later(found.clear, {}, planner.change)
        planner.change.afterwards.append(found.location.remove_if_empty)
