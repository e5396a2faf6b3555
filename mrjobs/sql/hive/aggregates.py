"""Hive's functions of many rows: aggregates and window functions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from mrjobs.errors import UserError
from mrjobs.sql.hive import nested
from mrjobs.sql.hive.casts import cast, expect, refuse_chars
from mrjobs.sql.hive.constants import constant_number
from mrjobs.sql.hive.operators import arithmetic, comparable, divide_decimals, number
from mrjobs.sql.hive.refusals import Unsupported, refuse_value
from mrjobs.sql.hive.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    INT,
    MAX_PRECISION,
    STRING,
    Type,
    array_of,
    decimal_of,
)
from mrjobs.sql.hive.values import NULL, Value, compute, fill, let, listed, whole_constant

# Hive's cost-based optimiser rewrites avg and variance as sums, which changes their last digits.
# It passes over a statement with LATERAL VIEW, SORT BY or TABLESAMPLE; for others it may give up.
Plan = Literal["rewritten", "as written", "unknown"]
_BINS = whole_constant(10000)


@dataclass(frozen=True)
class Rows:
    """What a function is computed over: a group or a window."""

    # Takes a template such as `sum(@0)` with operands, and gives the SQL that reaches its result.
    place: Callable[..., str]
    plan: Plan
    in_order: Callable[[], str] = str  # what makes an aggregate take its rows as they came
    distinct: bool = False

    def over(self, function: str, result: Type, *operands: Value) -> Value:
        arguments = ", ".join(f"@{i}" for i in range(len(operands)))
        sql = self.place(f"{function}({'DISTINCT ' * self.distinct}{arguments})", *operands)
        return Value(f"({sql}::{result.duckdb})", result)


def _count(rows: Rows, *values: Value) -> Value:
    if values[1:] and not rows.distinct:
        raise UserError("count takes several arguments only with DISTINCT.")
    if values[1:]:
        complete = " AND ".join(f"{value.sql} IS NOT NULL" for value in values)
        values = (Value(f"if({complete}, row({listed(values)}), NULL)", STRING),)
    return rows.over("count", BIGINT, *values)


def _extreme(name: str, rows: Rows, value: Value) -> Value:
    if not value.type.fields:  # max(struct(a, b)) is Hive's way to get the b of the largest a
        comparable([value], name)
        return value.at(rows.over(name, value.type, value).sql)
    parts = [comparable([part], name)[0] for part in nested.fields(value)]
    # In Hive, a NULL field loses to any other.
    test = "IS NOT NULL" if name == "max" else "IS NULL"
    keys = ", ".join(f"{part.sql} {test}, {part.sql}" for part in parts)
    return rows.over(f"arg_{name}", value.type, value, Value(f"row({keys})", value.type))


def _summand(value: Value, name: str) -> Value:
    """Text that is no number adds 0 to a sum. Whether it counts in avg depends on Hive's plan."""
    converted = number(value, name)
    if value.type != STRING:
        return converted
    instead = "0" if name == "sum" else refuse_value(f"{name} of the text")
    return compute(f"if(@0 IS NULL, NULL, coalesce(@1, {instead}))", DOUBLE, value, converted)


def _sum(rows: Rows, value: Value) -> Value:
    if rows.distinct and not value.type.is_numeric:
        raise Unsupported(f"distinct {value.type}", "Cast it to a number.")
    value = _summand(value, "sum")
    kind = value.type
    if kind.name == "decimal":
        return rows.over("sum", decimal_of(kind.whole_digits + 10, kind.scale), value)
    summed = BIGINT if kind.is_integer else DOUBLE
    return rows.over("sum", summed, cast(value, summed))


