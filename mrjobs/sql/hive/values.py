"""Hive's types, typed pieces of DuckDB SQL, and the two ways of refusing."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from mrjobs.errors import UserError

USE_HIVE = "Run it on Hive with `mrjobs emr submit-hive`."
MAX_PRECISION = 38
INTEGER_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
# Of two numeric types, Hive converts to the later one.
NUMERIC_ORDER = [*INTEGER_BITS, "decimal", "float", "double"]


class Unsupported(UserError):
    """Hive may accept this, but nothing shows that the answer here would be Hive's."""

    def __init__(self, what: str, instead: str = "") -> None:
        super().__init__(f"{what} is not supported. {instead or USE_HIVE}")


@dataclass(frozen=True)
class Type:
    name: str
    precision: int = 0  # a decimal's digits, or a varchar's length
    scale: int = 0

    def __str__(self) -> str:
        if self.name == "decimal":
            return f"decimal({self.precision},{self.scale})"
        return f"varchar({self.precision})" if self.name == "varchar" else self.name

    @property
    def duckdb(self) -> str:
        return {"void": "varchar", "array<string>": "varchar[]"}.get(self.name, str(self))

    @property
    def is_integer(self) -> bool:
        return self.name in INTEGER_BITS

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
    def in_queries(self) -> "Type":
        """Once cut to its length, a varchar is a string."""
        return STRING if self.name == "varchar" else self


VOID = Type("void")
BOOLEAN = Type("boolean")
INT = Type("int")
BIGINT = Type("bigint")
FLOAT = Type("float")
DOUBLE = Type("double")
STRING = Type("string")
DATE = Type("date")
TIMESTAMP = Type("timestamp")
STRINGS = Type("array<string>")


@dataclass(frozen=True)
class Value:
    """DuckDB SQL that is safe to use as an operand, with the type that Hive gives it."""

    sql: str
    type: Type
    literal: str | int | Decimal | None = None
    constant: bool = False
    unfolded: "Value | None" = None  # a computed constant, in the type it had before


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    comment: str = ""
    table: str = ""  # that a query named it by, or took it from with *


@dataclass(frozen=True)
class Relation:
    """A DuckDB query whose columns are named c0, c1 and so on."""

    sql: str
    columns: list[Column]

    def values(self, alias: str = "") -> list[Value]:
        prefix = f"{alias}." if alias else ""
        return [Value(f"{prefix}c{i}", c.type.in_queries) for i, c in enumerate(self.columns)]


NULL = Value("NULL", VOID, constant=True)


def quote(text: str) -> str:
    quoted = "'" + text.replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted


def select_list(expressions: list[str]) -> str:
    return ", ".join(f"{sql} AS c{i}" for i, sql in enumerate(expressions))


def fill(template: str, *operands: str) -> str:
    """Put operands in place of `@0`, `@1`...; user text belongs in operands, not the template.

    An operand that is used twice is computed once, so that nesting cannot blow the query up.
    """
    bound = [i for i, sql in enumerate(operands) if not re.fullmatch(r"[\w.]+|'[^']*'", sql)]
    if all(template.count(f"@{i}") < 2 for i in bound):
        bound = []
    names = [f"bound.v{i}" if i in bound else sql for i, sql in enumerate(operands)]
    body = re.sub(r"@(\d)", lambda use: names[int(use[1])], template)
    if not bound:
        return f"({body})"
    fields = ", ".join(f"v{i} := {operands[i]}" for i in bound)
    return f"list_transform([struct_pack({fields})], lambda bound: {body})[1]"


def compute(template: str, result: Type, *operands: Value) -> Value:
    return combine(fill(template, *(operand.sql for operand in operands)), result, operands)


def combine(sql: str, result: Type, parts: Iterable[Value]) -> Value:
    """A value from SQL that was put together from any number of parts."""
    return Value(sql, result, constant=all(part.constant for part in parts))


def refuse_value(what: str, value: str = "@0") -> str:
    """SQL that stops the query at a value on which DuckDB and Hive might disagree."""
    shown = f"to_json(left({value}::varchar, 60))"
    return f"error({quote(what + ' ')} || {shown} || {quote(' is not supported. ' + USE_HIVE)})"
