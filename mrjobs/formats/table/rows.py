"""Where rows end, when quoted cells may hold line ends.

A line begins inside or outside a quoted cell, and its text alone decides which it ends in. So a
task finds the state at its border by reading back until the answer no longer depends on what came
before. The task before it arrives at the same border from a known state, and fails if it is
inside a cell there, so no split can misread a row.
"""

import re
from itertools import accumulate
from typing import BinaryIO

import polars as pl

from mrjobs.inputs.decoding import BOM
from mrjobs.inputs.source import BLOCK_SIZE, HEAD_SIZE, MAX_RECORD_SIZE, Block, Source

_LINE_END = re.compile(rb"\r\n?|\n")


class Quoting:
    """The grammar of one table's rows, as patterns for Polars."""

    def __init__(self, separator: str, backslashes: bool = False) -> None:
        self.mark = mark = rf"\x{ord(separator):02x}"
        inside = r'(?:[^"\\]|\\[\s\S])*' if backslashes else r'(?:[^"]|"")*'
        unclosed = inside + r"\\?" * backslashes
        rest = rf'(?:[^"{mark}][^{mark}]*)?'
        cells = rf'(?: *(?:"{inside}"{rest}|[^" {mark}][^{mark}]*)?{mark})*'
        self._opens = rf'^{cells} *"{unclosed}$'
        self._stays_open = rf'^(?:{inside}"{rest}{mark}{cells} *")?{unclosed}$'
        self._beside_a_quote = [] if backslashes else list(f'{separator}\n"'.encode())

    def is_plain(self, data: bytes) -> bool:
        """Whether each quote opens or closes a whole cell, or is doubled inside one."""
        # `data` ends a line. Without the second value, Polars would copy the first.
        codes = pl.Series([b"\n" + data, b""]).cast(pl.List(pl.UInt8))[0]
        is_quote = codes[1:-1] == ord('"')
        before, after = codes[:-2].filter(is_quote), codes[2:].filter(is_quote)
        # Quotes take turns to open and to close, so these are the bytes just outside them.
        outside = pl.concat([before.gather_every(2), after.gather_every(2, offset=1)])
        return len(before) % 2 == 0 and outside.is_in(self._beside_a_quote).all()

    def opens(self, lines: pl.Series) -> pl.Series:
        """Whether each line, begun outside a cell, ends inside one."""
        return lines.str.contains(self._opens)

    def ends_inside(
        self, lines: pl.Series, starts_inside: bool = False, quoted: pl.Series | None = None
    ) -> pl.Series:
        """Whether each of these consecutive lines ends inside a cell.

        Only lines with quotes change that. `quoted` has their positions, if they are known.
        """
        if quoted is None:
            quoted = lines.str.contains('"', literal=True).arg_true()
        texts = lines.gather(quoted)
        opens, stays = self.opens(texts), texts.str.contains(self._stays_open)
        flips = (opens & ~stays).cum_sum() % 2 == 1
        settled = pl.select(pl.when(opens == stays).then(opens ^ flips)).to_series()
        inside = settled.fill_null(strategy="forward").fill_null(starts_inside) ^ flips
        states = pl.repeat(None, len(lines), dtype=pl.Boolean, eager=True).scatter(quoted, inside)
        return states.fill_null(strategy="forward").fill_null(starts_inside)


def joined(first: Block, second: Block) -> Block:
    """The lines of two neighbouring blocks as one."""
    return Block(first.data + second.data, first.first_line) if first.data else second


def align_to_rows(
    source: Source, separator: str = ",", header_lines: int = 1, backslashes: bool = False
) -> None:
    """Move the source's range to the borders of rows. Then read it with `blocks(header=...)`."""
    if not source.is_a_range():
        return
    split = source.split
    top = sum(map(len, source.first_bytes.splitlines(keepends=True)[:header_lines]))
    with source.reopen() as stream:
        borders = _Borders(stream, Quoting(separator, backslashes), top)
        start = split.start and borders.row_start_after(split.start)
        end = split.end and borders.row_start_after(split.end)
    source.split = split._replace(start=start, end=end)


class _Borders:
    def __init__(self, stream: BinaryIO, quoting: Quoting, top: int) -> None:
        self._stream, self._quoting, self._top = stream, quoting, top

    def row_start_after(self, position: int) -> int:
        position = max(position, self._top - 1)
        position += len(b"".join(self._lines_from(position)[:1]))
        is_inside = self._is_inside(position)
        while is_inside and (lines := self._lines_from(position)):
            inside = self._quoting.ends_inside(_as_text(lines), True).to_list()
            for is_inside, end in zip(inside, accumulate(map(len, lines)), strict=True):
                if not is_inside:
                    return position + end
            position += end
        return position

    def _lines_from(self, position: int) -> list[bytes]:
        """Some whole lines, or at the end of the file, what is left."""
        size = HEAD_SIZE
        while True:
            data = self._read(position, size)
            lines = data.splitlines(keepends=True)
            if len(data) < size or size > MAX_RECORD_SIZE:
                return lines
            if len(lines) > 1:
                return lines[:-1]
            size *= 4

    def _is_inside(self, position: int) -> bool:
        outcomes = [False, True]  # the answer, if `position` is outside or inside a cell
        size, unclosed = HEAD_SIZE, 0
        while position > self._top and outcomes[0] != outcomes[1]:
            if unclosed > MAX_RECORD_SIZE:  # no cell is that long
                break
            start = max(self._top, position - size)
            data = self._read(start, position - start)
            if start > self._top and size <= MAX_RECORD_SIZE:
                line_end = _LINE_END.search(data)
                data = data[line_end.end() :] if line_end else b""
            size = size * 4 if size < BLOCK_SIZE or not data else size
            position, unclosed = position - len(data), unclosed + len(data)
            if b'"' in data:
                lines = _as_text(data.splitlines())
                outside, inside = (self._quoting.ends_inside(lines, s) for s in (False, True))
                outcomes = [outcomes[outside[-1]], outcomes[inside[-1]]]
                unclosed *= bool(inside.all())
        return outcomes[0]

    def _read(self, position: int, size: int) -> bytes:
        self._stream.seek(position)
        return self._stream.read(size)


def _as_text(lines: list[bytes]) -> pl.Series:
    # Only quotes and separators matter, and Latin-1 takes any bytes.
    bare = (line.rstrip(b"\r\n").removeprefix(BOM) for line in lines)
    return pl.Series([line.decode("latin-1") for line in bare], dtype=pl.String)
