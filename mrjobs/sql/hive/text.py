"""How Hive spells values as text, and which text it reads as a value.

Each reader has three outcomes: the value, NULL where Hive surely gives NULL, and a refusal for
the odd spellings in between, such as the date 2001-02-30.
"""

from dataclasses import replace
from datetime import date

from mrjobs.sql.hive import nested
from mrjobs.sql.hive.refusals import Unsupported, refuse_value
from mrjobs.sql.hive.types import (
    BOOLEAN,
    DATE,
    DAY_TIME,
    DOUBLE,
    STRING,
    TIMESTAMP,
    YEAR_MONTH,
    Type,
)
from mrjobs.sql.hive.values import Value, combine, compute, quote, refused_if

_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_BLANKS = r"[\x00-\x20]*"
_DAY = r"\d{4}-\d\d-\d\d"
_CLOCK = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6}0{0,3})?"
_MAYBE_A_DATE = rf"{_BLANKS}[+-]?\d+-\d+-\d+(?s:.*)"
_STARTS_WITH_A_DIGIT = "(@0 BETWEEN '0' AND ':' OR @0 BETWEEN '-0' AND '-:')"
_DAY_FIRST = r"\d\d?-\d\d?-\d{4}( .*)?"
_INTERVALS = {
    YEAR_MONTH: "'%d-%d', abs(@0) // 12, abs(@0) % 12",
    DAY_TIME: """'%d %02d:%02d:%02d.%06d000', abs(@0) // 86400000000, abs(@0) // 3600000000 % 24,
        abs(@0) // 60000000 % 60, abs(@0) // 1000000 % 60, abs(@0) % 1000000""",
}


def _is(pattern: str) -> str:
    return f"regexp_full_match(@0, '{pattern}')"


def read(text: Value, target: Type, *, from_file: bool = False) -> Value:
    """Text as `target`. Hive is stricter with a file's fields than with `cast`."""
    refusal = refuse_value(f"reading as {target} the text")
    if target.name in ("varchar", "char"):
        cut = f"left(@0, {target.precision})"
        template = f"rtrim({cut}, ' ')" if target.name == "char" else cut
        return replace(compute(template, STRING, text), sized=target)
    if target == STRING:
        return text
    if target == DATE and _is_a_plain_date(text.literal):
        # As a bare constant, it lets DuckDB skip the parts of a file that a condition rules out.
        return compute("@0::date", DATE, text)
    # DuckDB's cast accepts more than Hive does. A cheap test spares plain text the patterns.
    cast, plain = f"try_cast(@0 AS {target})", ""
    blanks = "" if from_file else " *"
    if target.is_integer:
        plain = f"{cast}::varchar = @0"
        # DuckDB would round 1.9, and accept 1e3, 0x10 and 1_000.
        whole = r"regexp_replace(trim(@0), '^([+-]?)(\d*)\..*', '\10\2')"
        fraction = _is(rf"{blanks}[+-]?(\d+\.?\d*|\.\d+){blanks}")
        odd = _is(r"[+-]\." if from_file else rf"{_BLANKS}[+-]?(\d+\.?\d*|\.\d+){_BLANKS}|[+-]\.")
        cases = f"""WHEN {_is(r"-?[0-9]+")} THEN {cast}
            WHEN {fraction} THEN try_cast({whole} AS {target}) WHEN {odd} THEN {refusal}"""
    elif target.is_floating:
        plain = f"{_STARTS_WITH_A_DIGIT} AND NOT contains(@0, '_')"
        odd = _is(rf"{_BLANKS}({_NUMBER}[dDfF]?|[+-]?(0[xX].*[pP].*|NaN|Infinity)){_BLANKS}")
        cases = f"""WHEN {_is(rf" *{_NUMBER} *|NaN|-?Infinity")} THEN trim(@0)::{target}
            WHEN {odd} THEN {refusal}"""
    elif target.name == "decimal":
        number = _is(rf"{blanks}[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?{blanks}")
        odd = _is(rf"{_NUMBER}" if from_file else rf"{_BLANKS}{_NUMBER}{_BLANKS}")
        cases = f"WHEN {number} THEN try_cast(trim(@0) AS {target}) WHEN {odd} THEN {refusal}"
    elif target == BOOLEAN and from_file:
        cases = "WHEN lower(@0) = 'true' THEN true WHEN lower(@0) = 'false' THEN false"
    elif target == BOOLEAN:
        return compute("lower(@0) NOT IN ('', 'false', 'off', 'no', '0')", BOOLEAN, text)
    elif target.is_temporal:
        cases = _temporal_cases(target, from_file, refusal)
    else:
        raise Unsupported(f"cast from string to {target}")
    careful = f"CASE {cases} END"
    template = f"coalesce(if({plain}, {cast}, NULL), {careful})" if plain else careful
    return compute(template, target, text)


def _is_a_plain_date(literal: object) -> bool:
    try:
        return isinstance(literal, str) and date.fromisoformat(literal).isoformat() == literal
    except ValueError:
        return False