def _avg(rows: Rows, value: Value) -> Value:
    value = value if rows.distinct else _summand(value, "avg")
    total, count, kind = _sum(rows, value), rows.over("count", BIGINT, value), value.type
    # The optimiser gives the quotient avg's own type only where that has fewer than six places.
    keeps_type = kind.scale < 2 and kind.precision < 34
    if kind.name != "decimal" or rows.plan == "rewritten" and not keeps_type:
        return arithmetic("/", total, count)
    if kind.precision > 30 if keeps_type else rows.plan == "unknown":
        raise Unsupported(
            "a decimal in this statement, where the decimal places depend on Hive's plan,",
            "Write round(avg(x), 2) or cast(avg(x) as double).",
        )
    scale = min(kind.scale + 4, MAX_PRECISION - kind.whole_digits)
    return divide_decimals(total, count, decimal_of(kind.whole_digits, scale))


def _spread(is_sample: bool, is_root: bool, rows: Rows, value: Value) -> Value:
    value = cast(_summand(value, "the spread"), DOUBLE)
    if rows.distinct:
        raise Unsupported("DISTINCT")
    if rows.plan != "rewritten":
        variance = rows.over("var_samp" if is_sample else "var_pop", DOUBLE, value)
    else:
        squares = rows.over("sum", DOUBLE, compute("@0 * @0", DOUBLE, value))
        sums = [squares, rows.over("sum", DOUBLE, value), rows.over("count", BIGINT, value)]
        divisor = "nullif(@2 - 1, 0)" if is_sample else "@2"
        variance = compute(f"(@0 - @1 * @1 / @2) / {divisor}", DOUBLE, *sums)
    return compute("pow(@0, 0.5)", DOUBLE, variance) if is_root else variance


def _of_pairs(name: str, rows: Rows, first: Value, second: Value) -> Value:
    if rows.distinct or not (first.type.is_numeric and second.type.is_numeric):
        raise Unsupported("DISTINCT, or an argument that is no number,")
    pair = cast(first, DOUBLE), cast(second, DOUBLE)
    if name != "corr":
        return rows.over(name, DOUBLE, *pair)
    sums = [rows.over(f"regr_{part}", DOUBLE, *pair) for part in ("sxy", "sxx", "syy")]
    return compute("@0 / sqrt(nullif(@1, 0)) / sqrt(nullif(@2, 0))", DOUBLE, *sums)


def _collect(unique: bool, rows: Rows, value: Value) -> Value:
    refuse_chars(value)
    found = rows.place(f"list(@0{rows.in_order()}) FILTER (@0 IS NOT NULL)", value)
    items = f"coalesce({found}, [])"
    if unique or rows.distinct:
        # Sorted by item and place, each first occurrence differs from the pair before it.
        pairs = f"list_sort(list_transform({items}, lambda item, i: {{item: item, i: i}}))"
        is_first = "lambda pair, n: n = 1 OR pair.item <> {0}[n - 1].item"
        firsts = let(pairs, lambda name: f"list_filter({name}, {is_first.format(name)})")
        items = f"list_select({items}, list_sort(list_transform({firsts}, lambda pair: pair.i)))"
    return Value(items, array_of(value.type))


def _percentile(rows: Rows, value: Value, fraction: Value) -> Value:
    if rows.distinct or not fraction.constant:
        raise Unsupported("DISTINCT, or a fraction that is not a constant,")
    found = rows.place("list(@0) FILTER (@0 IS NOT NULL)", expect(value, BIGINT))
    ordered = Value(f"list_sort({found})", array_of(BIGINT))

    def at(numbers: Value, share: Value) -> Value:
        outside = "error('a percentile is from 0 to 1.')"
        template = f"if(@1 BETWEEN 0 AND 1, (len(@0) - 1) * @1, {outside})"
        place = compute(template, DOUBLE, numbers, expect(share, DOUBLE))
        low, high = "@0[floor(@1)::bigint + 1]", "@0[ceil(@1)::bigint + 1]"
        between = f"(ceil(@1) - @1) * {low} + (@1 - floor(@1)) * {high}"
        return compute(f"if({low} = {high}, {low}, {between})", DOUBLE, numbers, place)

    return _at_each(ordered, fraction, at)


