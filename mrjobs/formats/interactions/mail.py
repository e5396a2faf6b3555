"""Takes the date, the addresses and the subject out of many messages at once."""

from collections.abc import Iterable, Sequence

import polars as pl

from mrjobs.formats.mail import mailfiles
from mrjobs.formats.mail.headers import header_block, refolded
from mrjobs.inputs.names import is_not_data
from mrjobs.inputs.source import Context

_SCHEMA = {"headers": pl.String, "file": pl.String, "line": pl.Int64, "counted_from": pl.Int64}
_NAME = "a-zA-Z0-9_-"
# A lone CR, or a line that is neither `Name:` nor indented text.
_IRREGULAR = rf"\r[^\n]|\n(?:[{_NAME}]*[^: \t{_NAME}]|[{_NAME}]+(?:[ \t]|$)|[ \t]+(?:[\r\n]|$))"
_BATCH_BYTES = 4 << 20


class MailBatch:
    """Gathers messages, and gives their headers as a frame, with any bodies in `raw`."""

    def __init__(self, context: Context, bodies: bool) -> None:
        self._tally, self._bodies = context.tally, bodies
        self._may_take_files = context.encoding == "utf-8" and context.tally.limit is None
        self._rows: list[tuple[bytes, str, int, int]] = []
        self._raws: list[bytes] = []
        self._room = _BATCH_BYTES

    @property
    def is_empty(self) -> bool:
        return not self._rows

    @property
    def is_full(self) -> bool:
        return self._room < 0

    def add(
        self, block: bytes, raw: bytes, file: str, line: int = 0, counted_from: int = 0
    ) -> None:
        """Count a message and hold it. `block` is its headers, and `raw` is all of it."""
        self._rows.append((block, file, line, counted_from))
        self._tally.read()
        self._room -= len(raw if self._bodies else block)
        if self._bodies:
            self._raws.append(raw)

    def takes_file(self, name: str, data: bytes) -> bool:
        """Add a file if it is plainly one message, and say so. That spares it a `Source`."""
        block = self._may_take_files and self._room >= 0 and mailfiles.lone_headers(data)
        if not block or is_not_data(name):
            return False
        self.add(block, data, name)
        return True

    def take(self) -> pl.DataFrame:
        """The messages held, as their `headers`, `timestamp` and place. The batch is then empty."""
        blocks, *places = zip(*self._rows, strict=True)
        rows = pl.DataFrame([_as_text(blocks), *map(pl.Series, places)], _SCHEMA, orient="col")
        if self._bodies:
            rows = rows.with_columns(raw=pl.Series(self._raws, dtype=pl.Binary))
        self._rows, self._raws, self._room = [], [], _BATCH_BYTES
        rows = rows.with_columns(timestamp=_field("date"))
        if rows["timestamp"].has_nulls():  # Outlook saves a message as text with `Sent:`
            rows = rows.with_columns(pl.coalesce("timestamp", _field("sent"), pl.lit("")))
        return rows


def with_people(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows of a `MailBatch`, with `sender`, `recipient` and `subject` as written."""
    lists = pl.col("headers").str.extract_all(_header("to|cc|bcc"))
    return rows.with_columns(
        sender=_field("from").fill_null(""),
        recipient=lists.list.eval(_value(pl.element())).list.join(","),
        subject=_field("subject").fill_null(""),
    )


def _as_text(blocks: Sequence[bytes]) -> pl.Series:
    """The blocks with a newline above each header. Only irregular ones are tidied one by one."""
    texts = _decoded(blocks)
    odd = texts.str.contains(_IRREGULAR).arg_true()
    return texts.scatter(odd, _decoded(refolded(header_block(blocks[at])) for at in odd))


def _decoded(blocks: Iterable[bytes]) -> pl.Series:
    # Mail names no encoding for stray bytes in headers, so they stay apart, as \xe9.
    texts = ["\n" + block.decode("utf-8", "backslashreplace") for block in blocks]
    return pl.Series(texts, dtype=pl.String)


def _header(names: str) -> str:
    return rf"\n(?i-u:{names})[ \t]*:.*(?:\n[ \t].*)*"


def _field(name: str) -> pl.Expr:
    return _value(pl.col("headers").str.extract(_header(name), 0))


def _value(header: pl.Expr) -> pl.Expr:
    value = header.str.slice(header.str.find(":", literal=True) + 1)
    return value.str.strip_chars().str.replace_all("\r", "", literal=True)
