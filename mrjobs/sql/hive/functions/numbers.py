"""Arithmetic operators, and functions of numbers."""

from dataclasses import replace
from decimal import Decimal

from mrjobs.sql.hive.casts import cast, expect, unify
from mrjobs.sql.hive.constants import constant_number
from mrjobs.sql.hive.functions.registry import FUNCTIONS, declare, family, function
from mrjobs.sql.hive.operators import arithmetic, number
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.types import BIGINT, DOUBLE, INT, STRING, decimal_of
from mrjobs.sql.hive.values import Value, compute

family({sign: sign for sign in ("+", "-", "*", "/", "%", "div")} | {"mod": "%"})(arithmetic)
declare("sqrt", "if(@0 < 0, NULL, sqrt(@0))", DOUBLE, DOUBLE)
declare("exp", "exp(@0)", DOUBLE, DOUBLE)
declare("log ln", "if(@0 <= 0, NULL, ln(@0))", DOUBLE, DOUBLE)
declare("log", "if(@0 <= 1 OR @1 <= 0, NULL, ln(@1) / ln(@0))", DOUBLE, DOUBLE, DOUBLE)
declare("log10", "if(@0 <= 0, NULL, log10(@0))", DOUBLE, DOUBLE)
declare("log2", "if(@0 <= 0, NULL, ln(@0) / ln(2))", DOUBLE, DOUBLE)
declare("degrees", "@0 * 180 / pi()", DOUBLE, DOUBLE)
declare("radians", "@0 / 180 * pi()", DOUBLE, DOUBLE)
declare("pi", "pi()", DOUBLE)
declare("e", "exp(1)", DOUBLE)
for _name in ("sin", "cos", "tan", "atan"):
    declare(_name, f"{_name}(@0)", DOUBLE, DOUBLE)
for _name in ("asin", "acos"):
    declare(_name, f"if(abs(@0) <= 1, {_name}(@0), NULL)", DOUBLE, DOUBLE)
# Java gives NaN for 1 to an infinite power, and C gives 1.
_POWER = "if(abs(@0) = 1 AND NOT isfinite(@1), 'NaN'::double, pow(@0, @1))"
declare("pow power", _POWER, DOUBLE, DOUBLE, DOUBLE)
declare("bin", "bin(@0)", STRING, BIGINT)
declare("factorial", "if(@0 BETWEEN 0 AND 20, factorial(@0)::bigint, NULL)", BIGINT, INT)
FUNCTIONS["positive"] = lambda value: number(value, "+")
FUNCTIONS["rand"] = lambda: Value("random()", DOUBLE)


@function("cbrt")
def _cbrt(value: Value) -> Value:
    """C's root of 27 is not quite 3. One step of Halley's method from a short root mends that."""
    value = expect(value, DOUBLE)
    root = compute("try_cast(cbrt(@0) AS float)::double", DOUBLE, value)
    refined = "@1 + @1 * ((@0 / (@1 * @1) - @1) / (@0 / (@1 * @1) + 2 * @1))"
    template = f"if(abs(@0) BETWEEN 1e-100 AND 1e100, {refined}, cbrt(@0))"
    return compute(template, DOUBLE, value, root)


@function("negative")
def _negative(value: Value) -> Value:
    value = value if value.type.is_interval else number(value, "-")
    negated, literal = compute("- @0", value.type, value), value.literal
    if isinstance(literal, Decimal):
        return replace(negated, literal=literal.copy_negate())
    return replace(negated, literal=-literal if isinstance(literal, int) else None)


@family({"&": "@0 & @1", "|": "@0 | @1", "^": "xor(@0, @1)", "~": "~ @0"})
def _bitwise(template: str, *operands: Value) -> Value:
    if not all(value.type.is_integer for value in operands):
        raise Unsupported("a bitwise operator on what is not a whole number")
    operands = tuple(unify(list(operands), "a bitwise operator"))
    return compute(template, operands[0].type, *operands)


@function("sign")
def _sign(value: Value) -> Value:
    if value.type.name == "decimal":
        return compute("sign(@0)::int", INT, value)
    return compute("sign(@0)::double", DOUBLE, expect(value, DOUBLE))


@function("hex")
def _hex(value: Value) -> Value:
    return compute("hex(@0)", STRING, expect(value, STRING if value.type == STRING else BIGINT))


@function("abs")
def _abs(value: Value) -> Value:
    value = number(value, "abs")
    if value.type.name not in ("decimal", "bigint"):
        value = cast(value, INT if value.type.is_integer else DOUBLE)
    return compute("abs(@0)", value.type, value)


@function("pmod")
def _pmod(left: Value, right: Value) -> Value:
    if "decimal" in (left.type.name, right.type.name):
        raise Unsupported("a decimal", "Cast it to double.")
    return arithmetic("%", arithmetic("+", arithmetic("%", left, right), right), right)


@family({"floor": "floor", "ceil": "ceil", "ceiling": "ceil"})
def _to_whole(name: str, value: Value) -> Value:
    value = number(value, name)
    if value.type.name != "decimal":
        return cast(compute(f"{name}(@0)", DOUBLE, cast(value, DOUBLE)), BIGINT)
    result = decimal_of(value.type.whole_digits + 1)
    return compute(f"{name}(@0)::{result}", result, value)


@function("round")
def _round(value: Value, places: Value | None = None) -> Value:
    value = number(value, "round")
    scale = constant_number(places, "a number of places") if places else 0
    if not -9 <= scale <= 20:
        raise Unsupported(f"rounding a {value.type} to {scale} places")
    if scale < 0 and value.type.name == "decimal":
        kind = decimal_of(value.type.whole_digits + 1)
        return compute(f"round(trunc(@0)::hugeint, {scale})::{kind}", kind, value)
    if scale < 0:
        exact = "@0::varchar::decimal(38,18)" if value.type.is_floating else "@0"
        return compute(f"round({exact}, {scale})::{value.type}", value.type, value)
    if value.type.is_integer:
        return value
    if value.type.is_floating:
        rounded = f"@0::double::varchar::decimal(38,{scale})::varchar::{value.type}"
        return compute(f"if(abs(@0) < {2**52}, {rounded}, @0)", value.type, value)
    may_carry = scale < value.type.scale
    return cast(value, decimal_of(value.type.whole_digits + may_carry, scale))
