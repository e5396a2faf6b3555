"""Runs a query on Amazon Athena, over tables of lines that last only as long as it does."""

import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from mrjobs.errors import UserError
from mrjobs.sql.hive.values import quote
from mrjobs.sql.tables.folders import Location
from mrjobs.sql.tables.given_files import given_files
from mrjobs.storage import aws
from mrjobs.storage.account import wait_for
from mrjobs.storage.store import store_for

Row = tuple[str | None, ...]


class Athena:
    """Use it inside `workspace`, which afterwards removes all that was made."""

    def __init__(self, workgroup: str, database: str | None, output: str | None) -> None:
        with aws.explained("connect to Athena"):
            self._client = aws.client("athena")
        self._workgroup = workgroup
        self._output = output
        self._prefix = f"mrjobs_verify_{secrets.token_hex(6)}"
        self._database = database or self._prefix
        self._undo = ExitStack()
        self._result_files: list[str] = []

    @contextmanager
    def workspace(self) -> Iterator[None]:
        with self._undo:
            self._undo.callback(self._delete_results)
            if self._database == self._prefix:
                self._create("DATABASE", f"`{self._database}`", "")
            yield

    def lines(self, label: str, folder: Location) -> str:
        """Define a table of the lines of a file or folder, and give what to put after FROM."""
        name = f"{self._prefix}_{label}"
        is_file = any(file.named for file in given_files(folder))
        # A table's location is always a folder.
        location = (folder.path.rpartition("/")[0] if is_file else folder.path) + "/"
        escaped = location.replace("\\", "\\\\").replace("'", "\\'")  # DDL is in Hive's dialect
        definition = f" (line string) STORED AS TEXTFILE LOCATION '{escaped}'"
        self._create("EXTERNAL TABLE", f"`{self._database}`.`{name}`", definition)
        table = f'"{self._database}"."{name}"'
        only_the_file = f'(SELECT "$path", line FROM {table} WHERE "$path" = {quote(folder.path)})'
        return only_the_file if is_file else table

    def query(self, sql: str) -> Iterator[Row]:
        self._follow(execution := self._start(sql))
        with aws.explained("read Athena's results"):
            paginator = self._client.get_paginator("get_query_results")
            pages = paginator.paginate(QueryExecutionId=execution)
            rows = (row for page in pages for row in page["ResultSet"]["Rows"])
            next(rows, None)  # the first page alone starts with the columns' names
            for row in rows:
                yield tuple(cell.get("VarCharValue") for cell in row["Data"])

    def _create(self, kind: str, name: str, definition: str) -> None:
        drop = f"DROP {kind.split()[-1]} IF EXISTS {name}"
        try:
            execution = self._start(f"CREATE {kind} {name}{definition}")
        except KeyboardInterrupt:  # the request may have gone out
            self._undo.callback(self._drop, drop)
            raise
        self._undo.callback(self._drop, drop)
        self._follow(execution)

    def _drop(self, sql: str) -> None:
        try:
            self._follow(self._start(sql))
        except UserError as error:
            print(f"warning: {error}\nRun this on Athena yourself: {sql}", file=sys.stderr)

    def _follow(self, execution: str) -> None:
        try:
            with aws.explained("follow the query on Athena"):
                state = wait_for(lambda: self._if_ended(execution), "the query on Athena")
        except BaseException:
            # A query that is left running is still billed.
            with suppress(UserError), aws.explained("stop the query"):
                self._client.stop_query_execution(QueryExecutionId=execution)
            raise
        location = state.get("ResultConfiguration", {}).get("OutputLocation", "")
        if execution in location:
            self._result_files.append(location)
        status = state["Status"]
        if status["State"] != "SUCCEEDED":
            reason = status.get("StateChangeReason", "no reason given").partition("\n")[0]
            raise UserError(f"Athena's query {execution} {status['State'].lower()}: {reason}")

    def _start(self, sql: str) -> str:
        request: dict[str, Any] = {"QueryString": sql, "WorkGroup": self._workgroup}
        if self._output:
            request["ResultConfiguration"] = {"OutputLocation": self._output}
        try:
            with aws.explained("start a query on Athena"):
                return self._client.start_query_execution(**request)["QueryExecutionId"]
        except UserError as error:
            needs_output = "output location" in str(error).lower() and not self._output
            advice = " Give --athena-output s3://BUCKET/PREFIX/." if needs_output else ""
            raise UserError(f"{error}{advice}") from None

    def _if_ended(self, execution: str) -> dict[str, Any] | None:
        state = self._client.get_query_execution(QueryExecutionId=execution)["QueryExecution"]
        return None if state["Status"]["State"] in ("QUEUED", "RUNNING") else state

    def _delete_results(self) -> None:
        """Athena saves each result, which here holds addresses, with a .metadata beside it."""
        try:
            for location in self._result_files:
                store_for(location).delete([location, f"{location}.metadata"])
        except UserError as error:
            print(f"warning: {error}", file=sys.stderr)
