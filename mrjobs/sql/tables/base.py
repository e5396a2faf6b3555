"""What a session needs from a table, whatever holds its rows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

from mrjobs.sql.engine import Engine
from mrjobs.sql.hive.values import Column, Relation

Settings = Mapping[str, str]


class Table(ABC):
    name: str
    columns: list[Column]

    @abstractmethod
    def check_read(self, settings: Settings) -> None:
        """Raise now what a read would otherwise raise after other statements have written."""

    @abstractmethod
    def check_write(self, settings: Settings, overwrite: bool) -> None: ...

    @abstractmethod
    def load(self, scratch: Path, settings: Settings, enough: int | None) -> str:
        """Copy the rows to `scratch`, and give a query for them with columns c0, c1 and so on.

        It may stop early, once it has `enough` rows.
        """

    @abstractmethod
    def write(self, engine: Engine, rows: Relation, settings: Settings, overwrite: bool) -> str:
        """Store the rows, and say what was done."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
