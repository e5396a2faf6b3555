"""Checks statements against the tables defined so far, and then runs them."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from sqlglot import exp

from mrjobs.errors import UserError
from mrjobs.sql import display
from mrjobs.sql.engine import Engine, explained
from mrjobs.sql.hive import inserts
from mrjobs.sql.hive.expressions import has_aggregate
from mrjobs.sql.hive.header import header
from mrjobs.sql.hive.queries import Translator
from mrjobs.sql.hive.syntax import only, parse, table_name, unsupported
from mrjobs.sql.hive.values import Relation, Unsupported, select_list
from mrjobs.sql.script import Statement, statements, substitute
from mrjobs.sql.settings import check_setting
from mrjobs.sql.tables.base import Settings, Table
from mrjobs.sql.tables.definition import define

Action = Callable[[], None]


@dataclass(frozen=True)
class _Query:
    rows: Relation
    views: dict[str, Table]  # what it reads, by the name of its view in DuckDB
    settings: Settings
    enough: int | None = None


class Session:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.tables: dict[str, Table] = {}
        self.variables: dict[str, str] = {}
        self.settings: dict[str, str] = {}
        # Each table that was fetched, with the settings then in force and a query for its copy.
        self._copies: list[tuple[Table, Settings, str]] = []
        self._scratch = ExitStack()

    def run(self, script: Iterable[Statement]) -> None:
        """Check every statement, and only then run the first."""
        actions = []
        for statement in script:
            with _located(statement):
                text = substitute(statement.text, self.variables, self.settings)
                if text.lower() in ("quit", "exit"):
                    break
                actions.append((statement, self._plan(text)))
        try:
            for statement, action in actions:
                if action:
                    with _located(statement):
                        action()
        finally:
            self._forget_copies()

    def set(self, name: str, value: str) -> None:
        if name.startswith("hivevar:"):
            self.variables[name.removeprefix("hivevar:")] = value
        else:
            name = name.removeprefix("hiveconf:")
            check_setting(name, value)
            self.settings = {**self.settings, name: value}  # earlier statements keep theirs

    def _plan(self, text: str) -> Action | None:
        """Definitions take effect at once, since they change no data. The rest is deferred."""
        if found := re.fullmatch(r"(?is)set\s+([^=\s]+)\s*=\s*(.*)", text):
            if "\n" in found[2] and not found[1].startswith("hivevar:") or not _is_closed(text):
                raise UserError(f"the value of {found[1]} runs on. Close its quote, or add a `;`.")
            self.set(found[1], found[2])
            return None
        if re.fullmatch(r"(?i)use\s+default", text):
            return None
        if re.fullmatch(r"(?i)show\s+tables", text):
            names = [(name,) for name in sorted(self.tables)]
            return lambda: display.listing(["tab_name"], names)
        word = text.split(None, 1)[0].upper() if text.strip() else ""
        if word in ("UPDATE", "DELETE", "MERGE"):
            raise UserError(
                f"Hive allows {word} only on transactional tables, and an external table is never "
                "one. Use INSERT OVERWRITE with a SELECT of the rows as they should be."
            )
        if word in ("ADD", "ALTER", "ANALYZE", "DFS", "EXPLAIN", "LOAD", "MSCK", "SHOW", "SET"):
            raise Unsupported(f"`{' '.join(text.split()[: 3 if word == 'SHOW' else 2])}`")
        if word.startswith("!"):
            raise Unsupported("a shell command")
        match node := parse(text):
            case exp.Create():
                self._create(node)
            case exp.Drop():
                self._drop(node)
            case exp.Describe():
                only(node, "this")
                columns = self._table(table_name(node.this)).columns
                rows = [(column.name, str(column.type), column.comment) for column in columns]
                return lambda: display.listing(["col_name", "data_type", "comment"], rows)
            case exp.Insert():
                return self._plan_insert(node)
            case exp.Query():
                return self._plan_select(node)
            case _:
                raise unsupported(node)
        return None

    def _table(self, name: str) -> Table:
        if name not in self.tables:
            known = ", ".join(sorted(self.tables))
            advice = (
                f"The tables are: {known}." if known else "Tables last one run; create it first."
            )
            raise UserError(f"there is no table {name}. {advice}")
        return self.tables[name]

    def _create(self, node: exp.Create) -> None:
        table = define(node)
        if table.name in self.tables and not node.args.get("exists"):
            raise UserError(f"the table {table.name} already exists. Drop it first.")
        self.tables.setdefault(table.name, table)

    def _drop(self, node: exp.Drop) -> None:
        if node.kind != "TABLE" or len(node.args["tables"]) != 1:
            raise unsupported(node)
        only(node, "tables", "kind", "exists")
        # Hive ignores a table that is not there, with or without IF EXISTS.
        self.tables.pop(table_name(node.args["tables"][0]), None)

    def _translate(
        self, build: Callable[[Translator], Relation], enough: int | None = None
    ) -> _Query:
        views: dict[str, Table] = {}

        def find_table(name: str) -> Relation:
            table = self._table(name)
            view = f"t{list(self.tables).index(name)}"
            views[view] = table
            return Relation(f"SELECT * FROM {view}", table.columns)

        rows = build(Translator(find_table))
        for view, table in views.items():
            table.check_read(self.settings)
            nulls = select_list([f"NULL::{column.type.duckdb}" for column in table.columns])
            self.engine.db.execute(f"CREATE OR REPLACE VIEW {view} AS SELECT {nulls}")
        self.engine.db.execute(f"DESCRIBE {rows.sql}")
        return _Query(rows, views, self.settings, enough)

    def _plan_select(self, node: exp.Query) -> Action:
        query = self._translate(lambda translator: translator.query(node), _rows_needed(node))
        names = header(node, query.rows.columns, query.settings)

        def select() -> None:
            self._load(query)
            display.result(self.engine, query.rows, names)

        return select

    def _plan_insert(self, node: exp.Insert) -> Action:
        table = self._table(inserts.target(node))
        overwrite = bool(node.args.get("overwrite"))
        query = self._translate(lambda translator: inserts.rows(node, table.columns, translator))
        table.check_write(self.settings, overwrite)

        def insert() -> None:
            self._load(query)
            done = table.write(self.engine, query.rows, query.settings, overwrite)
            print(f"{table.name}: {done}", file=sys.stderr)
            self._forget_copies()  # any table might share the one that was written

        return insert

    def _load(self, query: _Query) -> None:
        for view, table in query.views.items():
            self.engine.db.execute(f"CREATE OR REPLACE VIEW {view} AS {self._copy(table, query)}")

    def _copy(self, table: Table, query: _Query) -> str:
        for fetched, settings, sql in self._copies:
            if fetched is table and settings == query.settings:
                return sql
        scratch = self._scratch.enter_context(self.engine.folder())
        sql = table.load(scratch, query.settings, query.enough)
        if query.enough is None:
            self._copies.append((table, query.settings, sql))
        return sql

    def _forget_copies(self) -> None:
        self._copies.clear()
        self._scratch.close()


def _is_closed(text: str) -> bool:
    return all(statement.terminated for statement in statements(f"{text};"))


def _rows_needed(node: exp.Query) -> int | None:
    """For `select ... from t limit n`, which need not fetch a whole table."""
    parts = {name for name, part in node.args.items() if part}
    if parts != {"expressions", "from_", "limit"}:
        return None
    nested = any(query is not node for query in node.find_all(exp.Query))
    explodes = any(call.name.lower() == "explode" for call in node.find_all(exp.Anonymous))
    if nested or explodes or node.find(exp.Window) or any(map(has_aggregate, node.expressions)):
        return None
    count = node.args["limit"].expression
    return int(count.name) if count and count.is_int else None


@contextmanager
def _located(statement: Statement) -> Iterator[None]:
    where = f"{statement.origin}: " if statement.origin else ""
    try:
        with explained():
            yield
    except RecursionError:
        raise UserError(f"{where}the statement is nested too deeply. Split it with WITH.") from None
    except UserError as error:
        raise UserError(f"{where}{error}") from None
