"""A CSV with a whole message in a cell of each row, such as Kaggle's emails.csv."""

import re
from collections.abc import Iterator
from itertools import chain

from mrjobs.errors import UserError
from mrjobs.formats.mail.headers import common_headers
from mrjobs.inputs.source import LINE_START, Source

_CSV_HEADER = re.compile(
    rb'^(?:[^\n]{0,200}([,;\t]))?[ "]*message[ "]*(?:([,;\t])[^\n]{0,200})?\n\s*(?=[^\n]*")',
    re.I | re.M,
)
_SENDER_COLUMN = re.compile(rb"\b(?:from|sender)\b", re.I)


def header_row(head: bytes) -> re.Match[bytes] | None:
    """The header row of a CSV of whole messages; not of a table whose bodies quote headers."""
    row = _CSV_HEADER.search(head[:4096])
    if not row or common_headers(head[: row.start()]) > 1 or _SENDER_COLUMN.search(row[0]):
        return None
    return row if common_headers(head[row.end() :].replace(b'"', b"\n", 3), 3) >= 2 else None


def cells(source: Source, header: re.Match[bytes]) -> Iterator[bytes]:
    """Each row's message, which is its quoted cell in the column `message`."""
    separator = header[1] or header[2] or b","
    first_row = header[0].partition(b"\n")[0]
    names = [name.strip(b' "').lower() for name in first_row.split(separator)]
    row_pattern = _row_pattern(separator, names.index(b"message"))
    top = header.start() + len(first_row) + 1
    if source.is_a_range():
        from mrjobs.formats.table.rows import align_to_rows  # it loads Polars

        align_to_rows(source, separator.decode(), header.string.count(b"\n", 0, top))
    text, at = b"", top if source.is_first else 0
    source.line = header.string.count(b"\n", 0, at) + 1
    for chunk in chain(source.chunks(LINE_START), [b"\n"]):
        text += chunk
        while row := row_pattern.match(text, at):
            if row[1] and not row[1].isspace():
                yield row[1].replace(b'""', b'"')
            elif row[0].strip(b' "\t\n' + separator):
                source.tally.read()
                source.tally.unreadable("no message in the row", source.where())
            source.line += text.count(b"\n", at, row.end())
            at = row.end()
        text, at = text[at:], 0
    if text:
        raise UserError(f"{source.where()}: the file ends inside a message. Get all of it.")


def _row_pattern(separator: bytes, column: int) -> re.Pattern[bytes]:
    """A whole row, with the text of that column if it is quoted. `csv` is several times slower."""
    cell = rb'(?:[^"\n%b]++|"[^"]*+")*+%b' % (separator, separator)
    message = rb'(?:%b){%d} *+"((?:[^"]++|"")*+)"' % (cell, column)
    return re.compile(rb'(?:%b)?(?:[^"\n]++|"[^"]*+")*+\n' % message)
