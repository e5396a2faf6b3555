"""Hive's functions of many rows: aggregates and window functions."""

from collections.abc import Callable

from mrjobs.errors import UserError
from mrjobs.sql.hive.casts import cast
from mrjobs.sql.hive.functions import written
from mrjobs.sql.hive.operators import arithmetic, comparable, divide_decimals, number
from mrjobs.sql.hive.values import (
    BIGINT,
    DOUBLE,
    INT,
    MAX_PRECISION,
    STRING,
    Type,
    Unsupported,
    Value,
    compute,
    refuse_value,
)

AGGREGATES = {"count", "sum", "avg", "min", "max"}
RANKS = {"row_number", "rank", "dense_rank", "ntile"}
NEIGHBOURS = {"lag", "lead"}

# Takes a bare call such as `sum(x)`, and gives the SQL by which its result is reached.
Place = Callable[[str], str]


def aggregate(
    name: str, arguments: list[Value], place: Place, distinct: bool, in_window: bool
) -> Value:
    def over(function: str, operand: str) -> str:
        return place(f"{function}({'DISTINCT ' if distinct else ''}{operand})")

    if name == "count" and distinct and len(arguments) > 1:
        complete = " AND ".join(f"{value.sql} IS NOT NULL" for value in arguments)
        together = ", ".join(value.sql for value in arguments)
        return Value(over(name, f"if({complete}, row({together}), NULL)"), BIGINT)
    if len(arguments) != 1:
        raise UserError(f"{name} takes one argument.")
    if name == "count":
        return Value(over(name, arguments[0].sql), BIGINT)
    if name in ("min", "max"):
        (value,) = comparable(arguments, name)
        return Value(over(name, value.sql), value.type)
    if distinct and not arguments[0].type.is_numeric:
        raise Unsupported(f"{name}(distinct) of a {arguments[0].type}", "Cast it to a number.")
    value = _summand(arguments[0], name)
    kind = value.type
    if kind.name == "decimal":
        summed = Type("decimal", min(kind.precision + 10, MAX_PRECISION), kind.scale)
    else:
        summed = BIGINT if kind.is_integer else DOUBLE
        value = cast(value, summed)
    total = Value(f"({over('sum', value.sql)}::{summed})", summed)
    if name == "sum":
        return total
    count = Value(over("count", value.sql), BIGINT)
    if kind.name == "decimal" and (distinct or kind.precision > 18):
        raise Unsupported(f"avg of {'distinct ' * distinct}{kind}", "Cast it to double.")
    if kind.name == "decimal" and in_window:
        return divide_decimals(total, count, Type("decimal", kind.precision + 4, kind.scale + 4))
    return arithmetic("/", total, count)  # as Hive's optimiser rewrites it


def _summand(value: Value, name: str) -> Value:
    """Text that is no number adds 0 to a sum. Whether it counts in avg depends on Hive's plan."""
    converted = number(value, name)
    if value.type != STRING:
        return converted
    instead = "0" if name == "sum" else refuse_value("avg of the text")
    return compute(f"if(@0 IS NULL, NULL, coalesce(@1, {instead}))", DOUBLE, value, converted)


def rank(name: str, arguments: list[Value], place: Place) -> Value:
    if len(arguments) != (name == "ntile"):
        raise Unsupported(f"{name} with {len(arguments)} argument(s)")
    buckets = written(arguments[0], int, "a number of buckets") if arguments else ""
    return Value(f"({place(f'{name}({buckets})')}::int)", INT)


def neighbour(name: str, arguments: list[Value], place: Place) -> Value:
    if not 1 <= len(arguments) <= 3:
        raise Unsupported(f"{name} with {len(arguments)} argument(s)")
    value, *rest = arguments
    distance = int(written(rest[0], int, f"a distance for {name}")) if rest else 1
    if distance < 0:
        raise UserError(f"{name} takes no negative distance.")
    default = cast(rest[1], value.type).sql if rest[1:] else "NULL"
    return Value(f"({place(f'{name}({value.sql}, {distance}, {default})')})", value.type)