def _temporal_cases(target: Type, from_file: bool, refusal: str) -> str:
    separator = " " if from_file and target == DATE else "[ T]"
    time = f"({separator}{_CLOCK})" + ("" if from_file and target == TIMESTAMP else "?")
    # In a file, a timestamp needs a time, and a date may be followed only by a space.
    misfit = _DAY if target == TIMESTAMP else f"{_DAY}T.*"
    return f"""WHEN {_is(_DAY + time)} AND @0 >= '0001'
            THEN coalesce(try_cast(@0 AS timestamp)::{target}, {refusal})
        WHEN {from_file} AND {_is(misfit)} THEN NULL
        WHEN {_is(_MAYBE_A_DATE)} AND NOT {_is(_DAY_FIRST)} THEN {refusal}"""


def show(value: Value) -> Value:
    """A value as Hive prints it and writes it to a file."""
    if value.type.is_floating:
        return _java_number(shortest(value))
    if value.type.name == "decimal":
        return compute(r"regexp_replace(@0::varchar, '^(-?)\.', '\10.')", STRING, value)
    if value.type.parts:
        return as_json(value)
    if value.sized and value.sized.name == "char":
        return compute(f"rpad(@0, {value.sized.precision}, ' ')", STRING, value)
    if value.type.is_interval:
        template = f"if(@0 < 0, '-', '') || printf({_INTERVALS[value.type]})"
        return compute(template, STRING, value)
    return value if value.type == STRING else compute("@0::varchar", STRING, value)


def spell(value: Value) -> Value:
    """A value as Java spells it, which is without the padding that a result has."""
    if value.type.scale:
        return compute("rtrim(rtrim(@0, '0'), '.')", STRING, show(value))
    return show(replace(value, sized=None))


def as_json(value: Value) -> Value:
    """How Hive prints what is in an array, a map or a struct. A map's keys may be unquoted."""

    def inner(part: Value) -> Value:
        return compute("coalesce(@0, 'null')", STRING, as_json(part))

    def entry(pair: Value) -> Value:
        return compute("@0 || ':' || @1", STRING, *map(inner, nested.fields(pair)))

    def members(struct: Value) -> Value:
        labels = [quote(f'"{name}":') for name in struct.type.fields]
        pairs = zip(labels, map(inner, nested.fields(struct)), strict=True)
        inside = " || ',' || ".join(f"{label} || {part.sql}" for label, part in pairs)
        return Value(f"'{{' || {inside} || '}}'", STRING)

    if value.type.name == "struct":
        return nested.unless_null(value, members)
    if value.type.name == "array":
        items = nested.transformed(value, inner)
        return compute("'[' || array_to_string(@0, ',') || ']'", STRING, items)
    if value.type.name == "map":
        items = nested.transformed(nested.entries(value), entry)
        return compute("'{' || array_to_string(@0, ',') || '}'", STRING, items)
    if value.type == STRING:
        # Hive writes the hexadecimal digits of an escape in lower case.
        odd = r"regexp_matches(@0, '[\x0b\x0e\x0f\x1a-\x1f]')"
        return compute("to_json(@0)::varchar", STRING, refused_if(odd, "printing as JSON", value))
    spelled = spell(value)
    if value.type.is_temporal or value.type.is_interval:
        return combine(f"('\"' || {spelled.sql} || '\"')", STRING, [value])
    return spelled


def shortest(number: Value) -> Value:
    """The double with the fewest digits that stands for a float. DuckDB may print one more."""
    if number.type == DOUBLE:
        return number
    spellings = [f"printf('%.{places}e', @0::double)" for places in range(5, 9)]
    cases = " ".join(
        f"WHEN try_cast({each} AS float) = @0 THEN {each}::double" for each in spellings
    )
    size = "abs(@0)::double"
    odd = f"""isfinite(@0) AND @0 <> 0 AND ({size} NOT BETWEEN {2.0**-126} AND {2**24}
        OR {size} < 1e-7 AND {size} = pow(2, round(log2({size} + 1e-300))))"""
    refusal = refuse_value("spelling out the float")
    return compute(f"CASE WHEN {odd} THEN {refusal} {cases} ELSE @0 END", DOUBLE, number)


def _java_number(number: Value) -> Value:
    """Java's spelling, from DuckDB's shortest digits: 0.001, 1234567.0, 1.0E7, 1.0E-4."""
    mantissa = "regexp_extract(@0::varchar, '[0-9.]+')"
    digits = f"replace({mantissa}, '.', '')"
    exponent = f"""coalesce(try_cast(split_part(@0::varchar, 'e', 2) AS int), 0)
        + length(split_part({mantissa}, '.', 1)) - 1 - length(regexp_extract({digits}, '^0*'))"""
    scientific = rf"""if(@0 < 0, '-', '')
        || regexp_replace(rpad(trim({digits}, '0'), greatest(2, length(trim({digits}, '0')))::int,
            '0'), '^(.)', '\1.') || 'E' || ({exponent})"""
    # Before Java 19, large whole numbers and powers of two can get more digits than they need.
    low, high, top, size = 2.0**-1022, 2.0**53, 1e27, "abs(@0)"
    template = f"""CASE WHEN @0 = 0 OR {size} >= 1e-3 AND {size} < 1e7 THEN @0::varchar
        WHEN isnan(@0) THEN 'NaN' WHEN isinf(@0) THEN if(@0 < 0, '-Infinity', 'Infinity')
        WHEN {size} < {low} OR {size} >= {high} AND {size} < {top}
            OR {size} NOT BETWEEN 1e-7 AND {high} AND {size} = pow(2, round(log2({size})))
        THEN {refuse_value("printing the number")} ELSE {scientific} END"""
    return compute(template, STRING, number)
