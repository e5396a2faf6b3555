"""Hive's conversions between types, written or implied."""

from collections.abc import Collection
from dataclasses import replace

from mrjobs.formats.table.nulls import NULL_PATTERN
from mrjobs.sql.hive import text
from mrjobs.sql.hive.refusals import Unsupported, refuse_value
from mrjobs.sql.hive.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    MAX_PRECISION,
    NUMERIC_ORDER,
    STRING,
    TIMESTAMP,
    VOID,
    Type,
    decimal_of,
)
from mrjobs.sql.hive.values import Value, compute, quote, refused_if


def cast(value: Value, target: Type) -> Value:
    source = value.type
    if source == target:
        return value
    if source == VOID:
        return compute(f"@0::{target.duckdb}", target.in_queries, value)
    if source.parts or target.parts:
        if source != target.in_queries:
            raise Unsupported(f"cast from {source} to {target}")
        if source != target:
            raise Unsupported(f"writing a varchar inside {target}", "Declare it as string.")
    if source.is_guessed and target.is_numeric:
        advice = quote(" is no number. Mend that cell, or write cast(COLUMN as double) to skip it.")
        is_lost = f"@1 IS NULL AND NOT regexp_matches(@0, {quote(NULL_PATTERN)})"
        template = f"if({is_lost}, error(to_json(left(@0, 60)) || {advice}), @1)"
        return compute(template, target, value, text.read(value, target))
    if source == STRING:
        return text.read(value, target)
    if target.in_queries == STRING:
        spelled = compute("upper(@0::varchar)", STRING, value) if source == BOOLEAN else None
        return text.read(spelled or text.spell(value), target)
    if source.is_floating and target.name == "decimal":
        value = text.shortest(value)
    if source.is_numeric and target.is_numeric:
        return compute(_numeric_template(source, target), target, value)
    if source.is_numeric and target == BOOLEAN:
        return compute("@0 <> 0", target, value)
    if source == BOOLEAN and target.is_numeric:
        return cast(compute("@0::tinyint", Type("tinyint"), value), target)
    if source.is_temporal and target.is_temporal:
        return compute(f"@0::{target}", target, value)
    if source == TIMESTAMP and target.is_integer:
        return cast(epoch_seconds(value), target)
    if source == TIMESTAMP and target == DOUBLE:
        template = "@1 + (epoch_us(@0) - @1 * 1000000) * 1000 / 1e9"
        return compute(template, target, value, epoch_seconds(value))
    if source.is_integer and target == TIMESTAMP:  # Hive takes a whole number as milliseconds
        return in_calendar(compute("epoch_ms(@0::bigint)", target, value))
    raise Unsupported(f"cast from {source} to {target}")


def epoch_seconds(moment: Value) -> Value:
    return compute("epoch_us(date_trunc('second', @0)) // 1000000", BIGINT, moment)


def in_calendar(moment: Value) -> Value:
    """The date, which must lie in 1583 to 9999. Before that, Hive mixes two calendars."""
    return refused_if("year(@0) NOT BETWEEN 1583 AND 9999", "calculating with the date", moment)


def expect(value: Value, wanted: Type) -> Value:
    """An argument, converted only where Hive converts it."""
    kind = value.type
    narrower = wanted.is_integer and kind.is_integer and kind != BIGINT
    spelled = wanted == STRING and not kind.parts and kind != BOOLEAN
    numeric = wanted == DOUBLE and (kind.is_numeric or kind == STRING)
    if kind not in (wanted, VOID) and not (narrower or spelled or numeric):
        raise Unsupported(f"a {kind} in place of a {wanted}", f"Cast it to {wanted}.")
    return cast(value, wanted)


def _numeric_template(source: Type, target: Type) -> str:
    if target.name == "decimal":
        if not source.is_floating:
            return f"try_cast(@0 AS {target})"
        # Hive rounds a double's decimal spelling, not its binary value.
        tiny = refuse_value(f"cast to {target} of the tiny number")
        return f"if(@0 <> 0 AND abs(@0) < 1e-37, {tiny}, try_cast(@0::varchar AS {target}))"
    if target.is_floating:
        exact = source.name != "decimal" or source.precision <= 15 and target.name == "double"
        return f"@0::{target}" if exact else f"@0::varchar::{target}"
    if source.is_integer and source.whole_digits < target.whole_digits:
        return f"@0::{target}"
    whole = "@0" if source.is_integer else "trunc(@0)"
    refusal = refuse_value(f"cast to {target} of the out-of-range number")
    return f"CASE WHEN @0 IS NOT NULL THEN coalesce(try_cast({whole} AS {target}), {refusal}) END"


def common_digits(types: Collection[Type]) -> tuple[int, int]:
    """The digits before and after the point that hold any of these decimals and integers."""
    return max(each.whole_digits for each in types), max(each.scale for each in types)


def common_type(types: list[Type], what: str) -> Type:
    """The type that Hive gives to a choice between values, as in `coalesce` or `union`."""
    known = {each for each in types if each != VOID}
    if len(known) <= 1:
        return known.pop() if known else VOID
    if all(each.is_numeric for each in known):
        widest = max(known, key=lambda each: NUMERIC_ORDER.index(each.name))
        if widest.name != "decimal":
            return widest
        if sum(common_digits(known)) <= MAX_PRECISION:
            return decimal_of(*common_digits(known))
    elif all(each.is_temporal for each in known):
        return TIMESTAMP
    elif what != "union" and {k for k in known if not (k.is_numeric or k.is_temporal)} == {STRING}:
        return STRING
    names = " and ".join(sorted(map(str, known)))
    raise Unsupported(f"{what} over {names}", "Cast them to one type.")


def unify(values: list[Value], what: str) -> list[Value]:
    values = [value.unfolded or value for value in values]
    target = common_type([value.type for value in values], what)
    return [cast(value, target) for value in values]


def common_size(values: list[Value]) -> Type | None:
    """The widest of the values' char or varchar types, if they all have the same kind."""
    sizes = [value.sized for value in values if value.type != VOID]
    known = [size for size in sizes if size]
    if len(known) < len(sizes) or len({size.name for size in known}) != 1:
        return None
    return max(known, key=lambda size: size.precision)


def chosen(result: Value, choices: list[Value]) -> Value:
    """The result of a choice, which stays a char or varchar if all its choices are."""
    return replace(result, sized=common_size(choices))


def refuse_chars(*values: Value) -> None:
    """Refuse a char(n), for the functions in which Hive's plan decides whether it is padded."""
    if any(value.is_char for value in values):
        raise Unsupported("a char", "Cast it to string.")
