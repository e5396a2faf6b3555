"""Reads one date, however it is spelled, and never guesses the order of day and month.

A text is respelled until it is a day and then a time, such as `WED, 5 SEP 2001 ` and
`08:30:00 -0700`. Each has one grammar here, which `timestamps` also applies to whole columns.

dateutil supplies only the words. Its parser finds a use for every number, so that `5-8 Sep 2001`
would be an evening in 2005.
"""

import functools
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from typing import Any

Orders = frozenset[str]

ORDERS = ("dmy", "mdy", "ymd")
ANY_ORDER: Orders = frozenset(ORDERS)
# Beside the orders, it says that the column counts milliseconds, so 198403200000 is in 1976.
IN_MILLISECONDS = "ms"

UNIX_SECONDS = r"[0-9]{9,10}(?:\.[0-9]+)?"
UNIX_MILLISECONDS = r"[0-9]{12,13}"  # from March 1973
CALENDAR_DIGITS = (  # YYYYMMDDhh or YYYYMMDDhhmm, which look like Unix time
    r"(?:19[7-9]|20[0-6])[0-9](?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
    r"(?:[01][0-9]|2[0-3])(?:[0-5][0-9])?"
)
PADDING = "\ufeff \t\r\n\"'\xa0"
UNREADABLE = "unreadable date"
MAY_BE_MILLISECONDS = "a short number among Unix milliseconds, which may be seconds"

_ZONE_HOURS = {
    **dict.fromkeys(("UT", "UTC", "GMT", "Z", "WET"), 0),
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"WEST": 1, "BST": 1, "CET": 1, "MET": 1, "CEST": 2, "MEST": 2, "EET": 2, "EEST": 3},
    **{"MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "HST": -10},
    **{"GMT STANDARD TIME": 0, "GMT DAYLIGHT TIME": 1, "MET DST": 2},
}
_WINDOWS_ZONE = re.compile(r"(?=EAS|CEN|MOU|PAC)(\w)\w+ (?=STANDARD|DAYLIGHT)(\w)\w+ TIME")
_FULL_DAY = r"[^:]*\d{4}|\d{4}[./-]\d\d?[./-]\d\d?"
_CLOCK = rf"\d\d?:[\d:.]+(?: ?[AP]M)?(?: (?:{'|'.join(_ZONE_HOURS)}|[+-]\d{{4}})\b)?"
# Applied in turn to text in capitals, by Python and by Polars, so no pattern may look around.
RESPELLINGS = {
    r"( \d+:[\d:]+(?: ?[AP]M)?) \((?:GMT|UTC) ?([+-][\d:]+)\)": r"\1 \2",  # 8:30 (GMT -4:00)
    r"\([^()]*\)?": " ",  # any other comment
    f"^[{PADDING}]+|[{PADDING}]+$": "",
    rf"^({_FULL_DAY})[:-](\d\d:\d\d:)": r"\1 \2",  # as web servers log it
    r"^(\d{8})(\d{4})": r"\1T\2",
    rf"^({_FULL_DAY})[ T](\d\d)(\d\d)(\d\d)": r"\1 \2:\3:\4",  # 083000
    rf"^({_FULL_DAY})[ T](\d\d)(\d\d)(\D|$)": r"\1 \2:\3\4",  # 0830
    r"^([^:]*\d,?[ T]\d\d?)[.H](\d\d)[.M](\d\d)S?": r"\1:\2:\3",  # 8.30.00, as in Finland
    r"^([^:]*\d,?[ T]\d\d?)[.H](\d\d)": r"\1:\2",  # 8.30 or 8h30
    r"^([^:]*\d,? \d\d?|\d\d?|[^:]* AT \d\d?) ?([AP]\.?M\b)": r"\1:00 \2",  # 8 PM
    rf"^({_FULL_DAY})[ T](\d\d)$": r"\1 \2:00",
    r"^([^:]*)$": r"\1 00:00",
    rf"^([A-Z, ]*\d\d?[A-Z ]*) ({_CLOCK}) +(\d{{4}})\b": r"\1 \3 \2",  # as from `date`
    rf"^({_CLOCK}),? +(.+)": r"\2 \1",  # the clock comes first
}
_RESPELLINGS = [(re.compile(pattern), new) for pattern, new in RESPELLINGS.items()]

# After a weekday in any language. A last - or + would begin an offset, and not a clock.
_DAY = re.compile(r"(?:[^\W\d]+\.?, *(?=\d\d? [A-Z.]+ \d{4}))?([\w\s,./'-]*[\s,T])")
_ISO_DAY = re.compile(r"(\d{8}|\d{4}-?W\d\d-?\d)[ T]")
_RANGE_OF_DAYS = re.compile(r"[A-Z.] +\d\d?-\d\d\b")  # Sep 15-16
_TIME = re.compile(
    r"""
    (?P<hour> [01]?\d | 2[0-3] ) : (?P<minute> [0-5]\d | \d(?=:) )
    (?: : (?P<second> [0-5]?\d ) (?: [.,:] (?P<fraction> \d+ ) )? )?
    \ ? (?: (?P<half> [AP] ) \.?M\b\.? )?
    [ ,"]* (?P<zone> [A-Z][A-Z ]*? )?
    \ ? (?: (?P<sign> \+?- | \+ | (?<=\ )(?=0\d[03]0\ ?$) )  # old Outlook writes +-0500
            (?P<hours> [01]?\d | 2[0-2] ) (?: :? (?P<minutes> \d\d ) (?: :00 )? )?  # even -0060
            (?: \ (?![AP]M\b) [A-Z]+ )* )?
    [ .,;]*
    """,
    re.VERBOSE,
)


class UnreadableDate(ValueError):
    """A text names no date. The message is one of a few fixed phrases, so it can be counted."""


