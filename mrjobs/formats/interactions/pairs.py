"""From messages to pairs of one sender and one recipient, by the column."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence

import polars as pl

from mrjobs.formats import timestamps
from mrjobs.formats.mail.addresses import PLAIN_ADDRESS, addresses
from mrjobs.formats.mail.headers import subject_key
from mrjobs.inputs.source import NOT_TEXT, where

PLACE = ["file", "counted_from", "line"]  # the columns that tell records apart
Unreadable = Callable[[str, str, str], None]  # takes a reason, a place and the text at fault

_UNTIDY_SUBJECT = r"=\?|^ | $|  |[^ -~]"
_NO_SUBJECTS = "\\N"  # as `--extract --subjects` writes a row of a table that had none
_LONGEST_REMEMBERED = 200
_UNREADABLE = "\ufffd"  # stands for a byte that is not text in the input's encoding

_remembered = functools.lru_cache(50_000)(addresses)


def pairs(mail: pl.DataFrame) -> pl.DataFrame:
    """Turn messages into a row for each sender and recipient, in lower case or else null."""
    for column, most in (("sender", 1), ("recipient", None)):
        # The different cells. By their 64-bit hashes, that takes a third of the time of `unique`.
        cells = mail[column].gather(mail[column].hash().arg_unique())
        odd = cells.filter(~cells.str.contains(f"^{PLAIN_ADDRESS}$"))
        if odd.is_empty():
            continue
        found = ["\n".join(_addresses(cell)[:most]) or None for cell in odd.to_list()]
        lines = pl.Series(found, dtype=pl.String)
        places = mail[column].cast(pl.Enum(odd), strict=False).to_physical()
        mail = mail.with_columns(mail[column].zip_with(places.is_null(), lines.gather(places)))
        if lines.str.contains("\n", literal=True).any():
            mail = mail.with_columns(pl.col(column).str.split("\n")).explode(column)
    return mail


def _addresses(cell: str) -> list[str]:
    return addresses(cell) if len(cell) > _LONGEST_REMEMBERED else _remembered(cell)


def is_among(column: str, names: Iterable[str]) -> pl.Expr:
    """Whether each address is one of `names`, or at a domain or subdomain that they name.

    An unreadable byte may stand for an accented letter, or for a no-break space at the end.
    """
    patterns = [("^" if "@" in name else "[@.]") + re.escape(name) for name in names]
    any_name = re.sub(r"[^ -~]", rf"[\g<0>{_UNREADABLE}]", "|".join(patterns))
    return pl.col(column).str.contains(f"(?:{any_name}){_UNREADABLE}*$")


def with_times(
    rows: pl.DataFrame, zone: str | None, orders: timestamps.Orders, unreadable: Unreadable
) -> pl.DataFrame:
    """The pairs with their `instant`, in microseconds since 1970, and their `day` in any `zone`.

    A record whose time or address cannot be read goes to `unreadable(reason, place, text)`.
    """
    rows = rows.hstack(_by_run(rows.select("timestamp", "day", "clock_at"), timestamps.moments))
    rows = _readable(rows, orders, unreadable)
    instants = timestamps.instants(rows, zone)
    days = instants.dt.convert_time_zone(zone).dt.date() if zone else rows["day"]
    return rows.with_columns(instant=instants.dt.epoch(), day=days)


def _readable(
    rows: pl.DataFrame, orders: timestamps.Orders, unreadable: Unreadable
) -> pl.DataFrame:
    is_garbled = pl.any_horizontal(
        pl.col("sender", "recipient").str.contains(_UNREADABLE, literal=True)
    )
    is_bad = rows.select(pl.col("clock").is_null() | is_garbled).to_series()
    if not is_bad.any():
        return rows
    for row in rows.filter(is_bad).unique(PLACE, maintain_order=True).iter_rows(named=True):
        place = where(row["file"], row["line"], row["counted_from"])
        if row["clock"]:
            unreadable(NOT_TEXT, place, f"{row['sender']} {row['recipient']}")
        else:
            unreadable(timestamps.why_unreadable(row["timestamp"], orders), place, row["timestamp"])
    return rows.filter(~is_bad)


def tidied(rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """These columns of what `with_times` gives, spelled as every copy of a message has them.

    `subject` is decoded, and `timestamp` is in ISO 8601. The column `place` may be asked for:
    it tells records apart, and is what an `ExportStep` takes.
    """
    if "subject" in columns:
        rows = rows.with_columns(_subject_keys(rows["subject"]))
    if "timestamp" in columns:
        iso = _by_run(rows["clock", "offset"], lambda t: timestamps.as_iso(t).to_frame())
        rows = rows.with_columns(timestamp=iso.to_series())
    file, start, line = pl.col("file"), pl.col("counted_from"), pl.col("line").clip(1)
    spelled = {
        "file": pl.when(start > 0).then(pl.format("{} after byte {}", file, start)).otherwise(file),
        "line": line,
        "place": pl.struct(file, start, line),
    }
    return rows.select(**{name: spelled.get(name, pl.col(name)) for name in columns})


def run_starts(rows: pl.DataFrame) -> pl.Series:
    """Whether each row differs from the one above. The pairs of a message lie together."""
    changes = (pl.col(name).ne_missing(pl.col(name).shift()) for name in rows.columns)
    return rows.select(pl.any_horizontal(pl.int_range(pl.len()) == 0, *changes)).to_series()


def _by_run(rows: pl.DataFrame, convert: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """`convert`, worked out once for each run of equal rows."""
    starts = run_starts(rows)
    return convert(rows.filter(starts))[starts.cum_sum() - 1]


def _subject_keys(subjects: pl.Series) -> pl.Series:
    untidy = subjects.filter(subjects.str.contains(_UNTIDY_SUBJECT)).unique().to_list()
    return subjects.replace([*untidy, _NO_SUBJECTS], [*map(subject_key, untidy), None])
