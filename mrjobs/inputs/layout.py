"""How a delimited table is laid out, and how one of its rows is cut into cells."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from mrjobs.errors import UserError
from mrjobs.inputs.source import HEAD_SIZE, Source, newlines

SEPARATORS = "\t;,|"
_LINES_LOOKED_AT = 200
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")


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
    """The first rows that are not blank, with the numbers of their lines."""
    lines = newlines(source.head).decode(errors="replace").split("\n")
    if len(source.first_bytes) >= HEAD_SIZE and len(lines) > 1:
        lines.pop()
    numbered = (item for item in _rows(lines) if item[1].strip(SEPARATORS + ' "'))
    return list(islice(numbered, _LINES_LOOKED_AT))


def _rows(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Lines joined where a quoted cell holds line ends. A quote that never closes joins none."""
    start, separators = 0, list(SEPARATORS)
    while start < len(lines):
        end = start
        separator = next((s for s in separators if _opens_a_cell(lines[start], s)), None)
        if separator:
            later = range(start + 1, len(lines))
            closing = (at for at in later if not ends_inside_quotes('"' + lines[at], separator))
            end = next(closing, start)
            if end == start:
                separators.remove(separator)
            elif not _is_well_quoted("\n".join(lines[start : end + 1]), separator):
                end = start
        yield start + 1, "\n".join(lines[start : end + 1])
        start = end + 1


def _opens_a_cell(line: str, separator: str) -> bool:
    return (separator in line or line.startswith('"')) and ends_inside_quotes(line, separator)


def _is_well_quoted(row: str, separator: str) -> bool:
    cells = list(_cell(separator).finditer(row + separator))
    return len(cells) > 1 and not any("\n" in (cell[2] or "") for cell in cells)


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
            raise _lacking(source, number, [name for name in names if name not in columns])
    if width != len(names):
        return None
    first = next((n for n, cells in rows if sum(map(bool, cells)) >= min(width, 2)), rows[0][0])
    top, *below = [cells for number, cells in rows if number >= first]
    known = [spellings.get("".join(name_words(cell))) for cell in top]
    if any(known) or _heads_numbers(top, [cells for cells in below if len(cells) == len(top)]):
        raise _lacking(source, first, [name for name in names if name not in known] or [*names])
    in_order = {name: at for at, name in enumerate(names)}
    return Layout(separator, width, first, in_order, multiline=multiline)


def _heads_numbers(top: list[str], below: list[list[str]]) -> bool:
    """Whether a row of words stands above a column of numbers, as only a header would."""
    if not below or not all(top) or any(map(_NUMBER.fullmatch, top)):
        return False
    return any(all(map(_NUMBER.fullmatch, column)) for column in zip(*below, strict=True))


def _lacking(source: Source, line: int, missing: list[str]) -> UserError:
    return UserError(f"{source.where(line)}: the header has no column {missing[0]!r}. Add it.")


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
