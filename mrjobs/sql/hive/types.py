"""Hive's types, and the types of DuckDB that hold their values."""

import re
from dataclasses import dataclass, field, replace

from mrjobs.sql.hive.refusals import Unsupported

MAX_PRECISION = 38
INTEGER_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
_INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 19}
# Of two numeric types, Hive converts to the later one.
NUMERIC_ORDER = [*INTEGER_BITS, "decimal", "float", "double"]
# An interval is held as a number of microseconds or of months.
_HELD_AS = {"interval_day_time": "bigint", "interval_year_month": "int"}
_HELD_AS |= dict.fromkeys(("void", "string", "varchar", "char"), "varchar")


@dataclass(frozen=True)
class Type:
    name: str
    precision: int = 0  # a decimal's digits, or the length of a char or varchar
    scale: int = 0
    parts: tuple["Type", ...] = ()  # an array's items, a map's keys and values, a struct's fields
    fields: tuple[str, ...] = ()
    # A string only because --table saw text in its column. It may be a damaged column of numbers.
    is_guessed: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        if self.name == "decimal":
            return f"decimal({self.precision},{self.scale})"
        if self.parts:
            labels = [f"{field}:" for field in self.fields] or [""] * len(self.parts)
            parts = [f"{label}{part}" for label, part in zip(labels, self.parts, strict=True)]
            return f"{self.name}<{','.join(parts)}>"
        return f"{self.name}({self.precision})" if self.precision else self.name

    @property
    def duckdb(self) -> str:
        parts = [part.duckdb for part in self.parts]
        if self.name == "array":
            return f"{parts[0]}[]"
        if self.fields:
            parts = [f'"{field}" {part}' for field, part in zip(self.fields, parts, strict=True)]
        return f"{self.name}({', '.join(parts)})" if parts else _HELD_AS.get(self.name, str(self))

    @property
    def whole_digits(self) -> int:
        """The number of digits that a decimal or an integer can have before the point."""
        return _INTEGER_DIGITS.get(self.name, self.precision - self.scale)

    @property
    def is_integer(self) -> bool:
        return self.name in INTEGER_BITS

    @property
    def is_exact(self) -> bool:
        return self.is_integer or self.name == "decimal"

    @property
    def is_floating(self) -> bool:
        return self.name in ("float", "double")

    @property
    def is_numeric(self) -> bool:
        return self.name in NUMERIC_ORDER

    @property
    def is_temporal(self) -> bool:
        return self.name in ("date", "timestamp")

    @property
    def is_interval(self) -> bool:
        return self.name.startswith("interval")

    @property
    def in_queries(self) -> "Type":
        """The type that a value has inside a query, where a varchar or char is a plain string."""
        if self.parts:
            return replace(self, parts=tuple(part.in_queries for part in self.parts))
        return STRING if self.name in ("varchar", "char") else self


def decimal_of(whole_digits: int, scale: int = 0) -> Type:
    """A decimal with these digits before and after the point, but at most 38 in all."""
    return Type("decimal", min(whole_digits + scale, MAX_PRECISION), scale)


def array_of(item: Type) -> Type:
    return Type("array", parts=(item,))


def map_of(key: Type, value: Type) -> Type:
    return Type("map", parts=(key, value))


def struct_of(fields: list[tuple[str, Type]]) -> Type:
    names = tuple(name.lower() for name, _ in fields)
    if len(set(names)) < len(names) or not all(re.fullmatch(r"[\w$]+", name) for name in names):
        raise Unsupported(f"a struct with the fields {', '.join(names)}", "Use distinct words.")
    return Type("struct", parts=tuple(kind for _, kind in fields), fields=names)


VOID = Type("void")
BOOLEAN = Type("boolean")
INT = Type("int")
BIGINT = Type("bigint")
FLOAT = Type("float")
DOUBLE = Type("double")
STRING = Type("string")
DATE = Type("date")
TIMESTAMP = Type("timestamp")
DAY_TIME = Type("interval_day_time")
YEAR_MONTH = Type("interval_year_month")
STRINGS = array_of(STRING)
