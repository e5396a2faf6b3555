"""Tables in DynamoDB, by the rules of EMR's storage handler."""

import itertools
import random
import re
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

from mrjobs.errors import UserError
from mrjobs.kit.console import counted
from mrjobs.sql.engine import Engine
from mrjobs.sql.hive.casts import cast
from mrjobs.sql.hive.syntax.statements import Definition
from mrjobs.sql.hive.values import Column, Relation, quote
from mrjobs.sql.settings import Settings
from mrjobs.sql.tables.base import DefinedTable, Reading, Writing
from mrjobs.sql.tables.dynamodb_items import TAGS, Item, Mapping, check_limits, key_types
from mrjobs.sql.tables.serdes.decoded import by_column, from_columns
from mrjobs.storage import aws

HANDLER = "org.apache.hadoop.hive.dynamodb.DynamoDBStorageHandler"
_THROTTLED = {"ProvisionedThroughputExceededException", "ThrottlingException"}
_THROTTLED |= {"RequestLimitExceeded"}
_BATCH = 25
_WRITERS = 4
_MAX_STALLS = 30  # attempts in a row that get nowhere: about four minutes
_OPTIONS = ("region", "throughput.read.percent", "throughput.write.percent")


def pause(seconds: float) -> None:
    time.sleep(seconds)


def _back_off(stalls: int, doing: str) -> None:
    """Wait before another attempt, after `stalls` in a row that got nowhere."""
    if stalls >= _MAX_STALLS:
        raise UserError(f"Could not {doing}: DynamoDB keeps throttling. Raise its capacity.")
    pause(random.uniform(0.5, 1) * min(15, 0.05 * 2**stalls))


