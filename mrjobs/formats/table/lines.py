"""The reader of logs, and of other text whose lines a regular expression describes."""

import re
from collections.abc import Callable
from typing import Any

import polars as pl

from mrjobs.errors import UserError
from mrjobs.formats.table.cells import Types
from mrjobs.formats.table.layout import LOG, Layout
from mrjobs.formats.table.reader import SOURCE, Tables
from mrjobs.inputs.names import passed_over_by_name
from mrjobs.inputs.plan import Split
from mrjobs.inputs.source import Context, Source

_GROUP = re.compile(r"(?<!\\)\(\?P?<(\w+)>")
# Between quotes, where a quote is written \".
_TEXT, _WORD = r'(?:[^"\\]|\\.)*', r'(?:[^ "\\]|\\.)*'


class Lines(Tables):
    r"""Polars frames with a column for each named group of a regular expression.

    Keywords give types, as in `Tables`: `Lines(r"^(?P<level>\w+) (?P<ms>\d+)", ms=int)`. The
    pattern may match anywhere in a line. A line that it does not match is unreadable.
    """

    # Nginx's default format too. The common format lacks only the last two groups. Each character
    # can be read in only one way, which lets Polars match three times as quickly.
    APACHE_COMBINED = (
        r"^(?P<ip>[^ ]+) (?P<identity>[^ ]+) (?P<user>[^ ]+) \[(?P<time>[^\]]+)\] "
        rf'"(?P<method>{_WORD})(?: (?P<path>{_WORD})(?: (?P<protocol>{_TEXT}))?)?" '
        r"(?P<status>[0-9]{3}) (?:(?P<size>[0-9]+)|-)"
        rf'(?: "(?P<referrer>{_TEXT})" "(?P<agent>{_TEXT})"(?: .*)?)?$'
    )

    def __init__(self, pattern: str, /, **types: Any) -> None:
        groups = _named_groups(pattern)
        for name, kind in types.items():
            if (name in groups) == (kind is SOURCE):
                wrong = "already has a" if name in groups else "has no"
                raise UserError(f"the pattern {wrong} group {name!r}. It has: {', '.join(groups)}.")
        super().__init__(*groups, **types)
        places = {name: at for at, name in enumerate(groups)}
        self._log = Layout("", len(groups), 1, places, kind=LOG, pattern=pattern)

    def add_options(self, add: Callable[..., object]) -> None:
        self._add_type_options(add)

    def plan(self, files: list[Split], context: Context) -> list[Split]:
        return files

    def can_scan(self, splits: list[Split], context: Context) -> bool:
        return False

    def schema_for(self, splits: list[Split], context: Context) -> Types | None:
        return self.schema

    def _layout(self, source: Source) -> tuple[Layout | None, Types | None]:
        is_a_log = not passed_over_by_name(source) and source.require_text()
        return self._log if is_a_log else None, self._types


def _named_groups(pattern: str) -> list[str]:
    if not (isinstance(pattern, str) and (groups := _GROUP.findall(pattern))):
        raise UserError('give Lines a string with named groups, such as r"(?P<level>\\w+)".')
    try:
        pl.first().str.extract_groups(pattern)  # compiles it, and runs no query
    except pl.exceptions.PolarsError as error:
        reason = str(error).strip().splitlines()[-1].removeprefix("error: ")
        raise UserError(f"Polars cannot use the pattern of Lines: {reason}.") from None
    return groups
