"""`mrjobs sql`: runs a Hive script on this machine."""

import argparse
import atexit
import gc
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from mrjobs.errors import UserError
from mrjobs.formats.table.header import add_row_options
from mrjobs.inputs.decoding import encoding_name
from mrjobs.kit.usage import Parser
from mrjobs.sql.engine import add_memory_option, open_engine, require_extra
from mrjobs.sql.hive.syntax.statements import StatementParser
from mrjobs.sql.hive.syntax.tree import TableName
from mrjobs.sql.script import Statement, statements
from mrjobs.sql.session import Session, open_session
from mrjobs.sql.tables.folders import Location, open_text
from mrjobs.sql.tables.job_output import job_output
from mrjobs.storage import s3_options

EXAMPLES = """examples:
  mrjobs sql -f data/sql/words.hql --hivevar DATA=s3://my-bucket/words
  mrjobs sql --table counts=out/ -e 'select sum(count) from counts'
  mrjobs sql --table 'pairs(word string, n bigint)=s3://my-bucket/out/'"""


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="mrjobs sql",
        description="Run Hive SQL over S3, DynamoDB and local files, with no cluster.\n"
        "With neither -f nor -e, read standard input, or prompt on a terminal.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("-f", dest="file", metavar="SCRIPT", help="a script, local or on S3")
    source.add_argument("-e", dest="text", metavar="STATEMENT", action="append", help="SQL to run")
    add: Callable[..., object] = partial(parser.add_argument, action="append", default=[])
    add("-i", dest="first", metavar="SCRIPT", help="a script to run first, as to create tables")
    add = partial(add, type=_assignment, metavar="NAME=VALUE")
    add("--hivevar", "-hivevar", "--define", "-d", help="the value of ${NAME}")
    add("--hiveconf", "-hiveconf", help="a setting, as with `set`")
    add("--table", metavar="NAME=PATH", help="a job's result, or a CSV, JSON, Parquet or ORC table")
    add = parser.add_argument_group("how --table reads, as in a job").add_argument
    add_row_options(add)
    add("--decimal-mark", choices=[".", ","], metavar="MARK", help="how to read 1,234: '.' or ','")
    add("--encoding", type=encoding_name, default="utf-8", metavar="NAME", help="default: utf-8")
    add("--exclude", action="append", metavar="PATTERN", help="leave out the files that match")
    add = parser.add_argument
    add("--warehouse", metavar="DIR", help="keep tables and their definitions for later runs")
    add("--database", "-database", metavar="NAME", help="as with `use`")
    add_memory_option(parser)
    s3_options.add_options(parser.add_argument)
    return parser


def main(argv: list[str]) -> int:
    options = _parser().parse_args(argv)
    require_extra("duckdb")
    s3_options.use(options)
    s3_options.encrypt_below(["s3://"])
    if "duckdb" not in sys.modules:
        # Looking for garbage among the objects of modules is a tenth of a short run.
        gc.disable()
        import duckdb

        gc.freeze()
        if duckdb.__version__ == "2.0.0":  # which reports frozen objects as leaks
            atexit.register(gc.unfreeze)
        gc.enable()
    script = [statement for path in options.first for statement in _read_script(path)]
    prompting = options.file is None and not options.text and sys.stdin.isatty()
    if options.file is not None:
        script += _read_script(options.file)
    elif options.text:
        script += statements("\n;".join(options.text))
    elif not prompting:
        script += _read_script("/dev/stdin")
    if options.database:
        script.insert(0, Statement(f"use {options.database}", "--database", terminated=True))
    with open_engine(options.memory) as engine, open_session(engine, options.warehouse) as session:
        session.variables.update(options.hivevar)
        for name, value in options.hiveconf:
            session.set(name, value)
        for heading, location in options.table:
            _add_table(session, heading, location, options)
        session.run(script)
        if prompting:
            _prompt(session)
    return 0


def _read_script(location: str) -> list[Statement]:
    if not (file := Location(location).file()):
        raise UserError(f"there is no script at {location}. To give SQL itself, use -e.")
    with open_text(file) as text:
        name = "standard input" if location == "/dev/stdin" else file.name
        return list(statements(text.read(), name))


def _add_table(session: Session, heading: str, location: str, options: argparse.Namespace) -> None:
    """`heading` is a name, which columns may follow: `pairs(word string, n bigint)`."""
    parser = StatementParser(re.sub(r"^\w+", r"`\g<0>`", heading))  # even a reserved word will do
    try:
        name = parser.name()
        columns = parser.columns() if parser.sees("(") else []
        parser.finish()
        if (key := TableName("default", name)) in session.catalog.temporary:
            raise UserError("that name is given twice.")
        table = job_output(name, columns, location, session.engine, options)
        session.catalog.temporary[key] = table
    except UserError as error:
        raise UserError(f"--table {heading}: {error}") from None


def _prompt(session: Session) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  (gives input() editing and history)

    print("End each statement with a semicolon. Ctrl-D or quit; leaves.", file=sys.stderr)
    typed = ""
    while True:
        try:
            typed += input("   ...> " if typed else "mrjobs> ") + "\n"
            pending = list(statements(typed))
            if pending and pending[-1].text.lower() in ("quit", "exit"):
                session.run(pending)
                return
            if not pending or pending[-1].terminated:
                typed = ""
                session.run(pending)
        except EOFError:
            print()
            return
        except KeyboardInterrupt:
            typed = ""
            print()
        except (UserError, OSError) as error:
            typed = ""
            print(f"error: {error}", file=sys.stderr)
