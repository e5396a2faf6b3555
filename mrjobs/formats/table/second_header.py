"""Finds a header among a table's rows, as files that were joined by `cat` have."""

from collections.abc import Sequence
from functools import reduce
from operator import and_, or_

import polars as pl

from mrjobs.errors import UserError
from mrjobs.formats.table.header import Headings, key, name_words
from mrjobs.formats.table.layout import Layout
from mrjobs.formats.table.numbers import NUMBER

_COLUMNS_PROBED = 2
_NAMES_SEARCHED = 8
_CASES = (str, str.lower, str.upper, str.title, str.capitalize)


class SecondHeader:
    """Recognises a header among the rows, by the job's names or the first header's headings.

    Two quick tests of whole columns leave few rows for `is_a_repeat`, which decides.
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
