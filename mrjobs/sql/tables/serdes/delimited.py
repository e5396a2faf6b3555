"""Delimited text, by the rules of Hive's LazySimpleSerDe."""

import codecs
import ctypes
import re
from pathlib import Path

from mrjobs.errors import UserError
from mrjobs.sql.engine import MAX_LINE_BYTES, lines_of, text_reader
from mrjobs.sql.hive import nested, text
from mrjobs.sql.hive.refusals import Unsupported, refuse_value
from mrjobs.sql.hive.types import STRING, STRINGS, Type
from mrjobs.sql.hive.values import (
    Column,
    Relation,
    Value,
    compute,
    fill,
    listed,
    quote,
    select_list,
    text_constant,
)
from mrjobs.sql.tables.folders import is_compressed
from mrjobs.sql.tables.serdes.lines import LineSerDe
from mrjobs.storage.locations import is_uri
from mrjobs.storage.store import File

_ADVICE = "Choose another delimiter for the table, or remove it with regexp_replace."
_SPELLED_WITH = re.compile(r"[\w .:+-]")  # numbers, dates and booleans
# C's search finds two bytes ten times as quickly as Python's does. It stops at a zero byte.
_strstr = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p)(
    ("strstr", ctypes.CDLL(None))
)


class Delimited(LineSerDe):
    """ROW FORMAT DELIMITED. Nothing is quoted, and each level of nesting has its delimiter."""

    refuses_extra_fields = False

    def __init__(self, columns: list[Column], properties: dict[str, str]) -> None:
        super().__init__(columns, properties)
        spare = properties.pop("serialization.format", "1")
        fields = properties.pop("field.delim", chr(int(spare)) if spare.isdecimal() else spare)
        items = properties.pop("collection.delim", properties.pop("colelction.delim", "\x02"))
        # By depth: a map's entries are one level below the map, and their values two.
        self.delimiters = [fields, items, properties.pop("mapkey.delim", "\x03"), *"\4\5\6\7\b"]
        self.null = properties.pop("serialization.null.format", "\\N")
        if properties.pop("line.delim", "\n") not in ("\n", "10"):
            raise UserError("Hive ends lines only with '\\n', which also reads Windows line ends.")
        if "timestamp.formats" in properties:
            raise Unsupported(
                "timestamp.formats, which Hive ignores in a vectorized query,",
                "Declare a string, and read it with unix_timestamp(COLUMN, PATTERN).",
            )
        depth = max(_depth(column.type) for column in columns)
        if depth >= len(self.delimiters):
            raise Unsupported(f"text nested {depth} deep")
        self.delimiters = self.delimiters[: depth + 1]
        self.check_delimiters()
        self.separator = self.delimiters[0]
        self.job_format = "tsv" if self.delimiters == ["\t"] else ""
        if any(mark in self.null for mark in (fields, "\n", "\r")):
            raise UserError(f"the text for NULL, {self.null!r}, holds the delimiter or a line end.")

    def check_delimiters(self) -> None:
        for mark in self.delimiters:
            if len(mark) != 1 or not mark.isascii() or mark in "\0\n\r0123456789":
                # Hive would use only its first byte, or read a digit as a byte's number.
                advice = "Use one ASCII character, not a digit; or MultiDelimitSerDe for several."
                raise Unsupported(f"the delimiter {mark!r}", advice)

    def stage(self, file: File, target: Path, enough: int | None) -> int:
        if enough is None and not self.footer_lines and _is_regular(file):
            self.refuse_other_separator(next(file.chunks(), b"").decode(errors="ignore"), file)
            target.symlink_to(file.location)  # DuckDB would take a [ or * in its name as a pattern
            return 0
        target.write_text("header\n" * self.header_lines)  # to skip, as in a file that is no copy
        return super().stage(file, target, enough)

    def staged(self, block: str, file: File, first_line: int) -> str:
        if "\n\n" not in block and not block.startswith("\n"):
            return block
        # DuckDB skips a blank line. To Hive it is an empty field, and then NULLs.
        blank = self.separator + self.null
        return "".join(f"{line or blank}\n" for line in block.split("\n")[:-1])

    def query(self, staged: list[Path]) -> str:
        fields = [Value(f"f{i}", STRING) for i in range(len(self.columns))]
        values = [self._read(f, c.type).sql for f, c in zip(fields, self.columns, strict=True)]
        width = len(values) + self.refuses_extra_fields
        if self.refuses_extra_fields:
            refusal = refuse_value("in MultiDelimitSerDe, the extra field", f"f{width - 1}")
            values[-1] = f"if(f{width - 1} IS NULL, {values[-1]}, {refusal})"
        return f"SELECT {select_list(values)}, file_index FROM {self.fields(staged, width)}"

    def fields(self, staged: list[Path], width: int) -> str:
        """What to put after FROM for the texts f0, f1 and so on, and `file_index`."""
        options = f"""delim = {quote(self.delimiters[0])}, nullstr = {quote(self.null)},
            skip = {self.header_lines}, null_padding = true, strict_mode = false"""
        return text_reader(staged, [f"f{i}" for i in range(width)], options)

    def _read(self, field: Value, kind: Type, level: int = 1) -> Value:
        if not kind.parts:
            return text.read(field, kind, from_file=True)

        def inner(part: Value, wanted: Type, deeper: int = 1) -> Value:
            known = compute("nullif(@0, @1)", STRING, part, text_constant(self.null))
            return self._read(known, wanted, level + deeper)

        def entry(pair: Value) -> Value:
            mark = text_constant(self.delimiters[level + 1])
            key = compute("split_part(@0, @1, 1)", STRING, pair, mark)
            value = compute("@0[nullif(instr(@0, @1), 0) + 1:]", STRING, pair, mark)
            return nested.pair(inner(key, kind.parts[0], 2), inner(value, kind.parts[1], 2))

        def struct(cells: Value) -> Value:
            texts = [Value(f"{cells.sql}[{i + 1}]", STRING) for i in range(len(kind.parts))]
            return nested.packed(list(zip(kind.fields, map(inner, texts, kind.parts), strict=True)))

        mark = text_constant(self.delimiters[level])
        if kind.name == "struct":
            return nested.unless_null(compute("string_split(@0, @1)", STRINGS, field, mark), struct)
        cells = compute("if(@0 = '', [], string_split(@0, @1))", STRINGS, field, mark)
        if kind.name == "array":
            return nested.transformed(cells, lambda item: inner(item, kind.parts[0]))
        return nested.mapped(nested.transformed(cells, entry), last_wins=False)

    def lines(self, rows: Relation) -> str:
        pairs = zip(rows.columns, rows.values(), strict=True)
        fields = [self._written(value, column.name).sql for column, value in pairs]
        line = f"concat_ws({quote(self.delimiters[0])}, {', '.join(fields)})"
        return f"SELECT {line} FROM ({rows.sql})"

    def _written(self, value: Value, column: str, level: int = 1) -> Value:
        def joined(struct: Value, depth: int = level) -> Value:
            parts = [self._written(part, column, depth + 1) for part in nested.fields(struct)]
            return Value(f"concat_ws({quote(self.delimiters[depth])}, {listed(parts)})", STRING)

        if not value.type.parts:
            return as_field(value, column, self.delimiters[:level], self.null, _ADVICE)
        null, mark = text_constant(self.null), text_constant(self.delimiters[level])
        if value.type.name == "struct":
            return compute("coalesce(@0, @1)", STRING, nested.unless_null(value, joined), null)
        if value.type.name == "map":
            items = nested.transformed(nested.entries(value), lambda pair: joined(pair, level + 1))
        else:
            items = nested.transformed(value, lambda item: self._written(item, column, level + 1))
        return compute("coalesce(array_to_string(@0, @1), @2)", STRING, items, mark, null)


