"""Translates a query: its tables, joins, grouping, order and set operations."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from sqlglot import exp

from mrjobs.errors import UserError
from mrjobs.sql.hive.casts import cast, common_type
from mrjobs.sql.hive.expressions import Grouping, Name, Scope, has_aggregate
from mrjobs.sql.hive.functions import expect
from mrjobs.sql.hive.operators import comparable
from mrjobs.sql.hive.syntax import only, table_name, unsupported
from mrjobs.sql.hive.values import (
    STRING,
    STRINGS,
    VOID,
    Column,
    Relation,
    Unsupported,
    Value,
    select_list,
)

_ENDING = ("with_", "order", "limit", "offset")
_SELECT_PARTS = (
    "expressions",
    "distinct",
    "from_",
    "joins",
    "laterals",
    "where",
    "group",
    "having",
)


@dataclass(frozen=True)
class Translator:
    find_table: Callable[[str], Relation]
    named: dict[str, Relation] = field(default_factory=dict)  # the queries of WITH
    numbers: Iterator[int] = field(default_factory=itertools.count)

    def query(self, node: exp.Expr, outer: Scope | None = None) -> Relation:
        translator = self.including(node.args.get("with_"))
        if isinstance(node, exp.Subquery):
            only(node, "this", "alias")
            return translator.query(node.this, outer)
        if isinstance(node, exp.Select):
            return translator._select(node, outer)
        if isinstance(node, exp.SetOperation):
            return translator._set_operation(node, outer)
        raise unsupported(node)

    def including(self, clause: exp.Expr | None) -> "Translator":
        translator = self
        if clause:
            only(clause, "expressions")
            for each in clause.expressions:
                only(each, "this", "alias")
                only(each.args["alias"], "this")
                named = {**translator.named, each.alias.lower(): translator.query(each.this)}
                translator = replace(translator, named=named)
        return translator

    def scope(self, names: list[Name], outer: Scope | None = None) -> Scope:
        return Scope(names, self.query, outer)

    def _alias(self) -> str:
        return f"r{next(self.numbers)}"

    def _named(self, relation: Relation, table: str) -> tuple[str, list[Name]]:
        """A query as an item of FROM, and its columns."""
        alias = self._alias()
        columns = zip(relation.columns, relation.values(alias), strict=True)
        return f"({relation.sql}) {alias}", [Name(table, c.name, value) for c, value in columns]

    def _source(self, node: exp.Expr) -> tuple[str, list[Name]]:
        if node.args.get("alias"):
            only(node.args["alias"], "this")
        if isinstance(node, exp.Subquery):
            if not node.alias:
                raise UserError("Hive needs a name after a subquery in FROM: (select ...) t.")
            return self._named(self.query(node), node.alias.lower())
        name = table_name(node)
        relation = self.named.get(name) if not node.args.get("db") else None
        return self._named(relation or self.find_table(name), node.alias.lower() or name)

    def _from(self, node: exp.Select, outer: Scope | None) -> tuple[str, list[Name]]:
        if not node.args.get("from_"):
            return "(SELECT 1)", []
        sql, names = self._source(node.args["from_"].this)
        if node.args.get("laterals") and node.args.get("joins"):
            raise Unsupported("LATERAL VIEW beside JOIN", "Move it into a subquery.")
        for lateral in node.args.get("laterals") or []:
            sql, names = self._lateral_view(lateral, sql, names)
        for join in node.args.get("joins") or []:
            clause, names = self._join(join, names, outer)
            sql += f" {clause}"
        return sql, names

    def _lateral_view(self, node: exp.Expr, sql: str, names: list[Name]) -> tuple[str, list[Name]]:
        only(node, "this", "view", "outer", "alias")
        if not _is_explode(node.this) or len(node.alias_column_names) != 1:
            raise unsupported(node)
        array = expect(self.scope(names).value(node.this.expressions[0]), STRINGS).sql
        if node.args.get("outer"):
            array = f"coalesce(nullif({array}, []), [NULL])"
        alias = self._alias()
        items = select_list([*(name.value.sql for name in names), f"unnest({array})"])
        added = Name(node.alias.lower(), node.alias_column_names[0].lower(), Value("", STRING))
        return f"(SELECT {items} FROM {sql}) {alias}", [
            replace(name, value=Value(f"{alias}.c{i}", name.value.type))
            for i, name in enumerate([*names, added])
        ]

    def _join(
        self, node: exp.Join, left: list[Name], outer: Scope | None
    ) -> tuple[str, list[Name]]:
        only(node, "this", "side", "kind", "on", "using")
        sql, right = self._source(node.this)
        if any(name.table == right[0].table for name in left):
            raise UserError(f"two tables are called {right[0].table}. Give one another name.")
        if node.kind == "ANTI" or node.kind == "SEMI" and node.side != "LEFT":
            raise unsupported(node)
        names, condition = left + right, "true"
        if node.args.get("on"):
            condition = self.scope(names, outer).condition(node.args["on"]).sql
        elif using := node.args.get("using"):
            if node.side in ("RIGHT", "FULL"):
                raise Unsupported(f"{node.side} JOIN with USING", "Write it with ON.")
            columns = [exp.Column(this=name.copy()) for name in using]
            pairs = [[self.scope(side).value(c) for side in (left, right)] for c in columns]
            condition = " AND ".join(
                " = ".join(value.sql for value in comparable(pair, "using")) for pair in pairs
            )
            keys = [name for pair in pairs for name in left if name.value == pair[0]]
            copies = [pair[1] for pair in pairs]
            rest = [name for name in names if name not in keys]
            names = keys + [replace(n, merged=n.merged or n.value in copies) for n in rest]
        if node.kind == "SEMI":
            return f"SEMI JOIN {sql} ON {condition}", left
        return f"{node.side} JOIN {sql} ON {condition}", names

    def _select(self, node: exp.Select, outer: Scope | None) -> Relation:
        only(node, *_SELECT_PARTS, *_ENDING, "hint")
        source, names = self._from(node, outer)
        scope = self.scope(names, outer)
        if where := node.args.get("where"):
            source += f" WHERE {scope.condition(where.this).sql}"
        keys = self._group_keys(node, scope)
        if keys is not None:
            scope = replace(scope, grouping=Grouping(self._alias(), list(keys)))
        outputs = self._outputs(node, scope)
        if _is_combined(node):
            outputs = [(name, value.unfolded or value) for name, value in outputs]
        aliases = _unique(outputs)
        filters = ""
        if having := node.args.get("having"):
            # Unlike ORDER BY, HAVING takes a grouped column before an alias of the same name.
            grouped = {name.name for name in names if keys and name.value.sql in keys}
            visible = {name: value for name, value in aliases.items() if name not in grouped}
            filters = f" WHERE {replace(scope, aliases=visible).condition(having.this).sql}"
        if distinct := node.args.get("distinct"):
            only(distinct)
            if keys:
                raise Unsupported("SELECT DISTINCT with GROUP BY", "Move one into a subquery.")
        values = [value for _, value in outputs]
        ending = _ending(node, replace(scope, aliases=aliases), values)
        if scope.grouping:
            computed = select_list([*scope.grouping.computed, "count(*)"])
            positions = ", ".join(str(i + 1) for i in range(len(keys or []))) or "()"
            source = (
                f"(SELECT {computed} FROM {source} GROUP BY {positions}) {scope.grouping.alias}"
            )
        items = ("DISTINCT " if distinct else "") + select_list([value.sql for value in values])
        named = zip(outputs, _tables_named(node, scope), strict=True)
        columns = [Column(name, value.type, table=table) for (name, value), table in named]
        return Relation(f"SELECT {items} FROM {source}{filters}{ending}", columns)

    def _group_keys(self, node: exp.Select, scope: Scope) -> list[str] | None:
        """None for a query that does not aggregate."""
        if group := node.args.get("group"):
            only(group, "expressions")
            keys = [scope.value(key) for key in group.expressions]
            if any(isinstance(key.literal, int) for key in keys):
                raise UserError(
                    "Hive takes a number in GROUP BY as a constant, not a position. "
                    "Repeat the expression there."
                )
            return list(dict.fromkeys(key.sql for key in keys))
        having = node.args.get("having")
        if any(map(has_aggregate, node.expressions)):
            return []
        if having:
            raise UserError("HAVING needs GROUP BY. Use WHERE.")
        return None

    def _outputs(self, node: exp.Select, scope: Scope) -> list[tuple[str, Value]]:
        outputs = []
        for position, item in enumerate(node.expressions):
            if isinstance(item, exp.Star | exp.Column) and item.is_star:
                only(item if isinstance(item, exp.Star) else item.this)
                names = _starred(item, scope)
                if not names:
                    raise UserError(f"there is no table for {item.sql('hive')}.")
                outputs += [(n.name, scope.in_group(n.value, n.name)) for n in names]
                continue
            bare = item.unnest() if isinstance(item, exp.Paren) else item
            name = bare.alias_or_name if isinstance(bare, exp.Alias | exp.Column) else ""
            expression = item.unalias()
            if _is_explode(expression):
                clauses = ("group", "order", "distinct")
                if len(node.expressions) > 1 or any(map(node.args.get, clauses)):
                    raise UserError("explode must be alone in its SELECT. Use LATERAL VIEW.")
                array = expect(scope.value(expression.expressions[0]), STRINGS)
                return [(name.lower() or "col", Value(f"unnest({array.sql})", STRING))]
            outputs.append((name.lower() or f"_c{position}", scope.value(expression)))
        if not outputs:
            raise UserError("SELECT needs at least one column.")
        return outputs

    def _set_operation(self, node: exp.SetOperation, outer: Scope | None) -> Relation:
        only(node, "this", "expression", "distinct", *_ENDING)
        left, right = self.query(node.this, outer), self.query(node.expression, outer)
        if len(left.columns) != len(right.columns):
            raise UserError(
                f"the two sides of {node.key.upper()} differ in their number of columns."
            )
        columns = [
            Column(a.name, common_type([a.type, b.type], node.key))
            for a, b in zip(left.columns, right.columns, strict=True)
        ]
        operator = node.key.upper() + ("" if node.args.get("distinct") else " ALL")
        combined = f" {operator} ".join(
            f"({converted(side, columns).sql})" for side in (left, right)
        )
        source, names = self._named(Relation(combined, columns), "")
        ending = _ending(node, self.scope(names), [name.value for name in names])
        return Relation(f"SELECT * FROM {source}{ending}", columns)


def converted(relation: Relation, columns: list[Column]) -> Relation:
    pairs = zip(relation.values(), columns, strict=True)
    items = select_list([cast(value, column.type).sql for value, column in pairs])
    return Relation(f"SELECT {items} FROM ({relation.sql})", columns)


def _starred(star: exp.Expr, scope: Scope) -> list[Name]:
    table = star.text("table").lower()
    return [name for name in scope.names if (name.table == table if table else not name.merged)]


def _tables_named(node: exp.Select, scope: Scope) -> Iterator[str]:
    for item in node.expressions:
        if isinstance(item, exp.Star | exp.Column) and item.is_star:
            yield from (name.table for name in _starred(item, scope))
        else:
            yield item.unnest().text("table").lower()


def _is_combined(node: exp.Expr) -> bool:
    parent = node.parent
    if isinstance(parent, exp.Subquery):
        return _is_combined(parent)
    return isinstance(parent, exp.SetOperation)


def _is_explode(node: exp.Expr) -> bool:
    is_call = isinstance(node, exp.Anonymous) and node.name.lower() == "explode"
    return is_call and len(node.expressions) == 1


def _unique(outputs: list[tuple[str, Value]]) -> dict[str, Value]:
    """The output columns that their name alone identifies."""
    by_name = dict(outputs)
    clashing = {name for name, value in outputs if by_name[name] != value}
    return {name: value for name, value in outputs if name not in clashing}


def _ending(node: exp.Expr, scope: Scope, outputs: list[Value]) -> str:
    """ORDER BY, LIMIT and OFFSET."""
    keys, selected = [], [value.sql for value in outputs]
    for item in node.args["order"].expressions if node.args.get("order") else []:
        if isinstance(item.this, exp.Literal) and item.this.is_int:
            if not 1 <= int(item.this.name) <= len(outputs):
                raise UserError(f"ORDER BY {item.this.name}: there is no such column.")
            value = outputs[int(item.this.name) - 1]
        else:
            value = scope.value(item.this)
        if value.type == STRINGS:
            raise Unsupported("ORDER BY an array")
        if value.sql in selected:
            keys.append(scope.ordering(item, str(selected.index(value.sql) + 1)))
        elif isinstance(node, exp.Select) and node.args.get("distinct"):
            raise UserError("with DISTINCT, ORDER BY can use only the selected columns.")
        elif not value.constant and value.type != VOID:
            keys.append(scope.ordering(item, value.sql))
    sql = f" ORDER BY {', '.join(keys)}" if keys else ""
    for word in ("limit", "offset"):
        if clause := node.args.get(word):
            only(clause, "expression")
            if not (isinstance(clause.expression, exp.Literal) and clause.expression.is_int):
                raise unsupported(clause)
            sql += f" {word} {clause.expression.name}"
    return sql
