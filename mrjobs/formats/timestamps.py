"""Timestamps by the column, in any spelling that `dates.parse_date` reads.

Of `Wed, 5 Sep 2001 08:30:15 -0700`, the day and the full hour `08:00 -0700` repeat in other rows.
So Python reads each of those once, and Polars adds the minutes and seconds.
"""

import functools
import re
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta

import polars as pl

from mrjobs.errors import UserError
from mrjobs.formats import dates
from mrjobs.formats.dates import ANY_ORDER as ANY_ORDER
from mrjobs.formats.dates import Orders as Orders
from mrjobs.formats.dates import UnreadableDate
from mrjobs.formats.memo import Memo

_DIGITS = "0123456789"
_RESPELLINGS = {
    pattern.replace(r"\d", "[0-9]"): re.sub(r"\\(\d)", r"${\1}", replacement)
    for pattern, replacement in dates.RESPELLINGS.items()
}
_USUAL_TIME = (
    r"^(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:[.,][0-9]+)?))?"
    r"(?<rest>|[^0-9:.,].*)$"
)
_TIME_OF_DAY = {"time": pl.String, "since_midnight": pl.Duration, "offset": pl.Duration}
_STAMP = ["timestamp", "day", "clock_at"]
_CELLS_SAMPLED = 1000


class Timestamps:
    """Reads one column, a frame at a time.

    `orders` are the orders of day and month to allow, or a function that gives them for some
    texts that are about to be read.
    """

    def __init__(self, orders: Orders | Callable[[list[str]], Orders] = ANY_ORDER) -> None:
        self._orders_for = orders if callable(orders) else lambda texts: orders
        self._of_parts, self._of_odd_texts = Memo(), Memo()

    def read(self, texts: pl.Series) -> pl.DataFrame:
        """Each text's `clock` as written and its `offset` from UTC, as `moments` describes them."""
        return moments(self.days(texts))

    def days(self, texts: pl.Series) -> pl.DataFrame:
        """Each `timestamp`, perhaps respelled, its `day` as written or null, and `clock_at`.

        `clock_at` is where the day's text ends. This costs a fraction of `moments`, so filter
        between the two.
        """
        model = str(texts.first())
        if ":" not in model:
            model = str(texts.filter(texts.str.contains(":", literal=True)).first() or "")
        if not model:  # no text has a clock
            return self._of_odd_texts.rows(texts, self._respelled_days)
        heads = texts.str.head(len(model.partition(":")[0].rstrip(_DIGITS)))
        if self._of_parts.is_empty:  # a row for each head shows nearly all the days
            self._with_days(texts.gather(heads.arg_unique()))
        found = self._of_parts.known(heads).with_columns(timestamp=texts)[_STAMP]
        if found["day"].null_count() > texts.null_count():  # a new day, or one of another width
            missed = found["day"].is_null().arg_true()
            found = _scattered(found, missed, self._with_days(texts.gather(missed)))
            if len(odd := (found["day"].is_null() & texts.is_not_null()).arg_true()):
                rows = self._of_odd_texts.rows(texts.gather(odd), self._respelled_days)
                found = _scattered(found, odd, rows)
        return found

    def unix_times(self, texts: pl.Series) -> pl.Series:
        """Texts of seconds or milliseconds since 1970 as times in UTC. Any other becomes null."""
        patterns = dates.UNIX_SECONDS, dates.UNIX_MILLISECONDS, dates.CALENDAR_DIGITS
        is_seconds, is_ms, is_calendar = (texts.str.contains(f"^{p}$") for p in patterns)
        number = texts.cast(pl.Float64, strict=False)
        one_number = texts.filter(is_seconds | is_calendar).head(1).to_list()
        if dates.IN_MILLISECONDS in self._orders_for(one_number):
            scale = pl.when(is_ms).then(1e3)
        else:  # calendar digits are left out, unless as seconds they would be in the past
            may_be_unix = ~(is_calendar & (number > time.time()))
            scale = pl.when(may_be_unix).then(pl.when(is_seconds).then(1e6).when(is_ms).then(1e3))
        microseconds = (pl.select(scale).to_series() * number).round().cast(pl.Int64)
        return microseconds.cast(pl.Datetime("us", "UTC"))

    def _with_days(self, texts: pl.Series) -> pl.DataFrame:
        days = self._of_parts.rows(_day_parts(texts), self._days_of)
        return days.with_columns(timestamp=texts)[_STAMP]

    def _days_of(self, parts: pl.Series) -> pl.DataFrame:
        orders = self._orders_for(parts.to_list())
        days = pl.Series([_day(part, orders) for part in parts.to_list()], dtype=pl.Date)
        return pl.DataFrame({"day": days, "clock_at": parts.str.len_chars()})

    def _respelled_days(self, texts: pl.Series) -> pl.DataFrame:
        """As `days`, for texts of any other spelling. An unreadable one stays as it is."""
        unix = self.unix_times(texts.str.strip_chars(dates.PADDING)).dt.replace_time_zone(None)
        spelled = texts.filter(unix.is_null()).str.head(200).str.to_uppercase()
        for pattern, replacement in _RESPELLINGS.items():
            if spelled.str.contains(pattern).any():
                spelled = spelled.str.replace_all(pattern, replacement)
        iso = unix.dt.to_string("iso:strict") + "Z"
        found = self._with_days(iso.scatter(unix.is_null().arg_true(), spelled))
        is_read = found["day"].is_not_null()
        return found.with_columns(timestamp=found["timestamp"].zip_with(is_read, texts))


