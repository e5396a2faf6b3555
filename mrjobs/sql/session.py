"""Checks a whole script, and then runs it."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from copy import copy
from typing import NamedTuple

from mrjobs.errors import UserError
from mrjobs.sql.catalog import Catalog
from mrjobs.sql.engine import Engine, explained
from mrjobs.sql.planner import Planner
from mrjobs.sql.script import Statement, is_closed, substitute
from mrjobs.sql.settings import check_setting
from mrjobs.sql.statements import plan
from mrjobs.sql.tables.base import Reading, Table
from mrjobs.sql.tables.folders import Location
from mrjobs.sql.warehouse import Warehouse, open_warehouse


class _Step(NamedTuple):
    statement: Statement
    planner: Planner
    catalog: Catalog  # once it has run


class Session:
    """The tables, variables and settings of one run of `mrjobs sql`."""

    def __init__(self, engine: Engine, warehouse: Warehouse | None = None) -> None:
        self.engine = engine
        root = warehouse.location if warehouse else Location(str(engine.new_folder()))
        self.catalog = Catalog(root, bool(warehouse), Location(str(engine.new_folder())))
        self.variables: dict[str, str] = {}
        self.settings: dict[str, str] = {}
        self._fetched: list[tuple[Table, Reading, str]] = []  # each with a query for its rows
        self._fetched_files = ExitStack()
        self._warehouse = warehouse
        for step in self._checked(warehouse.definitions() if warehouse else []):
            # Only partitions are left to add. A table's action would find its own files in its way.
            for action in step.planner.actions if step.planner.verb == "alter table" else ():
                action()

    def run(self, script: Iterable[Statement]) -> None:
        """Check every statement, and only then run the first."""
        if self._warehouse:
            self._warehouse.location.finish_interrupted()  # at the prompt, a run outlives a failure
        settled = copy(self.catalog)
        try:
            for step in self._checked(script):
                try:
                    self._carry_out(step)
                finally:
                    settled = step.catalog if step.planner.change.is_committed else settled
        finally:
            self.catalog = settled
            self._forget_fetched()

    def _carry_out(self, step: _Step) -> None:
        planner, change = step.planner, step.planner.change
        partitions = [table.partitions.known for table in step.catalog.file_tables()]
        earlier = list(map(dict, partitions))
        try:
            with _located(step.statement), change.scratch:
                for view, (table, reading) in planner.reads.items():
                    rows = self._fetch(table, reading)
                    self.engine.db.execute(f"CREATE OR REPLACE VIEW {view} AS {rows}")
                for action in planner.actions:
                    action()
                if not planner.is_query:
                    self._forget_fetched()  # any table might share the files that change
                    if self._warehouse:
                        self._warehouse.save(step.catalog, change, self.engine)
                change.commit()
        finally:
            if not change.is_committed:  # take back the partitions that it added or dropped
                for known, before in zip(partitions, earlier, strict=True):
                    known.clear()
                    known.update(before)

    def _fetch(self, table: Table, reading: Reading) -> str:
        """A query for a table's rows. They are fetched once, until something is written."""
        for fetched, how, rows in self._fetched:
            if fetched is table and how == reading:
                return rows
        scratch = self._fetched_files.enter_context(self.engine.folder())
        rows = table.load(self.engine, scratch, reading)
        self._fetched.append((table, reading, rows))
        return rows

    def _forget_fetched(self) -> None:
        self._fetched.clear()
        self._fetched_files.close()

    def _checked(self, script: Iterable[Statement]) -> list[_Step]:
        steps: list[_Step] = []
        written: list[Location] = []
        for statement in script:
            with _located(statement):
                text = substitute(statement.text, self.variables, self.settings).strip()
                if text.lower() in ("quit", "exit"):
                    break
                if text and not self._is_for_the_shell(text):
                    planner = Planner(self.engine, self.catalog, self.settings, written)
                    plan(planner, text)
                    steps.append(_Step(statement, planner, copy(self.catalog)))
        return steps

    def _is_for_the_shell(self, text: str) -> bool:
        """Carries out what Hive's shell would not hand to its parser."""
        if found := re.fullmatch(r"(?is)set\s+([^=\s]+)\s*=\s*(.*)", text):
            has_several_lines = "\n" in found[2] and not found[1].startswith("hivevar:")
            if has_several_lines or not is_closed(f"{text};"):
                raise UserError(f"the value of {found[1]} runs on. Close its quote, or add a `;`.")
            self.set(found[1], found[2])
        # A jar is of no use by itself, and what would use it is known here or refused.
        return bool(found or re.fullmatch(r"(?i)add\s+jars?\s+.+", text))

    def set(self, name: str, value: str) -> None:
        if name.startswith("hivevar:"):
            self.variables[name.removeprefix("hivevar:")] = value
        else:
            name = name.removeprefix("hiveconf:")
            check_setting(name, value)
            self.settings = {**self.settings, name: value}  # earlier statements keep theirs


@contextmanager
def open_session(engine: Engine, warehouse: str | None) -> Iterator[Session]:
    """A session, which ends with a note if the rows of managed tables end with it."""
    with nullcontext() if warehouse is None else open_warehouse(warehouse) as kept:
        session = Session(engine, kept)
        yield session
    tables = [table for table in session.catalog.file_tables() if not table.definition.temporary]
    if lost := [table.name for table in tables if table.is_private and table.location.files()]:
        note = f"note: the rows of managed tables ({', '.join(lost)}) end with this run."
        print(note, "To keep them, add --warehouse DIR.", file=sys.stderr)


@contextmanager
def _located(statement: Statement) -> Iterator[None]:
    where = f"{statement.origin}: " if statement.origin else ""
    try:
        with explained():
            yield
    except RecursionError:
        raise UserError(f"{where}the statement is nested too deeply. Split it with WITH.") from None
    except UserError as error:
        raise UserError(f"{where}{error}") from None
