"""How a delimited table is laid out, and how one of its rows is cut into cells."""

import functools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mrjobs.errors import UserError
from mrjobs.inputs.source import HEAD_SIZE, Source, newlines

SEPARATORS = "\t;,|"
_LINES_LOOKED_AT = 200


@dataclass(frozen=True)
class Layout:
    separator: str  # a space stands for any run of spaces and tabs
    width: int
    first_line: int  # the number of the first line below any title and header
    columns: Mapping[str, int]  # the cells to read: name and position
    header: tuple[str, ...] = ()
    loose: int | None = None  # a column that may hold the separator without quotes
    multiline: bool = False  # quoted cells may hold line ends, so the file cannot be split


def head_lines(source: Source) -> list[tuple[int, str]]:
    """The first lines that are not blank, with their numbers."""
    lines = newlines(source.head).decode(errors="replace").split("\n")
    if len(source.first_bytes) >= HEAD_SIZE and len(lines) > 1:
        lines.pop()
    numbered = (item for item in enumerate(lines, 1) if item[1].strip(SEPARATORS + ' "'))
    return [item for item, _ in zip(numbered, range(_LINES_LOOKED_AT), strict=False)]


def split_cells(row: str, separator: str) -> list[str]:
    """The cells, trimmed. Quotes count only where they enclose a whole cell."""
    if '"' not in row:
        return row.split() if separator == " " else [c.strip() for c in row.split(separator)]
    matches = _cell(separator).finditer(row + separator)
    return [(m[2] if m[1] is None else m[1].replace('""', '"')).strip() for m in matches]


def ends_inside_quotes(row: str, separator: str) -> bool:
    return '"' in row and _unfinished(separator).fullmatch(row) is not None


@functools.cache
def _cell(separator: str) -> re.Pattern[str]:
    if separator == " ":
        return re.compile(r'"((?:[^"]++|"")*+)"(?=\s)|(\S+)')
    mark = re.escape(separator)
    return re.compile(rf'(?: *+"((?:[^"]++|"")*+)" *+|([^{mark}]*+)){mark}')


@functools.cache
def _unfinished(separator: str) -> re.Pattern[str]:
    mark, opened = re.escape(separator), r' *+"(?:[^"]++|"")*+'
    return re.compile(rf'(?:(?>{opened}" *+(?={mark})|(?!{opened}\Z)[^{mark}]*+){mark})*+{opened}')


def name_words(cell: str) -> tuple[str, ...]:
    """A column's name as lower-case words: SenderAddress and sender_address are the same."""
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower()))


def find_layout(source: Source, names: Mapping[str, Sequence[str]]) -> Layout | None:
    """The layout of a table with the given columns, each with the other names it may have.

    Without a header, the columns must be all there, in order. With no `names`, the first
    full row is the header, and every column is read.
    """
    lines = head_lines(source)
    if not lines or not source.is_text:
        return None
    separator, width = separator_and_width(lines)
    rows = [(number, split_cells(line, separator)) for number, line in lines]
    multiline = separator != "\t" or b'"' in source.head
    spellings = {
        "".join(name_words(spelling)): name
        for name, others in names.items()
        for spelling in (name, *others)
    }
    for index, (number, cells) in enumerate(rows[:20]):
        filled = sum(map(bool, cells))
        is_last = index == len(rows) - 1
        if not names and len(cells) >= width and (filled >= min(width, 2) or is_last):
            columns = {cell: at for at, cell in enumerate(cells) if cell}
            if len(columns) < filled:
                raise UserError(f"{source.where(number)}: two columns have one name. Rename one.")
            return Layout(separator, len(cells), number + 1, columns, tuple(cells), None, multiline)
        known = [spellings.get("".join(name_words(cell))) for cell in cells]
        columns = {name: known.index(name) for name in names if name in known}
        if names and len(columns) == len(names):
            return Layout(separator, len(cells), number + 1, columns, tuple(cells), None, multiline)
        if len(columns) >= max(2, len(names) - 1):
            missing = next(name for name in names if name not in columns)
            raise UserError(
                f"{source.where(number)}: the header has no column {missing!r}. Add it."
            )
    if width != len(names):
        return None
    first = next((n for n, cells in rows if sum(map(bool, cells)) >= min(width, 2)), rows[0][0])
    in_order = {name: at for at, name in enumerate(names)}
    return Layout(separator, width, first, in_order, multiline=multiline)


def separator_and_width(lines: list[tuple[int, str]]) -> tuple[str, int]:
    """The separator that cuts the most lines into the same number of cells."""
    best = (0, 1, "\t")
    for separator in SEPARATORS:
        widths = Counter(len(split_cells(line, separator)) for _, line in lines)
        widths.pop(1, None)
        for width, rows in widths.items():
            if (rows, width) > best[:2] and (separator == best[2] or rows > best[0]):
                best = (rows, width, separator)
    return best[2], best[1]
