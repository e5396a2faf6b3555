"""A DuckDB that spills to a scratch folder and never reaches for the network."""

import argparse
import os
import signal
import socket
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from mrjobs.errors import UserError
from mrjobs.interrupts import stop_on_terminate
from mrjobs.kit.usage import memory_size
from mrjobs.sql.hive.constants import OFFLINE
from mrjobs.sql.hive.refusals import USE_HIVE
from mrjobs.sql.hive.values import quote

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MAX_LINE_BYTES = 4 * 2**20
_BYTES_PER_THREAD = 200 * 2**20  # with less, a sort fails instead of spilling


def require_extra(*modules: str) -> None:
    """Stop with advice if one of these modules of the extra `sql` is not installed."""
    for module in modules:
        if not find_spec(module):
            raise UserError(f'{module} is missing. In the project, run: pip install ".[sql]"')


def add_memory_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--memory",
        type=partial(memory_size, least=_BYTES_PER_THREAD),
        metavar="SIZE",
        help="spill to $TMPDIR above this, such as 2GB (default: 80%% of the machine's memory)",
    )


class Engine:
    """A connection to DuckDB, and scratch folders that end with it."""

    def __init__(self, db: "DuckDBPyConnection", scratch: Path) -> None:
        self.db = db
        self._scratch = scratch

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            yield Path(folder)

    @contextmanager
    def materialized(self, query: str) -> Iterator[str]:
        """The name of a table that holds a query's rows, in their order."""
        table = f"held_{os.urandom(8).hex()}"
        self.db.execute(f"CREATE TEMP TABLE {table} AS {query}")
        try:
            yield table
        finally:
            self.db.execute(f"DROP TABLE {table}")

    def pages(self, query: str) -> Iterator[list[tuple]]:
        """A query's rows, a thousand at a time. Run no other query meanwhile."""
        result = self.db.execute(query)
        return iter(lambda: result.fetchmany(1000), [])

    def save_lines(self, query: str, path: Path) -> int:
        """Write a query's one text column as it is, and give the number of lines."""
        options = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\r', COMPRESSION none"
        return self.save(query, path, options)

    def save(self, query: str, path: Path, options: str) -> int:
        """Write a query's rows with these options of COPY, and give their number."""
        import duckdb

        copy = f"COPY ({query}) TO {quote(str(path))} ({options})"
        with suppress(duckdb.OutOfMemoryException):
            return int(self.db.execute(copy).fetchall()[0][0])
        # Threads hold rows back to keep their order, and cannot spill those. One thread need not.
        self.db.execute("SET threads = 1")
        return int(self.db.execute(copy).fetchall()[0][0])


def path_list(paths: list[Path]) -> str:
    return f"[{', '.join(quote(str(path)) for path in paths)}]"


def of_file(cells: Iterable[str | None], kind: str = "varchar", index: str = "file_index") -> str:
    """SQL for a column that has one value for each file, given as text."""
    values = ", ".join("NULL" if cell is None else quote(cell) for cell in cells)
    return f"([{values}]::{kind}[])[{index}::int + 1]"


def lines_of(paths: list[Path], skip: int = 0) -> str:
    """A query for `line` and `file_index`, over UTF-8 files whose lines all end with \\n."""
    if not paths:
        return "SELECT NULL::varchar AS line, 0 AS file_index WHERE false"
    # No line holds a carriage return, so with that as the delimiter each line is one field.
    options = f"force_not_null = ['line'], delim = chr(13), skip = {skip}"
    return f"SELECT line, file_index FROM {text_reader(paths, ['line'], options)}"


def text_reader(paths: list[Path], names: list[str], options: str) -> str:
    """DuckDB's CSV reader, with none of its quoting or guessing. Every column is text."""
    columns = ", ".join(f"{name}: 'varchar'" for name in names)
    return f"""read_csv({path_list(paths)}, columns = {{{columns}}}, {options}, quote = '',
        escape = '', new_line = '\\n', header = false, auto_detect = false,
        hive_partitioning = false, max_line_size = {MAX_LINE_BYTES},
        buffer_size = {2 * MAX_LINE_BYTES})"""


@contextmanager
def _interruptible(db: "DuckDBPyConnection") -> Iterator[None]:
    """Python handles a signal only between DuckDB's tasks, and one task can take hours."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)

    def watch() -> None:
        with reader:
            while reader.recv(1):
                db.interrupt()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    previous = signal.set_wakeup_fd(writer.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        writer.close()
        watcher.join()


@contextmanager
def open_engine(memory: int | None = None) -> Iterator[Engine]:
    import duckdb

    with stop_on_terminate(), tempfile.TemporaryDirectory(prefix="mrjobs-sql-") as scratch:
        config = {**OFFLINE, "temp_directory": f"{scratch}/spill"}
        if memory:
            config["memory_limit"] = f"{memory}B"
            config["threads"] = min(os.cpu_count() or 1, memory // _BYTES_PER_THREAD)
        with explained(), duckdb.connect(config=config) as db:
            db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            with _interruptible(db):
                yield Engine(db, Path(scratch))


@contextmanager
def explained() -> Iterator[None]:
    """Turn DuckDB's failures into a line that does not show the translated SQL."""
    import duckdb

    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.OutOfMemoryException:
        raise UserError("out of memory or of disk. Raise --memory, or free $TMPDIR.") from None
    except duckdb.Error as error:
        reason = str(error).partition("\n")[0].partition("Error: ")[2] or str(error)
        cause = reason.rstrip("!.")
        if isinstance(error, duckdb.OutOfRangeException | duckdb.ConversionException):
            reason = f"a value does not fit its type ({cause}). Cast it to a wider one."
        elif not isinstance(error, duckdb.InvalidInputException | duckdb.IOException):
            reason = f"DuckDB cannot run this ({cause}). {USE_HIVE}"
        raise UserError(reason) from None
