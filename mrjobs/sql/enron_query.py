"""The Enron job's answer, worked out again as one query in Athena's SQL.

It shares no filtering or counting with the job. It reads two tables of `line` and "$path", and
gives rows of (verdict, subject, expected, found, number):

    agrees      -          -                   -                    how many senders
    differs     a sender   its count, or NULL  the result's count   lines that name it
    unreadable  a file     one of its rows     -                    how many such rows
"""

from dataclasses import dataclass
from datetime import date

from mrjobs.sql.hive.values import quote

_TIMESTAMP = (
    "[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-2][0-9]:[0-5][0-9]:[0-5][0-9]([.][0-9]+)?"
    "(Z|[+-][0-2][0-9]:[0-5][0-9])?"
)
_DAY = 86400


@dataclass(frozen=True)
class Question:
    start: str
    end: str
    zone: str | None
    domains: list[str]
    count_contacts: bool
    keep_duplicates: bool
    min_count: int


def differences(question: Question, rows: str, result: str) -> str:
    first, last = (_midnight(day) for day in (question.start, question.end))
    if question.count_contacts:
        count = "count(DISTINCT recipient)"
    elif question.keep_duplicates:
        count = "count(*)"
    else:
        count = "count(DISTINCT concat(CAST(instant AS varchar), fraction, ' ', recipient))"
    local = _wall_clock("instant", question.zone) if question.zone else "written"
    # Times are seconds since 1970, so that neither engine's parser of zones has a say.
    return rf"""
WITH fields AS (
  SELECT "$path" AS path, line,
    trim(split_part(line, chr(9), 1)) AS sent,
    lower(trim(split_part(line, chr(9), 2))) AS sender,
    lower(trim(split_part(line, chr(9), 3))) AS recipient
  FROM {rows} WHERE regexp_like(line, '[^ \t]')
), parts AS (
  SELECT path, line, sender, recipient,
    CASE WHEN regexp_like(line, '^ *{_TIMESTAMP} *\t[^\t]*\t[^\t]*\t*$')
      THEN {_seconds("TRY_CAST(replace(substr(sent, 1, 19), 'T', ' ') AS timestamp)")}
    END AS written,
    coalesce(regexp_extract(substr(sent, 20, 7), '^[.][0-9]*[1-9]'), '') AS fraction,
    CASE WHEN substr(sent, -1) = 'Z' THEN 0 WHEN substr(sent, -6, 1) IN ('+', '-')
      THEN TRY_CAST(concat(substr(sent, -6, 1), '1') AS bigint)
        * (TRY_CAST(substr(sent, -5, 2) AS bigint) * 3600
          + TRY_CAST(substr(sent, -2) AS bigint) * 60)
    END AS ahead
  FROM fields
), placed AS (
  SELECT *, written - coalesce(ahead, {_zone_offset(question.zone)}) AS instant
  FROM parts
  WHERE written IS NULL OR written BETWEEN {first - 2 * _DAY} AND {last + 3 * _DAY}
    AND strpos(sender, '@') > 0 AND {_is_inside("sender", question.domains)}
    AND strpos(recipient, '@') > 0 AND NOT {_is_inside("recipient", question.domains)}
), counted AS (
  SELECT written IS NULL AS unreadable,
    CASE WHEN written IS NULL THEN path ELSE sender END AS subject,
    {count} AS total, count(*) AS copies, min(line) AS example
  FROM placed
  WHERE written IS NULL OR {local} BETWEEN {first} AND {last + _DAY - 1}
  GROUP BY 1, 2
), expected AS (
  SELECT unreadable, subject, copies,
    CASE WHEN unreadable THEN example ELSE CAST(total AS varchar) END AS total
  FROM counted WHERE unreadable OR total >= {question.min_count}
), reported AS (
  SELECT trim(split_part(line, chr(9), 1)) AS subject, count(*) AS copies,
    max(regexp_replace(trim(substr(line, length(split_part(line, chr(9), 1)) + 2)),
      '([.]0+)?\t*$', '')) AS total
  FROM {result} WHERE regexp_like(line, '[^ \t]')
  GROUP BY 1
), compared AS (
  SELECT
    CASE WHEN e.unreadable THEN 'unreadable'
      WHEN e.total = r.total AND r.copies = 1 THEN 'agrees' ELSE 'differs' END AS verdict,
    coalesce(e.subject, r.subject) AS subject, e.total AS expected, r.total AS found,
    CASE WHEN e.unreadable THEN e.copies ELSE coalesce(r.copies, 0) END AS copies
  FROM expected e FULL JOIN reported r ON e.subject = r.subject
)
SELECT verdict, CASE WHEN verdict <> 'agrees' THEN subject END AS subject,
  max(expected) AS expected, max(found) AS found, CAST(sum(copies) AS varchar) AS number
FROM compared GROUP BY 1, 2 ORDER BY 1 DESC, 2"""


def _midnight(day: str) -> int:
    return (date.fromisoformat(day) - date(1970, 1, 1)).days * _DAY


def _seconds(timestamp: str) -> str:
    return f"date_diff('second', TIMESTAMP '1970-01-01 00:00:00', {timestamp})"


def _wall_clock(instant: str, zone: str) -> str:
    return _seconds(f"CAST(from_unixtime({instant}) AT TIME ZONE {quote(zone)} AS timestamp)")


def _zone_offset(zone: str | None) -> str:
    """The offset of a time written without one. Where clocks change, the earlier offset wins."""
    if not zone:
        return "0"

    def at(instant: str) -> str:
        return f"({_wall_clock(instant, zone)} - ({instant}))"

    before, after = at(f"written - {_DAY}"), at(f"written + {_DAY}")
    return f"""CASE WHEN {before} <> {after} AND {at(f"written - {before}")} <> {before}
      AND {at(f"written - {after}")} = {after} THEN {after} ELSE {before} END"""


def _is_inside(address: str, domains: list[str]) -> str:
    endings = [
        f"substr({address}, -{len(d) + 1}) IN ({quote('@' + d)}, {quote('.' + d)})" for d in domains
    ]
    return f"({' OR '.join(endings)})"