def _percentile_approx(rows: Rows, value: Value, fraction: Value, bins: Value = _BINS) -> Value:
    """Hive draws a line from each value to the next. It merges values only beyond `bins`."""
    if rows.distinct or not (fraction.constant and value.type.is_numeric):
        raise Unsupported("DISTINCT, text, or a fraction that is not a constant,")
    found = rows.place("list(@0) FILTER (@0 IS NOT NULL)", cast(value, DOUBLE))
    most = constant_number(bins, "a number of bins")
    refusal = refuse_value(f"percentile_approx of over {most} values, here", "list_unique(@0)")
    checked = fill(f"if(list_unique(@0) > {most}, {refusal}, list_sort(@0))", f"({found})")

    def at(numbers: Value, share: Value) -> Value:
        outside = "error('percentile_approx takes a fraction above 0 and below 1.')"
        share = compute(f"if(@0 > 0 AND @0 < 1, @0, {outside})", DOUBLE, expect(share, DOUBLE))
        template = "list_filter(@0, lambda x, i: i / len(@0) >= @1)[1]"
        reached = compute(template, DOUBLE, numbers, share)
        below, equal = "(list_position(@0, @2) - 1)", "len(list_filter(@0, lambda x: x = @2))"
        line = f"@0[{below}] + (@1 * len(@0) - {below}) * (@2 - @0[{below}]) / {equal}"
        return compute(f"if({below} = 0, @2, {line})", DOUBLE, numbers, share, reached)

    return _at_each(Value(checked, array_of(DOUBLE)), fraction, at)


def _at_each(ordered: Value, fraction: Value, at: Callable[[Value, Value], Value]) -> Value:
    """The percentile at one fraction, or at each of an array."""

    def found(numbers: Value) -> Value:
        if fraction.type.name == "array":
            return nested.transformed(fraction, partial(at, numbers))
        return at(numbers, fraction)

    return nested.unless_null(ordered, found)


AGGREGATES: dict[str, Callable[..., Value]] = {
    "count": _count,
    "sum": _sum,
    "avg": _avg,
    "collect_list": partial(_collect, False),
    "collect_set": partial(_collect, True),
    "percentile": _percentile,
    "percentile_approx": _percentile_approx,
    **{name: partial(_extreme, name) for name in ("min", "max")},
    **{name: partial(_of_pairs, name) for name in ("corr", "covar_pop", "covar_samp")},
    **dict.fromkeys(("variance", "var_pop"), partial(_spread, False, False)),
    **dict.fromkeys(("std", "stddev", "stddev_pop"), partial(_spread, False, True)),
    "var_samp": partial(_spread, True, False),
    "stddev_samp": partial(_spread, True, True),
}


def _ntile(rows: Rows, buckets: Value) -> Value:
    return rows.over("ntile", INT, whole_constant(constant_number(buckets, "a number of buckets")))


def _neighbour(
    name: str, rows: Rows, value: Value, distance: Value | None = None, default: Value = NULL
) -> Value:
    steps = constant_number(distance, "a distance") if distance else 1
    if steps < 0:
        raise UserError(f"{name} takes no negative distance.")
    operands = value, whole_constant(steps), cast(default, value.sized or value.type)
    return value.at(rows.over(name, value.type, *operands).sql)


def _end(name: str, rows: Rows, value: Value, skips_nulls: Value | None = None) -> Value:
    if skips_nulls and (skips_nulls.type != BOOLEAN or skips_nulls.sql not in ("true", "false")):
        raise Unsupported("a second argument other than true or false")
    skip = " IGNORE NULLS" * bool(skips_nulls and skips_nulls.sql == "true")
    return value.at(rows.place(f"{name}(@0{skip})", value))


# These take no frame.
POSITIONAL: dict[str, Callable[..., Value]] = {
    **{n: partial(Rows.over, function=n, result=INT) for n in ("row_number", "rank", "dense_rank")},
    **{n: partial(Rows.over, function=n, result=DOUBLE) for n in ("percent_rank", "cume_dist")},
    **{name: partial(_neighbour, name) for name in ("lag", "lead")},
    "ntile": _ntile,
}
WINDOW_FUNCTIONS = AGGREGATES | POSITIONAL
WINDOW_FUNCTIONS |= {name: partial(_end, name) for name in ("first_value", "last_value")}