class _Pace:
    """Holds the use of capacity to so many units a second; 0 is no limit."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._free_at = time.monotonic()
        self._lock = threading.Lock()

    def spend(self, units: float) -> None:
        if self._rate:
            with self._lock:
                self._free_at = max(self._free_at, time.monotonic()) + units / self._rate

    def wait(self) -> None:
        if (delay := self._free_at - time.monotonic()) > 0:
            pause(delay)


class DynamoDBTable(DefinedTable):
    """An external table whose rows are the items of a DynamoDB table."""

    def __init__(self, definition: Definition, properties: dict[str, str]) -> None:
        """Takes out of `properties` those that it honours."""
        self.definition = definition
        self.name, self.columns = str(definition.name), definition.columns
        self.table_name = properties.pop("dynamodb.table.name", definition.name.table)
        written = properties.pop("dynamodb.column.mapping", "")
        self._mapping = Mapping(self.columns, written)
        self.properties = {f"dynamodb.{n}": properties.pop(f"dynamodb.{n}", "") for n in _OPTIONS}

    @cached_property
    def _client(self) -> Any:
        with aws.explained("connect to DynamoDB"):
            return aws.client("dynamodb", region=self.properties["dynamodb.region"] or None)

    @cached_property
    def _description(self) -> dict[str, Any]:
        with aws.explained(f"find the DynamoDB table {self.table_name}"):
            try:
                return self._client.describe_table(TableName=self.table_name)["Table"]
            except self._client.exceptions.ResourceNotFoundException:
                raise UserError(
                    f"there is no DynamoDB table {self.table_name} in "
                    f"{self._client.meta.region_name}. Create it first; Hive does not."
                ) from None

    def check_read(self, settings: Settings) -> None:
        self._pace(settings, "read")
        tags = key_types(self._description)
        for column, attribute in zip(self.columns, self._mapping.attributes, strict=True):
            if attribute in tags and tags[attribute] != TAGS[column.type.name]:
                raise UserError(
                    f"the key {attribute} of {self.table_name} has type {tags[attribute]}, which "
                    f"the {column.type} column {column.name} cannot hold. Change the column's type."
                )

    def check_write(self, writing: Writing) -> list[Column]:
        if writing.partition:
            raise UserError(f"{self.name} has no partitions.")
        self._pace(writing.settings, "write")
        self.check_read(writing.settings)
        for key in self._keys:
            if not {key, None} & set(self._mapping.attributes):
                raise UserError(
                    f"no column of {self.name} maps to {key}, a key of {self.table_name}. "
                    "Add it to dynamodb.column.mapping, where case and spaces count."
                )
        return self.columns

    @property
    def _keys(self) -> list[str]:
        return [key["AttributeName"] for key in self._description["KeySchema"]]

    def _pace(self, settings: Settings, use: str) -> _Pace:
        name = f"dynamodb.throughput.{use}.percent"
        share = self.properties.get(name) or settings.get(name)
        if share and not (re.fullmatch(r"\d*\.?\d+", share) and 0.1 <= float(share) <= 1.5):
            raise UserError(f"{name} must be from 0.1 to 1.5, not {share}.")
        capacity = self._description.get("ProvisionedThroughput", {})
        return _Pace(float(share or 0) * capacity.get(f"{use.title()}CapacityUnits", 0))

    def _call(self, operation: str, doing: str, pace: _Pace, **request: Any) -> dict[str, Any]:
        """The reply, or {} if DynamoDB throttled the whole request."""
        from botocore.exceptions import ClientError

        pace.wait()
        with aws.explained(doing):
            try:
                reply = getattr(self._client, operation)(ReturnConsumedCapacity="TOTAL", **request)
            except ClientError as error:
                if error.response["Error"]["Code"] in _THROTTLED:
                    return {}
                raise
        used = reply.get("ConsumedCapacity", [])
        for table in used if isinstance(used, list) else [used]:
            pace.spend(table.get("CapacityUnits", 0))
        return reply

    def load(self, engine: Engine, scratch: Path, reading: Reading) -> str:
        path = scratch / "items"
        with path.open("w", encoding="utf-8") as output:
            for page in self._scan(self._pace(reading.settings, "read"), reading.enough):
                output.write(by_column(list(map(self._mapping.row, page))))
        return f"SELECT * EXCLUDE (file_index) FROM ({from_columns([path], self.columns, cast)})"

    def _scan(self, pace: _Pace, enough: int | None) -> Iterator[list[Item]]:
        doing = f"scan {self.table_name}"
        # Consistent, so that a statement sees what the one before it wrote.
        request: dict[str, Any] = {"TableName": self.table_name, "ConsistentRead": True}
        while enough is None or enough > 0:
            if enough:
                request["Limit"] = min(enough, 2**31 - 1)
            stalls = itertools.count()
            while not (page := self._call("scan", doing, pace, **request)):
                _back_off(next(stalls), doing)
            yield page["Items"]
            if "LastEvaluatedKey" not in page:
                return
            request["ExclusiveStartKey"] = page["LastEvaluatedKey"]
            enough = enough and enough - len(page["Items"])

    def write(self, engine: Engine, rows: Relation, writing: Writing) -> str:
        """Put each row as a whole item. As in Hive, an overwrite removes no other item."""
        with engine.materialized(rows.sql) as outgoing:
            total = 0
            for row in itertools.chain.from_iterable(engine.pages(f"SELECT * FROM {outgoing}")):
                total += 1
                try:
                    check_limits(self._mapping.item(row), self._description)
                except ValueError as problem:
                    advice = f"Nothing was written to {self.table_name}; filter such rows out."
                    raise UserError(f"in the row {str(row)[:60]}, {problem}. {advice}") from None
            # DynamoDB rejects a batch that holds a key twice. The last row wins.
            keys = ", ".join(map(self._key_in_row, self._keys))
            latest = f"SELECT max(rowid) FROM {outgoing} GROUP BY {keys}"
            query = f"SELECT * FROM {outgoing} WHERE rowid IN ({latest})"
            written = self._put_all(engine.pages(query), self._pace(writing.settings, "write"))
        repeats = f"; {counted(total - written, 'row')} gave way to a later one with the same key"
        return f"wrote {counted(written, 'item')} to {self.table_name}{repeats * (total > written)}"

    def _key_in_row(self, key: str) -> str:
        attributes = self._mapping.attributes
        own = [f"c{i}::varchar" for i, name in enumerate(attributes) if name == key]
        whole = [f"c{i}[{quote(key)}] ->> '$.*'" for i, name in enumerate(attributes) if not name]
        return f"coalesce({', '.join(own + [f'({each})[1]' for each in whole])})"

    def _put_all(self, chunks: Iterator[list[tuple]], pace: _Pace) -> int:
        written = 0
        stop = threading.Event()
        with ThreadPoolExecutor(_WRITERS) as pool:
            try:
                for chunk in chunks:
                    batches = [chunk[i : i + _BATCH] for i in range(0, len(chunk), _BATCH)]
                    list(pool.map(lambda batch: self._put(batch, pace, stop), batches))
                    written += len(chunk)
            except UserError as error:
                advice = "Some items may be written. A rerun puts them again."
                raise UserError(f"{error}\n{advice}") from None
            finally:
                stop.set()
        return written

    def _put(self, batch: list[tuple], pace: _Pace, stop: threading.Event) -> None:
        name, doing, stalls = self.table_name, f"write to {self.table_name}", 0
        pending = [{"PutRequest": {"Item": self._mapping.item(row)}} for row in batch]
        while pending and not stop.is_set():
            reply = self._call("batch_write_item", doing, pace, RequestItems={name: pending})
            left = reply.get("UnprocessedItems", {}).get(name, []) if reply else pending
            if left:
                _back_off(stalls, doing)
            pending, stalls = left, stalls + 1 if len(left) == len(pending) else 0
