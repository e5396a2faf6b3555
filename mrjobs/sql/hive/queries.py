"""Translates a query: its grouping, windows, order and set operations."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from mrjobs.errors import UserError
from mrjobs.sql.hive.casts import cast, common_size, common_type
from mrjobs.sql.hive.expressions import (
    Grouping,
    Layer,
    Name,
    Scope,
    Statement,
    has_aggregate,
    ordering,
)
from mrjobs.sql.hive.functions import TABLE_FUNCTIONS
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.sources import From, Scan, Sources, named, table_function
from mrjobs.sql.hive.syntax.tree import (
    Call,
    Expression,
    Named,
    Node,
    Query,
    Reference,
    Select,
    SetOperation,
    Star,
    TableName,
    walk,
)
from mrjobs.sql.hive.types import VOID
from mrjobs.sql.hive.values import Column, Relation, Value, select_list

Output = tuple[Column, Value]


@dataclass(frozen=True)
class View:
    """A query that CREATE VIEW has named."""

    name: TableName
    text: str
    query: Query
    database: str  # the current one when it was made
    columns: list[str]
    shape: str  # its query's columns then, since Hive fixes what a * stands for


Views = Callable[[TableName], View | None]


def shape_of(rows: Relation) -> str:
    return ", ".join(column.name for column in rows.columns)


def parts_of(node: object, views: Views, database: str, depth: int = 0) -> Iterator[Node]:
    """Every node of a query, and of the views that it uses."""
    for part in walk(node):
        yield part
        name = part.rows if isinstance(part, Named) else None
        if isinstance(name, TableName) and (view := views(name.within(database))):
            if depth > 40:
                raise UserError(f"the view {view.name} refers to itself.")
            yield from parts_of(view.query, views, view.database, depth + 1)


@dataclass(frozen=True)
class Translator:
    """Turns a parsed query into DuckDB's SQL."""

    views: Views
    scan: Callable[[TableName], Scan]  # called for each use of a table
    database: str
    statement: Statement
    named: dict[str, Callable[[], Relation]] = field(default_factory=dict)  # the queries of WITH
    numbers: Iterator[int] = field(default_factory=itertools.count)

    def query(self, node: Query, outer: Scope | None = None, in_union: bool = False) -> Relation:
        translator = self._with(node.named)
        if isinstance(node.body, Select):
            return translator._select(node.body, node, outer, in_union)
        rows = translator._combined(node.body, outer, in_union)
        source = named(rows, "", self._prefix())
        ending = _ending(node, self.scope(source.names), [name.value for name in source.names])
        items = select_list([name.value.sql for name in source.names])
        return Relation(f"SELECT {items} FROM {source.sql}{ending}", rows.columns)

    def _with(self, queries: dict[str, Query]) -> "Translator":
        """As in Hive, each query sees all the others, also those that come after it."""

        def translate(name: str) -> Relation:
            others = {other: query for other, query in queries.items() if other != name}
            return self._with(others).query(queries[name])

        return replace(self, named=self.named | {n: partial(translate, n) for n in queries})

    def scope(self, names: list[Name], outer: Scope | None = None) -> Scope:
        return Scope(names, self.query, self.statement, outer)

    def _prefix(self) -> str:
        return f"r{next(self.numbers)}_"

    def _find(self, node: Named) -> Scan:
        if isinstance(node.rows, Query):
            return Scan(self.query(node.rows))
        if not node.rows.database and node.rows.table in self.named:
            return Scan(self.named[node.rows.table]())
        name = node.rows.within(self.database)
        if not (view := self.views(name)):
            return self.scan(name)
        rows = replace(self, database=view.database, named={}).query(view.query)
        if shape_of(rows) != view.shape:
            raise UserError(f"the tables of the view {name} have changed. Create it again.")
        pairs = zip(view.columns, rows.columns, strict=True)
        return Scan(Relation(rows.sql, [Column(name, column.type) for name, column in pairs]))

    def _select(self, node: Select, query: Query, outer: Scope | None, in_union: bool) -> Relation:
        sources = Sources(self._find, lambda names: self.scope(names, outer), self._prefix)
        source = sources.translate(node.source) if node.source else From("(SELECT 1)", [])
        scope, sql = self.scope(source.names, outer), source.sql
        if node.where:
            is_joined = isinstance(node.where, Call) and node.where.name == "and"
            parts = node.where.arguments if is_joined else [node.where]  # type: ignore[union-attr]
            tests = [scope.condition(part).sql for part in parts]
            for scan, test in itertools.product(source.scans, tests):
                scan.partitions.offer(test)
            sql += f" WHERE {' AND '.join(tests)}"
        grouping, sets = self._grouping(node, scope)
        inputs = Layer(self._prefix())
        scope = replace(scope, grouping=grouping, window_inputs=inputs, windows=node.windows)
        outputs = _outputs(node, scope)
        if in_union:
            outputs = [(column, value.unfolded or value) for column, value in outputs]
        aliases, having = _unique(outputs), ""
        if node.having:
            # Unlike ORDER BY, HAVING takes a grouped column before an alias of the same name.
            grouped = {n.name for n in source.names if grouping and n.value.sql in grouping.keys}
            visible = {name: value for name, value in aliases.items() if name not in grouped}
            having = f" WHERE {replace(scope, aliases=visible).condition(node.having).sql}"
        if node.distinct and node.group:
            raise Unsupported("SELECT DISTINCT with GROUP BY", "Move one into a subquery.")
        values = [value for _, value in outputs]
        ending = _ending(query, replace(scope, aliases=aliases), values)
        if grouping:
            sql = _grouped(sql, grouping, sets) + having
        if inputs.computed:
            sql = f"(SELECT *, {select_list(inputs.computed, inputs.prefix)} FROM {sql})"
        items = "DISTINCT " * node.distinct + select_list([value.sql for value in values])
        columns = [replace(column, type=value.sized or value.type) for column, value in outputs]
        return Relation(f"SELECT {items} FROM {sql}{ending}", columns)

    def _grouping(self, node: Select, scope: Scope) -> tuple[Grouping | None, list[list[str]]]:
        """The keys, and the sets of them to group by. None for a query that does not aggregate."""
        if not (node.group or node.sets or has_aggregate([node.items, node.windows])):
            if node.having:
                raise UserError("HAVING needs GROUP BY. Use WHERE.")
            return None, []
        values = [scope.value(key) for key in node.group]
        if self.statement.groups_by_position:
            values = [self._at_position(value, node, scope) for value in values]
        elif any(isinstance(value.literal, int) for value in values):
            raise UserError(
                "Hive takes a number in GROUP BY as a constant, not a position. "
                "Repeat the expression there, or first: set hive.groupby.position.alias=true;"
            )
        keys = list(dict.fromkeys(value.sql for value in values))
        sets = [[scope.value(key).sql for key in each] for each in node.sets or []]
        if any(key not in keys for each in sets for key in each):
            raise UserError("each key of GROUPING SETS must also be listed after GROUP BY.")
        if len({frozenset(each) for each in sets}) < len(sets):
            raise Unsupported("a grouping set that comes twice")
        if sets and any(value.constant for value in values):
            raise Unsupported("a constant among the keys of ROLLUP, CUBE or GROUPING SETS")
        results, inputs = Layer(self._prefix(), list(keys)), Layer(self._prefix(), list(keys))
        return Grouping(results, inputs, keys, bool(sets)), sets or [keys]

    def _at_position(self, key: Value, node: Select, scope: Scope) -> Value:
        if not isinstance(key.literal, int):
            return key
        if not 1 <= key.literal <= len(node.items):
            raise UserError(f"GROUP BY {key.literal}: there is no such column.")
        return scope.value(node.items[key.literal - 1].expression)

    def _combined(
        self, node: Select | SetOperation | Query, outer: Scope | None, in_union: bool = True
    ) -> Relation:
        if not isinstance(node, SetOperation):
            return self.query(node if isinstance(node, Query) else Query(node), outer, in_union)
        left, right = self._combined(node.left, outer), self._combined(node.right, outer)
        if len(left.columns) != len(right.columns):
            raise UserError(f"the two sides of {node.operator} differ in their number of columns.")
        columns = [
            Column(column.name, common_size([a, b]) or common_type([a.type, b.type], "union"))
            for column, a, b in zip(left.columns, left.values(), right.values(), strict=True)
        ]
        sides = [f"({converted(side, columns).sql})" for side in (left, right)]
        return Relation(f" {node.operator} ".join(sides), columns)


