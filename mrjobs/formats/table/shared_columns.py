"""Settles the columns of an input whose Parquet or ORC files differ, before any task starts.

Columns match by name. A file that lacks one has nulls there, and types are widened.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain, islice
from typing import Any, NamedTuple

import polars as pl

from mrjobs.formats.table import json_lines, typed_files, widening
from mrjobs.formats.table.header import Chosen, Name, unrelated
from mrjobs.formats.table.typed_files import Shared
from mrjobs.inputs.names import passed_over_by_name
from mrjobs.inputs.opening import sources
from mrjobs.inputs.plan import Split
from mrjobs.inputs.source import Context, Source
from mrjobs.inputs.tally import Tally

_NAMED_AS_TYPED = re.compile(r"\.(?:parquet|parq|pq|orc)\b", re.IGNORECASE)
_DOWNLOADS_AT_ONCE = 16
_FILES_SURVEYED = 20


class _Described(NamedTuple):
    """What one look at a file shows."""

    name: str
    split: Split
    is_plain: bool  # neither compressed nor in an archive
    columns: object = None  # equal for files with the same columns and types; None for text
    rows: int = 0


@dataclass
class _Variant:
    """The files that have the same columns and types."""

    context: Context
    number: int
    files: dict[str, Split] = field(default_factory=dict)  # by name; a split may be an archive
    schema: pl.Schema = field(default_factory=pl.Schema)
    headings: dict[str, str] = field(default_factory=dict)  # by the job's name for each

    @property
    def example(self) -> str:
        return next(iter(self.files))

    def sources(self) -> Iterator[Source]:
        splits = {split.location: split for split in self.files.values()}
        found = data_sources(list(splits.values()), self.context)
        return (source for source in found if source.name in self.files)

    def dtype(self, name: str) -> pl.DataType:
        return self.schema[self.headings[name]]

    def fits(self, name: str, dtype: pl.DataType) -> bool:
        """Whether no value of the column would change as `dtype`. It may have to read them all."""
        if widening.exact_type(self.dtype(name), dtype) == dtype:
            return True
        at = self.schema.names().index(self.headings[name])
        layout = replace(typed_files.bare_layout(self.schema.names()), columns={name: at})
        batches = (c for s in self.sources() for c in typed_files.cells(s, layout, [name]))
        return all(widening.keeps_values(batch.frame[name], dtype) for batch in batches)


def with_shared_columns(
    files: list[Split],
    context: Context,
    names: Mapping[str, Name],
    chosen: Chosen,
    typed: Collection[str],
) -> list[Split]:
    """The files, each with a `Shared` in its detail if they differ or some of them are text.

    `names` are the job's columns, or none for all. The job gives a type to those in `typed`.
    """
    if not _may_differ(files, context):
        return files if names or len(files) < 2 else _with_shared_keys(files, context)
    variants: dict[object, _Variant] = {}
    notes: dict[str, dict[str, int]] = {}  # by location; they spare a scan a look at each file
    for file in _descriptions(files, context):
        if (variant := variants.get(file.columns)) is None:
            variant = variants[file.columns] = _Variant(context, len(variants))
        variant.files[file.name] = file.split
        if file.columns and file.is_plain:
            notes[file.split.location] = {"variant": variant.number, "rows": file.rows}
    declared = [variant for description, variant in variants.items() if description]
    common = {"shared": _shared(declared, names, chosen, typed)} if len(variants) > 1 else {}
    return [file.with_detail(**common, **notes.get(file.location, {})) for file in files]


def data_sources(files: list[Split], context: Context) -> Iterator[Source]:
    """The files that may hold records, opened without being counted."""
    uncounted = replace(context, tally=Tally(), announce=None)
    found: Any = sources(files, uncounted)
    with closing(found):
        for source in found:
            uncounted.uncounted += 1
            if not passed_over_by_name(source):
                yield source


def first_sources(files: list[Split], context: Context) -> Iterator[Source]:
    """The first few of the `data_sources`, which are quick to look at."""
    for file in files[:_FILES_SURVEYED]:
        for source in islice(data_sources([file], context), _FILES_SURVEYED):
            yield source
            if not source.is_small:  # an archive would be unpacked past it
                break


def _with_shared_keys(files: list[Split], context: Context) -> list[Split]:
    """Spark leaves nulls out of JSON lines, so each file may have only some of the keys."""
    keys: dict[str, None] = {}
    for source in data_sources(files, context):
        if source.split.detail or not (found := source.is_text and json_lines.sample(source)):
            return files
        keys |= dict.fromkeys(found[0].header)
    return [file.with_detail(keys=list(keys)) for file in files]


def _may_differ(files: list[Split], context: Context) -> bool:
    """Whether the first file is Parquet or ORC, or the name of any says so."""
    if files[1:] and any(_NAMED_AS_TYPED.search(file.name) for file in files):
        return True
    for source in data_sources(files, context):
        return typed_files.format_of(source) is not None and (len(files) > 1 or not source.plain)
    return False


def _descriptions(files: list[Split], context: Context) -> Iterator[_Described]:
    def described(splits: list[Split]) -> list[_Described]:
        return list(map(_described, data_sources(splits, context)))

    if all(file.location.startswith("/") for file in files):
        return iter(described(files))
    with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as threads:
        return chain.from_iterable(list(threads.map(described, ([file] for file in files))))


def _described(source: Source) -> _Described:
    declared = typed_files.description(source) if typed_files.format_of(source) else ()
    return _Described(source.name, source.split, source.plain, *declared)


def _shared(
    variants: list[_Variant], names: Mapping[str, Name], chosen: Chosen, typed: Collection[str]
) -> Shared:
    holders: dict[str, list[_Variant]] = defaultdict(list)
    spellings: dict[str, str] = {}  # Hive writes names in lower case, and Spark as they were given
    for variant in variants:
        for source in variant.sources():
            variant.schema = typed_files.schema(source)
            break
        header = variant.schema.names()
        for name, at in typed_files.places(header, names, variant.example, chosen).items():
            known = spellings.setdefault(name.casefold(), name)
            name = name if names or known in variant.schema else known
            variant.headings[name] = header[at]
            holders[name].append(variant)
    _refuse_unrelated(variants)
    shared = Shared({}, {})
    for name, having in holders.items():
        dtype = pl.Null() if name in typed else _common_type(name, having)
        if names and name not in typed and dtype is not None:
            dtype = typed_files.as_named(dtype)
        shared.types[name] = str(pl.Null() if dtype is None else dtype)
        if dtype is None:
            shared.conflicts[name] = _conflict(name, having)
    return shared


def _refuse_unrelated(variants: list[_Variant]) -> None:
    """A file that shares no column with those before it would only add rows of nulls."""
    known: set[str] = set()
    for variant in variants:
        headings = {heading.casefold() for heading in (*variant.schema, *variant.headings)}
        if known and headings and known.isdisjoint(headings):
            raise unrelated(variant.example, variants[0].example)
        known |= headings


def _common_type(name: str, variants: list[_Variant]) -> pl.DataType | None:
    dtypes = [variant.dtype(name) for variant in variants]
    if (exact := reduce(widening.exact_type, dtypes)) is not None:
        return exact
    for dtype in widening.possible_types(dtypes):
        if all(variant.fits(name, dtype) for variant in variants):
            return dtype
    return None


def _conflict(name: str, variants: list[_Variant]) -> str:
    examples = {str(v.dtype(name)): v.example for v in variants if v.dtype(name) != pl.Null}
    kinds = " and ".join(f"{dtype} in {file}" for dtype, file in list(examples.items())[:3])
    return (
        f"the column {name!r} is {kinds}, and no type holds all the values.\n"
        f"Give it one in the job's reader, as in Tables({name}=str)."
    )
