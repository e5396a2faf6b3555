"""Fragments of DuckDB SQL that know the type which Hive gives them."""

import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal

from mrjobs.errors import UserError
from mrjobs.sql.hive.refusals import Unsupported, refuse_value
from mrjobs.sql.hive.types import BIGINT, INT, MAX_PRECISION, STRING, VOID, Type


@dataclass(frozen=True)
class Value:
    """DuckDB SQL that is safe to use as an operand, with the type that Hive gives it."""

    sql: str
    type: Type
    literal: str | int | Decimal | None = None
    constant: bool = False
    unfolded: "Value | None" = None  # a computed constant, in the type it had before
    sized: Type | None = None  # the char(n) or varchar(n) that a string is declared as

    @property
    def is_char(self) -> bool:
        return self.sized is not None and self.sized.name == "char"

    def at(self, sql: str) -> "Value":
        """A value of the same type with other SQL, such as the name that an inner query gave it."""
        return Value(sql, self.type, sized=self.sized)


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    comment: str = ""
    table: str = ""  # that a query named it by, or took it from with *

    def at(self, sql: str) -> Value:
        plain = self.type.in_queries
        return Value(sql, plain, sized=self.type if plain == STRING != self.type else None)


@dataclass(frozen=True)
class Relation:
    """A DuckDB query whose columns are named c0, c1 and so on."""

    sql: str
    columns: list[Column]

    def values(self) -> list[Value]:
        return [column.at(f"c{i}") for i, column in enumerate(self.columns)]


NULL = Value("NULL", VOID, constant=True)


def text_constant(text: str) -> Value:
    return Value(quote(text), STRING, text, constant=True)


def whole_constant(number: int) -> Value:
    return Value(str(number), INT if abs(number) < 2**31 else BIGINT, number, constant=True)


def decimal_constant(number: Decimal) -> Value:
    """A decimal literal. Hive types it without its trailing zeros: 100.0 is decimal(3,0)."""
    if not -MAX_PRECISION <= number.adjusted() < MAX_PRECISION and number:
        raise Unsupported(f"a number of more than {MAX_PRECISION} digits")
    whole, _, fraction = f"{number:f}".partition(".")
    scale = len(fraction.rstrip("0"))
    precision = max(1, len(whole.lstrip("-0")) + scale)
    if precision > MAX_PRECISION:
        raise Unsupported(f"a number of more than {MAX_PRECISION} digits")
    kind = Type("decimal", precision, scale)
    return Value(f"({quote(f'{number:f}')}::{kind})", kind, number, constant=True)


def quote(text: str) -> str:
    quoted = "'" + text.replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted


def select_list(expressions: list[str], prefix: str = "c") -> str:
    return ", ".join(f"{sql} AS {prefix}{i}" for i, sql in enumerate(expressions))


def no_rows(columns: list[Column]) -> str:
    """A query with these columns' types, and nothing in them."""
    nulls = select_list([f"NULL::{column.type.duckdb}" for column in columns])
    return f"SELECT {nulls} WHERE false"


def is_plain(sql: str) -> bool:
    """Whether it is a name or a literal, perhaps with casts, and so costs nothing to repeat."""
    return bool(re.fullmatch(r"\(*([\w.]+|'[^']*')(::\w+(\(\d+,\d+\))?\))*", sql))


def variable_for(sql: str) -> str:
    """A name for a lambda's variable. It follows from what it stands for, so lambdas can nest."""
    return f"v{zlib.crc32(sql.encode('utf-8', 'replace')):x}"


def let(sql: str, body: Callable[[str], str]) -> str:
    """Compute `sql` once for a body that uses it often, so that nesting cannot blow a query up."""
    if is_plain(sql):
        return f"({body(sql)})"
    name = variable_for(sql)
    return f"list_transform([{sql}], lambda {name}: {body(name)})[1]"


def fill(template: str, *operands: str) -> str:
    """Put operands in place of `@0`, `@1`...; user text belongs in operands, not the template."""
    bound = [i for i, sql in enumerate(operands) if not is_plain(sql)]

    def body(names: dict[int, str]) -> str:
        return re.sub(r"@(\d)", lambda use: names.get(int(use[1]), operands[int(use[1])]), template)

    if all(template.count(f"@{i}") < 2 for i in bound):
        return f"({body({})})"
    if len(bound) == 1:
        return let(operands[bound[0]], lambda name: body({bound[0]: name}))
    fields = ", ".join(f"v{i} := {operands[i]}" for i in bound)
    return let(f"struct_pack({fields})", lambda name: body({i: f"{name}.v{i}" for i in bound}))


def compute(template: str, result: Type, *operands: Value) -> Value:
    """The value of type `result` that a template such as `@0 + @1` gives for the operands."""
    return combine(fill(template, *(operand.sql for operand in operands)), result, operands)


def refused_if(test: str, what: str, value: Value) -> Value:
    """The value, but the query stops at one that meets a test such as `@0 < 0`."""
    return compute(f"if({test}, {refuse_value(what)}, @0)", value.type, value)


def combine(sql: str, result: Type, parts: Iterable[Value]) -> Value:
    """A value from SQL that was put together from any number of parts."""
    return Value(sql, result, constant=all(part.constant for part in parts))


def listed(values: Iterable[Value]) -> str:
    return ", ".join(value.sql for value in values)


def position_of(name: str, columns: list[Column]) -> int:
    """Where a column that the user has named stands, counting from 0."""
    names = [column.name for column in columns]
    if name not in names:
        raise UserError(f"there is no column {name}. The columns are: {', '.join(names)}.")
    return names.index(name)
