"""How a row and a DynamoDB item stand for each other, by the rules of EMR's storage handler."""

import base64
import json
from decimal import Decimal, InvalidOperation
from typing import Any

from mrjobs.errors import UserError
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.types import BIGINT, STRING, map_of
from mrjobs.sql.hive.values import Column

TAGS = {"string": "S", "bigint": "N", "double": "N", "boolean": "BOOL"}
# A column of this type that is mapped to no attribute holds the whole item.
WHOLE_ITEM = map_of(STRING, STRING)
# There, each attribute is JSON, with the tags that are the field names of AWS's Java class.
_JAVA_TAGS = {tag: tag[0].lower() + tag[1:] for tag in "S N B SS NS BS M L BOOL".split()}  # noqa: SIM905
_JAVA_TAGS["NULL"] = "nULLValue"
_API_TAGS = {java: tag for tag, java in _JAVA_TAGS.items()}
_MAX_ITEM_BYTES = 400 * 1024
_MAX_KEY_BYTES = {"HASH": 2048, "RANGE": 1024}

Attribute = dict[str, Any]
Item = dict[str, Attribute]


class Mapping:
    """Which attribute each column holds, as `dynamodb.column.mapping` has it written."""

    def __init__(self, columns: list[Column], written: str) -> None:
        named = {}
        for entry in filter(None, written.split(",")):
            column, _, attribute = entry.partition(":")
            if not attribute or column != column.strip():
                advice = "is not column:attribute, without spaces"
                raise UserError(f"{entry!r} in dynamodb.column.mapping {advice}.")
            named[column.lower()] = attribute
        for each in columns:
            if each.type.name not in TAGS and (each.type != WHOLE_ITEM or each.name in named):
                raise Unsupported(
                    f"the type {each.type} of {each.name} in a DynamoDB table",
                    "Use string, bigint, double or boolean, or an unmapped map<string,string>.",
                )
        if unmapped := [c.name for c in columns if c.name not in named and c.type != WHOLE_ITEM]:
            raise UserError(f"dynamodb.column.mapping needs an entry for {', '.join(unmapped)}.")
        self.columns = columns
        self.attributes = [named.get(column.name) for column in columns]  # None: the whole item
        if len(set(self.attributes)) < len(columns):
            raise UserError("dynamodb.column.mapping maps two columns to one attribute.")

    def row(self, item: Item) -> list[object]:
        """The row that an item stands for, with each value as text."""
        row: list[object] = []
        for column, attribute in zip(self.columns, self.attributes, strict=True):
            if attribute is None:
                row.append([{"key": k, "value": _as_json(item[k])} for k in sorted(item)])
                continue
            value = item.get(attribute, {}).get(TAGS[column.type.name])
            if value and column.type == BIGINT and not _is_bigint(value):
                raise UserError(
                    f"the attribute {attribute} holds {value}, which is no bigint; "
                    f"Hive fails on it too. Declare {column.name} as double."
                )
            row.append(json.dumps(value) if isinstance(value, bool) else value)
        return row

    def item(self, row: tuple) -> Item:
        """The item for a row, or a ValueError. A mapped column overrides the whole item."""
        whole: Item = {}
        own: Item = {}
        for column, attribute, value in zip(self.columns, self.attributes, row, strict=True):
            if attribute is None:
                whole = {name: _from_json(name, text) for name, text in (value or {}).items()}
            elif value is not None:
                tag = TAGS[column.type.name]
                own[attribute] = {tag: repr(value) if tag == "N" else value}
        return whole | own


def _is_bigint(number: str) -> bool:
    return number.removeprefix("-").isdigit() and -(2**63) <= int(number) < 2**63


def _as_json(attribute: Attribute) -> str:
    def renamed(part: Attribute) -> Attribute:
        ((tag, value),) = part.items()
        if tag == "M":
            value = {name: renamed(each) for name, each in value.items()}
        return {_JAVA_TAGS[tag]: list(map(renamed, value)) if tag == "L" else value}

    def encoded(data: bytes) -> str:
        return base64.b64encode(data).decode()

    java = renamed(attribute)
    text = json.dumps(java, ensure_ascii=False, separators=(",", ":"), default=encoded)
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def _from_json(name: str, text: str) -> Attribute:
    def renamed(part: Attribute) -> Attribute:
        ((java, value),) = part.items()
        tag = _API_TAGS[java]
        wanted = {"M": dict, "BOOL": bool, "NULL": bool}.get(tag, str if tag in "SNB" else list)
        if wanted is not type(part[java]):
            raise TypeError
        if tag == "M":
            return {tag: {key: renamed(each) for key, each in value.items()}}
        if tag in ("SS", "NS", "BS"):
            members = [renamed({java[0]: each})[tag[0]] for each in value]
            if not members or len(set(members)) < len(members):
                raise TypeError
            return {tag: members}
        if tag == "L":
            return {tag: list(map(renamed, value))}
        return {tag: base64.b64decode(value) if tag == "B" else value}

    try:
        return renamed(json.loads(text))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ValueError(f'{name} is {text!r:.40}, not JSON such as {{"s":"text"}}') from None


def key_types(description: dict[str, Any]) -> dict[str, str]:
    """The tag of each attribute that is a key of the described table, or of an index of it."""
    return {a["AttributeName"]: a["AttributeType"] for a in description["AttributeDefinitions"]}


def check_limits(item: Item, description: dict[str, Any]) -> None:
    """Raise ValueError if the DynamoDB table with this description would reject the item."""
    tags, indexes = key_types(description), description.get("GlobalSecondaryIndexes", [])
    for index in [description, *indexes, *description.get("LocalSecondaryIndexes", [])]:
        role = "a key" if index is description else f"a key of the index {index['IndexName']}"
        for key in index["KeySchema"]:
            name, limit = key["AttributeName"], _MAX_KEY_BYTES[key["KeyType"]]
            if name not in item and index is not description:
                continue  # such an item is left out of the index
            if name in item and tags[name] not in item[name]:
                raise ValueError(f"{name} is {role}, and is not of type {tags[name]}")
            if name not in item or not item[name][tags[name]]:
                empty = "NULL or empty" if index is description else "empty (NULL would do)"
                raise ValueError(f"{name} is {role}, and is {empty}")
            if _size(name, item[name]) > limit:
                raise ValueError(f"{name} is {role}, and is over {limit} bytes")
    total = 0
    for name, attribute in item.items():
        if (total := total + len(name.encode()) + _size(name, attribute)) > _MAX_ITEM_BYTES:
            raise ValueError(f"{name} makes the item larger than 400 KB")


def _size(name: str, attribute: Attribute) -> int:
    ((tag, value),) = attribute.items()
    if tag == "M":
        return 3 + sum(len(key.encode()) + _size(name, each) + 1 for key, each in value.items())
    if tag in ("L", "SS", "NS", "BS"):
        return sum(_size(name, each if tag == "L" else {tag[0]: each}) for each in value)
    if tag == "N":
        try:
            size = abs(Decimal(value))
            if not size or Decimal("1e-130") <= size < Decimal("1e126"):
                return 1 + len(size.as_tuple().digits) // 2
        except InvalidOperation:
            pass
        raise ValueError(f"{name} is {value}, which DynamoDB cannot store")
    return len(value.encode() if tag == "S" else value) if tag in ("S", "B") else 1
