"""How Hive spells values as text, and which text it reads as a value.

Each reader has three outcomes: the value, NULL where Hive surely gives NULL, and a refusal for
the odd spellings in between, such as the date 2001-02-30.
"""

from mrjobs.sql.hive.values import (
    BOOLEAN,
    DATE,
    DOUBLE,
    STRING,
    STRINGS,
    TIMESTAMP,
    Type,
    Unsupported,
    Value,
    compute,
    refuse_value,
)

_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_BLANKS = r"[\x00-\x20]*"
_DAY = r"\d{4}-\d\d-\d\d"
_CLOCK = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6}0{0,3})?"
_MAYBE_A_DATE = rf"{_BLANKS}[+-]?\d+-\d+-\d+(?s:.*)"
_DAY_FIRST = r"\d\d?-\d\d?-\d{4}( .*)?"


def _is(pattern: str) -> str:
    return f"regexp_full_match(@0, '{pattern}')"


def read(text: Value, target: Type, *, from_file: bool = False) -> Value:
    """Text as `target`. Hive is stricter with a file's fields than with `cast`."""
    refusal = refuse_value(f"reading as {target} the text")
    if target.name == "varchar":
        return compute(f"left(@0, {target.precision})", STRING, text)
    if target == STRING:
        return text
    if target.is_integer:
        # DuckDB would round 1.9, and accept 1e3, 0x10 and 1_000.
        whole = r"regexp_replace(trim(@0), '^([+-]?)(\d*)\..*', '\10\2')"
        blanks = "" if from_file else " *"
        fraction = _is(rf"{blanks}[+-]?(\d+\.?\d*|\.\d+){blanks}")
        odd = _is(r"[+-]\." if from_file else rf"{_BLANKS}[+-]?(\d+\.?\d*|\.\d+){_BLANKS}|[+-]\.")
        cases = f"""WHEN {_is(r"-?[0-9]+")} THEN try_cast(@0 AS {target})
            WHEN {fraction} THEN try_cast({whole} AS {target}) WHEN {odd} THEN {refusal}"""
    elif target.is_floating:
        odd = _is(rf"{_BLANKS}({_NUMBER}[dDfF]?|[+-]?(0[xX].*[pP].*|NaN|Infinity)){_BLANKS}")
        cases = f"""WHEN {_is(rf" *{_NUMBER} *|NaN|-?Infinity")} THEN trim(@0)::{target}
            WHEN {odd} THEN {refusal}"""
    elif target.name == "decimal":
        blanks = "" if from_file else " *"
        plain = _is(rf"{blanks}[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?{blanks}")
        odd = _is(rf"{_NUMBER}" if from_file else rf"{_BLANKS}{_NUMBER}{_BLANKS}")
        cases = f"WHEN {plain} THEN try_cast(trim(@0) AS {target}) WHEN {odd} THEN {refusal}"
    elif target == BOOLEAN and from_file:
        cases = "WHEN lower(@0) = 'true' THEN true WHEN lower(@0) = 'false' THEN false"
    elif target == BOOLEAN:
        return compute("lower(@0) NOT IN ('', 'false', 'off', 'no', '0')", BOOLEAN, text)
    elif target.is_temporal:
        cases = _temporal_cases(target, from_file, refusal)
    else:
        raise Unsupported(f"cast from string to {target}")
    return compute(f"CASE {cases} END", target, text)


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
    if value.type == STRINGS:
        item = rf"""CASE WHEN regexp_matches(item, '[\x00-\x1f]')
            THEN {refuse_value("printing an array that holds", "item")} ELSE item END"""
        return compute(f"to_json(list_transform(@0, lambda item: {item}))::varchar", STRING, value)
    return value if value.type == STRING else compute("@0::varchar", STRING, value)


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
