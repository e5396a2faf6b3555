"""Computes constants while a query is translated, as Hive's compiler does."""

from dataclasses import replace
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.types import STRING
from mrjobs.sql.hive.values import Value, decimal_constant

OFFLINE: dict = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


@cache
def _calculator() -> Any:
    import duckdb

    return duckdb.connect(config={**OFFLINE, "threads": 1})


@lru_cache(1024)  # the same values of partitions come up again and again
def evaluate(constant: str) -> Any:
    return _calculator().execute(f"SELECT {constant}").fetchall()[0][0]


def folded(value: Value) -> Value:
    """Hive computes a constant first and then types it as a literal, so 1.5 * 2 is 3, not 3.0."""
    if not (value.type.is_exact and value.constant and value.literal is None):
        return value
    result = evaluate(value.sql)
    if isinstance(result, Decimal):
        return replace(decimal_constant(result), unfolded=value)
    return replace(value, literal=result)


def constant_text(value: Value, what: str) -> str:
    is_computed = value.constant and value.type == STRING and value.literal is None
    text = evaluate(value.sql) if is_computed else value.literal
    if not isinstance(text, str):
        raise Unsupported(f"{what} that is not a constant string")
    return text


def constant_number(value: Value, what: str) -> int:
    if not isinstance(value.literal, int):
        raise Unsupported(f"{what} that is not a constant whole number")
    return value.literal
