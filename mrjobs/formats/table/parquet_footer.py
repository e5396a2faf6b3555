"""Reads from a Parquet footer what Polars does not tell: where the row groups lie, and INT96."""

import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from itertools import islice
from operator import length_hint
from typing import Any, NamedTuple

# Field numbers in parquet.thrift.
_ROW_GROUPS, _CHUNKS, _ROWS, _CHUNK_DETAILS = 4, 1, 3, 3
_SCHEMA, _TYPE, _NAME, _CHILDREN, _INT96 = 2, 1, 4, 5, 3
_PATH, _RAW_SIZE, _SIZE, _FIRST_PAGE, _DICTIONARY = 3, 6, 7, 9, 11
# Types in Thrift's compact protocol. Those below a byte are flags, which take no room.
_BYTE, _SHORT, _LONG, _DOUBLE, _BINARY, _LIST, _SET, _STRUCT = 3, 4, 6, 7, 8, 9, 10, 12
# The key and the Base64 value in which Arrow's writers keep their finer types.
_ARROW_KEY, _BASE64 = b"\x0cARROW:schema\x18", re.compile(rb"[\x80-\xff]*.[\w+/=]*", re.DOTALL)


class Declared(NamedTuple):
    """What a footer says about the columns, undecoded."""

    schema: bytes
    with_int96: tuple[str, ...]  # the columns that hold times in Spark's and Hive's old form
    arrow_schema: bytes


_last_schema: list[tuple[bytes, tuple[str, ...]]] = []  # the files of a table mostly have the same


class Chunk(NamedTuple):
    column: str
    start: int
    length: int
    raw_size: int


class RowGroup(NamedTuple):
    first_row: int
    rows: int
    middle: int  # of its bytes
    chunks: list[Chunk]  # of the wanted columns

    @property
    def raw_size(self) -> int:
        return sum(chunk.raw_size for chunk in self.chunks)


def declared(footer: bytes) -> tuple[Declared, int]:
    """The columns and the number of rows. Raises ValueError for a damaged footer."""
    with _readable():
        schema, with_int96 = _schema_at_start(footer)
        rows = _Thrift(footer[len(schema) :][:16]).next_value(after=_SCHEMA, field=_ROWS)
    at = footer.rfind(_ARROW_KEY)
    arrow = _BASE64.match(footer, at + len(_ARROW_KEY)) if at >= 0 else None
    return Declared(schema, with_int96, arrow[0] if arrow else b""), rows


def _schema_at_start(footer: bytes) -> tuple[bytes, tuple[str, ...]]:
    """The bytes of the schema, and the columns with INT96 in them."""
    for schema, with_int96 in _last_schema:
        if footer.startswith(schema):
            return schema, with_int96
    thrift, column, below = _Thrift(footer), "", 0
    columns: list[str] = []
    elements = [thrift.struct() for _ in range(thrift.up_to_list(_SCHEMA)[_SCHEMA])]
    for element in elements[1:]:  # a tree in pre-order, after its root
        column = column if below else element[_NAME].decode()
        below = max(below - 1, 0) + element.get(_CHILDREN, 0)
        if element.get(_TYPE) == _INT96:
            columns.append(column)
    found = footer[: len(footer) - thrift.bytes_left], tuple(columns)
    _last_schema[:] = [found]
    return found


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    # The bytes have run out or nest too deeply, or a field is missing or has another type.
    except (StopIteration, RuntimeError, LookupError, TypeError, AttributeError):
        raise ValueError("its footer cannot be read") from None


def row_groups(footer: bytes, wanted: Container[str]) -> Iterator[RowGroup]:
    """The row groups, with the `wanted` columns. Raises ValueError for a damaged footer."""
    thrift, first_row = _Thrift(footer), 0
    unwanted: set[int] = set()  # every group has its columns in the same order
    with _readable():
        file = thrift.up_to_list(_ROW_GROUPS)
        for _ in range(file[_ROW_GROUPS]):
            chunks, count = [], thrift.up_to_list(_CHUNKS)[_CHUNKS]
            for at in range(count):
                if at in unwanted:
                    thrift.skip_struct()
                    continue
                chunks.append(_chunk(thrift.struct()[_CHUNK_DETAILS]))
                if chunks[-1].column not in wanted and 0 < at < count - 1:
                    unwanted.add(at)
            rows = thrift.struct(after=_CHUNKS)[_ROWS]
            middle = (chunks[0].start + chunks[-1].start + chunks[-1].length) // 2
            yield RowGroup(first_row, rows, middle, [c for c in chunks if c.column in wanted])
            first_row += rows
        if first_row != file[_ROWS]:
            raise ValueError("its row groups do not add up")


def _chunk(details: dict[int, Any]) -> Chunk:
    start = min(details[_FIRST_PAGE], details.get(_DICTIONARY) or details[_FIRST_PAGE])
    return Chunk(details[_PATH][0].decode(), start, details[_SIZE], details[_RAW_SIZE])


class _Thrift:
    """Reads the compact protocol, with a struct as a dict by field number."""

    def __init__(self, data: bytes) -> None:
        self._bytes = iter(data)
        self._next = self._bytes.__next__

    @property
    def bytes_left(self) -> int:
        return length_hint(self._bytes)

    def next_value(self, after: int, field: int) -> Any:
        """The value of the field that follows the one numbered `after`, which must be `field`."""
        number, kind = next(self._fields(after))
        return {number: self._value(kind)}[field]

    def struct(self, after: int = 0) -> dict[int, Any]:
        return {number: self._value(kind) for number, kind in self._fields(after)}

    def up_to_list(self, field: int) -> dict[int, Any]:
        """The start of a struct, with the length of that list. Its items come next."""
        found: dict[int, Any] = {}
        for number, kind in self._fields(0):
            if number == field:
                return found | {field: self._list_header()[0]}
            found[number] = self._value(kind)
        raise ValueError("its footer cannot be read")

    def skip_struct(self) -> None:
        """Over twice as quick as reading it, and a wide table has one for each column."""
        next_byte = self._next
        while mark := next_byte():
            if mark < 16:
                self._unsigned()
            if _SHORT <= (kind := mark & 15) <= _LONG:
                while next_byte() > 127:
                    pass
            elif kind == _STRUCT:
                self.skip_struct()
            else:
                self._value(kind)

    def _fields(self, number: int) -> Iterator[tuple[int, int]]:
        while mark := self._next():
            number = number + (mark >> 4) if mark >> 4 else self._value(_SHORT)
            yield number, mark & 15

    def _value(self, kind: int) -> Any:
        if _SHORT <= kind <= _LONG:
            value = self._unsigned()
            return (value >> 1) ^ -(value & 1)
        if kind == _BINARY:
            return bytes(islice(self._bytes, self._unsigned()))
        if kind in (_LIST, _SET):
            length, kind = self._list_header()
            return [self._value(max(kind, _BYTE)) for _ in range(length)]
        if kind == _STRUCT:
            return self.struct()
        if kind == _DOUBLE:
            return bytes(islice(self._bytes, 8))
        if kind <= _BYTE:
            return self._next() if kind == _BYTE else kind == 1
        raise ValueError("its footer cannot be read")

    def _list_header(self) -> tuple[int, int]:
        mark = self._next()
        return self._unsigned() if mark >> 4 == 15 else mark >> 4, mark & 15

    def _unsigned(self) -> int:
        value = shift = 0
        while (byte := self._next()) > 127 and shift < 64:
            value, shift = value | (byte & 127) << shift, shift + 7
        return value | byte << shift
