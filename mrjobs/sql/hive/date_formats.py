"""Java's SimpleDateFormat patterns, such as dd/MMM/yyyy:HH:mm:ss Z."""

import re
from datetime import UTC, datetime

from mrjobs.sql.hive.casts import in_calendar
from mrjobs.sql.hive.refusals import Unsupported, refuse_value
from mrjobs.sql.hive.types import STRING, STRINGS, TIMESTAMP
from mrjobs.sql.hive.values import Value, compute, quote, text_constant

_RUN = re.compile(r"([A-Za-z])\1*|'((?:''|[^'])*)'|([^A-Za-z'])")
_NUMBERS = {
    "y": "year(@0)",
    "M": "month(@0)",
    "d": "day(@0)",
    "D": "dayofyear(@0)",
    "H": "hour(@0)",
    "k": "(hour(@0) + 23) % 24 + 1",
    "K": "hour(@0) % 12",
    "h": "(hour(@0) + 11) % 12 + 1",
    "m": "minute(@0)",
    "s": "second(@0)",
    "S": "millisecond(@0) % 1000",
    "u": "isodow(@0)",
    # American weeks: they start on Sunday, and the first holds 1 January.
    "Y": "year(@0::date + (6 - dayofweek(@0))::int)",
    "w": "(dayofyear(@0::date + (6 - dayofweek(@0))::int) + 6) // 7",
}
_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"


def _runs(pattern: str) -> list[tuple[str, str]]:
    """The pattern's parts, each as (a field's letters, '') or as ('', literal text)."""
    runs = list(_RUN.finditer(pattern))
    if sum(len(run[0]) for run in runs) < len(pattern):
        raise Unsupported(f"the date pattern {pattern!r}", "Close its quote.")
    return [
        (run[0], "") if run[1] else ("", run[3] or run[2].replace("''", "'") or "'") for run in runs
    ]


def formatted(moment: Value, pattern: str) -> Value:
    parts, texts = ["left(@0::varchar, 0)"], []
    for letters, text in _runs(pattern):
        if text:
            texts.append(text)
        parts.append(f"@1[{len(texts)}]" if text else _printed(letters, pattern))
    literals = Value(f"[{', '.join(map(quote, texts))}]::varchar[]", STRINGS, constant=True)
    return compute(" || ".join(parts), STRING, moment, literals)


def _printed(letters: str, pattern: str) -> str:
    letter, count = letters[0], len(letters)
    names = {"E": "%A" if count > 3 else "%a", "a": "%p", "Z": "+0000"}
    names |= {"M": "%B" if count > 3 else "%b"} if count > 2 else {}
    names |= {"z": "UTC"} if count < 4 else {}
    if letter in names:
        return f"strftime(@0, '{names[letter]}')"
    if letter not in _NUMBERS:
        raise Unsupported(f"{letters} in the date pattern {pattern!r}")
    number = f"({_NUMBERS[letter]}){' % 100' * (letters in ('yy', 'YY'))}"
    return f"printf('%0{count}d', {number})"


def parsed(text: Value, pattern: str) -> Value:
    """A timestamp. As in Java, 30 February rolls over, and text after the pattern is ignored."""
    runs, regex = _runs(pattern), "^"
    fields: dict[str, str] = {}
    for i, (letters, literal) in enumerate(runs):
        if literal:
            regex += "".join(f"\\x{{{ord(character):x}}}" for character in literal)
            continue
        is_followed = i + 1 < len(runs) and runs[i + 1][0][:1] in tuple(_NUMBERS)
        letter, cell = letters[0], f"@0.f{len(fields)}"
        if letter in fields or letter not in "yMdHhmsSaEZ":
            raise Unsupported(f"reading {letters} in the date pattern {pattern!r}")
        part, fields[letter] = _reader(letters, cell, is_followed)
        regex += rf"[ \t]*({part})"
    if not fields or {"H", "h"} <= set(fields) or "E" in fields and "d" not in fields:
        raise Unsupported(f"reading by the date pattern {pattern!r}")
    given = {**dict.fromkeys("HhamsSZ", "0"), "y": "1970", "M": "1", "d": "1", **fields}
    hours = fields.get("H") or f"{given['h']} + {given['a']}"
    moment = f"""timestamp '1970-01-01' + to_months(({given["y"]} - 1970) * 12 + {given["M"]} - 1)
        + to_days({given["d"]} - 1) + to_hours({hours}) + to_minutes({given["m"]} - {given["Z"]})
        + to_seconds({given["s"]}) + to_milliseconds({given["S"]})"""
    names = ", ".join(f"'f{i}'" for i in range(len(fields)))
    # Java also reads a minus sign, other scripts' digits, and an exponent.
    odd = r"regexp_matches(@0, '(^|[^\d\pL])-\d|\dE-?\d|\d{10}|[^\x00-\x7f]')"
    unsure = refuse_value("reading as a date the text")
    template = f"""CASE WHEN regexp_matches(@0, @1) THEN regexp_extract(@0, @1, [{names}])
        WHEN {odd} AND regexp_matches(@0, @2) THEN {unsure} END"""
    looser = regex.replace(r"(\d", r"(-?[\pN\dE]").replace("\\x{45}", "E")
    cells = compute(template, STRING, text, text_constant(regex), text_constant(looser))
    return in_calendar(compute(f"if(@0 IS NULL, NULL, {moment})", TIMESTAMP, cells))


def _reader(letters: str, cell: str, is_followed: bool) -> tuple[str, str]:
    """A field's regular expression, and the SQL that makes a number of what it matched."""
    letter = letters[0]
    if letter == "a":
        return "(?i:am|pm)", f"if(lower({cell}) = 'pm', 12, 0)"
    if letter == "E" or letters.startswith("MMM"):
        names = (_DAYS if letter == "E" else _MONTHS).split()
        short = [name[:3] for name in names]
        return f"(?i:{'|'.join(names + short)})", f"list_position({short}, lower({cell}[:3]))"
    if letter == "Z":
        offset = f"({cell}[1] || '1')::int * ({cell}[2:3]::int * 60 + {cell}[4:5]::int)"
        named = f"if({cell} IN ('GMT', 'UTC'), 0, {refuse_value('the time zone', cell)})"
        return r"[+-](?:[01]\d|2[0-3])[0-5]\d|[A-Za-z]\S+", f"if({cell} < 'A', {offset}, {named})"
    number = f"{cell}::int"
    if letter == "h":
        number = f"if({number} = 12, 0, {number})"
    if letters in ("y", "yy"):
        # Two digits stand for a year from 80 years ago to 20 years from now.
        first = datetime.now(UTC).year - 80
        years = f"({number} + {100 - first % 100}) % 100"
        unsure = refuse_value("the two-digit year", cell)
        number = f"if(length({cell}) = 2, {first} + if({years} = 0, {unsure}, {years}), {number})"
    return rf"\d{{{len(letters)}}}" if is_followed else r"\d+", number
