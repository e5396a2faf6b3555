"""Hive's functions of one row. Each is compared with real Hive by tests/sql/cases.hql."""

from collections.abc import Callable
from inspect import signature

from mrjobs.errors import UserError
from mrjobs.sql.hive import patterns
from mrjobs.sql.hive.casts import cast, unify
from mrjobs.sql.hive.operators import arithmetic, comparable, number
from mrjobs.sql.hive.values import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    INT,
    MAX_PRECISION,
    STRING,
    STRINGS,
    TIMESTAMP,
    VOID,
    Type,
    Unsupported,
    Value,
    combine,
    compute,
    quote,
    refuse_value,
)

Function = Callable[..., Value]
FUNCTIONS: dict[str, Function] = {}

# Letters whose case Java and DuckDB change alike. ß, İ and Σ are among those they do not.
_PLAIN_LETTERS = r"A-Za-zÀ-Þà-įĲ-ňŊ-žА-яЁёЄєІіЇїҐґ"
_CASED = r"\p{Lu}\p{Ll}\p{Lt}\p{Nl}\x{345}\x{24b6}-\x{24e9}"


def call(name: str, arguments: list[Value], known: dict[str, Function] = FUNCTIONS) -> Value:
    if name not in known:
        raise Unsupported(f"the function {name}")
    try:
        signature(known[name]).bind(*arguments)
    except TypeError:
        raise Unsupported(f"{name} with {len(arguments)} argument(s)") from None
    try:
        return known[name](*arguments)
    except Unsupported as refusal:
        raise UserError(f"in {name}(): {refusal}") from None


def _function(*names: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(names, function))
        return function

    return register


def expect(value: Value, wanted: Type) -> Value:
    """An argument, converted only where Hive converts it."""
    narrower = wanted.is_integer and value.type.is_integer and value.type != BIGINT
    spelled = wanted == STRING and value.type not in (STRINGS, BOOLEAN)
    if value.type not in (wanted, VOID) and not narrower and not spelled:
        raise Unsupported(f"a {value.type} in place of a {wanted}", f"Cast it to {wanted}.")
    return cast(value, wanted)


def written(value: Value, kind: type, what: str) -> str:
    if not isinstance(value.literal, kind):
        raise Unsupported(f"{what} that is not written as a plain constant")
    return str(value.literal)


def text_constant(text: str) -> Value:
    return Value(quote(text), STRING, text, constant=True)


def _simple(names: str, template: str, result: Type, *parameters: Type) -> None:
    def function(*arguments: Value) -> Value:
        if len(arguments) != len(parameters):
            raise Unsupported(f"a call with {len(arguments)} argument(s)")
        return compute(template, result, *map(expect, arguments, parameters))

    _function(*names.split())(function)


def _basic_plane(template: str) -> str:
    """Java counts an emoji as two characters, and may cut it in half."""
    wide = r"strlen(@0) <> length(@0) AND regexp_matches(@0, '[\x{10000}-\x{10ffff}]')"
    return f"if({wide}, {refuse_value('counting characters in')}, {template})"


def _change_case(name: str, text: str) -> str:
    rest = f"regexp_replace(@0, '[{_PLAIN_LETTERS}ß]', '', 'g')"
    odd = f"strlen(@0) <> length(@0) AND regexp_matches({rest}, '[{_CASED}]')"
    return f"if({odd}, {refuse_value(name + ' of')}, {name}({text}))"


