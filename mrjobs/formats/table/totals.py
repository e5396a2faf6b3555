"""The rows of totals and the notes that spreadsheets and reports put among a table's rows.

Nothing is added up. A total is known only by its label, and stops the run unless --totals says
what to do with it.
"""

import re
from collections.abc import Iterator, Sequence

from mrjobs.errors import UserError
from mrjobs.formats import columnar
from mrjobs.formats.table.layout import DECORATION, Layout, split_cells
from mrjobs.formats.table.rows import joined
from mrjobs.inputs.source import Block, Source
from mrjobs.storage.outputs import is_part_file

ROWS_OF_TOTALS, NOTES = "rows of totals", "notes below a table"

_TOTAL = re.compile(r"(?:grand )?total:?", re.IGNORECASE)
_SUBTOTAL = re.compile(r"sub[ -]?total:?", re.IGNORECASE)
_OF_A_GROUP = " Total"  # Excel ends the label of each group so, above its Grand Total
_NOTE = re.compile(
    r"(?:sources?|notes?|quelle):|(?:printed|generated|exported|created|updated) .*\d|\*+ |©",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r":| .+ ")
_BLANK = b' \t\r\n,;|"\x01'
_TAIL = 16 << 10
_MOST_FOOTER_LINES = 20


def may_be_in(source: Source) -> bool:
    """Whether to look for totals and notes in this file. Programs write none in part files."""
    return _option(source) != "keep" and not is_part_file(source.name)


def _option(source: Source) -> str | None:
    return getattr(source.context.options, "table_totals", None)


def refuse_if_total(source: Source, layout: Layout, line: int, cells: Sequence[str]) -> None:
    """Stop if this row, which is a table's first or last, is labelled as a total."""
    if layout.may_have_totals and not _option(source) and (label := _label(layout, cells)):
        raise _may_be_a_total(source, line, label)


def _label(layout: Layout, cells: Sequence[str]) -> str | None:
    label = next(filter(_TOTAL.fullmatch, cells[: layout.width]), None)
    return label if label and tuple(cells) != layout.header else None


def labelled_rows(source: Source, data: bytes) -> str | None:
    """A pattern that finds the rows to show to `is_dropped`, or None if the block has none."""
    word = "total" if _option(source) == "drop" else "sub[ -]?total"
    # To look for one byte is 20 times as quick as for a word.
    if not any(all(letter in data for letter in letters) for letters in (b"otal", b"OTAL")):
        return None
    text = columnar.as_one_text(data)
    has_one = text is None or text.str.contains(f"(?i-u){word}").any()
    return rf'(?i){word}:?[ "]*(?:[\t,;|\x01]|$)' if has_one else None


def is_dropped(source: Source, line: int, cells: Sequence[str]) -> bool:
    """Whether `--totals drop` leaves this row out. Without the option, a subtotal stops the run."""
    subtotal = next(filter(_SUBTOTAL.fullmatch, cells), None)
    if _option(source) != "drop":
        if subtotal:
            raise _may_be_a_total(source, line, subtotal)
        return False
    if not (subtotal or any(_TOTAL.fullmatch(c) or c.endswith(_OF_A_GROUP) for c in cells)):
        return False
    source.tally.read()
    source.tally.dropped(ROWS_OF_TOTALS)
    return True


def _may_be_a_total(source: Source, line: int, label: str) -> UserError:
    return UserError(
        f"{source.where(line)} may be a row of totals, as it has the cell {label!r}.\n"
        "Add --totals drop to leave out all such rows, or --totals keep to read them as data."
    )


def footer_start(data: bytes, layout: Layout) -> int:
    """Where the footer of these lines begins, or their length if they have none.

    A footer is the last rows that are empty or have only a first cell, and a total above them.
    """
    end = len(data)
    if not data[-_TAIL:].strip(_BLANK):  # a spreadsheet may save a million empty rows
        filled = len(data.rstrip(_BLANK))
        end = max(filled, data.find(b"\n", filled) + 1) if filled else 0
    top, texts = max(0, end - _TAIL), 0
    while end > top:
        start = 1 + max(data.rfind(b"\n", 0, end - 1), data.rfind(b"\r", top, max(0, end - 2)))
        line = data[start:end]
        cells = _cells(line, layout)
        texts += any(cells)
        if line.count(b'"') % 2 or texts > _MOST_FOOTER_LINES:
            break
        if _label(layout, cells):
            return start
        if any(cells[1:]):
            break
        end = start
    return end


def has_footer(data: bytes, layout: Layout) -> bool:
    """Whether these lines end in a footer that is not just empty rows."""
    return bool(data[footer_start(data, layout) :].strip(_BLANK))


def _cells(line: bytes, layout: Layout) -> list[str]:
    text = line.decode(errors="replace").rstrip("\r\n")
    return [""] if DECORATION.fullmatch(text) else split_cells(text, layout.separator)


def keep_footer_whole(source: Source, layout: Layout) -> None:
    """Move the borders of a task's range, so that the file's last task reads all of its footer."""
    split, size = source.split, source.split.size or 0
    tail, length = b"", _TAIL
    with source.reopen() as file:
        while len(tail.rstrip(_BLANK)) < _TAIL and len(tail) < size:
            file.seek(max(0, size - 2 * length))
            tail, length = file.read(2 * length), 4 * length
    start = max(1, size - len(tail) + footer_start(tail, layout))
    source.split = split._replace(
        start=min(split.start, start), end=split.end and min(split.end, start)
    )


def without_footer(source: Source, layout: Layout, blocks: Iterator[Block]) -> Iterator[Block]:
    """A file's last blocks without the notes below its table. A total there stops the run."""
    body = footer = Block(b"", 0)  # of a block that may be the last
    for block in blocks:
        if body.data:
            yield body
        block = joined(footer, block)
        start = footer_start(block.data, layout)
        if start == len(block.data):
            body = footer = Block(b"", 0)
            yield block
        else:
            body = Block(block.data[:start], block.first_line)
            footer = Block(block.data[start:], body.first_line + body.line_count)
    if footer.data:
        yield joined(body, _without_notes(source, layout, footer) if source.tally.room else footer)


def _without_notes(source: Source, layout: Layout, footer: Block) -> Block:
    filled = footer.data.rstrip(_BLANK).count(b"\n") + 1
    lines = footer.data.split(b"\n", filled)[:filled]
    rows = [_cells(line, layout) for line in lines]
    refuse_if_total(source, layout, footer.first_line, rows[0])
    for at, cells in enumerate(rows):
        is_apart = at > 0 and not any(rows[at - 1])
        is_a_note = _NOTE.match(cells[0]) or (is_apart and _SENTENCE.search(cells[0]))
        if is_a_note and not any(cells[1:]):
            notes = sum(map(any, rows[at:]))
            source.tally.read(notes)
            source.tally.dropped(NOTES, notes)
            return Block(b"".join(line + b"\n" for line in lines[:at]), footer.first_line)
    return footer
