"""Translates an expression, given the columns that it can see."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from mrjobs.errors import UserError
from mrjobs.sql.hive.aggregates import AGGREGATES, POSITIONAL, WINDOW_FUNCTIONS, Plan, Rows
from mrjobs.sql.hive.casts import cast, expect
from mrjobs.sql.hive.constants import folded
from mrjobs.sql.hive.functions import FUNCTIONS, TABLE_FUNCTIONS, call
from mrjobs.sql.hive.operators import comparable
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.syntax.tree import (
    Call,
    Cast,
    Expression,
    Ordered,
    Query,
    Reference,
    Star,
    Subquery,
    Window,
    walk,
)
from mrjobs.sql.hive.types import BIGINT, BOOLEAN, DATE, TIMESTAMP, Type
from mrjobs.sql.hive.values import Relation, Value, fill, is_plain, text_constant

_VIRTUAL_COLUMNS = ("input__file__name", "block__offset__inside__file", "row__id")


@dataclass(frozen=True)
class Name:
    """A column in scope."""

    table: str
    name: str
    value: Value
    merged: bool = False  # a column of JOIN USING, which only its table's name can reach


@dataclass
class Layer:
    """What an inner query computes for the one around it, under names that start with `prefix`."""

    prefix: str
    computed: list[str] = field(default_factory=list)

    def place(self, sql: str) -> str:
        if sql not in self.computed:
            self.computed.append(sql)
        return f"{self.prefix}{self.computed.index(sql)}"


@dataclass
class Grouping:
    results: Layer  # the keys, and then the aggregates
    inputs: Layer  # what is computed for each row before it is grouped
    keys: list[str]
    has_sets: bool


@dataclass(frozen=True)
class Statement:
    """What is the same throughout one statement."""

    plan: Plan
    groups_by_position: bool
    now: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass(frozen=True)
class Scope:
    names: list[Name]
    translate_query: Callable[[Query, "Scope"], Relation]
    statement: Statement
    outer: "Scope | None" = None
    grouping: Grouping | None = None
    aliases: dict[str, Value] = field(default_factory=dict)
    # DuckDB allows nothing that can refuse a value inside a window, so that is computed before.
    window_inputs: Layer | None = None
    windows: dict[str, Window] = field(default_factory=dict)

    def value(self, node: Expression) -> Value:
        if isinstance(node, Value):
            return node
        if self._is_alias(node) and isinstance(node, Reference):
            return self.aliases[node.path[0]]
        if self.grouping and (grouped := self._group_key(node, self.grouping)):
            return grouped
        return folded(self._translate(node))

    def condition(self, node: Expression) -> Value:
        return expect(replace(self, window_inputs=None).value(node), BOOLEAN)

    def in_group(self, value: Value, name: str) -> Value:
        if not self.grouping:
            return value
        if value.sql not in self.grouping.keys:
            raise UserError(f"{name} is neither in GROUP BY nor inside an aggregate.")
        return value.at(self.grouping.results.place(value.sql))

    @property
    def _rows(self) -> "Scope":
        """The scope before grouping."""
        return replace(self, grouping=None, aliases={}, window_inputs=None)

    @property
    def _rounding(self) -> "Scope":
        """The scope of a value that is rounded, so that Hive's plan does not show."""
        if self.statement.plan != "unknown":
            return self
        return replace(self, statement=replace(self.statement, plan="rewritten"))

    def _is_alias(self, node: object) -> bool:
        return isinstance(node, Reference) and len(node.path) == 1 and node.path[0] in self.aliases

    def _group_key(self, node: Expression, grouping: Grouping) -> Value | None:
        if any(self._is_alias(each) or _needs_group(each) for each in walk(node)):
            return None
        value = self._rows.value(node)
        if value.sql in grouping.keys and (grouping.has_sets or not value.constant):
            return self.in_group(value, "")
        return value if value.constant else None

    def _translate(self, node: Expression) -> Value:
        match node:
            case Reference(["grouping__id"]):
                return self._grouping_bits(self.grouping.keys if self.grouping else [])
            case Reference():
                return self._column(node.path)
            case Cast():
                value = (self._rounding if node.type.is_numeric else self).value(node.value)
                result = cast(replace(value, type=replace(value.type, is_guessed=False)), node.type)
                sized = node.type if node.type.name in ("char", "varchar") else None
                return replace(result, literal=None, sized=sized)
            case Subquery():
                return self._subquery(node)
            case Call(window=Window() as window):
                return self._windowed(node, window)
            case Call():
                return self._call(node)
        raise UserError("a * can stand only among the columns of SELECT, or in count(*).")

    def _column(self, path: list[str]) -> Value:
        """`a.b` is the column b of a table a, or else the field b of a column a."""
        scope: Scope | None = self
        while scope:
            names = scope.names
            found = [each for each in names if [each.table, each.name] == path[:2]]
            rest = path[2:] if found else path[1:]
            found = found or [each for each in names if each.name == path[0] and not each.merged]
            if len(found) > 1:
                name = found[0].name
                raise UserError(f"the column {name} is ambiguous. Put its table's name before it.")
            if found and (not rest or found[0].value.type.parts):
                value = scope.in_group(found[0].value, found[0].name)
                for part in rest:
                    value = FUNCTIONS["."](value, text_constant(part))
                return value
            scope = scope.outer
        if path[-1] in _VIRTUAL_COLUMNS:
            raise Unsupported(f"the virtual column {path[-1].upper()}")
        known = ", ".join(f"{n.table}.{n.name}" if path[1:] else n.name for n in self.names)
        raise UserError(f"there is no column {'.'.join(path)}. The columns are: {known or 'none'}.")

    def _subquery(self, node: Subquery) -> Value:
        query = self.translate_query(node.query, self)
        if node.use == "exists":
            return Value(f"(EXISTS ({query.sql}))", BOOLEAN)
        if len(query.columns) != 1:
            raise UserError("a subquery that is used as a value must have one column.")
        (item,) = query.values()
        if not node.subject:
            return item.at(f"(SELECT c0 FROM ({query.sql}))")
        subject, item = comparable([self.value(node.subject), item], "in")
        return Value(f"({subject.sql} IN (SELECT {item.sql} FROM ({query.sql})))", BOOLEAN)

    def _call(self, node: Call) -> Value:
        name = node.name
        if name in AGGREGATES:
            return self._aggregate(node)
        if name == "grouping":
            return self._grouping_bits([self._rows.value(each).sql for each in node.arguments])
        if name in WINDOW_FUNCTIONS:
            raise UserError(f"{name}() needs OVER (...).")
        if name in TABLE_FUNCTIONS:
            raise UserError(f"{name} must be alone in its SELECT. Use LATERAL VIEW.")
        if node.distinct:
            raise Unsupported(f"the function {name} with DISTINCT")
        if name in ("current_date", "current_timestamp", "unix_timestamp") and not node.arguments:
            now = f"timestamp '{self.statement.now:%Y-%m-%d %H:%M:%S.%f}"[:-3] + "'"
            kinds = {"current_date": DATE, "current_timestamp": TIMESTAMP}
            return cast(Value(f"({now})", TIMESTAMP, constant=True), kinds.get(name, BIGINT))
        scope = self._rounding if name == "round" else self
        arguments = scope.arguments(node) if name in FUNCTIONS else []
        return call(name, arguments, FUNCTIONS)

    def arguments(self, node: Call) -> list[Value]:
        is_all = node.name == "count" and node.arguments == [Star()] and not node.distinct
        return [] if is_all else [self.value(argument) for argument in node.arguments]

    def _grouping_bits(self, keys: list[str]) -> Value:
        grouping = self.grouping
        if not (grouping and grouping.has_sets and keys and set(keys) <= set(grouping.keys)):
            raise UserError("grouping() takes the keys of ROLLUP, CUBE or GROUPING SETS.")
        names = ", ".join(map(grouping.inputs.place, keys))
        return Value(f"({grouping.results.place(f'grouping({names})')}::bigint)", BIGINT)

    def _aggregate(self, node: Call) -> Value:
        if not (grouping := self.grouping):
            raise UserError(f"{node.name}() cannot be used here. Filter on it with HAVING.")

        def place(template: str, *operands: Value) -> str:
            inputs = [_placed(value, grouping.inputs) for value in operands]
            return grouping.results.place(fill(template, *inputs))

        def in_order() -> str:
            return f" ORDER BY {grouping.inputs.place('row_number() OVER ()')}"

        rows = Rows(place, self.statement.plan, in_order, node.distinct)
        return call(node.name, [rows, *self._rows.arguments(node)], AGGREGATES, implicit=1)

    def _windowed(self, node: Call, window: Window) -> Value:
        if not (layer := self.window_inputs):
            raise UserError(f"{node.name}() OVER cannot be used here. Move it into a subquery.")
        scope, window = replace(self, window_inputs=None), self._completed(window)
        lacks_order = not window.order and node.name != "row_number"
        if node.name in POSITIONAL and (window.frame or lacks_order):
            raise Unsupported(f"{node.name}() with a frame, or without ORDER BY,")
        if window.frame and not window.order and window.frame.count("unbounded") < 2:
            raise Unsupported("a window's frame without ORDER BY")
        if node.distinct and (window.order or window.frame):
            raise Unsupported("DISTINCT in a window with ORDER BY")
        clauses = []
        if window.partition:
            keys = [layer.place(scope.value(key).sql) for key in window.partition]
            clauses.append(f"PARTITION BY {', '.join(keys)}")
        if window.order:
            values = [scope.value(item.key) for item in window.order]
            _check_range(window.frame, [value.type for value in values])
            pairs = zip(window.order, values, strict=True)
            keys = [ordering(item, value, layer.place(value.sql)) for item, value in pairs]
            clauses.append(f"ORDER BY {', '.join(keys)} {window.frame}")

        def place(template: str, *operands: Value) -> str:
            sql = fill(template, *(_placed(value, layer) for value in operands))[1:-1]
            return f"({sql} OVER ({' '.join(clauses)}))"

        rows = Rows(place, "as written", distinct=node.distinct)
        return call(node.name, [rows, *scope.arguments(node)], WINDOW_FUNCTIONS, implicit=1)

    def _completed(self, window: Window) -> Window:
        if not window.base:
            return window
        if window.base not in self.windows:
            raise UserError(f"there is no window {window.base}. Define it with WINDOW.")
        others = {name: each for name, each in self.windows.items() if name != window.base}
        base = replace(self, windows=others)._completed(self.windows[window.base])
        order, frame = window.order or base.order, window.frame or base.frame
        return Window("", window.partition or base.partition, order, frame)


def _placed(value: Value, layer: Layer) -> str:
    return value.sql if is_plain(value.sql) and value.constant else layer.place(value.sql)


def _check_range(frame: str, keys: list[Type]) -> None:
    has_distance = frame.startswith("range") and any(map(str.isdigit, frame))
    if has_distance and not (len(keys) == 1 and keys[0].is_numeric):
        raise Unsupported("RANGE with a distance, unless the window is ordered by one number,")


def ordering(item: Ordered, value: Value, key: str) -> str:
    if value.type.parts:
        raise Unsupported(f"ORDER BY {value.type}")
    direction = "DESC" if item.descending else "ASC"
    return f"{key} {direction} NULLS {'FIRST' if item.nulls_first else 'LAST'}"


def _is_aggregate(node: object) -> bool:
    return isinstance(node, Call) and node.name in AGGREGATES and not node.window


def _needs_group(node: object) -> bool:
    if isinstance(node, Call):
        return bool(node.window) or node.name == "grouping" or _is_aggregate(node)
    return isinstance(node, Query) or node == Reference(["grouping__id"])


def has_aggregate(node: object) -> bool:
    return any(map(_is_aggregate, walk(node, into_queries=False)))