_simple("upper ucase", _change_case("upper", "replace(@0, 'ß', 'SS')"), STRING, STRING)
_simple("lower lcase", _change_case("lower", "@0"), STRING, STRING)
_simple("trim", "trim(@0, ' ')", STRING, STRING)
_simple("ltrim", "ltrim(@0, ' ')", STRING, STRING)
_simple("rtrim", "rtrim(@0, ' ')", STRING, STRING)
_simple("reverse", "array_to_string(list_reverse(string_split(@0, '')), '')", STRING, STRING)
_REPLACE = f"if(@1 = '', {refuse_value('replacing', '@1')}, replace(@0, @1, @2))"
_simple("replace", _REPLACE, STRING, STRING, STRING, STRING)
_simple("repeat", "repeat(@0, @1)", STRING, STRING, INT)
_simple("instr", "instr(@0, @1)::int", INT, STRING, STRING)
_simple("size", "coalesce(len(@0), -1)::int", INT, STRINGS)
_simple("sort_array", "list_sort(@0, 'ASC', 'NULLS FIRST')", STRINGS, STRINGS)
_simple("array_contains", "coalesce(list_contains(@0, @1), false)", BOOLEAN, STRINGS, STRING)


def _only_string(text: Value) -> Value:
    if text.type != STRING:
        raise Unsupported(f"an argument of type {text.type}", "Cast it to string.")
    return text


@_function("length", "char_length", "character_length")
def _length(text: Value) -> Value:
    return compute("length(@0)::int", INT, _only_string(text))


@_function("md5")
def _md5(text: Value) -> Value:
    return compute("md5(@0)", STRING, _only_string(text))


@_function("concat")
def _concat(first: Value, *rest: Value) -> Value:
    parts = [cast(part, STRING) for part in (first, *rest)]
    sql = " || ".join(part.sql for part in parts)
    return combine(f"({sql})", STRING, parts)


@_function("concat_ws")
def _concat_ws(separator: Value, first: Value, *rest: Value) -> Value:
    if any(part.type not in (STRING, STRINGS, VOID) for part in (separator, first, *rest)):
        raise Unsupported("an argument that is not a string", "Cast it to string.")
    lists = [
        part.sql
        if part.type == STRINGS
        else f"list_filter([{part.sql}::varchar], lambda p: p IS NOT NULL)"
        for part in (first, *rest)
    ]
    parts = combine(f"list_concat({', '.join(lists)})", STRINGS, [first, *rest])
    template = """CASE WHEN @0 IS NULL THEN NULL WHEN coalesce(len(@1), 0) = 0 THEN ''
        ELSE list_reduce(@1, lambda done, part: done || @0 || part) END"""
    return compute(template, STRING, cast(separator, STRING), parts)


@_function("substr", "substring")
def _substr(text: Value, start: Value, length: Value | None = None) -> Value:
    length = length or Value(str(2**31 - 1), INT, constant=True)
    template = """CASE WHEN @0 IS NULL OR @1 IS NULL OR @2 IS NULL THEN NULL
        WHEN @2 <= 0 OR abs(@1::bigint) > length(@0) THEN ''
        ELSE substr(@0, if(@1 = 0, 1, @1), @2) END"""
    arguments = expect(text, STRING), expect(start, INT), expect(length, INT)
    return compute(_basic_plane(template), STRING, *arguments)


def _pad(name: str) -> Function:
    def function(text: Value, length: Value, padding: Value) -> Value:
        if int(written(length, int, "a length")) < 0 or not written(padding, str, "padding"):
            raise Unsupported("a negative length or empty padding")
        if any(ord(character) > 0xFFFF for character in str(padding.literal)):
            raise Unsupported("padding with an emoji")
        arguments = expect(text, STRING), expect(length, INT), padding
        return compute(_basic_plane(f"{name}(@0, @1, @2)"), STRING, *arguments)

    return function


FUNCTIONS.update(lpad=_pad("lpad"), rpad=_pad("rpad"))


def _pattern(value: Value, *, may_match_nothing: bool) -> patterns.Pattern:
    pattern = patterns.translate(written(value, str, "a pattern"))
    if pattern.matches_nothing and not may_match_nothing:
        raise Unsupported(f"the pattern {value.literal!r}, which can match nothing,")
    return pattern


