"""A table's partitions: how their folders are named, and which of them a query needs."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from mrjobs.errors import UserError
from mrjobs.sql.engine import Engine, of_file
from mrjobs.sql.hive import text
from mrjobs.sql.hive.casts import cast
from mrjobs.sql.hive.constants import evaluate
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.syntax.statements import PartitionSpec
from mrjobs.sql.hive.types import STRING
from mrjobs.sql.hive.values import Column, Value, quote, text_constant
from mrjobs.sql.tables.base import Reading

DEFAULT = "__HIVE_DEFAULT_PARTITION__"  # where rows go whose value is NULL or empty
_ESCAPED = re.compile(r"""[\x00-\x1f"#%'*/:=?\\\x7f{\[\]^]""")

Key = tuple[str, ...]  # a partition's values, as text


@dataclass
class Partitions:
    """The partitions that a table has been given, each by its values."""

    table: str
    columns: list[Column]
    # Each has a location only if it lies elsewhere than in its own folder of the table.
    known: dict[Key, str | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for column in self.columns:
            kind = column.type
            if not (kind.is_integer or kind.name in ("string", "varchar", "date", "boolean")):
                raise Unsupported(f"partitioning by a {kind}", "Use string, int or date.")

    def folder(self, key: Key) -> str:
        pairs = zip(self.columns, key, strict=True)
        return "/".join(f"{_escaped(column.name)}={_escaped(value)}" for column, value in pairs)

    def key_of(self, path: str) -> Key | None:
        """The partition that a file's path within the table puts it in."""
        folders = [part.partition("=") for part in path.split("/")[:-1][: len(self.columns)]]
        key = tuple(unquote(value) for _, _, value in folders)
        is_whole = len(key) == len(self.columns) and all(key)
        return key if is_whole and path.startswith(self.folder(key) + "/") else None

    def given(self, spec: PartitionSpec) -> dict[str, str]:
        """The values that a statement gives, as Hive spells them: '01' for an int is 1."""
        types = {column.name: column.type for column in self.columns}
        if unknown := [name for name in spec if name not in types]:
            raise UserError(f"{self.table} is not partitioned by {unknown[0]}.")
        values = {}
        for name in types:
            if (written := spec.get(name)) is not None:
                spelled = text.show(cast(text_constant(written), types[name])).sql
                values[name] = written if written == DEFAULT else evaluate(spelled)
                if not values[name]:
                    raise UserError(f"{written!r} is no value for {name} ({types[name]}).")
        return values

    def whole(self, spec: PartitionSpec) -> Key:
        values = self.given(spec)
        if len(values) < len(self.columns):
            wanted = ", ".join(f"{column.name}=..." for column in self.columns)
            raise UserError(f"name one partition of {self.table}: PARTITION ({wanted}).")
        return tuple(values.values())

    def add(self, added: dict[Key, str | None], if_absent: bool) -> None:
        if not if_absent and (taken := [key for key in added if key in self.known]):
            raise UserError(f"{self.table} has {self.folder(taken[0])} already. Add IF NOT EXISTS.")
        self.known.update(added | self.known)

    def matching(self, spec: PartitionSpec) -> list[Key]:
        values = self.given(spec)
        places = [(i, values[c.name]) for i, c in enumerate(self.columns) if c.name in values]
        keys = [key for key in self.known if all(key[i] == value for i, value in places)]
        return sorted(keys, key=self.folder)

    def values(self, keys: list[Key], index: str, *, default_is_null: bool = False) -> list[str]:
        """SQL for each column of the partition at `index`, which counts from 0."""
        arrays = []
        for i, column in enumerate(self.columns):
            keeps_word = column.type.in_queries == STRING and not default_is_null
            cells = ["NULL" if k[i] == DEFAULT and not keeps_word else quote(k[i]) for k in keys]
            typed = cast(Value("cell", STRING), column.type).sql
            # Converted now: DuckDB would repeat for every row a conversion that can refuse.
            array = f"list_transform([{', '.join(cells)}]::varchar[], lambda cell: {typed})"
            arrays.append(of_file(evaluate(f"{array}::varchar[]"), column.type.duckdb, index))
        return arrays

    def needed(self, engine: Engine, reading: Reading) -> list[Key]:
        keys, wanted = self.matching({}), reading.partitions
        if keys and wanted.tests:
            kept: set[int] = set()
            for is_null in {False, any(DEFAULT in key for key in keys)}:
                values = self.values(keys, "i", default_is_null=is_null)
                columns = ", ".join(map("{} AS {}".format, values, wanted.names))
                rows = f"SELECT i, {columns} FROM range({len(keys)}) t(i)"
                query = f"SELECT i FROM ({rows}) WHERE {' AND '.join(wanted.tests)}"
                kept.update(i for (i,) in engine.db.execute(query).fetchall())
            keys = [keys[i] for i in sorted(kept)]
        if reading.is_filtered and (odd := [key for key in keys if DEFAULT in key]):
            # Hive takes the value for NULL when it picks partitions, and for text in the rows.
            raise Unsupported(
                f"a condition on the partition {self.folder(odd[0])} of {self.table}",
                "Give its rows a value with coalesce when you insert them.",
            )
        return keys


def _escaped(value: str) -> str:
    return _ESCAPED.sub(lambda found: f"%{ord(found[0]):02X}", value)
