"""Functions that lay numbers and text out, as Java's formatters do."""

import re

from mrjobs.sql.hive.casts import cast
from mrjobs.sql.hive.constants import constant_number, constant_text
from mrjobs.sql.hive.functions.registry import FUNCTIONS, function
from mrjobs.sql.hive.functions.strings import ascii_only
from mrjobs.sql.hive.refusals import Unsupported, refuse_value
from mrjobs.sql.hive.text import show
from mrjobs.sql.hive.types import DOUBLE, FLOAT, MAX_PRECISION, STRING, decimal_of
from mrjobs.sql.hive.values import Value, compute, text_constant

_FORMAT = re.compile(
    r"(?P<text>[^%]+)|%%|%(?:(?P<flag>[-0](?=[1-9])|)(?P<width>[1-9]\d?)?(?:\.(?P<places>\d))?"
    r"(?P<letter>[sdf]))?"
)
_FORMATS = "Use %s for text, %d for a whole number and %f for a double, as in %-9s %05d %8.2f."


@function("format_number")
def _format_number(value: Value, places: Value) -> Value:
    """Java rounds a double's exact value, and a tie to even, as printf does."""
    scale = constant_number(places, "a number of places")
    if not 0 <= scale <= 6 or not value.type.is_numeric:
        raise Unsupported(f"a {value.type} with {scale} places")
    if value.type.name == "decimal":
        tie = f"abs(@0) * {10**scale} % 2 = 0.5"
        half_even = f"if({tie}, trunc(@0, {scale}), round(@0, {scale}))"
        value = compute(f"if(@0 < 0, -(abs({half_even})::double), {half_even})", DOUBLE, value)
    odd = f"NOT abs(@0) < 1e{15 - scale}"
    template = f"if({odd}, {refuse_value('format_number of')}, format('{{:,.{scale}f}}', @0))"
    return compute(template, STRING, cast(value, DOUBLE))


@function("printf")
def _printf(pattern: Value, *values: Value) -> Value:
    parts, pending = [text_constant("")], list(values)
    for found in _FORMAT.finditer(constant_text(pattern, "a format")):
        if found["text"] or found[0] == "%%":
            parts.append(text_constant(found["text"] or "%"))
        elif not (found["letter"] and pending):
            raise Unsupported(f"the format {found.string[found.start() :][:6]!r}", _FORMATS)
        else:
            parts.append(_formatted(found, pending.pop(0)))
    return FUNCTIONS["concat"](*parts)


def _formatted(how: re.Match[str], value: Value) -> Value:
    flag, letter, kind = how["flag"], how["letter"], value.type
    fits = {"s": kind == STRING and not value.is_char or kind.is_integer, "d": kind.is_integer}
    if not fits.get(letter, kind.is_numeric and not kind.is_integer and kind != FLOAT):
        raise Unsupported(f"{how[0]} with a {value.sized or kind}", _FORMATS)
    if how["places"] and letter != "f" or flag == "0" and letter != "d":
        raise Unsupported(f"the format {how[0]!r}", _FORMATS)
    if letter == "f":
        places = decimal_of(MAX_PRECISION, int(how["places"] or 6))
        spelled = show(cast(value, places))
        # Java keeps the sign of a number that rounds to 0, and cuts the word null to the places.
        odd = "NOT coalesce(abs(@0) < 1e15, false) OR signbit(@0::double) AND @1 NOT LIKE '-%'"
        refusal = refuse_value(f"{how[0]} of", "coalesce(@0::varchar, 'NULL')")
        value = compute(f"if({odd}, {refusal}, @1)", STRING, value, spelled)
    width = f"{flag.replace('0', '')}{how['width'] or ''}"
    template = f"printf('%{width}s', coalesce(@0::varchar, 'null'))"
    if flag == "0":
        template = f"coalesce(printf('%0{width}d', @0), {template})"
    elif width and letter == "s":
        template = ascii_only("padding", template)
    return compute(template, STRING, value)
