"""What every format of one row a line has in common: Hadoop's line ends, headers and footers."""

import re
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from mrjobs.errors import UserError
from mrjobs.sql.engine import MAX_LINE_BYTES, Engine
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.values import Column, Relation
from mrjobs.sql.tables.changes import in_parallel
from mrjobs.sql.tables.folders import open_text, shown
from mrjobs.sql.tables.serdes.base import SerDe
from mrjobs.storage.store import File

_BLOCK = 2**19
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")


class LineSerDe(SerDe):
    """A text format. Each file is first copied to a scratch folder, in a form that DuckDB reads."""

    separator = ""  # of fields, if the format has one
    only_reads = False

    def __init__(self, columns: list[Column], properties: dict[str, str]) -> None:
        super().__init__(columns, properties)
        counts = [properties.pop(f"skip.{end}.line.count", "0") for end in ("header", "footer")]
        if not all(count.isdecimal() for count in counts):
            raise UserError("skip.header.line.count and skip.footer.line.count take a number.")
        self.header_lines, self.footer_lines = map(int, counts)

    def stage(self, file: File, target: Path, enough: int | None) -> int:
        """Add the file's rows to `target`, at least `enough` if that is given, and count them."""
        count = 0
        with target.open("a", encoding="utf-8", newline="") as output:
            for block in self.blocks(file):
                output.write(self.staged(block, file, self.header_lines + count + 1))
                count += block.count("\n")
                if enough is not None and count >= enough:
                    break
        return count

    @abstractmethod
    def staged(self, block: str, file: File, first_line: int) -> str:
        """What stands for some lines of a file in its copy."""

    @abstractmethod
    def query(self, staged: list[Path]) -> str:
        """As `read`, given the copies."""

    def lines(self, rows: Relation) -> str:
        """A query for each row's line."""
        raise NotImplementedError

    def read(self, engine: Engine, files: list[File], scratch: Path, enough: int | None) -> str:
        targets = [scratch / str(i) for i in range(len(files))]
        if enough is None:
            in_parallel(self.stage, files, targets, [None] * len(files))
            return self.query(targets)
        for count, (file, target) in enumerate(zip(files, targets, strict=True), 1):
            enough -= self.stage(file, target, enough)
            if enough <= 0:
                return self.query(targets[:count])
        return self.query(targets)

    def blocks(self, file: File) -> Iterator[str]:
        """The lines between header and footer, each with its \\n."""
        to_skip = self.header_lines
        held: deque[str] = deque()
        with open_text(file) as source:
            for number, block in enumerate(whole_lines(source, shown(file))):
                if not number:
                    self.refuse_other_separator(block, file)
                if to_skip:
                    *skipped, block = block.split("\n", to_skip)
                    to_skip -= len(skipped)
                if self.footer_lines:
                    held.extend(block.split("\n")[:-1])
                    ready = len(held) - self.footer_lines
                    block = "".join(held.popleft() + "\n" for _ in range(ready))
                yield block

    def refuse_other_separator(self, block: str, file: File) -> None:
        """Stop if the lines seem to have another separator, which Hive would read as NULLs."""
        lines, gaps = list(filter(None, block.split("\n", 20)[:-1])), len(self.columns) - 1
        if not (self.separator and gaps and lines):
            return
        is_absent = self.separator not in block
        # It may stand only inside cells, as the comma does in `Bergen;1,5`.
        is_in_cells = any(line.count(self.separator) < gaps for line in lines) or not (
            any(column.type.parts for column in self.columns)
            or self.separator in _DECIMAL_COMMA.sub("", "\n".join(lines))
        )
        for mark in (mark for mark in "\t;|," if mark not in self.separator):
            counts = [line.count(mark) for line in lines]
            fits_most = 2 * sum(count >= gaps for count in counts) > len(counts)
            if (is_absent and fits_most) or (is_in_cells and {*counts} == {gaps}):
                raise UserError(
                    f"the fields of {shown(file)} end with {mark!r}, but its table expects "
                    f"{self.separator!r}. Change the table's ROW FORMAT."
                )

    def check_write(self, table: str) -> None:
        if self.only_reads:
            raise Unsupported(f"writing with the SerDe of {table}", "Write to another table.")
        if self.header_lines or self.footer_lines:
            raise UserError(
                f"{table} skips header or footer lines, so it would lose rows written to it. "
                "Write through a table without that property."
            )

    def write(self, engine: Engine, rows: Relation, path: Path) -> int:
        return engine.save_lines(self.lines(rows), path)


def whole_lines(source: TextIO, path: str) -> Iterator[str]:
    """Blocks of text that each end with a line end."""
    while block := source.read(_BLOCK):
        if not block.endswith("\n"):
            block += source.readline(MAX_LINE_BYTES)
            if len(block[block.rfind("\n", 0, -1) + 1 :].encode()) >= MAX_LINE_BYTES:
                raise UserError(f"{path} has a line over {MAX_LINE_BYTES >> 20} MiB. Is it text?")
        yield block if block.endswith("\n") else block + "\n"
