"""A column of timestamps reads as each of its cells would alone, but for what they leave open."""

import random
from argparse import Namespace
from datetime import date, datetime, timedelta, timezone

import polars as pl
import pytest

from mrjobs import Job, SortStep, Tables
from mrjobs.enron import EnronContacts
from mrjobs.formats import dates, timestamps
from mrjobs.formats.timestamps import Timestamps
from tests.support import run

MONTH_FIRST = frozenset(["mdy"])
SPELLINGS = [
    "%Y-%m-%dT%H:%M:%S%z",
    "%Y-%m-%d %H:%M:%S.%f",
    "%Y-%m-%d %H:%M:%S,%f UTC",
    "%Y-%m-%d",
    "%Y/%m/%d %H.%M",
    "%Y%m%dT%H%M%S%z",
    "%m/%d/%Y %I:%M:%S %p",
    " %-m/%-d/%y %-I:%M%p ",
    "%I:%M %p %m/%d/%Y",
    "%a, %-d %b %Y %H:%M:%S %z (PDT)",
    "%a %b %e %H:%M:%S %Y",
    "%a %b %d %H:%M:%S %z %Y",
    "%B %-d, %Y at %-I:%M %p EST",
    "%d %B %Y %-I%p",
]


def column(texts, reader=None):
    found = (reader or Timestamps(MONTH_FIRST)).read(pl.Series(texts, dtype=pl.String))
    return timestamps.as_iso(found).to_list()


def alone(text):
    try:
        return dates.parse_date(text, MONTH_FIRST).isoformat()
    except dates.UnreadableDate:
        return None


def moment(rng):
    zone = timezone(timedelta(minutes=rng.choice([0, -420, 330])))
    return datetime(2001, 9, 1, tzinfo=zone) + timedelta(seconds=rng.uniform(0, 15 * 86400))


@pytest.mark.parametrize("spelling", [*SPELLINGS, "seconds", "milliseconds"])
def test_a_spelling(spelling):
    rng, reader = random.Random(spelling), Timestamps(MONTH_FIRST)
    scale = {"seconds": 1, "milliseconds": 1000}.get(spelling)
    for _ in range(2):
        times = [moment(rng) for _ in range(40)]
        texts = [str(int(t.timestamp() * scale)) if scale else t.strftime(spelling) for t in times]
        expected = list(map(alone, texts))
        assert None not in expected
        assert column(texts, reader) == expected


@pytest.mark.parametrize("seed", range(5))
def test_mixed_and_damaged_cells(seed):
    rng, reader = random.Random(seed), Timestamps(MONTH_FIRST)
    for _ in range(3):
        texts = [moment(rng).strftime(rng.choice(SPELLINGS)) for _ in range(60)]
        for number in range(1, 60, 3):
            text = texts[number]
            at = rng.randrange(len(text))
            texts[number] = text[:at] + rng.choice(["", "9", " ", "é"]) + text[at + 1 :]
        assert column(texts, reader) == list(map(alone, texts))


def test_known_values():
    texts = ["09/05/2001 12:30:00 AM", "09/05/2001 12:30:00 PM", None, "", "2001-02-30 10:00"]
    texts += ["2001-09-05 25:00", "Mon, 1 Jan 0001 00:00:01 -0800", "999678600"]
    assert column(texts) == [
        *("2001-09-05T00:30:00", "2001-09-05T12:30:00", None, None, None, None),
        *("0001-01-01T00:00:01-08:00", "2001-09-05T08:30:00+00:00"),
    ]
    assert column([]) == []


def test_python_reads_each_day_once_and_not_each_row(monkeypatch):
    calls, parse = [], dates.parse_day
    monkeypatch.setattr(dates, "parse_day", lambda *given: calls.append(given) or parse(*given))
    rng = random.Random(1)
    for spelling in SPELLINGS:
        calls.clear()
        texts = pl.Series([moment(rng).strftime(spelling) for _ in range(1000)])
        assert Timestamps(MONTH_FIRST).days(texts)["day"].null_count() == 0
        assert 0 < len(calls) < 60, spelling


def test_twelve_digits_are_milliseconds_or_a_calendar_minute_as_their_column_is():
    def days(*numbers):
        cells = pl.Series(map(str, numbers))
        order = timestamps.DayOrder("table", Namespace(), lambda: iter([cells]))
        return Timestamps(order.settled_for).days(cells)["day"].to_list()

    day = 86_400_000
    in_1976 = [date(1976, 4, 26), date(1976, 4, 27), date(1976, 4, 28)]
    assert days(199411200000 - day, 199411200000, 199411200000 + day) == in_1976
    assert days(199411200000, 199411210830) == [date(1994, 11, 20), date(1994, 11, 21)]


@pytest.mark.parametrize("later", ["999678600000", "10368000000"])
def test_milliseconds_of_early_1970_are_not_taken_for_seconds(later, tmp_path):
    class Times(Job):
        READS = Tables(at=datetime)

        def steps(self):
            return [SortStep("at")]

    february = "2678400000"
    table = f"at,from,to\n{february},a@enron.com,b@x.org\n"
    assert run(Times, stdin=table.encode()).out.startswith("2054-11-16")
    table = f"{table}{later},a@enron.com,b@x.org\n".encode()
    for job in Times, EnronContacts:
        assert "a short number among Unix milliseconds" in run(job, stdin=table).error


def test_python_reads_each_hour_once_and_not_each_row(monkeypatch):
    calls, parse = [], dates.parse_date
    monkeypatch.setattr(dates, "parse_date", lambda *given: calls.append(given) or parse(*given))
    texts = [f"2001-09-05T{n % 5:02}:{n % 60:02}:{n % 59:02}.{n:06}+01:45" for n in range(1, 1000)]
    assert column(texts) == texts
    assert len(calls) == 5
