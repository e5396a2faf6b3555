"""Cuts CSV, TSV and their relatives into columns of text.

Polars reads every row that is plainly regular. `OddRows` decides about the others.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from mrjobs.errors import UserError
from mrjobs.formats import columnar
from mrjobs.formats.table import totals
from mrjobs.formats.table.cells import Cells, Types, decodable, line_numbers
from mrjobs.formats.table.head import head_lines
from mrjobs.formats.table.layout import LINE, Layout, escapes_with_backslash
from mrjobs.formats.table.odd_rows import OddRows
from mrjobs.formats.table.result import LOOK_ALIKES
from mrjobs.formats.table.rows import Quoting, align_to_rows, joined
from mrjobs.inputs.joining import Joined
from mrjobs.inputs.source import MAX_RECORD_SIZE, Block, Source

_ROW, _LAST, _EXTRA = "#row", "#last", "#extra"
_END = "\0"
_STARTS_OF_OTHER_SPACES = b"\xc2\xe1\xe2\xe3"  # in UTF-8, as of the no-break space


class Parser:
    """Reads the named columns of a file, trimmed, and null where a cell is empty.

    Those in `numbers` come with that type for as long as Polars can parse them, which is quicker.
    """

    def __init__(
        self, source: Source, layout: Layout, names: Sequence[str], numbers: Types
    ) -> None:
        self._source, self._layout = source, layout
        self._places = {name: layout.columns[name] for name in names}
        separator, no_quotes = layout.separator, getattr(source.context.options, "no_quotes", False)
        self._is_quoted = layout.quoted and not (no_quotes and not layout.written)
        self._is_multiline = self._is_quoted and separator != " "
        self._backslashes = (
            not layout.written
            and b'\\"' in source.head
            and any(escapes_with_backslash(line, separator) for _, line in head_lines(source))
        )
        self._inside = r'[^"\\]*' if self._backslashes else r'(?:[^"]|"")*'
        self._quoting = Quoting(separator, self._backslashes)
        self._odd = OddRows(source, layout, names, self._is_quoted, self._backslashes)
        is_distinct = len({*self._places.values()}) == len(names)
        self._types = {self._places[name]: numbers[name] for name in numbers if is_distinct}
        # What an earlier block had, so that the next need not be read twice.
        self._has_gaps, self._has_long_rows = layout.is_exact, False
        self._open_row = Block(b"", 0)  # the lines of a row that goes on in the next block

    def cells(self) -> Iterator[Cells]:
        """The task's rows, a block at a time."""
        source, is_damaged = self._source, False
        for read in self._blocks():
            data = decodable(read.data, self._layout)
            is_damaged |= data is not read.data
            block = joined(self._open_row, Block(data, read.first_line))
            self._open_row = Block(b"", 0)
            yield Cells(self._frame(block), is_damaged)
            if block.data is read.data:
                read.known_lines = block.known_lines
        if self._open_row.data and source.tally.room:
            raise UserError(
                f"{source.where(self._open_row.first_line)}: a quote is never closed. Mend the "
                "row or get all the file. If its quotes are plain text, add --no-quotes."
            )

    def _blocks(self) -> Iterator[Block]:
        """The lines of this task's rows, without the header and any notes below the table."""
        source, layout = self._source, self._layout
        if self._is_multiline:
            align_to_rows(source, layout.separator, layout.first_line - 1, self._backslashes)
        if not layout.may_have_totals or isinstance(source, Joined):  # its files have no footers
            return self._below_the_header()
        if source.is_a_range():
            totals.keep_footer_whole(source, layout)
            if source.split.end is not None:
                return self._below_the_header()
        return totals.without_footer(source, layout, self._below_the_header())

    def _below_the_header(self) -> Iterator[Block]:
        source, header = self._source, self._layout.first_line - 1
        # In a job's result a byte order mark is text. Only its CSV can hold a carriage return.
        written = self._layout.written
        is_text = not written or (self._is_quoted and LOOK_ALIKES in written.holds)
        for block in source.blocks(text=is_text, header=header, checked=False):
            if source.is_first and block.first_line <= header:
                *skipped, rest = block.data.split(b"\n", header - block.first_line + 1)
                block = Block(rest, block.first_line + len(skipped))
            if self._layout.separator == " ":
                block.data = _single_spaced(block.data)
            if block.data:
                yield block

    def _frame(self, block: Block) -> pl.DataFrame:
        if not (data := block.data):
            return self._odd.frame([])
        has_quotes = self._is_quoted and b'"' in data
        is_plain = not has_quotes or (not self._has_long_rows and self._quoting.is_plain(data))
        if is_plain and (frame := self._if_even(data, has_quotes)) is not None:
            return self._tidied(frame, data, line_numbers(block, frame.height), None)
        lines = _lines(data)
        rows = pl.DataFrame({_ROW: lines, LINE: line_numbers(block, len(lines))})
        if has_quotes:
            quoted = lines.str.contains('"', literal=True).arg_true()
            texts = lines.gather(quoted)
            self._has_long_rows = self._is_multiline and self._quoting.opens(texts).any()
            if self._has_long_rows:
                rows, texts = self._whole_rows(rows, quoted)
                data = data[: len(data) - len(self._open_row.data)]
            if data and self._is_well_quoted(texts).all():
                frame, gaps = self._with_gaps(data, True)
                gaps = None if gaps is None else gaps | self._layout.is_exact
                if gaps is not None and self._is_regular(rows[_ROW].filter(gaps)).all():
                    return self._tidied(frame, data, rows[LINE], rows[_ROW])
        return self._sorted_out(rows)

    def _sorted_out(self, rows: pl.DataFrame) -> pl.DataFrame:
        is_regular = self._is_regular(rows[_ROW])
        regular, odd = rows.filter(is_regular), rows.filter(~is_regular)
        for cell, respelled in self._other_dialects() if odd.height else ():
            fits = self._is_regular(odd[_ROW], cell)
            regular = regular.merge_sorted(odd.filter(fits).with_columns(respelled), LINE)
            odd = odd.filter(~fits)
        return self._with_odd(self._regular(regular[_ROW], regular[LINE]), odd[_ROW], odd[LINE])

    def _if_even(self, data: bytes, has_quotes: bool) -> pl.DataFrame | None:
        """The cells of a block in which each line is a row of the right width."""
        if not (has_quotes or self._has_gaps):
            frame, gaps = self._with_gaps(data, False)
            if gaps is None:
                return None
            if not gaps.any():
                return frame
            self._has_gaps = True
        # With a cell added to each line, a short row shows, and so does one of several lines.
        width, may_end_in_a_mark = self._layout.width, not self._layout.is_exact
        marked = data.replace(b"\n", f"{self._layout.separator}{_END}\n".encode())
        frame, added, beyond = self._read(marked, has_quotes, width)
        fits = (added == _END).fill_null(beyond.is_not_null() & may_end_in_a_mark)
        lines = (len(marked) - len(data)) // 2
        return frame if fits.sum() == lines and ord(_END) not in data else None

    def _with_gaps(self, data: bytes, has_quotes: bool) -> tuple[pl.DataFrame, pl.Series | None]:
        """The cells, and which rows have no last cell. The latter is None if a row is too wide."""
        frame, last, extra = self._read(data, has_quotes, self._layout.width - 1)
        return frame, last.is_null() if extra.null_count() == frame.height else None

    def _read(
        self, data: bytes, has_quotes: bool, edge: int
    ) -> tuple[pl.DataFrame, pl.Series, pl.Series]:
        """The wanted columns, the one at `edge`, and the one after it."""
        places, separator = {**self._places, _LAST: edge, _EXTRA: edge + 1}, self._layout.separator
        try:
            frame = columnar.read_columns(data, places, separator, has_quotes, self._types)
        except pl.exceptions.ComputeError:
            self._types = {}
            frame = columnar.read_columns(data, places, separator, has_quotes)
        *wanted, at_edge, beyond = frame
        return pl.DataFrame(wanted), at_edge, beyond

    def _is_well_quoted(self, rows: pl.Series, cell: str = "") -> pl.Series:
        """Whether every cell fits the pattern `cell`, or else is one that Polars can read."""
        mark = self._quoting.mark
        cell = cell or rf'"{self._inside}"|[^"{mark}]*'
        return rows.str.contains(rf"^(?:{cell})(?:{mark}(?:{cell}))*$")

    def _is_regular(self, rows: pl.Series, cell: str = "") -> pl.Series:
        """Whether each row is well quoted and of the table's width."""
        separator, marks = self._layout.separator, self._layout.width - 1
        quoted = r'"(?:[^"\\]|\\[\s\S])*"' if self._backslashes else '"[^"]*"'
        bare = rows.str.replace_all(quoted, "q") if self._is_quoted else rows
        filled = bare if self._layout.is_exact else bare.str.strip_chars_end(separator)
        most, least = (text.str.count_matches(separator, literal=True) for text in (bare, filled))
        is_as_wide = (least <= marks) & (most >= marks)
        return is_as_wide & self._is_well_quoted(rows, cell) if self._is_quoted else is_as_wide

    def _other_dialects(self) -> Iterator[tuple[str, pl.Expr]]:
        """The pattern of a cell that Polars cannot read as it is, and how to respell its row."""
        mark, row = self._quoting.mark, pl.col(_ROW)
        if self._is_quoted and self._layout.separator != " ":
            padded = rf' *"{self._inside}" *|[^"{mark}]*'
            yield padded, row.str.replace_all(r' *("(?:[^"]|"")*") *', "$1")
            if self._backslashes:
                escaped = rf'"(?:[^"\\]|\\[\s\S])*"|[^"\\{mark}]*'
                yield escaped, row.str.replace_many([r"\\", r"\""], ["\\", '""'])

    def _whole_rows(self, lines: pl.DataFrame, quoted: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
        """The lines joined where a cell goes on, and apart, the text of the rows that have quotes.

        `quoted` has the positions of the lines with quotes. A row left open is put aside.
        """
        goes_on = self._quoting.ends_inside(lines[_ROW], quoted=quoted)
        begins = ~goes_on.shift(fill_value=False)
        if self._layout.separator == "\t":
            self._check_that_quotes_are_no_text(lines, begins & goes_on)
        has_quotes = (~begins).scatter(quoted, True)
        ends = pl.when(goes_on.filter(has_quotes)).then(pl.lit("\n")).otherwise(pl.lit("\r"))
        whole = (pl.col(_ROW) + ends).str.join("").str.split("\r")
        texts = lines.select(_ROW).filter(has_quotes).select(whole).item()
        rows, places = lines.filter(begins), has_quotes.filter(begins).arg_true()
        if goes_on[-1]:
            self._open_row = Block(texts[-1].encode(), rows[LINE][-1])
            if len(self._open_row.data) > MAX_RECORD_SIZE:
                self._source.line = self._open_row.first_line
                raise self._source.too_long("a row with an open quote")
            rows, places = rows.head(-1), places.head(-1)
        texts = texts.head(-1)
        return rows.with_columns(rows[_ROW].scatter(places, texts)), texts

    def _check_that_quotes_are_no_text(self, lines: pl.DataFrame, opens: pl.Series) -> None:
        """Databases write tabs without quoting, so a whole row may follow an opening quote."""
        is_whole = pl.col(_ROW).str.count_matches("\t", literal=True) == self._layout.width - 1
        may_be_a_row = is_whole & ~pl.col(_ROW).str.starts_with("\t")
        unclear = lines.filter(is_whole & may_be_a_row.shift(-1) & opens)
        if unclear.height and self._layout.width > 1:
            raise UserError(
                f"{self._source.where(unclear[LINE][0])}: a quote may open a cell of several "
                "lines, or be plain text. For text, add --no-quotes; else save the table as CSV."
            )

    def _regular(self, rows: pl.Series, numbers: pl.Series) -> pl.DataFrame:
        if rows.is_empty():
            return self._odd.frame([])
        data = columnar.as_bytes(rows)
        frame = columnar.read_columns(data, self._places, self._layout.separator, self._is_quoted)
        return self._tidied(frame, data, numbers, rows)

    def _tidied(
        self, frame: pl.DataFrame, data: bytes, numbers: pl.Series, rows: pl.Series | None
    ) -> pl.DataFrame:
        """Trimmed, numbered, and without the rows that are no data."""
        if self._layout.written:
            return frame.with_columns(numbers.alias(LINE))
        paddings = self._paddings(data, rows is not None)
        columns = [_trimmed(c, paddings) if c.dtype == pl.String else c for c in frame]
        frame = pl.DataFrame([*columns, numbers.alias(LINE)])
        is_odd = self._odd.suspects(columns)
        label = self._layout.may_have_totals and totals.labelled_rows(self._source, data)
        if not label and (is_odd is None or not is_odd.any()):
            return frame
        rows = _lines(data) if rows is None else rows
        is_odd = pl.repeat(False, len(rows), eager=True) if is_odd is None else is_odd
        suspects = is_odd.arg_true()
        is_odd = is_odd.scatter(suspects, self._odd.may_be_no_data(rows.gather(suspects)))
        if label:
            is_odd |= rows.str.contains(label)
        return self._with_odd(frame.filter(~is_odd), rows.filter(is_odd), numbers.filter(is_odd))

    def _paddings(self, data: bytes, may_hold_lines: bool) -> list[str] | None:
        """The kinds of space that a cell may begin or end with. None stands for any."""
        if not data.isascii() and any(byte in data for byte in _STARTS_OF_OTHER_SPACES):
            return None
        if b'"' in data:  # quotes may enclose anything, or nothing
            return [" ", *(s for s in "\t\v\f" + "\n" * may_hold_lines if ord(s) in data)]
        return [s for s in " \t\v\f" if s != self._layout.separator and ord(s) in data]

    def _with_odd(self, frame: pl.DataFrame, rows: pl.Series, numbers: pl.Series) -> pl.DataFrame:
        odd = self._odd.frame(zip(numbers.to_list(), rows.to_list(), strict=True))
        if not odd.height:
            return frame
        return frame.cast(odd.schema).merge_sorted(odd, LINE)


def _lines(data: bytes) -> pl.Series:
    lines = columnar.read_lines(data)
    return lines.fill_null("") if lines.has_nulls() else lines


def _trimmed(column: pl.Series, paddings: list[str] | None) -> pl.Series:
    if paddings is not None and not _has_padding(column, paddings):
        return column
    trimmed = column.str.strip_chars()
    return trimmed.replace("", None) if (trimmed == "").any() else trimmed


def _has_padding(column: pl.Series, paddings: list[str]) -> bool:
    ends = (column.str.ends_with(space).any() for space in paddings)
    return bool(paddings) and ((column < "!").any() or any(ends))


def _single_spaced(data: bytes) -> bytes:
    data = data.replace(b"\t", b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b"\n ", b"\n").lstrip(b" ")
