"""What a session needs from a table, whatever holds its rows."""

from dataclasses import dataclass, field
from pathlib import Path

from mrjobs.errors import UserError
from mrjobs.sql.engine import Engine
from mrjobs.sql.hive.sources import PartitionFilter
from mrjobs.sql.hive.syntax.statements import Definition, PartitionSpec
from mrjobs.sql.hive.values import Column, Relation
from mrjobs.sql.settings import Settings
from mrjobs.sql.tables.changes import Change


@dataclass(frozen=True)
class Reading:
    """How a statement reads a table, so that the table can fetch less."""

    settings: Settings
    partitions: PartitionFilter = field(default_factory=PartitionFilter)
    is_filtered: bool = False  # the statement has a WHERE, HAVING or ON
    enough: int | None = None  # rows, after which the table may stop


@dataclass(frozen=True)
class Writing:
    """How a statement writes to a table."""

    settings: Settings
    change: Change
    overwrite: bool
    partition: PartitionSpec = field(default_factory=dict)


class Table:
    """Rows that a statement can read, and perhaps write."""

    name: str
    columns: list[Column]
    partition_width = 0  # the last columns are those of PARTITIONED BY

    def check_read(self, settings: Settings) -> None:
        """Raise now any error that a read would raise, before other statements have written."""

    def load(self, engine: Engine, scratch: Path, reading: Reading) -> str:
        """A query for the rows, with columns c0, c1 and so on. It may use files in `scratch`."""
        raise NotImplementedError

    def check_write(self, writing: Writing) -> list[Column]:
        """Refuse a write that cannot succeed, and give the columns that its rows must have."""
        raise UserError(f"{self.name} comes from --table, so it is read-only.")

    def write(self, engine: Engine, rows: Relation, writing: Writing) -> str:
        """Store the rows, as part of `writing.change` if they go to files. Give a summary."""
        raise NotImplementedError


class DefinedTable(Table):
    """A table that CREATE TABLE made, as opposed to one from --table."""

    definition: Definition