class MultiDelimited(Delimited):
    """MultiDelimitSerDe, whose delimiter of fields may be several characters."""

    only_reads = True
    refuses_extra_fields = True  # it adds them to the last column

    def check_delimiters(self) -> None:
        mark = self.delimiters[0]
        if not 1 <= len(mark.encode()) <= 4 or set(mark) & set("\0\n\r\\") or self.delimiters[1:]:
            raise Unsupported(f"the delimiter {mark!r}, or a nested column, in MultiDelimitSerDe")


class _ByLine(Delimited):
    """Text that DuckDB's reader cannot cut into fields, so that it reads whole lines."""

    def staged(self, block: str, file: File, first_line: int) -> str:
        return block


class WholeLines(_ByLine):
    """FIELDS TERMINATED BY '\\n', with which scripts read and write lines as they are."""

    def check_delimiters(self) -> None:
        if self.columns[1:] or self.delimiters[1:]:
            raise Unsupported("a line end as the delimiter of several values", "Choose another.")

    def fields(self, staged: list[Path], width: int) -> str:
        line = f"nullif(line, {quote(self.null)})"
        return f"(SELECT {line} AS f0, file_index FROM ({lines_of(staged, self.header_lines)}))"


class Escaped(_ByLine):
    """ESCAPED BY, where a field may hold the delimiter."""

    def __init__(self, columns: list[Column], properties: dict[str, str]) -> None:
        # Hive escapes the delimiters of arrays and maps too, even in a table that has none.
        inner = [properties.get(f"{part}.delim", "")[:1] for part in ("collection", "mapkey")]
        self._escape = properties.pop("escape.delim")
        super().__init__(columns, properties)
        mark = self.delimiters[0]
        is_sign = [len(c) == 1 and c.isascii() and not c.isalnum() for c in (mark, self._escape)]
        if self.delimiters[1:] or not all(is_sign) or {mark, self._escape} & set("\r .:+-"):
            raise Unsupported(f"ESCAPED BY {self._escape!r} with nested columns or this delimiter")
        self._special = f"[{_literally(self._escape + mark + ''.join(inner))}]"

    def fields(self, staged: list[Path], width: int) -> str:
        escape, mark = _literally(self._escape), _literally(self.delimiters[0])
        # A line feed stands for the end of the line, and for no character in it.
        cell = quote(f"((?:{escape}[^\\n]|[^{escape}{mark}\\n])*{escape}?)[{mark}\\n]")
        cells = f"regexp_extract_all(line || chr(10), {cell}, 1) AS cells"
        rows = f"SELECT {cells}, file_index FROM ({lines_of(staged, self.header_lines)})"
        texts = [f"nullif(cells[{i + 1}], {quote(self.null)})" for i in range(width)]
        return f"(SELECT {select_list(texts, 'f')}, file_index FROM ({rows}))"

    def _read(self, field: Value, kind: Type, level: int = 1) -> Value:
        if kind.in_queries == STRING:
            escape = _literally(self._escape)
            pieces = f"regexp_extract_all(@0, '(?s){escape}.|[^{escape}]+|.')"
            letter = "CASE p[2] WHEN 'n' THEN chr(10) WHEN 'r' THEN chr(13) ELSE p[2] END"
            plain = f"list_transform({pieces}, lambda p: if(p[1] = @1 AND p <> @1, {letter}, p))"
            template = f"if(contains(@0, @1), array_to_string({plain}, ''), @0)"
            field = compute(template, STRING, field, text_constant(self._escape))
        return super()._read(field, kind, level)

    def _written(self, value: Value, column: str, level: int = 1) -> Value:
        refusal = refuse_value("writing with ESCAPED BY the control character in")
        controls = r"regexp_matches(replace(@0, @4, ''), '[\x00-\x08\x0a-\x1f]')"
        template = f"coalesce(if({controls}, {refusal}, regexp_replace(@0, @1, @2, 'g')), @3)"
        escaped = self._escape.replace("\\", "\\\\") + "\\0"
        constants = map(text_constant, (self._special, escaped, self.null, self.delimiters[0]))
        return compute(template, STRING, text.show(value), *constants)