def rlike(text: Value, regex: Value) -> Value:
    pattern = _pattern(regex, may_match_nothing=regex.literal != "")
    subject = pattern.subject(expect(text, STRING))
    return compute("regexp_matches(@0, @1)", BOOLEAN, subject, text_constant(pattern.re2))


def like(text: Value, wildcards: Value) -> Value:
    pattern = written(wildcards, str, "a LIKE pattern")
    template = r"@0 LIKE @1 ESCAPE '\'" if "\\" in pattern else "@0 LIKE @1"
    if "_" in pattern or "%" in pattern.strip("%"):
        # Hive matches these by a regular expression whose dot may stop at a line end.
        line_end = r"regexp_matches(@0, '[\n\r\x{85}\x{2028}\x{2029}]')"
        template = f"if({line_end}, {refuse_value('LIKE on the text')}, {template})"
    return compute(template, BOOLEAN, expect(text, STRING), text_constant(patterns.like(pattern)))


@_function("split")
def _split(text: Value, regex: Value) -> Value:
    pattern = _pattern(regex, may_match_nothing=False)
    if pattern.anchored:
        raise Unsupported("a pattern with ^ or $")
    arguments = expect(text, STRING), text_constant(pattern.re2)
    return compute("regexp_split_to_array(@0, @1)", STRINGS, *arguments)


@_function("regexp_replace")
def _regexp_replace(text: Value, regex: Value, replacement: Value) -> Value:
    pattern = _pattern(regex, may_match_nothing=False)
    rewritten = patterns.replacement(written(replacement, str, "a replacement"), pattern)
    constants = text_constant(pattern.re2), text_constant(rewritten)
    subject = pattern.subject(expect(text, STRING))
    return compute("regexp_replace(@0, @1, @2, 'g')", STRING, subject, *constants)


@_function("regexp_extract")
def _regexp_extract(text: Value, regex: Value, index: Value | None = None) -> Value:
    pattern = _pattern(regex, may_match_nothing=True)
    group = int(written(index, int, "a group number")) if index else 1
    if not 0 <= group <= min(pattern.groups, 9):
        raise Unsupported(f"group {group} of a pattern with {pattern.groups} group(s)")
    # No match gives '', but a group that took no part in the match gives NULL.
    template = f"if(regexp_matches(@0, @1), regexp_extract_all(@0, @1, {group})[1], left(@0, 0))"
    subject = pattern.subject(expect(text, STRING))
    return compute(template, STRING, subject, text_constant(pattern.re2))


@_function("abs")
def _abs(value: Value) -> Value:
    value = number(value, "abs")
    if value.type.name not in ("decimal", "bigint"):
        value = cast(value, INT if value.type.is_integer else DOUBLE)
    return compute("abs(@0)", value.type, value)


@_function("sqrt")
def _sqrt(value: Value) -> Value:
    return compute("if(@0 < 0, NULL, sqrt(@0))", DOUBLE, cast(number(value, "sqrt"), DOUBLE))


@_function("pmod")
def _pmod(left: Value, right: Value) -> Value:
    if not (left.type.is_integer and right.type.is_integer):
        raise Unsupported("an argument that is not a whole number")
    return arithmetic("%", arithmetic("+", arithmetic("%", left, right), right), right)


def _to_whole(name: str) -> Function:
    def function(value: Value) -> Value:
        value = number(value, name)
        if value.type.name != "decimal":
            return cast(compute(f"{name}(@0)", DOUBLE, cast(value, DOUBLE)), BIGINT)
        result = Type("decimal", min(value.type.precision - value.type.scale + 1, MAX_PRECISION))
        return compute(f"{name}(@0)::{result}", result, value)

    return function


FUNCTIONS.update(floor=_to_whole("floor"), ceil=_to_whole("ceil"), ceiling=_to_whole("ceil"))


