"""Translates FROM: tables, subqueries, joins and lateral views."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from mrjobs.errors import UserError
from mrjobs.sql.hive.expressions import Name, Scope
from mrjobs.sql.hive.functions import FUNCTIONS, TABLE_FUNCTIONS, call
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.syntax.tree import Call, Join, LateralView, Named, Source
from mrjobs.sql.hive.values import Relation, Value, select_list


@dataclass
class PartitionFilter:
    """The tests that WHERE makes of a table's partition columns alone."""

    names: list[str] = field(default_factory=list)  # of those columns, in the tests
    tests: list[str] = field(default_factory=list)

    def offer(self, test: str) -> None:
        used = set(re.findall(r"\br\d+_\d+\b", test))
        if used and used <= set(self.names) and not re.search(r"SELECT|random\(", test):
            self.tests.append(test)


@dataclass(frozen=True)
class Scan:
    """One use of a table or a subquery."""

    rows: Relation
    partition_width: int = 0  # they are the last columns
    partitions: PartitionFilter = field(default_factory=PartitionFilter)


@dataclass(frozen=True)
class From:
    """A translated FROM clause. Its columns' names in DuckDB are unique in the statement."""

    sql: str
    names: list[Name]
    scans: list[Scan] = field(default_factory=list)  # not those that a join may fill with NULLs


def named(relation: Relation, table: str, prefix: str) -> From:
    names = [Name(table, c.name, c.at(f"{prefix}{i}")) for i, c in enumerate(relation.columns)]
    return From(f"({relation.sql}) {prefix}({', '.join(name.value.sql for name in names)})", names)


@dataclass(frozen=True)
class Sources:
    find: Callable[[Named], Scan]
    scope: Callable[[list[Name]], Scope]
    new_prefix: Callable[[], str]

    def translate(self, node: Source) -> From:
        if isinstance(node, Join):
            return self._join(node)
        if isinstance(node, LateralView):
            return self._lateral_view(node)
        scan = self.find(node)
        if node.sample is not None:
            if scan.partition_width:
                raise Unsupported("TABLESAMPLE of a partitioned table", "Use LIMIT.")
            scan = Scan(replace(scan.rows, sql=f"FROM ({scan.rows.sql}) LIMIT {node.sample}"))
        source = named(scan.rows, node.alias, self.new_prefix())
        first = len(source.names) - scan.partition_width
        scan.partitions.names = [name.value.sql for name in source.names[first:]]
        return replace(source, scans=[scan])

    def _lateral_view(self, node: LateralView) -> From:
        source, prefix = self.translate(node.source), self.new_prefix()
        columns = table_function(node.call, node.columns, self.scope(source.names))
        # Side by side, DuckDB pads the shorter arrays with NULLs.
        padding = ["unnest([NULL])"] * node.outer
        items = select_list([value.sql for _, value in columns] + padding, prefix)
        added = [Name(node.alias, n, v.at(f"{prefix}{i}")) for i, (n, v) in enumerate(columns)]
        return From(f"(SELECT *, {items} FROM {source.sql})", source.names + added, source.scans)

    def _join(self, node: Join) -> From:
        if isinstance(node.left, LateralView) or isinstance(node.right, LateralView):
            raise UserError("Hive allows no JOIN beside a LATERAL VIEW. Move it into a subquery.")
        left, right = self.translate(node.left), self.translate(node.right)
        for table in {name.table for name in left.names} & {name.table for name in right.names}:
            raise UserError(f"two tables are called {table}. Give one another name.")
        names, condition = left.names + right.names, "true"
        if node.on:
            condition = self.scope(names).condition(node.on).sql
        elif node.using:
            if node.kind in ("right", "full"):
                raise Unsupported(f"{node.kind.upper()} JOIN with USING", "Write it with ON.")
            pairs = [[_key(side, name) for side in (left, right)] for name in node.using]
            condition = " AND ".join(FUNCTIONS["="](a.value, b.value).sql for a, b in pairs)
            keys, copies = [a for a, _ in pairs], [b for _, b in pairs]
            rest = [name for name in names if name not in keys]
            names = keys + [replace(name, merged=name.merged or name in copies) for name in rest]
        scans = left.scans * (node.kind not in ("right", "full"))
        scans += right.scans * (node.kind in ("inner", "right"))
        sql = f"({left.sql} {node.kind} JOIN {right.sql} ON {condition})"
        return From(sql, left.names if node.kind == "semi" else names, scans)


def _key(side: From, column: str) -> Name:
    found = [name for name in side.names if name.name == column and not name.merged]
    if len(found) != 1:
        raise UserError(f"USING needs one column called {column} on each side.")
    return found[0]


def table_function(node: Call, aliases: list[str], scope: Scope) -> list[tuple[str, Value]]:
    """The name and value of each column that a function such as explode gives."""
    columns = call(node.name, scope.arguments(node), TABLE_FUNCTIONS)
    if aliases and len(aliases) != len(columns):
        raise UserError(f"{node.name} gives {len(columns)} column(s), not {len(aliases)}.")
    names = aliases or [name for name, _ in columns]
    values = [Value(f"unnest({array.sql})", array.type.parts[0]) for _, array in columns]
    return list(zip(names, values, strict=True))
