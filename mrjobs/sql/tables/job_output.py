"""`--table`: a job's result, or any table that a job can read, as a read-only table.

Unlike a Hive table, it takes a row that does not fit its columns as an error, not as NULLs.
"""

import re
from argparse import Namespace
from dataclasses import dataclass, replace
from pathlib import Path

from mrjobs.errors import UserError
from mrjobs.formats.table.nulls import NULL_PATTERN
from mrjobs.formats.table.partitions import folder_values
from mrjobs.formats.table.result import description_of
from mrjobs.inputs.plan import Split
from mrjobs.inputs.source import Context, Source
from mrjobs.inputs.tally import Tally
from mrjobs.sql.engine import Engine, of_file
from mrjobs.sql.hive import text
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.types import BIGINT, BOOLEAN, DATE, STRING, TIMESTAMP, VOID, Type
from mrjobs.sql.hive.values import Column, Relation, Value, quote, select_list
from mrjobs.sql.tables.base import Reading, Table
from mrjobs.sql.tables.changes import in_parallel
from mrjobs.sql.tables.folders import Location
from mrjobs.sql.tables.given_files import (
    EXTRACTED,
    WHOLE_NUMBER,
    WITH_SUBJECTS,
    first_source,
    given_files,
    lines_query,
    stored,
)
from mrjobs.sql.tables.serdes.parquet import columns_in, converted, parquet_reader
from mrjobs.storage.local import link_or_copy
from mrjobs.storage.outputs import is_part_file


@dataclass
class JobOutputTable(Table):
    """A read-only table whose rows are those of a DuckDB query."""

    name: str
    columns: list[Column]
    query: str

    def load(self, engine: Engine, scratch: Path, reading: Reading) -> str:
        return self.query


def job_output(
    name: str, columns: list[Column], location: str, engine: Engine, options: Namespace
) -> Table:
    """The table of `--table name(columns)=location`. With no `columns`, the files give them."""
    place, scratch = Location(location), engine.new_folder()
    files = given_files(place, str(scratch), options.exclude)
    rows, has_types = _rows_of(engine, files, place.path, columns, options)
    if rows and has_types and not columns:
        return _with_day(_with_own_types(name, rows, files, location))
    names = [column.name for column in columns]
    headings = [column.name for column in rows.columns] if rows else []
    if rows:
        is_by_name = names and set(names) <= set(headings)
        places = map(headings.index, names) if is_by_name else range(len(headings))
        lines = f"""SELECT [{", ".join(f"c{i}::varchar" for i in places)}] AS fields,
            array_to_string(fields, ',') AS line, {quote(location)} AS path FROM ({rows.sql})"""
    else:
        lines = lines_query(files, scratch)
        if len(names) == 1:
            lines = f"SELECT [line] AS fields, line, path FROM ({lines})"
    if not columns:
        from mrjobs.sql.tables import guesses

        sample = engine.db.execute(f"SELECT fields FROM ({lines}) LIMIT {guesses.SAMPLE_ROWS}")
        cells = [row for (row,) in sample.fetchall()]
        columns = guesses.columns_of(cells, headings, options.decimal_mark)
    table = _checked(name, columns, lines)
    is_the_users_own = columns[0].name == "timestamp"
    return table if is_the_users_own else _with_day(table)


def _rows_of(
    engine: Engine, files: list[Split], folder: str, columns: list[Column], options: Namespace
) -> tuple[Relation | None, bool]:
    """The rows, and whether their files declare their types. None for plain lines.

    `folder` is where the user said that the files are, and `columns` are the user's, if any.
    """
    scratch, names = engine.new_folder(), [column.name for column in columns]
    folder = files[0].location.rpartition("/")[0] if files else folder
    described = description_of(folder) if not files or is_part_file(files[0].name) else None
    context = Context(encoding=options.encoding, options=Namespace(**vars(options)))
    with first_source(files, replace(context, tally=Tally())) as first:
        is_parquet = bool(first and first.first_bytes.startswith(b"PAR1\x15"))
        if is_parquet and (rows := _parquet_in_place(engine, files, scratch)):
            return rows, True
        are_parts = all(is_part_file(file.name) for file in files)
        if first and are_parts and not described and _is_a_jobs_lines(first):
            return None, False
        # Only now, because Polars takes as long to load as a small query takes to run.
        from mrjobs.formats.table.typed_files import format_of
        from mrjobs.sql.tables import copies

        has_types = bool(first and format_of(first))
        has_types |= bool(described and all(described.columns.values()))
        if not (reader := copies.reader_for(None if described else first, names)):
            return None, False
    paths = copies.as_parquet(reader, files, context, scratch, None if has_types else columns)
    types = described.columns if described else dict.fromkeys(names, "")
    paths = paths or [copies.without_rows(types, scratch)]
    return _parquet_rows(columns_in(engine, paths[0], folder), paths, {}), has_types


def _is_a_jobs_lines(first: Source) -> bool:
    """Whether a part is as Hadoop Streaming writes it: tabs, with no header and no quoting."""
    if first.context.options.table_first_row == "header" or ".csv" in stored(first.split).name:
        return False
    return first.is_text and b"\t" in first.head.partition(b"\n")[0]