class AmbiguousDate(UnreadableDate):
    """A date such as 05/09/2001 can be read in more than one of the allowed orders."""


def parse_date(text: str, orders: Orders = ANY_ORDER) -> datetime:
    """The moment that `text` names, without a zone if it has none.

    Raises AmbiguousDate if `orders` allow more than one reading.
    """
    text = text[:200].strip(PADDING)
    if re.fullmatch(r"\d{1,7}(?:[.,]\d+)?", text):
        raise UnreadableDate("a number in place of a date")
    if is_unix_time(text) and (IN_MILLISECONDS in orders or not is_calendar_minute(text)):
        return _unix_time(text, IN_MILLISECONDS in orders)
    day_text, time_text = _day_and_time(text)
    return datetime.combine(parse_day(day_text, orders), _time(time_text))


def is_unix_time(text: str) -> bool:
    """Whether the text has as many digits as seconds or milliseconds since 1970 have."""
    return re.fullmatch(f"{UNIX_SECONDS}|{UNIX_MILLISECONDS}", text) is not None


def is_calendar_minute(text: str) -> bool:
    """Whether twelve digits may be YYYYMMDDhhmm. They may also be milliseconds, in 1976."""
    return len(text) == 12 and re.fullmatch(CALENDAR_DIGITS, text) is not None


def _unix_time(text: str, in_milliseconds: bool) -> datetime:
    if re.fullmatch(UNIX_MILLISECONDS, text):
        return datetime.fromtimestamp(int(text) / 1000, UTC)
    if in_milliseconds:  # it would be in the first months of 1970
        raise UnreadableDate(MAY_BE_MILLISECONDS)
    moment = datetime.fromtimestamp(float(text), UTC)
    if re.fullmatch(CALENDAR_DIGITS, text) and moment > datetime.now(UTC):
        raise UnreadableDate("ten digits that may be YYYYMMDDhh or Unix time")
    return moment


def _day_and_time(text: str) -> tuple[str, str]:
    text = text.upper()
    for pattern, replacement in _RESPELLINGS:
        if pattern.search(text):  # which is quicker than a `sub` that changes nothing
            text = pattern.sub(replacement, text)
    day = text.partition(":")[0].rstrip("0123456789")
    return day, text[len(day) :]


def parse_day(text: str, orders: Orders = ANY_ORDER) -> date:
    """The day that the text before a clock names, such as `5 Sep 2001 ` or `2001-09-05T`."""
    days = {day for order, day in _days(text).items() if order in orders or not order}
    if len(days) > 1:
        raise AmbiguousDate("ambiguous date (see --date-order)")
    if not days:
        raise UnreadableDate(UNREADABLE)
    return days.pop()


def readings(text: str) -> dict[str, date]:
    """What a date such as 05/09/2001 means in each order. Empty if its spelling shows the order."""
    days = _days(text) or _days(_day_and_time(text[:200])[0])
    return {} if "" in days else days


@functools.lru_cache(50_000)
def _days(text: str) -> dict[str, date]:
    """The day in each order that makes sense of it. The order is "" if the spelling shows it."""
    day = _DAY.fullmatch(text.upper())
    if not day or _RANGE_OF_DAYS.search(day[1]):
        return {}
    with suppress(ValueError):
        if iso := _ISO_DAY.fullmatch(day[1]):
            return {"": date.fromisoformat(iso[1])}
    words = re.findall(r"\d+|[^\W\d]+", day[1].removesuffix("T"))
    fields = [word for word in words if word.isdigit() or not _is_filler(word)]
    if len(fields) != 3:
        return {}
    if len(fields[0]) == 4 and fields[0].isdigit():
        orders = {"": "ymd"}
    elif all(map(str.isdigit, fields)):
        orders = {order: order for order in ORDERS}
    else:
        orders = {"": "dmy" if fields[0].isdigit() else "mdy"}
    days = {}
    for name, order in orders.items():
        with suppress(ValueError, OverflowError):
            days[name] = _date(*(fields[order.index(field)] for field in "ymd"))
    return days


def _date(year: str, month: str, day: str) -> date:
    is_named = not month.isdigit()
    if len(year) not in ((2, 3, 4) if is_named else (2, 4)) or len(day) > 2:
        raise ValueError
    # Three digits count from 1900, as in RFC 5322. Two are 1969 to 2068.
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    number = (_words().month(month) or 0) if is_named else int(month)
    return date(century + int(year), number, int(day))


def _is_filler(word: str) -> bool:
    """Whether the word is a weekday, `at`, `of`, the `th` of `5th` or the like."""
    return bool(_words().jump(word)) or _words().weekday(word) is not None


@functools.cache
def _words() -> Any:
    from dateutil.parser import parserinfo

    return parserinfo()


def _time(text: str) -> time:
    parts = _TIME.fullmatch(" ".join(text.split()))
    if not parts or (parts["half"] == "A" and int(parts["hour"]) > 12):
        raise UnreadableDate(UNREADABLE)
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    hour = {"A": hour % 12, "P": hour % 12 + 12}.get(parts["half"], hour)
    microsecond = int((parts["fraction"] or "")[:6].ljust(6, "0"))
    return time(hour, minute, second, microsecond, _zone(parts))


def _zone(parts: re.Match[str]) -> timezone | None:
    if parts["hours"]:  # an offset overrules the name of a zone
        offset = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"] or 0))
        return timezone(-offset if "-" in parts["sign"] else offset)
    name = _WINDOWS_ZONE.sub(r"\1\2T", parts["zone"] or "")
    if name and name not in _ZONE_HOURS:
        raise UnreadableDate("unknown time zone")
    return timezone(timedelta(hours=_ZONE_HOURS[name])) if name else None