@_function("round")
def _round(value: Value, places: Value | None = None) -> Value:
    value = number(value, "round")
    scale = int(written(places, int, "a number of places")) if places else 0
    if not 0 <= scale <= 20:
        raise Unsupported(f"rounding to {scale} places")
    if value.type.is_integer:
        return value
    if value.type.is_floating:
        rounded = f"@0::double::varchar::decimal({MAX_PRECISION},{scale})::varchar::{value.type}"
        return compute(f"if(abs(@0) < {2**52}, {rounded}, @0)", value.type, value)
    whole = value.type.precision - value.type.scale + (scale < value.type.scale)
    return cast(value, Type("decimal", min(whole + scale, MAX_PRECISION), scale))


def _extreme(name: str) -> Function:
    def function(first: Value, second: Value, *rest: Value) -> Value:
        values = comparable(unify([first, second, *rest], name), name)
        kind = values[0].type
        items = combine(f"[{', '.join(value.sql for value in values)}]", kind, values)
        return compute(f"if(list_count(@0) = len(@0), list_{name}(@0), NULL)", kind, items)

    return function


FUNCTIONS.update(greatest=_extreme("max"), least=_extreme("min"))


@_function("if")
def _if(condition: Value, then: Value, otherwise: Value) -> Value:
    branches = unify([then, otherwise], "if")
    return compute("if(@0, @1, @2)", branches[0].type, expect(condition, BOOLEAN), *branches)


@_function("coalesce")
def _coalesce(first: Value, *rest: Value) -> Value:
    values = unify([first, *rest], "coalesce")
    sql = f"coalesce({', '.join(value.sql for value in values)})"
    return combine(sql, values[0].type, values)


@_function("nvl")
def _nvl(value: Value, otherwise: Value) -> Value:
    return _coalesce(value, otherwise)


@_function("nullif")
def _nullif(value: Value, unwanted: Value) -> Value:
    if value.type != unwanted.type and not (value.type.is_numeric and unwanted.type.is_numeric):
        raise Unsupported(f"comparing {value.type} with {unwanted.type}", "Cast them to one type.")
    return compute("if(@0 = @1, NULL, @2)", value.type, *comparable([value, unwanted], "="), value)


FUNCTIONS["isnull"] = lambda value: compute("@0 IS NULL", BOOLEAN, value)
FUNCTIONS["isnotnull"] = lambda value: compute("@0 IS NOT NULL", BOOLEAN, value)


def _moment(value: Value, *, reads_t: bool = True) -> Value:
    """A date, timestamp or text as a timestamp. Hive mixes two calendars before 1583.

    Only some of its functions read text with a T before the time; the others give NULL.
    """
    if not value.type.is_temporal and value.type not in (STRING, VOID):
        raise Unsupported(f"a {value.type} in place of a date")
    if value.type == STRING and not reads_t:
        value = compute("if(@0[11] = 'T', NULL, @0)", STRING, value)
    template = f"if(year(@0) < 1583, {refuse_value('calculating with the date')}, @0)"
    return compute(template, TIMESTAMP, cast(value, TIMESTAMP))


def _date_part(part: str, *, reads_t: bool = True) -> Function:
    return lambda value: compute(f"{part}(@0)::int", INT, _moment(value, reads_t=reads_t))


def _shifted(sign: str) -> Function:
    def function(value: Value, days: Value) -> Value:
        day = compute(f"@0::date {sign} @1", DATE, _moment(value, reads_t=False), expect(days, INT))
        refusal = refuse_value("the date")
        return compute(f"if(year(@0) NOT BETWEEN 1583 AND 9999, {refusal}, @0)", DATE, day)

    return function


FUNCTIONS.update(
    {part: _date_part(part) for part in ("year", "month", "day", "hour", "minute", "second")},
    dayofmonth=_date_part("day", reads_t=False),
    date_add=_shifted("+"),
    date_sub=_shifted("-"),
    to_date=lambda value: cast(_moment(value, reads_t=False), DATE),
    datediff=lambda a, b: compute("(@0::date - @1::date)::int", INT, _moment(a), _moment(b)),
)
