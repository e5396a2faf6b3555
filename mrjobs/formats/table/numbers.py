"""Numbers as spreadsheets write them: 1,234.50, 1.234,50 or 1 234,50."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import TypeVar

import polars as pl

Floats = TypeVar("Floats", pl.Series, pl.Expr)

DECIMAL = pl.Decimal(38, 9)  # what `Decimal` stands for
UNCLEAR = "?"  # in place of a mark, where a point may as well group thousands
MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")

_SPACES = " '’\xa0\u202f"
# What a person would call a number, with any marks, currency or per cent sign.
NUMBER = re.compile(rf"[-+(]?[$€£¥]?[-+]?(?:\d[\d.,{_SPACES}]*|\.\d+)(?:[eE][-+]?\d+)?[$€£¥%)]?")
_SHOWS = {
    mark: re.compile(
        rf"^[-+]?(?:\d*{point}(?!\d{{3}}$)\d+|(?:0|\d{{4,}}|\d+(?:[{_SPACES}]\d{{3}})+){point}\d+"
        rf"|\d+(?:{other}\d{{3}})+(?:{point}\d*|{other}\d{{3}}))$",
        re.MULTILINE,
    )
    for mark, point, other in [(".", r"\.", ","), (",", ",", r"\.")]
}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, "." or ",", if the cells agree on one. 1,234 alone shows neither."""
    text = "\n".join(cells)
    if "." not in text and "," not in text:
        return None
    marks = [mark for mark, shows in _SHOWS.items() if shows.search(text)]
    return marks[0] if len(marks) == 1 else None


def plain(texts: pl.Series, mark: str | None) -> pl.Series:
    """Numbers respelled as 1234.5, given their decimal `mark`. Any other text becomes null."""
    point, other = (",", ".") if mark == "," else (r"\.", "," if mark else "")
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{_SPACES}{other}][0-9]{{3}})+"
    pattern = rf"^[-+]?(?:{grouped}|[0-9]*)(?:{point}[0-9]*)?(?:[eE][-+]?[0-9]+)?$"
    text = pl.first().str.strip_chars().str.replace("^\u2212", "-")
    bare = text.str.replace_all(f"[{_SPACES}{other}]", "").str.replace(",", ".", literal=True)
    return texts.to_frame().select(pl.when(text.str.contains(pattern)).then(bare)).to_series()


def parse(texts: pl.Series, dtype: pl.DataType, mark: str | None) -> pl.Series:
    """Texts as numbers of `dtype`, or null where they do not fit. Only floats are rounded."""
    if mark == UNCLEAR:
        is_unclear = texts.str.contains(f"^{MAY_BE_THOUSANDS.pattern}$")
        return parse(texts.set(is_unclear.fill_null(False), None), dtype, None)
    pointed = texts
    if mark == ",":  # here a point groups thousands, and must not pass for the mark
        pointed = texts.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    values = _exact(pointed, dtype, mark)
    if values.null_count() > texts.null_count():
        missed = (values.is_null() & texts.is_not_null()).arg_true()
        values.scatter(missed, _exact(plain(texts.gather(missed), mark), dtype, mark))
    return values


def _exact(texts: pl.Series, dtype: pl.DataType, mark: str | None) -> pl.Series:
    values = texts.cast(dtype, strict=False)
    if dtype.is_integer() and values.null_count() > texts.null_count():
        # pandas writes 3.0 in a column that has gaps. 3.000 may be three thousand.
        zeros = r"\.0*$" if mark else r"\.(?:0{0,2}|0{4,})$"
        missed = (values.is_null() & texts.is_not_null()).arg_true()
        whole = texts.gather(missed).str.replace(zeros, "")
        values.scatter(missed, whole.cast(dtype, strict=False))
    if isinstance(dtype, pl.Decimal):
        # Only a long text, or one with a negative exponent, can have too many places.
        is_long = pl.first().str.len_bytes() > dtype.scale + 1
        has_a_minus = pl.first().str.contains("-", literal=True)
        rows = texts.to_frame().select(pl.arg_where(is_long | has_a_minus)).to_series()
        if rows.is_empty():
            return values
        rows = rows.filter(texts.gather(rows).str.contains(rf"\.[0-9]{{{dtype.scale},}}[1-9]|[eE]"))
        pairs = zip(rows, texts.gather(rows), values.gather(rows), strict=True)
        rounded = [at for at, text, value in pairs if value is not None and Decimal(text) != value]
        values.scatter(rounded, None)
    return values


def from_floats(floats: pl.Series, dtype: pl.Decimal) -> pl.Series:
    """The decimals that the floats print as, or null where one has too many places."""
    values = floats.cast(dtype, strict=False)
    if len(others := (~casts_rightly(floats, dtype)).arg_true()):
        values.scatter(others, parse(floats.gather(others).cast(pl.String), dtype, "."))
    return values


def casts_rightly(floats: Floats, dtype: pl.Decimal) -> Floats:
    """Whether each float has few enough places, and at most the 15 digits that a float keeps."""
    return (floats.round(dtype.scale) == floats) & (floats.abs() < 10.0 ** (15 - dtype.scale))


def decimal_text(values: pl.Series) -> pl.Series:
    """Decimals as text. With 9 or more places, zeros are dropped: 12.50, not 12.500000000."""
    texts = values.cast(pl.String)
    scale = values.dtype.scale if isinstance(values.dtype, pl.Decimal) else 0
    if scale < DECIMAL.scale:
        return texts
    return texts.str.head(2 - scale) + texts.str.tail(scale - 2).str.strip_chars_end("0")
