"""Parses the clauses that statements are made of: columns, storage, partitions and inserts."""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from mrjobs.errors import UserError
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.syntax.queries import QueryParser
from mrjobs.sql.hive.syntax.tree import Expression, Query, Source, TableName
from mrjobs.sql.hive.values import Column

LAZY_SIMPLE = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"
_DELIMITERS = {
    "fields terminated by": "field.delim",
    "escaped by": "escape.delim",
    "collection items terminated by": "collection.delim",
    "map keys terminated by": "mapkey.delim",
    "lines terminated by": "line.delim",
    "null defined as": "serialization.null.format",
}
_INPUT_FORMATS = {
    "org.apache.hadoop.mapred.TextInputFormat": "textfile",
    "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat": "parquet",
    "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat": "orc",
}
_WRITERS = r"(Hive)?IgnoreKeyText|parquet\.MapredParquet|orc\.Orc"
_OUTPUT_FORMATS = rf"org\.apache\.hadoop\.hive\.ql\.io\.({_WRITERS})OutputFormat"

# Each column's value as it was written, or None where the rows give it.
PartitionSpec = dict[str, str | None]


@dataclass
class Storage:
    """ROW FORMAT and STORED AS, or STORED BY."""

    serde: str = ""
    properties: dict[str, str] = field(default_factory=dict)
    stored_as: str = ""
    handler: str = ""

    @property
    def file_format(self) -> str:
        return self.stored_as or "textfile"


@dataclass
class Definition:
    """What CREATE TABLE says of a table."""

    name: TableName
    columns: list[Column] = field(default_factory=list)
    partitioned_by: list[Column] = field(default_factory=list)
    storage: Storage = field(default_factory=Storage)
    location: str | None = None
    properties: dict[str, str] = field(default_factory=dict)
    external: bool = False
    temporary: bool = False
    bucketed: bool = False


class Directory(NamedTuple):
    location: str
    storage: Storage


class Insert(NamedTuple):
    target: TableName | Directory
    rows: Query | list[list[Expression]]
    overwrite: bool
    partition: PartitionSpec
    columns: list[str]


class StatementParser(QueryParser):
    def unsupported(self) -> Unsupported:
        """The error for a kind of statement that is not here, which its first words name."""
        words = self.statement.split()
        count = 3 if words[0].lower() in ("show", "create") else 2
        return Unsupported(f"`{' '.join(words[:count])[:60]}`")

    def query_or_inserts(self) -> Query | list[Insert]:
        """The rest of the statement. Both kinds may start with WITH and FROM."""
        named, source = self.with_clause(), self.after("from", self.source)
        inserts: list[Insert] = []
        while (source or not inserts) and self.take("insert"):
            inserts.append(self._insert(named, source))
        return inserts or self.query_after(named, source)

    def _insert(self, named: dict[str, Query], source: Source | None) -> Insert:
        if self.take("overwrite directory", "overwrite local directory"):
            directory = Directory(self.string(), self.storage())
            return Insert(directory, self.query_after(named, source), True, {}, [])
        overwrite = self.expect("overwrite table", "into table", "into") == "overwrite table"
        name, partition = self.table_name(), self.partition()
        self.refuse("if not exists")
        columns = self.bracketed_list(self.name) if self.sees("(") and self.sees_name(1) else []
        if self.sees("with"):
            raise UserError("Hive wants WITH before INSERT, not after it.")
        if not source and self.take("values"):
            rows = self.several(lambda: self.bracketed_list(self.expression))
            return Insert(name, rows, overwrite, partition, columns)
        return Insert(name, self.query_after(named, source), overwrite, partition, columns)

    def definition(self, name: TableName) -> Definition:
        """The clauses of CREATE TABLE from the columns to the properties."""
        table = Definition(name, self.columns() if self.sees("(") else [])
        self.after("comment", self.string)
        table.partitioned_by = self.after("partitioned by", self.columns) or []
        if self.take("clustered by"):
            self.bracketed_list(self.name)
            self.after("sorted by", partial(self.bracketed_list, self.ordered))
            self.expect("into")
            table.bucketed = bool(self.whole_number() and self.expect("buckets"))
        self.refuse("skewed by")
        table.storage = self.storage()
        table.location = self.after("location", self.string)
        table.properties = self.properties("tblproperties")
        return table

    def columns(self) -> list[Column]:
        return self.bracketed_list(self.column)

    def column(self) -> Column:
        self.refuse("primary key", "foreign key", "constraint")
        name = self.name()
        if self.sees(",", ")"):
            raise UserError(f"the column {name} needs a type, such as string or bigint.")
        kind = self.type()
        self.refuse("not null", "primary key", "default", "unique", "check", "references")
        return Column(name, kind, self.after("comment", self.string) or "")

    def storage(self) -> Storage:
        storage = Storage()
        if self.take("row format delimited"):
            storage.serde = LAZY_SIMPLE
            for clause, name in _DELIMITERS.items():
                if self.take(clause):
                    storage.properties[name] = self.string()
        elif self.take("row format serde"):
            storage.serde = self.string()
            storage.properties = self.properties("with serdeproperties")
        if self.take("stored by"):
            storage.handler = self.string()
            storage.properties = self.properties("with serdeproperties")
        elif self.take("stored as inputformat"):
            reader = self.string()
            writer = self.expect("outputformat") and self.string()
            if reader not in _INPUT_FORMATS or not re.fullmatch(_OUTPUT_FORMATS, writer):
                raise Unsupported(f"the format {writer if reader in _INPUT_FORMATS else reader}")
            storage.stored_as = _INPUT_FORMATS[reader]
        elif self.take("stored as"):
            storage.stored_as = self.name().replace("parquetfile", "parquet")
        return storage

    def partition(self) -> PartitionSpec:
        """The PARTITION clause, if one comes next."""

        def entry() -> tuple[str, str | None]:
            name = self.name()
            if self.sees("<", ">", "<=", ">=", "<>", "!="):
                raise Unsupported("a range of partitions")
            if not self.take("= date", "="):
                return name, None
            is_bare = self.peek().kind == "number" or self.sees("true", "false")
            return name, self.next().text if is_bare else self.string()

        return dict(self.bracketed_list(entry)) if self.take("partition") else {}

    def properties(self, phrase: str = "") -> dict[str, str]:
        """A list such as `('a' = 'b')`. Given the phrase that stands before it, it is optional."""
        if phrase and not self.take(phrase):
            return {}
        return self.bracketed(partial(self.pairs, self.string, "=", self.string))
