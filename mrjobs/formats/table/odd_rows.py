"""Decides, one by one, about the rows that are not plainly regular, or may be no data."""

import re
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import and_, or_

import polars as pl

from mrjobs.errors import UserError
from mrjobs.formats.table import totals
from mrjobs.formats.table.header import Headings, key, name_words
from mrjobs.formats.table.layout import DECORATION, FOOTER, LINE, Layout, is_sound, split_cells
from mrjobs.formats.table.numbers import NUMBER
from mrjobs.inputs.source import Source

_GOES_ON = r"^ .*(?:[^+]\+\|| \+$)"  # as psql marks a cell of several lines
_COLUMNS_PROBED, _NAMES_SEARCHED = 2, 8
_CASES = (str, str.lower, str.upper, str.title, str.capitalize)


class OddRows:
    """Reads irregular rows: skips blanks and repeated headers, and counts the unreadable."""

    def __init__(
        self, source: Source, layout: Layout, names: Sequence[str], quoted: bool, backslashes: bool
    ) -> None:
        self._source, self._layout = source, layout
        self._is_quoted, self._backslashes = quoted, backslashes
        self._places = [layout.columns[name] for name in names]
        self._schema = {**dict.fromkeys(names, pl.String), LINE: pl.Int64}
        self._second_header = _SecondHeader(layout)

    def suspects(self, columns: list[pl.Series]) -> pl.Series | None:
        """Which rows may be blank, a rule or a header, going only by the job's `columns`."""
        if self._layout.is_drawn:
            return pl.repeat(True, len(columns[0]), eager=True)
        tests = self._second_header.suspects(columns)
        if all(column.has_nulls() for column in columns):
            tests.append(pl.DataFrame(columns).select(pl.all_horizontal(pl.all().is_null()))[:, 0])
        # A rule would not have passed for a number. The comparison is a quick first look.
        if all(column.dtype == pl.String for column in columns) and (columns[0] < ".").any():
            tests.append(columns[0].str.starts_with("---"))
        return reduce(or_, tests).fill_null(False) if tests else None

    def may_be_no_data(self, rows: pl.Series) -> pl.Series:
        """Which of these whole rows may be blank, a rule, a footer or a header."""
        layout = self._layout
        beside = rf'^(?:[ "]*\x{ord(layout.separator):02x}){{{layout.width + 1}}}'
        drawn = f"|^(?:{FOOTER})$|{_GOES_ON}" * layout.is_drawn
        is_bare = rows.str.contains(rf'^[\s,;|"+:-]*$|{beside}{drawn}')
        return is_bare | self._second_header.may_be_among(rows)

    def frame(self, rows: Iterable[tuple[int, str]]) -> pl.DataFrame:
        """The cells of those rows that are data. Each row comes with the number of its line."""
        kept = []
        for number, row in rows:
            if cells := self._cells(number, row):
                kept.append([*(cells[at] or None for at in self._places), number])
        return pl.DataFrame(kept, schema=self._schema, orient="row")

    def _split(self, row: str) -> list[str]:
        if self._is_quoted:
            return split_cells(row, self._layout.separator, self._backslashes)
        return [cell.strip() for cell in row.split(self._layout.separator)]

    def _cells(self, number: int, row: str) -> list[str] | None:
        source, layout = self._source, self._layout
        cells = self._split(row.lstrip("\ufeff"))
        if not any(cells[: layout.width + 1]) or DECORATION.fullmatch(row):
            return None
        if layout.is_drawn and re.search(_GOES_ON, row):
            raise UserError(
                f"{source.where(number)} has a cell of several lines, as psql prints it. "
                "Save the table with psql --csv."
            )
        if self._second_header.is_a_repeat(cells, source.where(number)):
            if layout.width == 1:
                self._unreadable("a value, or the header again", number, row)
            return None
        if layout.may_have_totals and totals.is_dropped(source, number, cells[: layout.width]):
            return None
        if self._is_quoted and _is_torn(row, layout.separator):
            self._unreadable("a quote is not closed where its cell ends", number, row)
            return None
        if len(cells) > layout.width and cells[layout.width] and layout.loose is not None:
            while not cells[-1]:
                cells.pop()
            loose = slice(layout.loose, layout.loose + len(cells) - layout.width + 1)
            if "@" not in (joined := f"{layout.separator} ".join(cells[loose])):
                cells[loose] = [" ".join(joined.split())]
        edge = cells[layout.width - layout.is_exact : layout.width + 1]
        if len(cells) == layout.width or (len(cells) > layout.width and not any(edge)):
            return cells
        reason = "too few cells" if len(cells) < layout.width else "too many cells"
        self._unreadable(reason, number, row)
        return None

    def _unreadable(self, reason: str, number: int, row: str) -> None:
        lost = row.count("\n") + 1  # a stray quote can swallow many rows, and each is lost
        self._source.tally.read(lost)
        self._source.tally.unreadable(reason, self._source.where(number), row, lost)


