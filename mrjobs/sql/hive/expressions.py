"""Translates an expression, given the columns that it can see."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal

from sqlglot import exp

from mrjobs.errors import UserError
from mrjobs.sql.hive import aggregates, functions
from mrjobs.sql.hive.casts import cast, declared_type, unify
from mrjobs.sql.hive.functions import expect, text_constant
from mrjobs.sql.hive.operators import arithmetic, comparable, decimal_literal, folded, number
from mrjobs.sql.hive.syntax import only, unsupported
from mrjobs.sql.hive.values import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    INT,
    NULL,
    STRING,
    STRINGS,
    Relation,
    Unsupported,
    Value,
    combine,
    compute,
)

_ARITHMETIC = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.IntDiv: "div",
}
_COMPARISONS = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "IS NOT DISTINCT FROM",
    exp.NullSafeNEQ: "IS DISTINCT FROM",
}


@dataclass(frozen=True)
class Name:
    """A column in scope."""

    table: str
    name: str
    value: Value
    merged: bool = False  # a column of JOIN USING, which only its table's name can reach


@dataclass
class Grouping:
    """The keys and aggregates of a GROUP BY, which an inner query named `alias` computes."""

    alias: str
    computed: list[str]

    def place(self, sql: str) -> str:
        if sql not in self.computed:
            self.computed.append(sql)
        return f"{self.alias}.c{self.computed.index(sql)}"


@dataclass(frozen=True)
class Scope:
    names: list[Name]
    translate_query: Callable[[exp.Expr, "Scope"], Relation]
    outer: "Scope | None" = None
    grouping: Grouping | None = None
    aliases: dict[str, Value] = field(default_factory=dict)

    def value(self, node: exp.Expr) -> Value:
        if isinstance(node, exp.Column) and not node.table and node.name.lower() in self.aliases:
            return self.aliases[node.name.lower()]
        if self.grouping and (grouped := self._group_key(node, self.grouping)):
            return grouped
        return folded(self._translate(node))

    def condition(self, node: exp.Expr) -> Value:
        return expect(self.value(node), BOOLEAN)

    def ordering(self, node: exp.Expr, key: str) -> str:
        only(node, "this", "desc", "nulls_first")
        direction = "DESC" if node.args.get("desc") else "ASC"
        return f"{key} {direction} NULLS {'FIRST' if node.args.get('nulls_first') else 'LAST'}"

    def in_group(self, value: Value, name: str) -> Value:
        if not self.grouping:
            return value
        if value.sql not in self.grouping.computed:
            raise UserError(f"{name} is neither in GROUP BY nor inside an aggregate.")
        return Value(self.grouping.place(value.sql), value.type)

    @property
    def _rows(self) -> "Scope":
        """The scope before grouping."""
        return replace(self, grouping=None, aliases={})

    def _group_key(self, node: exp.Expr, grouping: Grouping) -> Value | None:
        uses_alias = any(
            not column.table and column.name.lower() in self.aliases
            for column in node.find_all(exp.Column)
        )
        if uses_alias or has_aggregate(node) or node.find(exp.Window, exp.Query):
            return None
        value = self._rows.value(node)
        if value.constant:
            return value
        if value.sql in grouping.computed or isinstance(node, exp.Column):
            return self.in_group(value, node.name)
        return None

    def _translate(self, node: exp.Expr) -> Value:
        kind = type(node)
        if kind in _ARITHMETIC:
            return arithmetic(_ARITHMETIC[kind], *self._operands(node))
        if kind in _COMPARISONS:
            operator = _COMPARISONS[kind]
            return compute(
                f"@0 {operator} @1", BOOLEAN, *comparable(self._operands(node), operator)
            )
        match node:
            case exp.Paren():
                return self.value(node.this)
            case exp.Column():
                return self._column(node)
            case exp.Null():
                return NULL
            case exp.Boolean():
                return Value(str(node.this), BOOLEAN, constant=True)
            case exp.Literal():
                return text_constant(node.this) if node.is_string else _number(node.this)
            case exp.Neg():
                value = number(self.value(node.this), "-")
                negated = compute("- @0", value.type, value)
                return replace(negated, literal=_negative(value.literal))
            case exp.And() | exp.Or():
                parts = [self.condition(part) for part in node.flatten()]
                sql = f" {node.key.upper()} ".join(part.sql for part in parts)
                return combine(f"({sql})", BOOLEAN, parts)
            case exp.Not():
                return compute("NOT @0", BOOLEAN, self.condition(node.this))
            case exp.Is() | exp.Like() | exp.RegexpLike() | exp.In() | exp.Between():
                result = self._predicate(node)
                return compute("NOT @0", BOOLEAN, result) if node.args.get("negate") else result
            case exp.DPipe():
                return functions.call("concat", self._operands(node))
            case exp.Concat():  # strings written side by side
                return text_constant("".join(part.name for part in node.expressions))
            case exp.Cast():
                only(node, "this", "to", "safe")
                return replace(cast(self.value(node.this), declared_type(node.to)), literal=None)
            case exp.Case():
                return self._case(node)
            case exp.Bracket() if len(node.expressions) == 1:
                array = expect(self.value(node.this), STRINGS)
                index = expect(self.value(node.expressions[0]), INT)
                return compute("if(@1 < 0, NULL, @0[@1::bigint + 1])", STRING, array, index)
            case exp.Anonymous():
                return self._call(node)
            case exp.Window():
                return self._window(node)
            case exp.Exists():
                return Value(f"(EXISTS ({self.translate_query(node.this, self).sql}))", BOOLEAN)
            case exp.Subquery():
                query, value = self._one_column(node)
                return Value(f"(SELECT {value.sql} FROM ({query.sql}))", value.type)
        raise unsupported(node)

    def _operands(self, node: exp.Expr) -> list[Value]:
        for side in (node.this, node.expression):
            _require_brackets(side)
        return [self.value(node.this), self.value(node.expression)]

    def _column(self, node: exp.Column) -> Value:
        only(node, "this", "table")
        table, name = node.table.lower(), node.name.lower()
        scope: Scope | None = self
        while scope:
            found = [
                each
                for each in scope.names
                if each.name == name and (each.table == table if table else not each.merged)
            ]
            if len(found) > 1:
                raise UserError(f"the column {name} is ambiguous. Put its table's name before it.")
            if found:
                return found[0].value if scope is self else scope.in_group(found[0].value, name)
            scope = scope.outer
        known = ", ".join(f"{n.table}.{n.name}" if table else n.name for n in self.names) or "none"
        raise UserError(f"there is no column {node.sql('hive')}. The columns are: {known}.")

    def _predicate(self, node: exp.Expr) -> Value:
        if isinstance(node, exp.Like | exp.RegexpLike):
            only(node, "this", "expression", "negate")
            match = functions.like if isinstance(node, exp.Like) else functions.rlike
            return match(*self._operands(node))
        if isinstance(node, exp.Is):
            if isinstance(node.this, exp.Binary | exp.Predicate):
                # Hive reads `a + b is null` as `a + (b is null)`.
                raise UserError(f"put `{node.this.sql('hive')}` in brackets before IS.")
            if isinstance(node.expression, exp.Null):
                return compute("@0 IS NULL", BOOLEAN, self.value(node.this))
            if not isinstance(node.expression, exp.Boolean):
                raise unsupported(node)
            return compute(f"@0 IS {node.expression.this}", BOOLEAN, self.condition(node.this))
        _require_brackets(node.this)
        subject = self.value(node.this)
        if isinstance(node, exp.Between):
            only(node, "this", "low", "high", "negate")
            bounds = [self.value(node.args[end]) for end in ("low", "high")]
            # One NULL bound makes the whole test NULL in Hive.
            template = "if(@1 IS NULL OR @2 IS NULL, NULL, @0 BETWEEN @1 AND @2)"
            plain = all(bound.literal is not None for bound in bounds)
            values = comparable([subject, *bounds], "between")
            return compute("@0 BETWEEN @1 AND @2" if plain else template, BOOLEAN, *values)
        only(node, "this", "expressions", "query", "negate")
        if node.args.get("query"):
            query, item = self._one_column(node.args["query"])
            subject, item = comparable([subject, item], "in")
            return Value(f"({subject.sql} IN (SELECT {item.sql} FROM ({query.sql})))", BOOLEAN)
        if not node.expressions:
            raise unsupported(node)
        items = [self.value(item) for item in node.expressions]
        if subject.type == STRING and any(item.type.is_numeric for item in items):
            raise Unsupported("a string IN a list of numbers", "Cast them to one type.")
        subject, *items = comparable([subject, *items], "in")
        sql = f"({subject.sql} IN ({', '.join(item.sql for item in items)}))"
        return combine(sql, BOOLEAN, [subject, *items])

    def _one_column(self, node: exp.Expr) -> tuple[Relation, Value]:
        query = self.translate_query(node, self)
        if len(query.columns) != 1:
            raise UserError("a subquery that is used as a value must have one column.")
        return query, query.values()[0]

    def _case(self, node: exp.Case) -> Value:
        whens = node.args["ifs"]
        if node.this:
            nodes = [node.this, *(when.this for when in whens)]
            compared = unify([self.value(each) for each in nodes], "case")
            tests, start = compared[1:], f"CASE {compared[0].sql}"
        else:
            compared = [self.condition(when.this) for when in whens]
            tests, start = compared, "CASE"
        default = self.value(node.args["default"]) if node.args.get("default") else NULL
        *results, default = unify([*(self.value(w.args["true"]) for w in whens), default], "case")
        cases = " ".join(f"WHEN {t.sql} THEN {r.sql}" for t, r in zip(tests, results, strict=True))
        sql = f"({start} {cases} ELSE {default.sql} END)"
        return combine(sql, default.type, [*compared, *results, default])

    def _call(self, node: exp.Anonymous) -> Value:
        name = node.name.lower()
        if name in aggregates.AGGREGATES:
            if not self.grouping:
                raise UserError(f"{name}() cannot be used here. Filter on it with HAVING.")
            return self._rows._aggregate(node, self.grouping.place)
        if name in aggregates.RANKS | aggregates.NEIGHBOURS:
            raise UserError(f"{name}() needs OVER (...).")
        if name not in functions.FUNCTIONS:
            raise Unsupported(f"the function {name}")
        return functions.call(name, [self.value(argument) for argument in node.expressions])

    def _aggregate(self, node: exp.Anonymous, place: aggregates.Place) -> Value:
        name, nodes = node.name.lower(), node.expressions
        distinct = len(nodes) == 1 and isinstance(nodes[0], exp.Distinct)
        if name == "count" and len(nodes) == 1 and isinstance(nodes[0], exp.Star):
            return Value(f"({place('count(*)')})", BIGINT)
        arguments = [self.value(each) for each in (nodes[0].expressions if distinct else nodes)]
        in_window = isinstance(node.parent, exp.Window) and node.arg_key == "this"
        of_decimal = any(argument.type.name == "decimal" for argument in arguments)
        if name == "avg" and of_decimal and not in_window and not _hides_its_scale(node):
            raise Unsupported(
                "avg of a decimal on its own, whose decimal places depend on Hive's plan,",
                "Write round(avg(x), 2) or cast(avg(x) as double).",
            )
        return aggregates.aggregate(name, arguments, place, distinct, in_window)

    def _window(self, node: exp.Window) -> Value:
        only(node, "this", "partition_by", "order", "spec", "over")
        call = node.this
        if not isinstance(call, exp.Anonymous) or call.find(exp.Distinct):
            raise unsupported(node)
        name, clauses = call.name.lower(), []
        if keys := node.args.get("partition_by"):
            clauses.append("PARTITION BY " + ", ".join(self.value(key).sql for key in keys))
        if order := node.args.get("order"):
            items = [self.ordering(item, self.value(item.this).sql) for item in order.expressions]
            clauses.append("ORDER BY " + ", ".join(items))
        if frame := node.args.get("spec"):
            if name not in aggregates.AGGREGATES or not order:
                raise unsupported(node)
            clauses.append(_frame(frame))

        def place(sql: str) -> str:
            return f"({sql} OVER ({' '.join(clauses)}))"

        if name in aggregates.AGGREGATES:
            return self._aggregate(call, place)
        if name not in aggregates.RANKS | aggregates.NEIGHBOURS:
            raise Unsupported(f"the window function {name}")
        if not order and name != "row_number":
            raise Unsupported(f"{name}() without ORDER BY in its window")
        translate = aggregates.rank if name in aggregates.RANKS else aggregates.neighbour
        return translate(name, [self.value(each) for each in call.expressions], place)


def has_aggregate(node: exp.Expr) -> bool:
    return any(
        isinstance(each, exp.Anonymous)
        and each.name.lower() in aggregates.AGGREGATES
        and not (isinstance(each.parent, exp.Window) and each.arg_key == "this")
        for each in node.walk(prune=lambda each: isinstance(each, exp.Query))
    )


def _hides_its_scale(node: exp.Expr) -> bool:
    parent = node.parent
    if isinstance(parent, exp.Cast):
        return declared_type(parent.to).is_numeric
    is_round = isinstance(parent, exp.Anonymous) and parent.name.lower() == "round"
    return is_round or type(parent) in _COMPARISONS or isinstance(parent, exp.Ordered)


def _require_brackets(operand: exp.Expr) -> None:
    """Hive and sqlglot group `a = b is null`, `a < b = c` and `a || b + c` differently."""
    parent = operand.parent
    mixes_concat = isinstance(operand, exp.DPipe) and type(parent) in _ARITHMETIC
    if mixes_concat or isinstance(operand, exp.Predicate | exp.Not):
        raise UserError(f"put `{operand.sql('hive')}` in brackets, to show what is meant.")


def _frame(frame: exp.Expr) -> str:
    text = frame.sql().upper()
    bound = r"((UNBOUNDED|[1-9]\d*) (PRECEDING|FOLLOWING)|CURRENT ROW)"
    if not re.fullmatch(rf"ROWS BETWEEN {bound} AND {bound}", text):
        raise unsupported(frame)
    return text


def _negative(literal: str | int | Decimal | None) -> int | Decimal | None:
    if isinstance(literal, Decimal):
        return literal.copy_negate()
    return -literal if isinstance(literal, int) else None


def _number(text: str) -> Value:
    if re.fullmatch(r"\d+", text) and int(text) < 2**63:
        kind = INT if int(text) < 2**31 else BIGINT
        return Value(str(int(text)), kind, int(text), constant=True)
    if re.fullmatch(r"\d+\.?\d*", text):
        return decimal_literal(Decimal(text))
    if re.fullmatch(r"\d+\.?\d*[eE][+-]?\d+", text):
        return Value(f"('{text}'::double)", DOUBLE, constant=True)
    raise UserError(f"{text} is not a number.")