class DayOrder:
    """The order of day, month and year in one table: the only one that fits its dates.

    It is always settled from the top of the file, so that all tasks agree.
    """

    def __init__(
        self, name: str, options: Namespace, all_texts: Callable[[], Iterator[pl.Series]]
    ) -> None:
        self._name, self._all_texts = name, all_texts
        self._orders = given_orders(options)
        self._is_given = self._is_settled = self._orders != ANY_ORDER

    def settled_for(self, texts: list[str]) -> Orders:
        """The orders in which to read these texts. A UserError if the file leaves one in doubt."""
        for text in () if self._is_given else texts:
            readings = dates.readings(text)
            if readings and not self._is_settled:
                self._settle()
            self._narrow(text)
            if len({day for order, day in readings.items() if order in self._orders}) > 1:
                options = " or ".join(f"--date-order {order}" for order in sorted(self._orders))
                raise UserError(
                    f"{self._name}: nothing in the file shows how to read the date "
                    f"{text.strip()!r}.\nAdd {options}."
                )
        if any(map(dates.is_unix_time, texts)) and self._counts_milliseconds:
            return self._orders | {dates.IN_MILLISECONDS}
        return self._orders

    @functools.cached_property
    def _counts_milliseconds(self) -> bool:
        """Whether most of the long numbers among the first cells can only be milliseconds."""
        first = next(self._all_texts()).head(_CELLS_SAMPLED)
        numbers = first.filter(first.str.contains("^-?[0-9]{11,13}$"))
        return 2 * sum(map(dates.is_calendar_minute, numbers)) < len(numbers)

    def _settle(self) -> None:
        self._is_settled = True
        for texts in self._all_texts():
            days = _day_parts(texts).replace("", None).fill_null(texts)
            for text in days.unique(maintain_order=True).drop_nulls():
                self._narrow(text)
                if len(self._orders) == 1:
                    return

    def _narrow(self, text: str) -> None:
        fitting = frozenset(dates.readings(text))
        if fitting and not fitting & self._orders:
            raise UserError(
                f"{self._name} mixes orders of day and month: {text.strip()!r} does not "
                "fit the dates above it.\nSplit the file, or give the right one with --date-order."
            )
        self._orders &= fitting or ANY_ORDER


def add_date_order_option(add: Callable[..., object]) -> None:
    add(
        "--date-order",
        choices=dates.ORDERS,
        type=str.lower,
        help="how to read a date such as 05/09/2001, where a file leaves it open",
    )


def given_orders(options: Namespace) -> Orders:
    """The order that --date-order gives, or else all of them."""
    given = getattr(options, "date_order", None)
    return frozenset([given]) if given else ANY_ORDER


def _day_parts(texts: pl.Series) -> pl.Series:
    """What stands before the clock, or null where there is none."""
    return texts.str.head(texts.str.find(":", literal=True)).str.strip_chars_end(_DIGITS)