def _is_torn(row: str, separator: str) -> bool:
    """Whether a stray quote has swallowed lines."""
    return "\n" in row and not (is_sound(row, separator) or is_sound(row, separator, True))


class _SecondHeader:
    """Recognises a header among the rows, as files that were joined by `cat` have.

    It has the job's names, or the first header's headings. Two quick tests of whole columns
    leave few rows for `is_a_repeat`, which decides.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._required = [name for name in layout.names.values() if name.required]
        places = layout.columns.values() if layout.header else ()
        self._own = [heading for at in places if (heading := "".join(layout.header[at : at + 1]))]
        self._spellings = [
            [text for spelling in name.spellings for text in spelling.split("|")]
            for name in self._required
        ]
        known = {*layout.header, *(text for texts in self._spellings for text in texts)} - {""}
        spelled = {case(text) for text in known for case in _CASES}
        self._known = pl.Series(list(spelled), dtype=pl.String).implode()
        self._has_numbers = any(not text[0].isalpha() for text in known)
        # Numbers such as 0, 1, 2 may come again in another order, and be data.
        self._words = {key(text) for text in known if not NUMBER.fullmatch(text)}
        self._first = Headings(layout.header)

    def suspects(self, columns: list[pl.Series]) -> list[pl.Series]:
        """Tests of the cells that the job reads. A header passes at least one of them."""
        # Unless it is one itself, a heading would not have passed for a number.
        if not (self._has_numbers or all(column.dtype == pl.String for column in columns)):
            return []
        texts = [column.cast(pl.String) for column in columns[:_COLUMNS_PROBED]]
        tests = [text.is_in(self._known) for text in texts]
        # Headings that may be any phrase are too many to list, but they have no digits.
        if any(name.words for name in self._required) and not _all_start_with_digits(texts[0]):
            tests.append(~texts[0].str.contains("[0-9]"))
        return tests

    def may_be_among(self, rows: pl.Series) -> pl.Series:
        """Whether the text of each whole row holds all the names, or all the headings."""

        def has_all(choices: list[list[str]]) -> pl.Series:
            patterns = ("|".join(map(_any_spelling, texts)) for texts in choices[:_NAMES_SEARCHED])
            return reduce(and_, (rows.str.contains(f"(?i){pattern}") for pattern in patterns))

        lists = filter(None, [self._spellings, [[heading] for heading in self._own]])
        return reduce(or_, map(has_all, lists), rows.is_null())

    def is_a_repeat(self, cells: list[str], where: str) -> bool:
        """Whether the row is the header again. Any other header is an error.

        A task that begins further down could not know that the columns have moved.
        """
        layout = self._layout
        if _folded(cells) == _folded(layout.header):
            return True
        row = Headings(cells)
        named = self._named_places(row)
        has_names = bool(self._required) and all(name.places(row) for name in self._required)
        has_headings = bool(self._own) and all(key(text) in row.by_key for text in self._own)
        is_known = len(self._words.intersection(row.by_key)) > 1 or len(named) > 1
        if not (is_known and (has_names or has_headings)):
            return False
        if not layout.header:
            is_same = named == {at: name for name, at in layout.columns.items()}
        else:
            places = {*named, *self._named_places(self._first), *layout.columns.values()}
            is_same = all(_key_at(cells, at) == _key_at(layout.header, at) for at in places)
        if not is_same:
            raise UserError(
                f"{where} is a second header, with other names or another order. "
                "Give each table as a file of its own."
            )
        return True

    def _named_places(self, row: Headings) -> dict[int, str]:
        return {at: text for text, name in self._layout.names.items() for at in name.places(row)}


def _all_start_with_digits(texts: pl.Series) -> bool:
    """Ten times as quick as a pattern. The character after 9 is the colon."""
    return not ((texts < "0").any() or (texts >= ":").any())


def _folded(cells: Sequence[str]) -> dict[int, str]:
    return {at: cell.casefold() for at, cell in enumerate(cells) if cell}


def _key_at(cells: Sequence[str], at: int) -> str:
    return key(cells[at]) if at < len(cells) else ""


def _any_spelling(heading: str) -> str:
    """A pattern for the heading with any signs between its words."""
    # Folding changes some letters, as ß to ss, so those are searched as they are written.
    words = name_words(heading) if heading.isascii() else ()
    return r"[\W_]*".join(words) or pl.escape_regex(heading)
