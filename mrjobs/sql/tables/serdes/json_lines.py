"""One JSON object a line, by the rules of Hive's JsonSerDe or of three that scripts often add."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from mrjobs.errors import UserError
from mrjobs.sql.hive import nested, text
from mrjobs.sql.hive.refusals import Unsupported, refuse_value
from mrjobs.sql.hive.types import BOOLEAN, INTEGER_BITS, STRING, Type
from mrjobs.sql.hive.values import Column, Relation, Value, compute
from mrjobs.sql.tables.serdes.decoded import DecodedSerDe

Decoder = Callable[[Any], object]
_PLAIN = re.compile(r"-?\d+(\.\d+)?", re.ASCII)


class _Number(str):
    """A JSON number, kept as it was written, because a string column gets that text."""


def _no_constant(word: str) -> None:
    raise json.JSONDecodeError(f"{word} is no value", word, 0)


_PARSER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_no_constant)


class JsonLines(DecodedSerDe):
    """Hive's JsonSerDe. Keys match columns in any case, and a value of another type is an error."""

    job_format = "jsonl"

    def __init__(self, columns: list[Column], properties: dict[str, str]) -> None:
        super().__init__(columns, properties)
        self.ignore_delimiters(properties)
        self._decoders = [(c.name, self._decoder(c.name, c.type)) for c in columns]

    def decode(self, line: str) -> Sequence[object]:
        return self._members(self._parse(line), self._decoders)

    def _parse(self, line: str) -> dict[str, Any]:
        try:
            found = _PARSER.decode(line)
        except json.JSONDecodeError:
            found = None
        if not isinstance(found, dict):
            raise ValueError("JsonSerDe needs one whole JSON object on every line.")
        return found

    def convert(self, cell: Value, kind: Type) -> Value:
        value = super().convert(cell, kind)
        if not kind.is_temporal:
            return value
        refusal = refuse_value(f"reading as {kind} the JSON text")
        return compute(f"if(@0 IS NOT NULL AND @1 IS NULL, {refusal}, @1)", kind, cell, value)

    def check_write(self, table: str) -> None:
        super().check_write(table)
        unwritable = re.compile(r"(?<!var)char\(|map<(?!string|varchar)")
        if any(unwritable.search(str(column.type)) for column in self.columns):
            raise Unsupported("writing a char, or a map whose keys are not strings, as JSON")

    def lines(self, rows: Relation) -> str:
        row = nested.packed(list(zip((c.name for c in rows.columns), rows.values(), strict=True)))
        line = text.as_json(row.at("whole")).sql
        return f"SELECT {line} FROM (SELECT {row.sql} AS whole FROM ({rows.sql}))"

    def _members(self, found: dict[str, Any], decoders: list[tuple[str, Decoder]]) -> list[object]:
        found = {name.lower(): value for name, value in found.items()}
        return [decode(found.get(name)) for name, decode in decoders]

    def _decoder(self, name: str, kind: Type) -> Decoder:
        readers = self._readers(name, kind)

        def decode(value: Any) -> object:
            if value is None:
                return None
            result = readers[type(value)](value) if type(value) in readers else None
            if result is None:
                shown = value if type(value) is _Number else json.dumps(value)
                raise ValueError(f"{name} holds {shown[:40]}, which is no {kind}. Change its type.")
            return result

        return decode

    def _readers(self, name: str, kind: Type) -> dict[type, Decoder]:
        """A reader for each type of JSON value that `kind` takes. It gives None for a misfit."""
        parts = [self._decoder(name, part) for part in kind.parts]
        if kind.name == "array":
            return {list: lambda items: list(map(parts[0], items))}
        if kind.name == "map":
            key = str if kind.parts[0].in_queries == STRING else lambda word: parts[0](_key(word))
            return {dict: lambda m: [{"key": key(k), "value": parts[1](v)} for k, v in m.items()]}
        if kind.name == "struct":
            fields = list(zip(kind.fields, parts, strict=True))
            return {dict: lambda m: dict(zip(kind.fields, self._members(m, fields), strict=True))}
        if kind.is_integer:
            limit = 2 ** (INTEGER_BITS[kind.name] - 1)
            return {_Number: lambda number: _whole(number, limit)}
        if kind.is_floating:
            return {_Number: str}
        return {bool: json.dumps} if kind == BOOLEAN else {str: str, _Number: str, bool: json.dumps}


class ClouderaJson(JsonLines):
    """Cloudera's JSONSerDe, which reads a line end in a string as a backslash and an n."""

    def _readers(self, name: str, kind: Type) -> dict[type, Decoder]:
        readers = super()._readers(name, kind)
        if kind.in_queries == STRING:
            readers[str] = lambda words: words.replace("\n", "\\n")
        return readers


class AmazonJson(JsonLines):
    """Amazon's JsonSerde. Its `paths` give each column's key in order, as in `id, user.name`."""

    only_reads = True

    def __init__(self, columns: list[Column], properties: dict[str, str]) -> None:
        super().__init__(columns, properties)
        paths = properties.pop("paths", "").lower().replace(",", " ").split()
        if len(paths) != len(columns):
            raise UserError(f"the property paths must list {len(columns)} key(s), one a column.")
        self._paths = [path.split(".") for path in paths]

    def decode(self, line: str) -> Sequence[object]:
        whole, cells = self._parse(line), []
        for path, (_, decode) in zip(self._paths, self._decoders, strict=True):
            value: Any = whole
            for key in path:
                members = value.items() if isinstance(value, dict) else ()
                value = next((member for name, member in members if name.lower() == key), None)
            cells.append(decode(value))
        return cells


class OpenXJson(JsonLines):
    """OpenX's JsonSerDe. It takes numbers in quotes, and puts the keys of maps in lower case."""

    def __init__(self, columns: list[Column], properties: dict[str, str]) -> None:
        super().__init__(columns, properties)
        self._is_lenient = properties.pop("ignore.malformed.json", "").lower() == "true"
        mapped = [name for name in properties if name.startswith("mapping.")]
        self._keys = {n.removeprefix("mapping.").lower(): properties.pop(n).lower() for n in mapped}
        self.only_reads = bool(mapped)

    def _parse(self, line: str) -> dict[str, Any]:
        try:
            return super()._parse(line)
        except ValueError:
            if line.strip() and not self._is_lenient:
                raise
            return {}  # a row of NULLs

    def _members(self, found: dict[str, Any], decoders: list[tuple[str, Decoder]]) -> list[object]:
        return super()._members(found, [(self._keys.get(n, n), decode) for n, decode in decoders])

    def _readers(self, name: str, kind: Type) -> dict[type, Decoder]:
        readers = super()._readers(name, kind)
        if kind.name == "map":
            return {dict: lambda m: readers[dict]({k.lower(): v for k, v in m.items()})}
        if kind.is_integer or kind.is_floating:
            readers[str] = lambda word: readers[_Number](word) if _PLAIN.fullmatch(word) else None
        return readers


def _key(word: str) -> object:
    return _Number(word) if re.fullmatch(r"-?\d+", word) else word


def _whole(number: str, limit: int) -> str | None:
    """The number, if its whole part is within the limit. Hive drops the fraction."""
    is_plain = len(number) < 40 and "e" not in number.lower()
    return number if is_plain and -limit <= int(number.partition(".")[0]) < limit else None