def as_field(value: Value, column: str, delimiters: list[str], null: str, advice: str) -> Value:
    """A value as text, which fails rather than break its line."""
    shown = text.show(value).sql
    if value.type.parts or value.type == STRING or any(map(_SPELLED_WITH.match, delimiters)):
        breaks = " OR ".join(f"contains(@0, chr({ord(mark)}))" for mark in [*delimiters, *"\n\r"])
        marks = "".join(f"the delimiter {mark!r} or " for mark in delimiters)
        problem = quote(f", which has {marks}a line end. {advice}")
        error = "error(@1 || to_json(left(@0, 60)) || @2)"
        shown = fill(f"if({breaks}, {error}, @0)", shown, quote(f"column {column} holds "), problem)
    return Value(f"coalesce({shown}, {quote(null)})", STRING)


def _depth(kind: Type) -> int:
    return max((_depth(part) + 1 + (kind.name == "map") for part in kind.parts), default=0)


def _is_regular(file: File) -> bool:
    """Local UTF-8 text with no blank, overlong or \\r-ended line: DuckDB reads it where it lies."""
    if is_uri(file.location) or is_compressed(file):
        return False
    decoder, before = codecs.getincrementaldecoder("utf-8")(), b"\n"
    for chunk in file.chunks():
        starts_blank = before == b"\n" and chunk.removeprefix(codecs.BOM_UTF8)[:1] == b"\n"
        if starts_blank or b"\r" in chunk or b"\0" in chunk or _strstr(chunk, b"\n\n"):
            return False
        if b"\n" not in chunk and len(chunk) > MAX_LINE_BYTES // 8:
            return False
        try:
            decoder.decode(b"" if chunk.isascii() and before.isascii() else chunk)
        except UnicodeDecodeError:
            return False
        before = chunk[-1:]
    return not decoder.getstate()[0]


def _literally(marks: str) -> str:
    """The characters, escaped for a regular expression."""
    return "".join(f"\\x{{{ord(mark):x}}}" for mark in marks)
