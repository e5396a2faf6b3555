"""The databases, tables and views that statements have defined.

A definition takes effect as soon as it is checked, so that later statements can be checked against
it. What it does to files waits until the statement runs.
"""

import re
from dataclasses import dataclass, field, replace

from mrjobs.errors import UserError
from mrjobs.sql.hive.queries import View
from mrjobs.sql.hive.syntax.statements import Definition
from mrjobs.sql.hive.syntax.tree import TableName
from mrjobs.sql.tables.base import DefinedTable, Table
from mrjobs.sql.tables.definition import define
from mrjobs.sql.tables.files import FileTable
from mrjobs.sql.tables.folders import Location


@dataclass
class Catalog:
    root: Location  # of managed tables
    is_kept: bool  # the root outlasts the run
    temporary_root: Location
    current: str = "default"
    databases: frozenset[str] = frozenset({"default"})
    lasting: dict[TableName, DefinedTable | View] = field(default_factory=dict)
    temporary: dict[TableName, Table] = field(default_factory=dict)  # they hide lasting ones

    def __copy__(self) -> "Catalog":
        """A snapshot, which later definitions do not change. Tables are shared."""
        return replace(self, lasting=dict(self.lasting), temporary=dict(self.temporary))

    def get(self, name: TableName) -> Table | View | None:
        name = name.within(self.current)
        return self.temporary.get(name) or self.lasting.get(name)

    def view(self, name: TableName) -> View | None:
        return found if isinstance(found := self.get(name), View) else None

    def table(self, name: TableName) -> Table:
        found = self.get(name)
        if isinstance(found, View):
            raise UserError(f"{name} is a view, not a table.")
        if not found:
            self.database(name.database or self.current)
            known = ", ".join(map(str, sorted({*self.lasting, *self.temporary})))
            hint = "" if self.is_kept else "; tables last one run, unless --warehouse keeps them"
            advice = f"The tables are: {known}" if known else f"Create it first{hint}"
            raise UserError(f"there is no table {name}. {advice}.")
        return found

    def file_table(self, name: TableName) -> FileTable:
        table = self.table(name)
        if not isinstance(table, FileTable):
            raise UserError(f"{name} is read-only, or is not a table of files.")
        return table

    def names_in(self, database: str) -> list[TableName]:
        return [name for name in (*self.temporary, *self.lasting) if name.database == database]

    def file_tables(self) -> list[FileTable]:
        entries = [*self.lasting.values(), *self.temporary.values()]
        return [entry for entry in entries if isinstance(entry, FileTable)]

    def database(self, name: str) -> str:
        """The name, which must be that of a database."""
        if name not in self.databases:
            known = ", ".join(sorted(self.databases))
            raise UserError(f"there is no database {name}. Create it, or use one of: {known}.")
        return name

    def is_free(self, name: TableName, if_absent: bool, temporary: bool = False) -> bool:
        """Whether the name is unused. A taken one is an error, unless IF NOT EXISTS was given."""
        name = name.within(self.current)
        check_name(name.table)
        self.database(name.database)
        is_taken = name in self.temporary or name in self.lasting and not temporary
        if is_taken and not if_absent:
            raise UserError(f"the table {name} already exists. Drop it first.")
        return not is_taken

    def add(self, definition: Definition) -> DefinedTable:
        name = definition.name.within(self.current)
        root = self.temporary_root if definition.temporary else self.root
        folder = root / (f"{name.database}.db/" * (name.database != "default") + name.table)
        is_private = definition.temporary or not self.is_kept
        table = define(replace(definition, name=name), folder, is_private)
        if definition.temporary:
            self.temporary[name] = table
        else:
            self.lasting[name] = table
        return table

    def remove(self, name: TableName) -> Table | View | None:
        name = name.within(self.current)
        return self.temporary.pop(name, None) or self.lasting.pop(name, None)


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w+", name, re.ASCII):
        raise UserError(f"Hive's names hold only letters, digits and _, unlike {name!r}.")
