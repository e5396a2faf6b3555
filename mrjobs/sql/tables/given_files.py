"""Finds the files of `--table` and `mrjobs verify` by the rules of jobs, and reads plain lines."""

import csv
import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from mrjobs.errors import UserError, unfinished
from mrjobs.inputs.listing import find_files
from mrjobs.inputs.names import is_not_data
from mrjobs.inputs.opening import sources
from mrjobs.inputs.plan import Split
from mrjobs.inputs.selection import Selection
from mrjobs.inputs.source import Context, Source
from mrjobs.kit.console import counted
from mrjobs.sql.engine import lines_of, of_file
from mrjobs.sql.hive.types import STRING
from mrjobs.sql.hive.values import Column
from mrjobs.sql.tables.folders import Location, open_text
from mrjobs.sql.tables.serdes.lines import whole_lines
from mrjobs.storage.outputs import PART, is_part_file
from mrjobs.storage.store import File

# The columns of the Enron job's --extract.
EXTRACTED = [Column("sent", STRING), Column("sender", STRING), Column("recipient", STRING)]
WITH_SUBJECTS = [*EXTRACTED, Column("subject", STRING)]
WHOLE_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})")  # 007 is a code, and longer ones are ids

_UUID = re.compile(r"[0-9a-f-]{36}")


def given_files(location: Location, scratch: str = "", exclude: Sequence[str] = ()) -> list[Split]:
    """The committed data files at a location. A pipe is first saved in the folder `scratch`."""
    if not location.file():
        location.files()  # which finishes any interrupted statement
    is_as_typed = location.is_local and not location.name.startswith(("~", "file:"))
    typed, selection = location.name if is_as_typed else location.path, Selection(exclude)
    files = find_files([typed], io.BytesIO(), scratch, selection=selection)
    if others := [file for file in files if not file.named and is_not_data(file.name)]:
        count = counted(len(others), "file")
        print(f"note: passed over {count} by name, such as {others[0].name}", file=sys.stderr)
        files = [file for file in files if file not in others]
    direct = [file for file in files if os.path.dirname(file.name) == typed.rstrip("/")]
    names = [os.path.basename(file.name) for file in direct]
    # Spark's parts hold a UUID, and are often published without their marker.
    if not any(re.fullmatch(PART, name) and not _UUID.search(name) for name in names):
        return files
    if not any(os.path.dirname(marker) == typed.rstrip("/") for marker in selection.markers):
        raise unfinished(location.name)
    return direct


def stored(file: Split) -> File:
    """The whole file that a split belongs to, as a `File` that can be opened."""
    return File(file.location, file.size, file.stamp)


@contextmanager
def first_source(files: list[Split], context: Context) -> Iterator[Source | None]:
    """The first file that is not empty, unpacked, for a look at how it begins."""
    found: Any = sources(files, context)
    with closing(found):
        yield next(found, None)


def lines_query(files: list[Split], scratch: Path, may_be_resaved: bool = False) -> str:
    """A query for each `line` that is not blank, its tab-separated `fields`, and its `path`.

    With `may_be_resaved`, a spreadsheet may have added a title, a header, quotes or commas.
    """
    copies = [scratch / f"lines-{number}" for number in range(len(files))]
    for file, copy in zip(files, copies, strict=True):
        with open_text(stored(file)) as text, copy.open("w", encoding="utf-8") as output:
            separator, lines_above = _as_resaved(file) if may_be_resaved else (None, 0)
            for _ in range(lines_above):
                text.readline()
            for block in whole_lines(text, file.name):
                output.write(_with_tabs(block, separator) if separator else block)
    return f"""SELECT line, string_split(line, chr(9)) AS fields,
        {of_file(file.name for file in files)} AS path
        FROM ({lines_of(copies)}) WHERE trim(line, ' ' || chr(9)) <> ''"""


def _as_resaved(file: Split) -> tuple[str | None, int]:
    """The separator, unless the text is plain TSV, and the number of lines above its rows."""
    from mrjobs.formats.table.head import Head

    with first_source([file], Context()) as source:
        if not (source and (top := (head := Head(source)).top())):
            return None, 0
    # Every row of the Enron job holds a date or a count.
    is_header = not re.search(r"\d", "".join(top.cells))
    lines_above = is_header if is_part_file(file.name) else top.line - 1 + is_header
    return None if is_plain_tsv(head.separator, head.lines) else head.separator, lines_above


def is_plain_tsv(separator: str, lines: list[tuple[int, str]]) -> bool:
    """Whether quotes are mere text, as in a job's output. A spreadsheet quotes whole cells."""
    return separator == "\t" and not re.fullmatch(r'"[^\\]*"\t"[^\\]*"', lines[-1][1])


def _with_tabs(block: str, separator: str) -> str:
    try:
        rows = csv.reader(block.split("\n")[:-1], delimiter=separator, skipinitialspace=True)
        return "".join("\t".join(row) + "\n" for row in rows)
    except csv.Error as error:
        raise UserError(f"cannot read the rows as {separator!r}-separated: {error}.") from None
