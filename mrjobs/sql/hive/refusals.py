"""The two ways of refusing what could differ from Hive: before a query runs, and at a value."""

from mrjobs.errors import UserError

USE_HIVE = "Run it on Hive with `mrjobs emr submit-hive`."


class Unsupported(UserError):
    """The error for what Hive may accept, but for which we cannot promise Hive's answer."""

    def __init__(self, what: str, instead: str = "") -> None:
        super().__init__(f"{what} is not supported. {instead or USE_HIVE}")


def refuse_value(what: str, value: str = "@0") -> str:
    """SQL that stops the query at a value on which DuckDB and Hive might disagree."""
    shown = f"to_json(left({value}::varchar, 60))"
    quoted = what.replace("'", "''")
    return f"error('{quoted} ' || {shown} || ' is not supported. {USE_HIVE}')"
