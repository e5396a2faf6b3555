"""What a query is made of. A literal is a Value, and an operator is a Call of its symbol."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mrjobs.sql.hive.types import Type
from mrjobs.sql.hive.values import Value


class Node:
    """A part of a query that may hold others."""


@dataclass
class Reference(Node):
    """A column, a table's column, or a field of either."""

    path: list[str]


@dataclass
class Star(Node):
    table: str = ""


@dataclass
class Ordered(Node):
    key: "Expression"
    descending: bool = False
    nulls_first: bool = True


@dataclass
class Window(Node):
    base: str = ""  # a window of the WINDOW clause, which this one adds to
    partition: list["Expression"] = field(default_factory=list)
    order: list[Ordered] = field(default_factory=list)
    frame: str = ""


@dataclass
class Call(Node):
    name: str
    arguments: list["Expression"]
    distinct: bool = False
    window: Window | None = None


@dataclass
class Cast(Node):
    value: "Expression"
    type: Type


@dataclass
class Subquery(Node):
    query: "Query"
    use: str = "value"  # or exists, or in
    subject: "Expression | None" = None  # what IN looks for


Expression = Value | Reference | Star | Call | Cast | Subquery


class TableName(NamedTuple):
    database: str  # '' for the current one
    table: str

    def __str__(self) -> str:
        return self.table if self.database in ("", "default") else f"{self.database}.{self.table}"

    def within(self, database: str) -> "TableName":
        return TableName(self.database or database, self.table)


@dataclass
class Named(Node):
    """A table or a subquery in FROM."""

    rows: "TableName | Query"
    alias: str
    sample: int | None = None  # TABLESAMPLE's number of rows


@dataclass
class Join(Node):
    left: "Source"
    right: "Source"
    kind: str  # inner, left, right, full or semi
    on: Expression | None = None
    using: list[str] = field(default_factory=list)


@dataclass
class LateralView(Node):
    source: "Source"
    call: Call
    outer: bool
    alias: str
    columns: list[str]


Source = Named | Join | LateralView


@dataclass
class Item(Node):
    expression: Expression
    aliases: list[str]  # several only for a function such as explode


@dataclass
class Select(Node):
    items: list[Item]
    distinct: bool = False
    source: Source | None = None
    where: Expression | None = None
    group: list[Expression] = field(default_factory=list)
    sets: list[list[Expression]] | None = None  # ROLLUP and CUBE are spelled out as these
    having: Expression | None = None
    windows: dict[str, Window] = field(default_factory=dict)


@dataclass
class SetOperation(Node):
    operator: str  # such as UNION ALL
    left: "Select | SetOperation | Query"
    right: "Select | Query"


@dataclass
class Query(Node):
    body: "Select | SetOperation | Query"
    named: dict[str, "Query"] = field(default_factory=dict)  # by WITH
    order: list[Ordered] = field(default_factory=list)
    distribute: list[Expression] = field(default_factory=list)
    by_reducer: bool = False  # it has SORT BY, DISTRIBUTE BY or CLUSTER BY
    limit: int | None = None
    offset: int = 0


def walk(node: object, *, into_queries: bool = True) -> Iterator[Node]:
    pending = [node]
    while pending:
        part = pending.pop()
        if isinstance(part, Node):
            yield part
            if into_queries or not isinstance(part, Query):
                pending += vars(part).values()
        elif isinstance(part, list | dict):
            pending += part.values() if isinstance(part, dict) else part
