"""Arithmetic and comparison, with Hive's result types."""

from decimal import Decimal

from mrjobs.sql.hive.casts import cast, common_digits, common_type, in_calendar
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.types import (
    BIGINT,
    DATE,
    DAY_TIME,
    DOUBLE,
    FLOAT,
    MAX_PRECISION,
    STRING,
    TIMESTAMP,
    VOID,
    YEAR_MONTH,
    Type,
    decimal_of,
)
from mrjobs.sql.hive.values import Value, compute, decimal_constant, refused_if

_EXACT_DOUBLE_DIGITS = 15


def number(value: Value, what: str) -> Value:
    if value.type in (STRING, VOID):
        return cast(value, DOUBLE)
    if not value.type.is_numeric:
        raise Unsupported(f"{what} on a {value.type}")
    return value


def arithmetic(operator: str, left: Value, right: Value) -> Value:
    if operator in "+-" and any(v.type.is_interval or v.type.is_temporal for v in (left, right)):
        return _time_arithmetic(operator, left, right)
    left, right = number(left, operator), number(right, operator)
    types = [left.type, right.type]
    if operator == "div":
        if not all(each.is_integer for each in types):
            raise Unsupported(f"div on {left.type} and {right.type}")
        by_zero = "error('div by zero, on which Hive fails too. Use /, which gives NULL.')"
        template = f"if(@1 = 0 AND @0 IS NOT NULL, {by_zero}, @0::bigint // nullif(@1, 0))"
        return compute(template, BIGINT, left, right)
    if all(each.is_exact for each in types) and not all(each.is_integer for each in types):
        return _decimal_arithmetic(operator, left, right)
    result = DOUBLE if operator == "/" else common_type(types, operator)
    second = "nullif(@1, 0)" if operator in "/%" else "@1"
    return compute(f"@0 {operator} {second}", result, cast(left, result), cast(right, result))


def _time_arithmetic(operator: str, left: Value, right: Value) -> Value:
    if operator == "+" and right.type.is_temporal:
        left, right = right, left
    if left.type.is_interval and left.type == right.type:
        return compute(f"@0 {operator} @1", left.type, left, right)
    if left.type.is_temporal and right.type.is_temporal and operator == "-":
        moments = [cast(in_calendar(value), TIMESTAMP) for value in (left, right)]
        return compute("epoch_us(@0) - epoch_us(@1)", DAY_TIME, *moments)
    if not (left.type.is_temporal and right.type.is_interval):
        raise Unsupported(
            f"{left.type} {operator} {right.type}",
            "Add an interval to a date or a timestamp, or use date_add.",
        )
    unit = "months" if right.type == YEAR_MONTH else "microseconds"
    result = DATE if (left.type, right.type) == (DATE, YEAR_MONTH) else TIMESTAMP
    template = f"(@0 {operator} to_{unit}(@1))::{result}"
    return in_calendar(compute(template, result, in_calendar(left), right))


def _decimal_operand(value: Value) -> Value:
    if isinstance(value.literal, int):
        return decimal_constant(Decimal(value.literal))
    return cast(value, decimal_of(value.type.whole_digits, value.type.scale))


def _decimal_arithmetic(operator: str, left: Value, right: Value) -> Value:
    left, right = _decimal_operand(left), _decimal_operand(right)
    a, b = left.type, right.type
    whole, scale = common_digits([a, b])
    if operator == "/":
        result = _limited(a.whole_digits + b.scale, max(6, a.scale + b.precision + 1))
        return divide_decimals(left, right, result)
    if operator == "*":
        result = _limited(a.whole_digits + b.whole_digits + 1, a.scale + b.scale)
    elif operator == "%":
        result = _limited(min(a.whole_digits, b.whole_digits), scale)
    else:
        result = _limited(whole + 1, scale)
    # Widened, because DuckDB otherwise keeps to 18 digits and overflows.
    first = f"@0::decimal({MAX_PRECISION},{a.scale if operator == '*' else scale})"
    second = "nullif(@1, 0)" if operator == "%" else "@1"
    return compute(f"({first} {operator} {second})::{result}", result, left, right)


def _limited(whole_digits: int, scale: int) -> Type:
    """A decimal type with these digits. Past 38 in all, Hive gives up places, down to six."""
    room = max(MAX_PRECISION - whole_digits, 6)
    return decimal_of(whole_digits, min(scale, room))


def divide_decimals(left: Value, right: Value, result: Type) -> Value:
    """Exact division, rounded half up. DuckDB's own would go through doubles."""
    shift = result.scale + right.type.scale - left.type.scale
    if not 0 <= shift < MAX_PRECISION or result.scale >= MAX_PRECISION:
        raise Unsupported(f"dividing {left.type} by {right.type}")
    top, bottom = (f"replace(@{i}::varchar, '.', '')::hugeint" for i in (0, 1))
    rounded = f"(abs({top}) * {10**shift} + abs({bottom}) // 2) // nullif(abs({bottom}), 0)"
    unit = f"'{Decimal(1).scaleb(-result.scale):f}'::decimal({result.scale + 1},{result.scale})"
    quotient = f"(({rounded}) * sign(@0) * sign(@1))::decimal({MAX_PRECISION},0) * {unit}"
    return compute(f"({quotient})::{result}", result, left, right)


def comparable(values: list[Value], what: str) -> list[Value]:
    """The values in the one type in which Hive compares them."""
    types = {value.type for value in values} - {VOID}
    others = types - {STRING}
    if nested := next((each for each in types if each.parts), None):
        raise Unsupported(f"{what} on {nested}")
    if any(_is_ambiguous(value, values) for value in values):
        names = " and ".join(sorted(map(str, types)))
        raise Unsupported(f"{what} over {names}", "Cast them to one type.")
    is_exact = types and all(each.is_exact for each in types)
    if is_exact and sum(common_digits(types)) > MAX_PRECISION:
        # Every place is kept, and a value that is too large for that is an error.
        wide = decimal_of(*common_digits(types))
        return [compute(f"@0::{wide}", wide, value) for value in values]
    if STRING in types and others and all(each.is_numeric for each in others):
        target = DOUBLE
    elif others and all(each.is_temporal for each in others):
        target = common_type(list(others), what)
    else:
        target = common_type(list(types), what)
        if target == STRING and others:
            raise Unsupported(f"{what} over strings, numbers and dates", "Cast them to one type.")
    if target == STRING and any(value.is_char for value in values):
        # Whether Hive ignores the blanks at the end of the other text depends on its plan.
        has_blank = "ends_with(@0, ' ')"
        return [refused_if(has_blank, "comparing a char with the text", each) for each in values]
    return [cast(value, target) for value in values]


def _is_ambiguous(value: Value, values: list[Value]) -> bool:
    """Whether the answer depends on which side of a comparison Hive's optimiser converts."""
    types = {each.type for each in values}
    if value.type == FLOAT:
        return STRING in types or any(each.type == DOUBLE and each.constant for each in values)
    if STRING in types and value.type.name == "decimal":
        return value.type.precision > _EXACT_DOUBLE_DIGITS
    long_text = isinstance(value.literal, str) and len(value.literal) > _EXACT_DOUBLE_DIGITS
    return long_text and BIGINT in types