def _parquet_in_place(engine: Engine, files: list[Split], scratch: Path) -> Relation | None:
    """The rows of Parquet files that all have the same columns, and so need no copy."""
    files = [file for file in files if file.size]
    paths = [scratch / f"given-{number}" for number in range(len(files))]
    in_parallel(link_or_copy, list(map(stored, files)), list(map(str, paths)))
    try:
        found = {tuple(columns_in(engine, path, str(path))) for path in paths}
    except UserError:
        return None  # `Tables` reads or refuses whatever is not plain Parquet
    in_folders = list(map(_folder_columns, files))
    if len(found) > 1 or len(set(map(frozenset, in_folders))) > 1:
        return None
    constants = {name: [values[name] for values in in_folders] for name in in_folders[0]}
    return _parquet_rows(list(found.pop()), paths, constants)


def _folder_columns(file: Split) -> dict[str, str | None]:
    """The columns that folders such as `year=2024` give to a file that was found in them."""
    unread = Source(file.name, file, Context(), b"", None, stored(file).open, file.named)
    return {_as_a_name(name): value for name, value in folder_values(unread, {}, {}).items()}


def _parquet_rows(
    found: list[Column], paths: list[Path], constants: dict[str, list[str | None]]
) -> Relation:
    """The files' columns, and then `constants`, which have a value for each file."""
    columns = [replace(c, name=_as_a_name(c.name) or f"c{i}") for i, c in enumerate(found, 1)]
    values = [f"f{i}" for i in range(len(found))]
    for name, cells in constants.items():
        if name not in (column.name for column in columns):
            values.append(of_file(cells))
            columns.append(Column(name, STRING))
    source = parquet_reader(paths, len(found))
    return Relation(f"SELECT {select_list(values)} FROM {source}", columns)


def _as_a_name(heading: str) -> str:
    return re.sub(r"\W+", "_", heading.lower()).strip("_")


def _with_own_types(name: str, rows: Relation, files: list[Split], path: str) -> JobOutputTable:
    """Each column has Hive's nearest type. One from folders such as `month=9` may be a bigint."""
    in_folders = list(map(_folder_columns, files))
    columns, values = [], []
    for column, value in zip(rows.columns, rows.values(), strict=True):
        cells = list(filter(None, (each.get(column.name) for each in in_folders)))
        if column.type == STRING and cells and all(map(WHOLE_NUMBER.fullmatch, cells)):
            value = Value(f"{value.sql}::bigint", BIGINT)
        columns.append(replace(column, type=_nearest(value.type)))
        values.append(converted(value, columns[-1], path))
    return JobOutputTable(name, columns, f"SELECT {select_list(values)} FROM ({rows.sql})")


def _nearest(kind: Type) -> Type:
    if kind.name == "timestamp_ns":
        return TIMESTAMP
    if not (kind.parts or kind.is_numeric or kind.is_temporal or kind in (STRING, BOOLEAN, VOID)):
        raise Unsupported(f"a column of type {kind}", "Have the job write it as text or a number.")
    return replace(kind, parts=tuple(map(_nearest, kind.parts)))


def _with_day(table: JobOutputTable) -> Table:
    """Give `sent` and `day` to the rows of the Enron job's --extract. Others are unchanged."""
    first, *rest = table.columns
    if first.name not in ("sent", "timestamp"):
        return table
    if [replace(first, name="sent"), *rest] not in (EXTRACTED, WITH_SUBJECTS):
        return table
    added = {Column("day", DATE): text.read(Value("left(c0, 10)", STRING), DATE).sql}
    if first.name == "timestamp":  # as a result folder names it, which is a reserved word
        added = {EXTRACTED[0]: "c0", **added}
    values = ["c0", "c1", "c2", "nullif(c3, '\\N')"][: len(table.columns)]
    query = f"SELECT {select_list([*values, *added.values()])} FROM ({table.query})"
    return JobOutputTable(table.name, [*table.columns, *added], query)


def _checked(name: str, columns: list[Column], lines: str) -> JobOutputTable:
    """A table of the `fields` of `lines`, whose query fails at a row that does not fit."""
    shape = ", ".join(f"{column.name} {column.type}" for column in columns)
    advice = f" does not fit ({shape}). Name the columns: --table '{name}(a string, ...)=PATH'."
    shown = "to_json(left(coalesce(line, ''), 80))"
    misfit = f"error(path || ': the row ' || {shown} || {quote(advice)})"
    tests, values = [f"len(fields) >= {len(columns)}"], []
    tests.append(f"len(list_filter(fields[{len(columns) + 1}:], lambda extra: extra <> '')) = 0")
    for i, column in enumerate(columns, 1):
        value = text.read(Value(f"fields[{i}]", STRING), column.type).sql
        if column.type.in_queries != STRING:
            is_null = f"regexp_matches(coalesce(fields[{i}], ''), {quote(NULL_PATTERN)})"
            fits = f"{value} IS NOT NULL"
            if column.type.is_integer:  # Hive would drop a fraction
                fits += rf" AND regexp_full_match(fields[{i}], ' *[+-]?\d+(\.0*)? *')"
            tests.append(f"if({is_null}, true, {fits})")
            value = f"if({is_null}, NULL, {value})"
        values.append(value)
    rows = f"FROM ({lines}) WHERE if({' AND '.join(tests)}, true, {misfit})"
    return JobOutputTable(name, columns, f"SELECT {select_list(values)} {rows}")
