"""The line of names that Hive prints above a result, with hive.cli.print.header."""

from collections.abc import Mapping

from sqlglot import exp

from mrjobs.sql.hive.values import Column, Unsupported

_UNIQUE_NAMES = "hive.resultset.use.unique.column.names"


def header(
    query: exp.Query, columns: list[Column], settings: Mapping[str, str]
) -> list[str] | None:
    """Names that Hive would make up from its plan are refused."""
    if settings.get("hive.cli.print.header", "").lower() != "true":
        return None
    if any(item.find(exp.Window) and not item.alias for item in query.selects):
        raise Unsupported("a header for a window function without a name", "Name it with AS.")
    names = [column.name for column in columns]
    if settings.get(_UNIQUE_NAMES, "").lower() == "false":
        if len(set(names)) < len(names):
            raise Unsupported("a header with one name twice", "Name the columns with AS.")
        return names
    if not isinstance(query, exp.Select):
        raise Unsupported("a header for this query", f"Add `set {_UNIQUE_NAMES}=false;`.")
    return [f"{column.table}.{column.name}" if column.table else column.name for column in columns]