def converted(relation: Relation, columns: list[Column]) -> Relation:
    pairs = zip(relation.values(), columns, strict=True)
    items = select_list([cast(value, column.type).sql for value, column in pairs])
    return Relation(f"SELECT {items} FROM ({relation.sql})", columns)


def _grouped(source: str, grouping: Grouping, sets: list[list[str]]) -> str:
    inputs, results = grouping.inputs, grouping.results
    keys = [inputs.place(key) for key in grouping.keys]
    computed = select_list([*keys, *results.computed[len(keys) :], "count(*)"], results.prefix)
    listed = ", ".join(f"({', '.join(map(inputs.place, each))})" for each in sets)
    rows = f"(SELECT {select_list([*inputs.computed, '1'], inputs.prefix)} FROM {source})"
    return f"(SELECT {computed} FROM {rows} GROUP BY GROUPING SETS ({listed}))"


def _outputs(node: Select, scope: Scope) -> list[Output]:
    outputs: list[Output] = []
    for item in node.items:
        part = item.expression
        if isinstance(part, Star):
            outputs += _all_columns(part.table, scope)
        elif isinstance(part, Call) and part.name in TABLE_FUNCTIONS and len(node.items) == 1:
            if scope.grouping or node.distinct:
                raise UserError(f"{part.name} allows no GROUP BY or DISTINCT. Use a subquery.")
            columns = table_function(part, item.aliases, scope)
            outputs += [(Column(name, VOID), value) for name, value in columns]
        elif item.aliases[1:]:
            raise UserError("several names suit only a function such as explode, alone in SELECT.")
        else:
            name, table = (item.aliases[0], "") if item.aliases else _own_name(part)
            column = Column(name or f"_c{len(outputs)}", VOID, table=table)
            outputs.append((column, scope.value(part)))
    return outputs


