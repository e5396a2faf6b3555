"""The statements that only print: SELECT, SHOW, DESCRIBE and !echo."""

import re
from functools import partial

from mrjobs.errors import UserError
from mrjobs.sql import display
from mrjobs.sql.hive.queries import View
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.syntax.statements import LAZY_SIMPLE, StatementParser
from mrjobs.sql.hive.syntax.tree import Item, Named, Query, Select, Star, TableName, Window, walk
from mrjobs.sql.hive.values import Column
from mrjobs.sql.planner import Planner
from mrjobs.sql.settings import Settings, is_off, is_on
from mrjobs.sql.tables.base import DefinedTable, Table
from mrjobs.sql.tables.files import FileTable

Row = tuple[str, str, str]
_UNIQUE_NAMES = "hive.resultset.use.unique.column.names"


def select(planner: Planner, query: Query) -> None:
    rows, planner.is_query = planner.query(query), True
    has_header = is_on(planner.settings, "hive.cli.print.header")
    header = _header(query, rows.columns, planner.settings) if has_header else None
    planner.later(display.result, planner.engine, rows, header)


def _header(query: Query, columns: list[Column], settings: Settings) -> list[str]:
    """The names that Hive prints. Those that it would make up from its plan are refused."""
    items = query.body.items if isinstance(query.body, Select) else []
    if any(isinstance(part, Window) for part in walk([i for i in items if not i.aliases])):
        raise Unsupported("a header for a window function without a name", "Name it with AS.")
    names = [column.name for column in columns]
    if is_off(settings, _UNIQUE_NAMES):
        if len(set(names)) < len(names):
            raise Unsupported("a header with one name twice", "Name the columns with AS.")
        return names
    if not items:
        raise Unsupported("a header for this query", f"Add `set {_UNIQUE_NAMES}=false;`.")
    return [f"{column.table}.{column.name}" if column.table else column.name for column in columns]


def echo(planner: Planner, parser: StatementParser) -> None:
    plain = re.fullmatch(r"!\s*echo((?: +(?!-[neE]+\b)[\w.,:/=+%@-]+)*)", parser.statement)
    if not plain:
        raise Unsupported("a shell command other than !echo of plain words")
    while parser.peek().kind != "end":
        parser.next()
    planner.later(partial(print, *plain[1].split(), flush=True))


def show_names(planner: Planner, parser: StatementParser) -> None:
    """SHOW DATABASES, TABLES or VIEWS. The pattern is a regular expression, with * for any text."""
    catalog, kind = planner.catalog, planner.verb.split()[1].replace("schemas", "databases")
    database = parser.name() if parser.take("in", "from") else catalog.current
    text = parser.string() if parser.take("like") or parser.peek().kind == "string" else "*"
    try:
        pattern = re.compile(text.strip().replace("*", ".*"), re.IGNORECASE)
    except re.error as error:
        raise UserError(f"{text!r} is no pattern of names: {error}.") from None
    names = set(catalog.databases)
    if kind != "databases":
        held = catalog.names_in(catalog.database(database))
        names = {name.table for name in held if kind == "tables" or catalog.view(name)}
    rows = [[name] for name in sorted(names) if pattern.fullmatch(name)]
    planner.later(display.listing, [f"{kind[:-1]}_name"], rows)


def show_partitions(planner: Planner, parser: StatementParser) -> None:
    table, spec = planner.catalog.file_table(parser.table_name()), parser.partition()
    if not table.partition_width:
        raise UserError(f"{table.name} is not partitioned.")

    def show() -> None:
        keys = table.partitions.matching(spec)
        display.listing(["partition"], [[table.partitions.folder(key)] for key in keys])

    planner.later(show)


def show_columns(planner: Planner, parser: StatementParser) -> None:
    columns = _columns_of(planner, parser.table_name())
    planner.later(display.listing, ["field"], [[column.name] for column in columns])


def describe(planner: Planner, parser: StatementParser) -> None:
    is_formatted = parser.peek(1).kind != "end" and parser.take("formatted")
    if parser.peek(3 if parser.sees(".", ahead=1) else 1).kind != "end":
        raise parser.unsupported()
    name = parser.table_name()
    columns = _columns_of(planner, name)
    rows = [(column.name, str(column.type), column.comment) for column in columns]
    if is_formatted:
        rows = _formatted(planner.catalog.get(name), rows)
    planner.later(display.listing, ["col_name", "data_type", "comment"], rows)


def _columns_of(planner: Planner, name: TableName) -> list[Column]:
    if not planner.catalog.view(name):
        return planner.catalog.table(name).columns
    return planner.unread(Query(Select([Item(Star(), [])], source=Named(name, "v")))).columns


def _formatted(found: Table | View | None, columns: list[Row]) -> list[Row]:
    """Hive's sections, less what only a metastore knows: owners, times and statistics."""
    width = len(columns) - (found.partition_width if isinstance(found, Table) else 0)
    rows = [("# col_name", "data_type", "comment"), *columns[:width]]
    if columns[width:]:
        rows += [*_section("Partition Information"), rows[0], *columns[width:]]
    if isinstance(found, View):
        query = " ".join(found.text.split())
        return [*rows, *_section("View Information"), ("Original Query:", query, "")]
    if not isinstance(found, DefinedTable):
        return rows
    definition, storage = found.definition, found.definition.storage
    rows += [*_section("Detailed Table Information"), ("Database:", definition.name.database, "")]
    if isinstance(found, FileTable):
        rows.append(("Location:", found.location.path, ""))
    rows.append(("Table Type:", "EXTERNAL_TABLE" if definition.external else "MANAGED_TABLE", ""))
    rows += _properties("Table Parameters:", definition.properties)
    rows += _section("Storage Information")
    if storage.handler:
        rows.append(("Storage Handler:", storage.handler, ""))
    elif storage.file_format == "textfile":
        rows.append(("SerDe Library:", storage.serde or LAZY_SIMPLE, ""))
    else:
        rows.append(("Stored As:", storage.file_format, ""))
    return rows + _properties("Storage Desc Params:", storage.properties)


def _section(title: str) -> list[Row]:
    return [("", "", ""), (f"# {title}", "", "")]


def _properties(title: str, properties: dict[str, str]) -> list[Row]:
    # Escaped, because a delimiter is often a tab or another control character.
    rows = [("", name, repr(value)[1:-1]) for name, value in sorted(properties.items())]
    return [(title, "", ""), *rows] if rows else []
