"""Formats whose lines Python takes apart, since no reader of DuckDB's does it as Hive does."""

import json
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from mrjobs.errors import UserError
from mrjobs.sql.engine import path_list
from mrjobs.sql.hive import nested, patterns, text
from mrjobs.sql.hive.refusals import Unsupported, refuse_value
from mrjobs.sql.hive.types import BOOLEAN, STRING, TIMESTAMP, Type, array_of
from mrjobs.sql.hive.values import Column, Relation, Value, compute, fill, quote, select_list
from mrjobs.sql.tables.folders import shown
from mrjobs.sql.tables.serdes.delimited import as_field
from mrjobs.sql.tables.serdes.lines import LineSerDe
from mrjobs.storage.store import File

_MAX_BLOCK_BYTES = 2**25


class DecodedSerDe(LineSerDe):
    @abstractmethod
    def decode(self, line: str) -> Sequence[object]:
        """Each column as text or None, or as lists and dicts of those. Raises ValueError."""

    def convert(self, cell: Value, kind: Type) -> Value:
        value = text.read(cell, kind, from_file=kind == TIMESTAMP)
        if kind.name != "decimal":
            return value
        # These SerDes print zero bytes for it, not NULL.
        refusal = refuse_value(f"reading as {kind} the larger number")
        template = f"if(@1 IS NULL AND isfinite(try_cast(@0 AS double)), {refusal}, @1)"
        return compute(template, kind, cell, value)

    def staged(self, block: str, file: File, first_line: int) -> str:
        rows = []
        for number, line in enumerate(block.split("\n")[:-1], first_line):
            try:
                rows.append(self.decode(line))
            except ValueError as error:
                raise UserError(f"{shown(file)}, line {number}: {error}") from None
        return by_column(rows)

    def query(self, staged: list[Path]) -> str:
        return from_columns(staged, self.columns, self.convert)


def by_column(rows: Sequence[Sequence[object]]) -> str:
    """Many rows as one line of JSON, for `from_columns`."""
    return json.dumps({f"c{i}": cells for i, cells in enumerate(zip(*rows, strict=True))}) + "\n"


def from_columns(
    paths: list[Path], columns: list[Column], convert: Callable[[Value, Type], Value]
) -> str:
    cells = [Value(f"c{i}", _as_text(column.type)) for i, column in enumerate(columns)]
    types = ", ".join(f"{cell.sql}: {quote(array_of(cell.type).duckdb)}" for cell in cells)
    rows = f"""SELECT {select_list([f"unnest({cell.sql})" for cell in cells])}, file_index
        FROM read_json({path_list(paths)}, columns = {{{types}}}, format = 'newline_delimited',
        hive_partitioning = false, maximum_object_size = {_MAX_BLOCK_BYTES})"""
    values = [nested.retyped(cell, c.type, convert) for cell, c in zip(cells, columns, strict=True)]
    return f"SELECT {select_list([value.sql for value in values])}, file_index FROM ({rows})"


def _as_text(kind: Type) -> Type:
    kind = nested.entries_of(kind) if kind.name == "map" else kind
    return replace(kind, parts=tuple(map(_as_text, kind.parts))) if kind.parts else STRING


class Regex(DecodedSerDe):
    """RegexSerDe: a group for each column. A line that does not match is a row of NULLs."""

    only_reads = True

    def __init__(self, columns: list[Column], properties: dict[str, str]) -> None:
        super().__init__(columns, properties)
        properties.pop("output.format.string", "")
        if "input.regex" not in properties or any(column.type.parts for column in columns):
            raise UserError("RegexSerDe needs the property input.regex, and simple columns.")
        ignores_case = properties.pop("input.regex.case.insensitive", "").lower() == "true"
        self._pattern = patterns.for_python(properties.pop("input.regex"), ignores_case)
        if self._pattern.groups != len(columns):
            groups = self._pattern.groups
            raise UserError(f"input.regex has {groups} group(s) for {len(columns)} column(s).")

    def decode(self, line: str) -> Sequence[object]:
        found = self._pattern.fullmatch(line)
        return found.groups() if found else [None] * len(self.columns)

    def convert(self, cell: Value, kind: Type) -> Value:
        if kind.is_integer:
            cell = compute(r"if(regexp_full_match(@0, '[+-]?\d+'), @0, NULL)", STRING, cell)
        if kind == BOOLEAN:
            return compute("lower(@0) = 'true'", kind, cell)
        return super().convert(cell, kind)