def _all_columns(table: str, scope: Scope) -> list[Output]:
    """What `table.*` stands for, or with no table a plain `*`."""
    names = [n for n in scope.names if (n.table == table if table else not n.merged)]
    if not names:
        raise UserError(f"there is no table for {table}{'.' * bool(table)}*.")
    return [(Column(n.name, VOID, table=n.table), scope.in_group(n.value, n.name)) for n in names]


def _own_name(node: Expression) -> tuple[str, str]:
    """The name that a column has without AS, and the table that it was named by."""
    if isinstance(node, Reference):
        return node.path[-1], node.path[0] if len(node.path) == 2 else ""
    is_field = isinstance(node, Call) and node.name == "."
    return str(node.arguments[1].literal) if is_field else "", ""  # type: ignore[union-attr]


def _unique(outputs: list[Output]) -> dict[str, Value]:
    """The output columns that their name alone identifies."""
    by_name = {column.name: value for column, value in outputs}
    clashing = {column.name for column, value in outputs if by_name[column.name] != value}
    return {name: value for name, value in by_name.items() if name not in clashing}


def _ending(node: Query, scope: Scope, outputs: list[Value]) -> str:
    """ORDER BY and LIMIT. There is one reducer, so SORT BY orders all the rows."""
    for key in node.distribute:
        scope.value(key)
    keys, selected = [], [value.sql for value in outputs]
    for item in node.order:
        value = scope.value(item.key)
        if isinstance(item.key, Value) and isinstance(position := value.literal, int):
            if node.by_reducer:
                raise Unsupported("a position in SORT BY or CLUSTER BY", "Name the column.")
            if not 1 <= position <= len(outputs):
                raise UserError(f"ORDER BY {position}: there is no such column.")
            value = outputs[position - 1]
        if value.sql in selected:
            keys.append(ordering(item, value, str(selected.index(value.sql) + 1)))
        elif isinstance(node.body, Select) and node.body.distinct:
            raise UserError("with DISTINCT, ORDER BY can use only the selected columns.")
        elif not value.constant and value.type != VOID:
            keys.append(ordering(item, value, value.sql))
    sql = f" ORDER BY {', '.join(keys)}" if keys else ""
    return sql if node.limit is None else f"{sql} LIMIT {node.limit} OFFSET {node.offset}"