def moments(stamps: pl.DataFrame) -> pl.DataFrame:
    """From `Timestamps.days`: the `clock` as written, and its `offset` from UTC in seconds.

    The clock is null where the text is unreadable, and the offset where it names no zone.
    """
    times = stamps["timestamp"].str.slice(stamps["clock_at"])
    parts = times.str.extract_groups(_USUAL_TIME).struct.unnest()
    second = pl.col("second").str.head(9).str.replace(",", ".", literal=True).cast(pl.Float64)
    seconds = pl.col("minute").cast(pl.Float64).fill_null(0) * 60 + second.fill_null(0)
    parts = parts.hstack([times, stamps["day"]]).select(
        "day",
        time=pl.coalesce(pl.format("{}:00{}", "hour", "rest"), "timestamp"),
        later=(seconds * 1e6).round().cast(pl.Duration("us")),
    )
    read = map(_time_of_day, parts["time"].unique().drop_nulls().to_list())
    hours = pl.DataFrame(filter(None, read), _TIME_OF_DAY, orient="row")
    parts = parts.join(hours, "time", "left", maintain_order="left")
    clock = pl.col("day").cast(pl.Datetime("us")) + pl.col("since_midnight") + pl.col("later")
    return parts.select(clock=clock, offset=pl.col("offset").dt.total_seconds())


@functools.lru_cache(50_000)
def _time_of_day(text: str) -> tuple[str, timedelta, timedelta | None] | None:
    try:
        moment = dates.parse_date(f"2000-01-01 {text}")
    except UnreadableDate:
        return None
    return text, moment.replace(tzinfo=None) - datetime(2000, 1, 1), moment.utcoffset()


def _scattered(frame: pl.DataFrame, places: pl.Series, rows: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column.clone().scatter(places, rows[column.name]) for column in frame])


def instants(moments: pl.DataFrame, zone: str | None = None) -> pl.Series:
    """The moments, in UTC. One without an offset is taken to be in `zone`, or in UTC."""
    clocks, offsets = moments["clock"], moments["offset"]
    offset = pl.col("offset") if zone else pl.col("offset").fill_null(0)
    in_utc = (pl.col("clock") - pl.duration(seconds=offset)).dt.replace_time_zone("UTC")
    found = moments.select(in_utc).to_series()
    if zone is None or not offsets.has_nulls():
        return found

    def placed(times: pl.Series) -> pl.Series:
        zoned = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        return zoned.dt.convert_time_zone("UTC")

    found = found.fill_null(placed(clocks))
    if found.has_nulls():  # a time that the clocks skipped has the offset of the day before
        found = found.fill_null(placed(clocks.dt.offset_by("-24h")).dt.offset_by("24h"))
    return found


def within(first: date, last: date, zone: str | None = None) -> pl.Expr:
    """Whether a row's day is from `first` to `last`: as written, or else as it is in `zone`."""
    if zone is None:
        return pl.col("day").is_between(first, last)

    def test(stamps: pl.DataFrame) -> pl.Series:
        # Two zones can be 26 hours apart, so only the days near an end need their clocks read.
        days, ends = stamps["day"].clone(), [(end - date(1970, 1, 1)).days for end in (first, last)]
        near = days.cast(pl.Int32).is_in([end + n for end in ends for n in range(-2, 3)]).arg_true()
        zoned = instants(moments(stamps[near]), zone).dt.convert_time_zone(zone)
        return days.scatter(near, zoned.dt.date()).is_between(first, last)

    stamps = pl.struct("timestamp", "day", "clock_at")
    return stamps.map_batches(lambda s: test(s.struct.unnest()), pl.Boolean, is_elementwise=True)


def as_iso(moments: pl.DataFrame) -> pl.Series:
    """The moments in ISO 8601, such as 2001-09-05T08:30:00-07:00, with any fraction."""
    clocks = moments["clock"].dt.to_string("iso:strict").str.strip_suffix(".000000")
    offsets = moments["offset"].unique().drop_nulls().to_list()
    texts = [f"{'+-'[o < 0]}{abs(o) // 3600:02}:{abs(o) // 60 % 60:02}" for o in offsets]
    zones = moments["offset"].replace_strict(offsets, texts, default="", return_dtype=pl.String)
    return clocks + zones


@functools.lru_cache(50_000)
def why_unreadable(text: str, orders: Orders = ANY_ORDER) -> str:
    """Why a text got no moment, as one of a few fixed phrases."""
    try:
        dates.parse_date(text, orders)
    except UnreadableDate as error:
        return str(error)
    # It is readable alone, so the rest of its column is the cause.
    return dates.MAY_BE_MILLISECONDS if dates.is_unix_time(text.strip()) else dates.UNREADABLE


def _day(text: str, orders: Orders) -> date | None:
    try:
        return dates.parse_day(text, orders)
    except UnreadableDate:
        return None
