"""Hive's conversions between types, written or implied."""

from sqlglot import exp

from mrjobs.errors import UserError
from mrjobs.sql.hive import text
from mrjobs.sql.hive.values import (
    BIGINT,
    BOOLEAN,
    INT,
    INTEGER_BITS,
    MAX_PRECISION,
    NUMERIC_ORDER,
    STRING,
    TIMESTAMP,
    VOID,
    Type,
    Unsupported,
    Value,
    compute,
    refuse_value,
)

_INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 19}
_PLAIN_TYPES = {*INTEGER_BITS, "float", "double", "boolean", "string", "date", "timestamp"}


def declared_type(node: exp.Expr) -> Type:
    if "spelled" in node.meta:
        raise Unsupported(f"the type {node.meta['spelled']}")
    name = node.this.name.lower().replace("text", "string")
    sizes = [int(size.name) if size.name.isdigit() else -1 for size in node.expressions]
    if name in _PLAIN_TYPES and not sizes:
        return Type(name)
    if name == "varchar" and len(sizes) == 1 and 0 < sizes[0] < 2**16:
        return Type(name, sizes[0])
    if name == "decimal" and len(sizes) <= 2:
        precision, scale = [*sizes, *(10, 0)[len(sizes) :]]
        if 0 <= scale <= precision and 0 < precision <= MAX_PRECISION:
            return Type(name, precision, scale)
    if name in ("varchar", "decimal"):
        raise UserError(f"Hive's {name} needs a size, such as varchar(20) or decimal(38,2).")
    raise Unsupported(f"the type {node.sql('hive').lower()}")


def cast(value: Value, target: Type) -> Value:
    source = value.type
    if source == target:
        return value
    if source == VOID:
        return compute(f"@0::{target.duckdb}", target.in_queries, value)
    if source == STRING:
        return text.read(value, target)
    if target.in_queries == STRING and source.name != "array<string>":
        return text.read(_as_string(value), target)
    if source.is_floating and target.name == "decimal":
        value = text.shortest(value)
    if source.is_numeric and target.is_numeric:
        return compute(_numeric_template(source, target), target, value)
    if source.is_integer and target == BOOLEAN:
        return compute("@0 <> 0", target, value)
    if source == BOOLEAN and target.is_integer or source.is_temporal and target.is_temporal:
        return compute(f"@0::{target}", target, value)
    raise Unsupported(f"cast from {source} to {target}")


def _as_string(value: Value) -> Value:
    if value.type == BOOLEAN:
        return compute("upper(@0::varchar)", STRING, value)
    if value.type.scale:
        return compute("rtrim(rtrim(@0, '0'), '.')", STRING, text.show(value))
    return text.show(value)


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
    if source.is_integer and INTEGER_BITS[source.name] < INTEGER_BITS[target.name]:
        return f"@0::{target}"
    whole = "@0" if source.is_integer else "trunc(@0)"
    refusal = refuse_value(f"cast to {target} of the out-of-range number")
    return f"CASE WHEN @0 IS NOT NULL THEN coalesce(try_cast({whole} AS {target}), {refusal}) END"


def as_decimal(number: Type) -> Type:
    return Type("decimal", _INTEGER_DIGITS[number.name]) if number.is_integer else number


def common_type(types: list[Type], what: str) -> Type:
    """The type that Hive gives to a choice between values, as in `coalesce` or `union`."""
    known = {each for each in types if each != VOID}
    if len(known) <= 1:
        return known.pop() if known else VOID
    if all(each.is_numeric for each in known):
        widest = max(known, key=lambda each: NUMERIC_ORDER.index(each.name))
        if widest.name != "decimal":
            return widest
        decimals = [as_decimal(each) for each in known]
        scale = max(each.scale for each in decimals)
        precision = scale + max(each.precision - each.scale for each in decimals)
        if precision <= MAX_PRECISION:
            return Type("decimal", precision, scale)
    elif all(each.is_temporal for each in known):
        return TIMESTAMP
    elif known in ({STRING, INT}, {STRING, BIGINT}) and what in ("if", "coalesce", "nvl"):
        return STRING
    names = " and ".join(sorted(map(str, known)))
    raise Unsupported(f"{what} over {names}", "Cast them to one type.")


def unify(values: list[Value], what: str) -> list[Value]:
    values = [value.unfolded or value for value in values]
    target = common_type([value.type for value in values], what)
    return [cast(value, target) for value in values]
