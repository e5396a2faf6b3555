"""Tables with one JSON object on each line."""

import json
import re
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import polars as pl

from mrjobs.errors import UserError
from mrjobs.formats import columnar, native
from mrjobs.formats.native import Buffer
from mrjobs.formats.table.cells import UNDECODED, Cells, decodable, line_numbers
from mrjobs.formats.table.header import Chosen, Name, find_columns, lacking, name_words
from mrjobs.formats.table.joined_json import separate_objects
from mrjobs.formats.table.layout import JSON_LINES, LINE, Layout
from mrjobs.formats.table.result import PAIRS
from mrjobs.inputs.source import Source

_STARTS_AS_JSON = re.compile(rb'\s*(?:\{\s*["}]|\[\s*[\[{\]])')
_HAS_OBJECTS = re.compile(rb'^[ \t]*\{[ \t]*"', re.MULTILINE)
_LINES_LOOKED_AT, _MANY_KEYS = 200, 20
_UNDECODED = UNDECODED.encode()
_LOOP, _SPARE = "mrjobs.formats.table.json_loop", bytes(16)


def sample(source: Source) -> tuple[Layout, list[dict[str, Any]]] | None:
    """The layout and first records of JSON lines, or None if not JSON. Other JSON is refused."""
    if b"{" not in source.first_bytes and b"[" not in source.first_bytes[:4096]:
        return None
    separate_objects(source)
    head = source.head
    if not (_STARTS_AS_JSON.match(head) or _HAS_OBJECTS.search(head, 0, 4096)):
        return None
    lines = head.splitlines()
    if not source.is_small:
        lines = lines[:-1] or _first_long_line(source)
    lines = [line for line in lines if line.strip()]
    records = [record for record in map(_record, lines) if record is not None]
    # One object on each line of an array is still an array. pandas writes one object of columns.
    values = list(records[0].values()) if len(records) == len(lines) == 1 else []
    is_one_table = bool(values) and all(isinstance(value, dict) for value in values)
    is_one_table |= head.lstrip().startswith(b"[")
    if 2 * len(records) >= max(1, len(lines)) and not is_one_table:
        keys = tuple(dict.fromkeys(key for record in records for key in record))
        return Layout("", len(keys), 1, {}, keys, kind=JSON_LINES), records[:_LINES_LOOKED_AT]
    # A per-line job's result may have a list or an object as its key.
    if _STARTS_AS_JSON.match(head) and not re.match(rb".*[\]}]\t", head):
        source.refuse(
            "JSON, but not one object on each line", "Convert it, as `jq -c '.[]'` does for a list"
        )
    return None


def with_columns(
    source: Source, layout: Layout, names: Mapping[str, Name], chosen: Chosen, takes_all: bool
) -> Layout:
    """The layout from `sample`, with the place of each of the job's columns among its keys."""
    header = list(layout.header)
    detail = source.split.detail or {}
    if not names:
        keys = tuple(dict.fromkeys([*detail.get("keys", ()), *header]))
        every = {name: at for at, name in enumerate(keys)}
        return replace(layout, header=keys, columns=every, has_all_keys=takes_all)
    found = find_columns(header, names, source.name, chosen)
    for name in [name for name in names if name not in found]:
        wanted = chosen.get(name, names[name].spellings)
        key = next((key for key in wanted if has_key(source, key)), None)
        # In a log, a key may be rare. It is no typo if another file has it.
        if key is None and not (found and detail.get("has_headers")):
            raise lacking(source.name, name, layout.header, chosen, "the JSON lines file")
        found[name] = [len(header)]
        header.append(key or wanted[0])
    layout = replace(layout, header=tuple(header), columns={n: found[n][0] for n in names})
    spellings = {name: names[name].spellings for name in names if name not in chosen}
    for name in spellings:
        _refuse_two_spellings(source, layout, name, names[name])
    return replace(layout, spellings=spellings)


def _first_long_line(source: Source) -> list[bytes]:
    if not source.head.startswith(b"{"):
        return []
    with source.from_the_start() as whole:
        return next(whole.blocks(checked=False)).data.splitlines()[:1]


