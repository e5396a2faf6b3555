"""Functions of dates and times. The time zone is UTC, as on EMR."""

import re
from decimal import Decimal

from mrjobs.errors import UserError
from mrjobs.sql.hive import date_formats
from mrjobs.sql.hive.casts import cast, epoch_seconds, expect, in_calendar
from mrjobs.sql.hive.constants import constant_text, evaluate
from mrjobs.sql.hive.functions.registry import FUNCTIONS, declare, family, function
from mrjobs.sql.hive.refusals import Unsupported, refuse_value
from mrjobs.sql.hive.types import (
    BIGINT,
    DATE,
    DAY_TIME,
    DOUBLE,
    INT,
    STRING,
    TIMESTAMP,
    VOID,
    YEAR_MONTH,
)
from mrjobs.sql.hive.values import Value, compute, quote, text_constant, whole_constant

_STANDARD = text_constant("yyyy-MM-dd HH:mm:ss")
_DAY = text_constant("yyyy-MM-dd")
_MICROSECONDS = {"day": 86400 * 10**6, "hour": 3600 * 10**6, "minute": 60 * 10**6, "second": 10**6}
_MONTHS = {"year": 12, "month": 1}
_TRUNCATIONS = {"MM MON MONTH": "month", "Q QUARTER": "quarter", "YY YYYY YEAR": "year"}
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_FROM_UTC = "timezone(@1, timezone('UTC', @0))"
# A time that comes twice, as the clocks go back, is the earlier in Java and the later in DuckDB.
_LATER = "timezone('UTC', timezone(@1, @0))"
_EARLIER = "timezone('UTC', timezone(@1, @0 - INTERVAL 3 HOUR)) + INTERVAL 3 HOUR"
_IS_TWICE = f"timezone(@1, timezone('UTC', {_EARLIER})) = @0"
_TO_UTC = f"if({_IS_TWICE}, {_EARLIER}, {_LATER})"


def _moment(value: Value) -> Value:
    if not value.type.is_temporal and value.type not in (STRING, VOID):
        raise Unsupported(f"a {value.type} in place of a date")
    return in_calendar(cast(value, TIMESTAMP))


def _day(value: Value) -> Value:
    """Some of Hive's functions give NULL for text with a T before the time."""
    if value.type == STRING:
        value = compute("if(@0[11] = 'T', NULL, @0)", STRING, value)
    return cast(_moment(value), DATE)


for _part in ("year", "quarter", "month", "weekofyear", "day", "hour", "minute", "second"):
    declare(_part, f"{_part}(@0)::int", INT, _moment)
declare("dayofmonth", "day(@0)::int", INT, _day)
declare("dayofweek", "dayofweek(@0)::int + 1", INT, _day)
declare("to_date", "@0", DATE, _day)
declare("last_day", "last_day(@0)::varchar", STRING, _day)
declare("datediff", "(@0::date - @1::date)::int", INT, _moment, _moment)


@family({"date_add": "+", "date_sub": "-"})
def _shifted(sign: str, value: Value, days: Value) -> Value:
    return in_calendar(compute(f"@0 {sign} @1", DATE, _day(value), expect(days, INT)))


@function("add_months")
def _add_months(value: Value, months: Value, pattern: Value = _DAY) -> Value:
    later = "@0 + to_months(@1)"
    template = f"if(@0::date = last_day(@0), last_day({later}) + @0::time, {later})"
    return _date_format(compute(template, TIMESTAMP, _moment(value), expect(months, INT)), pattern)


@function("months_between")
def _months_between(later: Value, earlier: Value) -> Value:
    months = "((year(@0) - year(@1)) * 12 + month(@0) - month(@1))"
    seconds = "(day(@{0}) * 86400 + hour(@{0}) * 3600 + minute(@{0}) * 60 + second(@{0}))"
    level = "day(@0) = day(@1) OR @0::date = last_day(@0) AND @1::date = last_day(@1)"
    template = f"{months} + if({level}, 0, ({seconds.format(0)} - {seconds.format(1)}) / 2678400)"
    exact = compute(template, DOUBLE, _moment(later), _moment(earlier))
    return FUNCTIONS["round"](exact, whole_constant(8))


