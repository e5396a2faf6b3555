"""Makes a table from its definition, and refuses a definition that cannot be honoured."""

import re
from dataclasses import replace

from mrjobs.errors import UserError
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.syntax.statements import LAZY_SIMPLE, Definition, Directory
from mrjobs.sql.hive.syntax.tree import TableName
from mrjobs.sql.hive.types import STRING, VOID
from mrjobs.sql.hive.values import Column
from mrjobs.sql.tables.base import DefinedTable
from mrjobs.sql.tables.files import FileTable
from mrjobs.sql.tables.folders import Location
from mrjobs.sql.tables.partitions import Partitions
from mrjobs.sql.tables.serdes.base import SerDe
from mrjobs.sql.tables.serdes.decoded import OpenCsv, Regex
from mrjobs.sql.tables.serdes.delimited import Delimited, Escaped, MultiDelimited, WholeLines
from mrjobs.sql.tables.serdes.json_lines import AmazonJson, ClouderaJson, JsonLines, OpenXJson
from mrjobs.sql.tables.serdes.parquet import Orc, Parquet

_HIVE = "org.apache.hadoop.hive."
_OLD_REGEX = f"{_HIVE}contrib.serde2.RegexSerDe"
_PARQUET = f"{_HIVE}ql.io.parquet.serde.ParquetHiveSerDe"
_JSON = "org.apache.hive.hcatalog.data.JsonSerDe"
SERDES: dict[str, type[SerDe]] = {
    LAZY_SIMPLE: Delimited,
    f"{_HIVE}contrib.serde2.MultiDelimitSerDe": MultiDelimited,
    f"{_HIVE}serde2.OpenCSVSerde": OpenCsv,
    f"{_HIVE}serde2.RegexSerDe": Regex,
    _OLD_REGEX: Regex,
    f"{_HIVE}serde2.JsonSerDe": JsonLines,
    _JSON: JsonLines,
    "com.amazon.elasticmapreduce.JsonSerde": AmazonJson,
    "com.cloudera.hive.serde.JSONSerDe": ClouderaJson,
    "org.openx.data.jsonserde.JsonSerDe": OpenXJson,
}
_STAND_INS = {"rcfile": "parquet", "avro": "parquet", "sequencefile": "textfile"}
_NOT_IN_AVRO = "tinyint|smallint|timestamp|<"  # it changes their types or their values
# A property that Hive would act on. Any other is a label, such as 'creator'.
_ACTIVE = re.compile(
    r"(?i)(serialization|skip|field|line|escape|collection|mapkey|timestamp|textinputformat|input"
    r"|hive|dynamodb|parquet|avro|projection|storage|external|json|columns|quote|case|dots)(\.|$)"
    r"|immutable|transactional$"
)
_HARMLESS = re.compile(
    r"(?i)serialization\.encoding=utf-?8|case\.insensitive=true"
    r"|(transactional|immutable|dots\.in\.keys)=false"
)


def define(definition: Definition, folder: Location, is_private: bool) -> DefinedTable:
    """The table that a definition describes, in `folder` unless it gives a LOCATION.

    `is_private` says that the folder lasts only this run.
    """
    name, storage = str(definition.name), definition.storage
    _check_columns(definition.columns, definition.partitioned_by)
    properties = storage.properties | definition.properties
    table: DefinedTable
    if storage.handler:
        from mrjobs.sql.tables.dynamodb import HANDLER, DynamoDBTable

        if storage.handler != HANDLER:
            raise Unsupported(f"the storage handler {storage.handler}")
        if not definition.external or definition.partitioned_by or definition.location:
            raise UserError("a DynamoDB table is EXTERNAL, with no LOCATION or PARTITIONED BY.")
        table = DynamoDBTable(definition, properties)
    else:
        is_private &= definition.location is None
        location = folder if definition.location is None else Location(definition.location)
        serde = _serde(definition, properties, is_private)
        partitions = Partitions(name, definition.partitioned_by)
        table = FileTable(definition, location, serde, partitions, is_private)
    for unused, value in properties.items():
        if _ACTIVE.match(unused) and not _HARMLESS.fullmatch(f"{unused}={value}"):
            raise Unsupported(f"the table property {unused}")
    return table


def directory_table(directory: Directory, columns: list[Column]) -> FileTable:
    """A table for INSERT OVERWRITE DIRECTORY to write to. Its one file is named as in Hive."""
    for column in columns:
        if any(part.parts for part in column.type.parts):  # Hive writes the inner part as NULL
            raise Unsupported(f"{column.type} in a directory", "Insert into an external table.")
    types = [STRING if column.type == VOID else column.type for column in columns]
    columns = [Column(f"_col{i}", kind) for i, kind in enumerate(types)]
    name = TableName("", "directory")
    definition = Definition(name, columns, storage=directory.storage, location=directory.location)
    table = define(definition, Location(directory.location), is_private=False)
    assert isinstance(table, FileTable)
    return replace(table, file_name="000000_0")


def _check_columns(columns: list[Column], partitioned_by: list[Column]) -> None:
    if not columns:
        raise UserError("a table needs columns, such as (id bigint, word string).")
    names = [column.name for column in columns + partitioned_by]
    for column in columns + partitioned_by:
        if names.count(column.name) > 1:
            raise UserError(f"two columns are called {column.name}.")
        if re.search(r"\b(void|interval_\w+)\b(?!:)", str(column.type)):
            raise UserError(f"{column.name} is a {column.type}, which no table holds. Cast it.")


def _serde(definition: Definition, properties: dict[str, str], is_private: bool) -> SerDe:
    storage, columns = definition.storage, definition.columns
    stored, name = storage.file_format, storage.serde or LAZY_SIMPLE
    if is_private and stored not in ("textfile", "parquet"):
        properties.pop("transactional", "")
    if stored == "orc" and name in (LAZY_SIMPLE, f"{_HIVE}ql.io.orc.OrcSerde"):
        return Orc(columns, properties, is_private)
    if stored in _STAND_INS:
        if not is_private:
            advice = "Only a managed table that lasts one run can be. Use PARQUET."
            raise Unsupported(f"STORED AS {stored.upper()}", advice)
        # Nothing else sees these files, so a format that holds the same values will do.
        if stored == "avro" and any(re.search(_NOT_IN_AVRO, str(c.type)) for c in columns):
            raise Unsupported("a tinyint, smallint, timestamp or nested column in Avro")
        stored = _STAND_INS[stored]
    if stored == "parquet" and name in (LAZY_SIMPLE, _PARQUET):
        return Parquet(columns, properties)
    if stored != "textfile":
        raise Unsupported(f"STORED AS {stored.upper()}")
    if name not in SERDES:
        advice = f"Hive's own is '{_JSON}'." if "json" in name.lower() else ""
        raise Unsupported(f"the SerDe {name}", advice)
    if name == _OLD_REGEX and any(column.type != STRING for column in columns):
        raise UserError(f"that SerDe takes only strings. Use '{_HIVE}serde2.RegexSerDe'.")
    if name == LAZY_SIMPLE and "escape.delim" in properties:
        return Escaped(columns, properties)
    if name == LAZY_SIMPLE and properties.get("field.delim") == "\n":
        return WholeLines(columns, properties)
    return SERDES[name](columns, properties)