def _record(line: str | bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line if isinstance(line, str) else line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def holds_text(source: Source, key: str) -> bool:
    """Whether the first records have strings under this key, and no fractions."""
    _, records = sample(source) or (None, [])
    kinds = {type(record.get(key)) for record in records}
    return str in kinds and float not in kinds


def has_key(source: Source, key: str) -> bool:
    """Whether any line of the file has this key. It may have to read the whole file."""
    spellings = {json.dumps(key, ensure_ascii=flag).encode() for flag in (True, False)}
    pattern = re.compile(rb"(?:%b)\s*:" % b"|".join(map(re.escape, spellings)))
    with source.from_the_start() as whole:
        blocks = (block.data for block in whole.blocks(checked=False) if pattern.search(block.data))
        lines = (line for data in blocks for line in data.splitlines() if pattern.search(line))
        return any(key in (_record(line) or ()) for line in lines)  # not that of a nested object


def _refuse_two_spellings(source: Source, layout: Layout, name: str, wanted: Name) -> None:
    """Stop if the first lines spell one column's key in two ways, as one would be lost."""
    key = layout.header[layout.columns[name]]
    for other in (other for other in layout.header if other != key and wanted.rank(other)):
        _, records = sample(source) or (layout, [])
        if not any(key in record and other in record for record in records):
            raise _two_spellings(source, name, key, other)


def _refuse_late_spelling(source: Source, layout: Layout, name: str, lines: pl.Series) -> None:
    """Stop if any of `lines`, which lack the column's key, has it in another spelling."""
    key = layout.header[layout.columns[name]]
    texts = (text for texts in (key, *layout.spellings[name]) for text in texts.split("|"))
    either = "|".join(filter(None, ("[ _-]?".join(name_words(text)) for text in texts)))
    others = lines.str.extract(rf'(?i)"({either})"\s*:')
    found = pl.DataFrame({"other": others, "line": lines}).drop_nulls()
    found = found.filter(~pl.col("other").is_in(layout.header))
    for other, line in found.group_by("other").head(_LINES_LOOKED_AT).iter_rows():
        if other in (record := _record(line) or {}) and key not in record:
            raise _two_spellings(source, name, key, other)


def _two_spellings(source: Source, name: str, key: str, other: str) -> UserError:
    return UserError(
        f"{source.name}: some lines have the key {key!r}, and others {other!r}. "
        f"Give them one name, or read only one with --columns {name}={key}."
    )


def cells(source: Source, layout: Layout, names: Sequence[str]) -> Iterator[Cells]:
    """The named keys' values as text, with numbers and lists as written. A missing key is null."""
    keys = {name: layout.header[layout.columns[name]] for name in names}
    positions = {key: at for at, key in enumerate(dict.fromkeys(keys.values()))}
    as_csv = _Parser(list(positions))
    for block in source.blocks(checked=False):
        data, first = block.data, block.first_line
        if layout.written and layout.written.format == PAIRS:
            pairs = columnar.read_lines(decodable(data, layout))
            data = columnar.as_bytes('{"key":' + pairs.str.replace("\t", ',"value":') + "}")
        rows = decodable(as_csv(data), layout)
        # To look for one byte is 20 times as quick as for three.
        is_damaged = _UNDECODED[0] in rows and _UNDECODED in rows
        if is_damaged and layout.lossy:
            rows = rows.replace(_UNDECODED, "\ufffd".encode())
        schema = {str(at): pl.String for at in range(len(positions) + 1)}
        faults, *values = columnar.read_cells(rows, schema, "\t", '"')
        columns = {name: values[positions[key]] for name, key in keys.items()}
        frame = pl.DataFrame(columns | {LINE: line_numbers(block, len(faults))})
        gaps = [name for name in names if name in layout.spellings and frame[name].has_nulls()]
        if gaps or faults.count():
            lines = columnar.read_lines(data.decode(errors="replace").encode())
            for at in (faults == "1").arg_true():
                source.tally.read()
                source.tally.unreadable("not a JSON object", source.where(first + at), lines[at])
            frame, lines = frame.filter(faults.is_null()), lines.filter(faults.is_null())
            for name in gaps:
                _refuse_late_spelling(source, layout, name, lines.filter(frame[name].is_null()))
        if layout.has_all_keys:
            _check_keys(source, data, layout)
        yield Cells(frame, is_damaged)


class _Parser:
    """Turns lines into CSV rows, as `json_loop.to_csv` describes."""

    def __init__(self, keys: list[str]) -> None:
        quoted = [('"' + key.replace('"', '""') + '"').encode(errors="replace") for key in keys]
        bounds = array("q", [len(keys), *accumulate(map(len, quoted), initial=0)])
        self._keys = b"".join(quoted) + _SPARE, bounds.tobytes(), Buffer(16 * len(keys) + 16, True)
        self._count = len(keys)
        self._buffers = [Buffer(1)] * 4  # kept, as new memory costs more than the work in it

    def __call__(self, data: bytes) -> bytes:
        size = len(data) + len(_SPARE)
        # A value may double in CSV, and an object of 3 bytes gets a tab for each key.
        objects = size // 3 if self._count < _MANY_KEYS else data.count(b"\n")
        sizes = size, size, 2 * size, 2 * size + objects * self._count
        text, *room, out = self._buffers = [
            buffer if needed <= len(buffer.data) else Buffer(2 * needed, True)
            for buffer, needed in zip(self._buffers, sizes, strict=True)
        ]
        text.data[: len(data)] = data
        length = native.loop(_LOOP, "to_csv")(text, len(data), *self._keys, *room, out)
        return out.data[:length]


def _check_keys(source: Source, data: bytes, layout: Layout) -> None:
    try:
        keys = pl.scan_ndjson(b"\n" + data, infer_schema_length=None).collect_schema().names()
    except pl.exceptions.PolarsError:  # values of no common type
        keys = [key for line in data.splitlines() for key in _record(line) or ()]
    if new := next((key for key in keys if key not in layout.header), None):
        raise UserError(
            f"{source.name}: the key {new!r} is not in the file's first lines, which the job takes "
            "its columns from. Name the columns in the job."
        )


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