@function("trunc")
def _trunc(value: Value, unit: Value) -> Value:
    word = constant_text(unit, "a unit")
    part = next((part for words, part in _TRUNCATIONS.items() if word in words.split()), None)
    if not part:
        raise Unsupported(f"the unit {word!r}", "Hive gives NULL for all but 'MM', 'Q' and 'YY'.")
    return compute(f"date_trunc('{part}', @0)::date::varchar", STRING, _day(value))


@function("next_day")
def _next_day(value: Value, weekday: Value) -> Value:
    word = constant_text(weekday, "a day of the week").lower()
    for wanted, name in enumerate(_WEEKDAYS, 1):
        if word in (name, name[:2], name[:3]):
            template = f"@0 + (({wanted} - isodow(@0) + 6) % 7 + 1)::int"
            return cast(in_calendar(compute(template, DATE, _day(value))), STRING)
    raise UserError(f"{word!r} is no day of the week.")


@function("date_format")
def _date_format(value: Value, pattern: Value) -> Value:
    return date_formats.formatted(_moment(value), constant_text(pattern, "a pattern"))


@function("from_unixtime")
def _from_unixtime(seconds: Value, pattern: Value = _STANDARD) -> Value:
    milliseconds = compute("@0 * 1000", BIGINT, expect(seconds, BIGINT))
    return _date_format(cast(milliseconds, TIMESTAMP), pattern)


@function("unix_timestamp", "to_unix_timestamp")
def _unix_timestamp(value: Value, pattern: Value = _STANDARD) -> Value:
    if value.type != STRING:
        return epoch_seconds(_moment(value))
    moment = date_formats.parsed(value, constant_text(pattern, "a pattern"))
    return compute("epoch_ms(@0) // 1000", BIGINT, moment)


@family({"from_utc_timestamp": _FROM_UTC, "to_utc_timestamp": _TO_UTC})
def _in_zone(template: str, value: Value, zone: Value) -> Value:
    """Hive takes a name that it does not know for UTC."""
    name = constant_text(zone, "a time zone")
    known = f"(SELECT count(*) FROM pg_timezone_names() WHERE name = {quote(name)})"
    if not (re.fullmatch(r"UTC|GMT|[A-Z]\w+/[\w/]+", name) and evaluate(known)):
        raise Unsupported(f"the time zone {name!r}", "Use a name such as 'America/New_York'.")
    # The two keep their own tables of zones, which are least alike for old times.
    early = refuse_value("a time zone for the time")
    checked = f"if(year(@0) < 1971, {early}, {template})"
    return compute(checked, TIMESTAMP, _moment(value), text_constant(name))


@function("interval")
def _interval(amount: Value, unit: Value) -> Value:
    name = str(unit.literal)
    if name not in _MICROSECONDS | _MONTHS or isinstance(amount.literal, str):
        return _written_interval(constant_text(amount, "an interval"), name)
    kind = YEAR_MONTH if name in _MONTHS else DAY_TIME
    template = f"@0::{kind.duckdb} * {(_MICROSECONDS | _MONTHS)[name]}"
    return compute(template, kind, expect(amount, INT))


def _written_interval(written: str, unit: str) -> Value:
    seconds = r"(\d{1,9}(?:\.\d{1,6})?)"
    shapes = {"year to month": r"(\d{1,8})-(0?\d|1[01])", "second": seconds}
    shapes["day to second"] = r"(\d{1,8}) ([01]?\d|2[0-3]):([0-5]?\d):([0-5]?\d(?:\.\d{1,6})?)"
    found = re.fullmatch("([+-]?)" + shapes.get(unit, r"(\d{1,8})"), written, re.ASCII)
    if not found:
        raise Unsupported(f"the interval {written!r} {unit}")
    sizes = _MONTHS if unit.split()[0] in _MONTHS else _MICROSECONDS
    units = [sizes[unit]] if unit in sizes else sizes.values()
    total = sum(Decimal(n) * size for n, size in zip(found.groups()[1:], units, strict=True))
    kind = YEAR_MONTH if sizes is _MONTHS else DAY_TIME
    return Value(f"({found[1]}{int(total)})::{kind.duckdb}", kind, constant=True)
