"""Parquet. As in Hive, columns are found by name, and one that a file lacks is NULL."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from mrjobs.errors import UserError
from mrjobs.sql.engine import Engine, path_list
from mrjobs.sql.hive import nested
from mrjobs.sql.hive.casts import cast
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.types import INTEGER_BITS, MAX_PRECISION, TIMESTAMP, Type
from mrjobs.sql.hive.values import (
    NULL,
    Column,
    Relation,
    Value,
    compute,
    no_rows,
    refused_if,
    select_list,
)
from mrjobs.sql.tables.changes import in_parallel
from mrjobs.sql.tables.folders import shown
from mrjobs.sql.tables.serdes.base import SerDe
from mrjobs.storage.local import link_or_copy
from mrjobs.storage.store import File

_NAMES = {"integer": "int", "varchar": "string", "list": "array", '"null"': "void", "null": "void"}
# Unsigned numbers, as the next wider type.
_NAMES |= {"utinyint": "smallint", "usmallint": "int", "uinteger": "bigint", "ubigint": "bigint"}
_NAMES |= dict.fromkeys(("enum", "json", "uuid"), "string")
_NAMES |= {"timestamp with time zone": "timestamp", "timestamp_ms": "timestamp"}


class Parquet(SerDe):
    is_text = False
    job_format = "parquet"

    def __init__(self, columns: list[Column], properties: dict[str, str]) -> None:
        super().__init__(columns, properties)
        self.ignore_delimiters(properties)
        properties.pop("parquet.compress", "")  # a common misspelling, which Hive ignores
        self._compression = properties.pop("parquet.compression", "snappy").lower()
        if self._compression not in ("snappy", "gzip", "uncompressed"):
            raise Unsupported(f"the compression {self._compression}")

    def stage(self, file: File, target: Path) -> list[Path]:
        """Local Parquet files with this file's rows, under names that begin with `target`."""
        return [] if file.size == 0 else [Path(link_or_copy(file, str(target)))]

    def read(self, engine: Engine, files: list[File], scratch: Path, enough: int | None) -> str:
        alike: dict[tuple[Column, ...], list[tuple[int, Path]]] = {}
        places = [scratch / str(i) for i in range(len(files))]
        for i, paths in enumerate(in_parallel(self.stage, files, places)):
            for path in paths:
                found = tuple(columns_in(engine, path, shown(files[i])))
                alike.setdefault(found, []).append((i, path))
        if not alike:
            return f"SELECT *, 0 AS file_index FROM ({no_rows(self.columns)})"
        queries = []
        for found, staged in alike.items():
            indexes, paths = [i for i, _ in staged], [path for _, path in staged]
            stored = {column.name: column.at(f"f{i}") for i, column in enumerate(found)}
            path_shown = shown(files[indexes[0]])
            values = [converted(stored.get(c.name, NULL), c, path_shown) for c in self.columns]
            source = parquet_reader(paths, len(found))
            index = f"{indexes}[file_index::int + 1] AS file_index"
            queries.append(f"SELECT {select_list(values)}, {index} FROM {source}")
        return " UNION ALL ".join(queries)

    def write(self, engine: Engine, rows: Relation, path: Path) -> int:
        # Hive 3 reads a timestamp only as INT96, and a decimal only as bytes, not as an integer.
        items = [
            f'c{i}::{_widened(column.type).duckdb} AS "{column.name.replace(chr(34), chr(34) * 2)}"'
            for i, column in enumerate(rows.columns)
        ]
        options = f"FORMAT parquet, COMPRESSION {self._compression}, WRITE_TIMESTAMP_AS_INT96 true"
        return engine.save(f"SELECT {', '.join(items)} FROM ({rows.sql})", path, options)


class Orc(Parquet):
    """ORC, which pyarrow reads. A table that lasts one run writes Parquet in its place."""

    job_format = ""

    def __init__(self, columns: list[Column], properties: dict[str, str], is_private: bool) -> None:
        super().__init__(columns, properties)
        self.is_private = is_private

    def stage(self, file: File, target: Path) -> list[Path]:
        paths: list[Path] = []
        with file.open() as stream:
            if stream.read(4) in (b"", b"PAR1") and (self.is_private or not file.size):
                return super().stage(file, target)
            from mrjobs.formats.table import orc

            try:
                for frame in orc.frames(stream):
                    # Early versions of Hive kept no names, so their columns go by position.
                    if all(re.fullmatch(r"_col\d+", name) for name in frame.columns):
                        names = (column.name for column in self.columns)
                        frame = frame.rename(dict(zip(frame.columns, names, strict=False)))
                    paths.append(target.with_suffix(f".{len(paths)}"))
                    frame.write_parquet(paths[-1], compression="lz4")
            except ValueError as error:
                reason = str(error).partition("\n")[0][:200]
                raise UserError(f"cannot read {shown(file)} as ORC ({reason}).") from None
        return paths

    def check_write(self, table: str) -> None:
        if not self.is_private:
            raise Unsupported("writing ORC files that outlast the run", "Use STORED AS PARQUET.")


def parquet_reader(paths: list[Path], width: int = 0) -> str:
    """What to put after FROM for the files' rows. The first `width` columns are f0, f1..."""
    names = f" t({', '.join(f'f{i}' for i in range(width))})" if width else ""
    options = "binary_as_string = true, hive_partitioning = false"
    return f"read_parquet({path_list(paths)}, {options}){names}"


def columns_in(engine: Engine, path: Path, name: str) -> list[Column]:
    """The columns of a local Parquet file, with Hive's types. `name` is for messages."""
    import duckdb

    try:
        found = engine.db.sql(f"FROM {parquet_reader([path])}")
    except (duckdb.InvalidInputException, duckdb.IOException):
        raise UserError(f"{name} is not Parquet, or is cut short.") from None
    pairs = zip(found.columns, found.types, strict=True)
    return [Column(column.lower(), _hive_type(kind)) for column, kind in pairs]


def _hive_type(found: Any) -> Type:
    name = _NAMES.get(found.id, found.id)
    if name == "decimal":
        return Type(name, *(size for _, size in found.children))
    if name not in ("array", "map", "struct"):
        return Type(name)
    fields = tuple(field.lower() for field, _ in found.children if name == "struct")
    return Type(name, parts=tuple(_hive_type(part) for _, part in found.children), fields=fields)


def converted(value: Value, column: Column, path: str) -> str:
    """SQL for a stored value in the type of `column`, which must be the same or wider."""

    def convert(part: Value, wanted: Type) -> Value:
        found = part.type
        if found.name == "timestamp_ns" and wanted == TIMESTAMP:
            whole = refused_if("epoch_ns(@0) % 1000 <> 0", "the nanoseconds of", part)
            return compute("@0::timestamp", wanted, whole)
        is_wider = INTEGER_BITS.get(found.name, 99) <= INTEGER_BITS.get(wanted.name, 0)
        is_wider |= (found.name, wanted.name) in (("float", "double"), ("decimal", "decimal"))
        if not (is_wider or found in (wanted.in_queries, NULL.type)):
            found_as = f"{column.name} is {value.type} in {path}"
            raise UserError(f"{found_as}, not {column.type}. Declare it so.")
        plain = compute(f"@0::{found.duckdb}", found, part) if found != NULL.type else NULL
        return cast(plain, wanted)

    return nested.retyped(value, column.type, convert).sql


def _widened(kind: Type) -> Type:
    if kind.name == "decimal":
        return replace(kind, precision=MAX_PRECISION)
    return replace(kind, parts=tuple(map(_widened, kind.parts)))