class OpenCsv(DecodedSerDe):
    """OpenCSVSerde. Every column is a string, whatever it was declared as, and a row is a line."""

    def __init__(self, columns: list[Column], properties: dict[str, str]) -> None:
        super().__init__([replace(column, type=STRING) for column in columns], properties)
        defaults = {"separatorChar": ",", "quoteChar": '"', "escapeChar": '"'}
        marks = [properties.pop(name, default)[:1] for name, default in defaults.items()]
        self.separator, self._quote, self._written_escape = marks
        self._escape = self._written_escape.replace('"', "\\")
        if len({self.separator, self._quote, self._escape} - {"", "\n", "\r", "\0"}) < 3:
            raise UserError("separatorChar, quoteChar and escapeChar must be three characters.")
        self.ignore_delimiters(properties)
        separator, mark, escape = map(re.escape, (self.separator, self._quote, self._escape))
        cell = f"(?:{mark}([^{mark}{escape}]*){mark}|([^{mark}{escape}{separator}]*))"
        self._well_formed = re.compile(f"{cell}(?:{separator}{cell})*")
        self._cell = re.compile(f"{cell}{separator}")

    def decode(self, line: str) -> Sequence[object]:
        if self._quote not in line and self._escape not in line:
            cells = line.split(self.separator) if line else []
        elif self._quote * 2 not in line and self._well_formed.fullmatch(line):
            cells = [a or b for a, b in self._cell.findall(line + self.separator)]
        else:
            cells = self._by_character(line)
        width = len(self.columns)
        return [*cells[:width], *[None] * (width - len(cells))]

    def _by_character(self, line: str) -> list[str]:
        """The rules of opencsv 2.3 for escapes, and for quotes in odd places."""
        cells, cell, is_quoted, has_begun, i = [], "", False, False, 0
        while i < len(line):
            character, following = line[i], line[i + 1 : i + 2]
            escapable = (self._quote, self._escape) if character == self._escape else (self._quote,)
            is_special = character in (self._quote, self._escape)
            if is_special and (is_quoted or has_begun) and following in escapable:
                cell, i = cell + following, i + 1
            elif character == self._quote:
                if i > 2 and following and self.separator not in (line[i - 1], following):
                    cell = "" if cell.isspace() else cell + character
                is_quoted, has_begun = not is_quoted, not has_begun
            elif character == self.separator and not is_quoted:
                cells.append(cell)
                cell, has_begun = "", False
            elif not is_special:
                cell, has_begun = cell + character, True
            i += 1
        if is_quoted:
            raise ValueError(
                "a quote is still open at the end of the line, where Hive would drop the rest of "
                "the row. Remove the stray quote, or the line end inside the cell."
            )
        return [*cells, cell]

    def lines(self, rows: Relation) -> str:
        mark, escape = self._quote, self._written_escape
        special = quote(f"[{re.escape(mark + escape)}]")
        escaped = quote(escape.replace("\\", "\\\\") + "\\0")
        template = "coalesce(@1 || regexp_replace(@0, @2, @3, 'g') || @1, '')"
        fields = []
        for column, value in zip(rows.columns, rows.values(), strict=True):
            if value.type != STRING:
                raise Unsupported(f"writing {value.type} with OpenCSVSerde", "Cast it to string.")
            field = Value(fill(template, value.sql, quote(mark), special, escaped), STRING)
            fields.append(as_field(field, column.name, [], "", "Use regexp_replace.").sql)
        return f"SELECT concat_ws({quote(self.separator)}, {', '.join(fields)}) FROM ({rows.sql})"
