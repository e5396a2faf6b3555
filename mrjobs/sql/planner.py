"""What a statement is checked against, and where it leaves the work that it will do."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from mrjobs.sql.catalog import Catalog
from mrjobs.sql.engine import Engine
from mrjobs.sql.hive.aggregates import Plan
from mrjobs.sql.hive.expressions import Statement, has_aggregate
from mrjobs.sql.hive.functions import TABLE_FUNCTIONS
from mrjobs.sql.hive.queries import Translator, parts_of
from mrjobs.sql.hive.sources import Scan
from mrjobs.sql.hive.syntax import tree
from mrjobs.sql.hive.values import Relation, no_rows
from mrjobs.sql.settings import Settings, is_off, is_on
from mrjobs.sql.tables.base import Reading, Table
from mrjobs.sql.tables.changes import Change
from mrjobs.sql.tables.folders import Location

Reads = dict[str, tuple[Table, Reading]]  # by the name of the view that stands for it in DuckDB
_POSITIONS = ("hive.groupby.position.alias", "hive.groupby.orderby.position.alias")


@dataclass
class Planner:
    """Plans one statement. A definition changes the catalog at once; all else waits in actions."""

    engine: Engine
    catalog: Catalog
    settings: Settings
    written: list[Location]  # by the statements before, which have not run yet
    verb: str = ""  # the words that the statement starts with
    is_query: bool = False
    reads: Reads = field(default_factory=dict)  # fetched before the first action
    actions: list[Callable[[], object]] = field(default_factory=list)
    change: Change = field(default_factory=Change)  # collects what the actions do to files

    def later(self, action: Callable[..., object], *arguments: object) -> None:
        """Call `action` when the statement runs, after the whole script has been checked."""
        self.actions.append(partial(action, *arguments))

    def later_on(self, table: Table, action: Callable[..., str], *arguments: object) -> None:
        """As `later`, and print the summary that `action` gives once the statement is committed."""

        def run() -> None:
            summary = f"{table.name}: {action(*arguments)}"
            self.change.afterwards.append(partial(print, summary, file=sys.stderr))

        self.later(run)

    def query(self, node: tree.Query, is_one_of_many: bool = False) -> Relation:
        """Translate a query, and have DuckDB check the result, without reading a row."""
        parts = list(parts_of(node, self.catalog.view, self.catalog.current))
        scans: dict[str, tuple[Table, Scan]] = {}

        def scan(name: tree.TableName) -> Scan:
            table, view = self.catalog.table(name), f"t{len(self.reads) + len(scans)}"
            found = Scan(Relation(f"SELECT * FROM {view}", table.columns), table.partition_width)
            scans[view] = table, found
            return found

        plan = "unknown" if is_one_of_many else _hives_plan(parts, self.settings)
        statement = Statement(plan, is_on(self.settings, *_POSITIONS))
        rows = Translator(self.catalog.view, scan, self.catalog.current, statement).query(node)
        is_filtered, enough = any(map(_has_condition, parts)), _rows_needed(node, parts)
        for view, (table, found) in scans.items():
            table.check_read(self.settings)
            self.engine.db.execute(f"CREATE OR REPLACE VIEW {view} AS {no_rows(table.columns)}")
            reading = Reading(self.settings, enough=enough)
            if table.partition_width:
                reading = Reading(self.settings, found.partitions, is_filtered, enough)
            self.reads[view] = table, reading
        self.engine.db.execute(f"DESCRIBE {rows.sql}")
        return rows

    def unread(self, node: tree.Query) -> Relation:
        """As `query`, for a statement that needs only the columns, and so fetches no table."""
        return replace(self, reads={}).query(node)


def _hives_plan(parts: list[tree.Node], settings: Settings) -> Plan:
    """Whether Hive's cost-based optimiser takes the statement."""
    if is_off(settings, "hive.cbo.enable"):
        return "as written"
    if any(isinstance(p, tree.Query) and p.by_reducer for p in parts):
        return "as written"
    if any(isinstance(p, tree.Named) and p.sample is not None for p in parts):
        return "as written"
    views = [part.call.name for part in parts if isinstance(part, tree.LateralView)]
    aliases = {part.alias for part in parts if isinstance(part, tree.Named | tree.LateralView)}
    if "inline" in views or any(_may_defeat_the_optimiser(part, aliases) for part in parts):
        return "unknown"
    return "as written" if views else "rewritten"


def _may_defeat_the_optimiser(part: tree.Node, tables: set[str]) -> bool:
    if isinstance(part, tree.Reference):  # to a field, which may be of an array of structs
        return len(part.path) > 1 + (part.path[0] in tables)
    if isinstance(part, tree.Select):
        names = [item.aliases or item.expression for item in part.items]
        return any(names.count(name) > 1 for name in names)
    if isinstance(part, tree.Call) and part.name == ".":
        whole = part.arguments[0]
        return not (isinstance(whole, tree.Call) and whole.name in ("max", "min", "named_struct"))
    return isinstance(part, tree.Call) and part.name == "<=>"


def _has_condition(part: tree.Node) -> bool:
    if isinstance(part, tree.Select):
        return bool(part.where or part.having)
    return isinstance(part, tree.Join) and bool(part.on or part.using)


def _rows_needed(node: tree.Query, parts: list[tree.Node]) -> int | None:
    """For `select ... from t limit n`, which need not fetch a whole table."""
    select = node.body
    if node.limit is None or node.order or not isinstance(select, tree.Select):
        return None
    if select != tree.Select(select.items, source=select.source) or has_aggregate(select.items):
        return None
    for part in parts[1:]:
        is_many = isinstance(part, tree.Call) and (part.window or part.name in TABLE_FUNCTIONS)
        if is_many or isinstance(part, tree.Query | tree.Join | tree.LateralView):
            return None
    return node.limit + node.offset
