"""Functions whose answers follow from Java's 32 and 64 bits."""

from mrjobs.sql.hive.casts import cast, expect
from mrjobs.sql.hive.constants import constant_number
from mrjobs.sql.hive.functions.registry import function
from mrjobs.sql.hive.refusals import Unsupported, refuse_value
from mrjobs.sql.hive.types import BIGINT, BOOLEAN, INT, STRING, VOID
from mrjobs.sql.hive.values import NULL, Value, combine, compute, fill

_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_HALF, _WHOLE = 2**63, 2**64
_WRAP = 2**32
_FOLD = f"list_reduce({{}}, lambda done, code: (done * 31 + code) & {_WRAP - 1}, 0::bigint)"
_SIGNED = "lambda b: xor(('0x' || b)::bigint, 128) - 128"
_BYTES = f"list_transform(regexp_extract_all(hex(@0), '..'), {_SIGNED})"
_HALVES = f"xor({{0}} & {_WRAP - 1}, {{0}} >> 32)"
# Only the low 32 bits of each count.
_CODES = dict.fromkeys(("boolean", "tinyint", "smallint", "int", VOID.name), "@0::bigint") | {
    "bigint": _HALVES.format("@0"),
    "float": "@0::bit::int::bigint",
    "double": _HALVES.format("@0::bit::bigint"),
    "date": "@0 - date '1970-01-01'",
    "string": _FOLD.format(_BYTES),
}


@function("hash")
def _hash(first: Value, *rest: Value) -> Value:
    values = [first, *rest]
    for value in values:
        if value.sized or value.type.name not in _CODES:
            raise Unsupported(f"a {value.sized or value.type}", "Cast it to string.")
    codes = [f"coalesce({fill(_CODES[value.type.name], value.sql)}, 0)" for value in values]
    unsigned = combine(_FOLD.format(f"[{', '.join(codes)}]"), INT, values)
    return compute(f"(xor(@0, {_WRAP // 2}) - {_WRAP // 2})::int", INT, unsigned)


@function("conv")
def _conv(value: Value, source: Value, target: Value) -> Value:
    """Hive computes in 64 bits, which have a sign only if the target base is negative."""
    base, new_base = (constant_number(each, "a base") for each in (source, target))
    if not (2 <= base <= 36 and 2 <= abs(new_base) <= 36):
        return cast(NULL, STRING)
    text = expect(value, STRING)
    if new_base > 0:
        sign = "''"
        bits = f"if(@1 AND @0 > 0, if(@0 >= {_HALF}, {_WHOLE - 1}, {_WHOLE} - @0), @0)"
    else:
        sign = f"if(@1 OR @0 >= {_HALF}, '-', '')"
        bits = f"if(@0 >= {_HALF}, {_WHOLE} - @0, @0)"
    parts = _magnitude(text, base), compute("starts_with(@0, '-')", BOOLEAN, text)
    digits = _in_base(compute(bits, BIGINT, *parts), abs(new_base))
    return compute(f"if(@0 IS NULL, NULL, {sign} || @2)", STRING, *parts, digits)


def _magnitude(text: Value, base: int) -> Value:
    """The number in the digits that the text starts with. Hive notices only some overflows."""
    leading = f"regexp_extract_all(regexp_extract(upper(@0), '^-?[{_DIGITS[:base]}]*'), '[^-]')"
    figures = f"list_transform({leading}, lambda d: instr('{_DIGITS}', d)::hugeint - 1)"
    size = f"list_reduce({figures}, lambda n, d: least(n * {base} + d, {_WHOLE}), 0::hugeint)"
    odd = f"@0 = '' OR strlen(@0) <> length(@0) OR {size} = {_WHOLE}"
    return compute(f"if({odd}, {refuse_value('conv of')}, {size})", BIGINT, text)


def _in_base(number: Value, base: int) -> Value:
    powers = [base**i for i in range(63, -1, -1) if base**i < _WHOLE]
    used = f"list_filter({powers}::hugeint[], lambda p: p = 1 OR p <= @0)"
    digits = f"list_transform({used}, lambda p: '{_DIGITS}'[(@0 // p % {base})::int + 1])"
    # In other bases, Hive gets the last digit of a number with the top bit wrong.
    limit = _WHOLE if base in (2, 4, 8, 10, 16, 32) else _HALF
    refusal = refuse_value(f"conv to base {base} of")
    return compute(f"if(@0 >= {limit}, {refusal}, array_to_string({digits}, ''))", STRING, number)
