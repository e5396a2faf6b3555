"""One type for a column that several files store with different types. No value may change."""

from typing import Any

import polars as pl

_MOST_DIGITS = 38  # of a Decimal
_DIGITS_OF_INTEGERS = 20
_TIME_UNITS = ("ms", "us", "ns")
_TEXT = (pl.String, pl.Categorical, pl.Enum)


def exact_type(one: Any, other: Any) -> Any:
    """The type that holds every possible value of both types. None if there is none."""
    if one is None or other is None:
        return None
    if one == other or other == pl.Null:
        return one
    if one == pl.Null:
        return other
    if one in _TEXT and other in _TEXT:
        return pl.String()
    if one.is_float() and other.is_float():
        return pl.Float64()
    if one.is_integer() and other.is_integer():
        return _exact_integer(one, other)
    if all(dtype.is_integer() or dtype.is_decimal() for dtype in (one, other)):
        return _exact_decimal(one, other)
    if one == pl.List and other == pl.List:
        inner = exact_type(one.inner, other.inner)
        return None if inner is None else pl.List(inner)
    if one == pl.Struct and other == pl.Struct:
        return _exact_struct(one.to_schema(), other.to_schema())
    return None


def possible_types(dtypes: list[Any]) -> list[pl.DataType]:
    """Where there is no exact type: those that may still hold the actual values, the best first.

    For example, pandas stores whole numbers as floats in each file where one of them is missing.
    """
    dtypes = [dtype for dtype in dtypes if dtype != pl.Null]
    if all(dtype.is_integer() or dtype.is_float() for dtype in dtypes):
        return [pl.Int64(), pl.Float64()]
    zones = {getattr(dtype, "time_zone", None) for dtype in dtypes}
    are_times = all(dtype in (pl.Datetime, pl.Date) for dtype in dtypes)
    if not are_times or (None in zones and len(zones) > 1):  # a local time names no instant
        return []
    zone = zones.pop() if len(zones) == 1 else "UTC"
    return [pl.Datetime("us", zone), pl.Datetime("ns", zone)]


def keeps_values(values: pl.Series, dtype: pl.DataType) -> bool:
    """Whether casting to `dtype` and back gives the same values."""
    back = values.cast(dtype, strict=False).cast(values.dtype, strict=False)
    return bool(back.eq_missing(values).all())


def fits(given: Any, wanted: Any) -> bool:
    """Whether a plain cast is right for every value, so that no row needs a check."""
    if given.is_numeric() and wanted == pl.Float64:  # a job that asks for floats accepts rounding
        return True
    if given == pl.Date and wanted == pl.Datetime("us"):
        return True
    if given == pl.Datetime and wanted == pl.Datetime:
        is_coarser = _TIME_UNITS.index(wanted.time_unit) <= _TIME_UNITS.index(given.time_unit)
        return is_coarser and bool(given.time_zone or not wanted.time_zone)
    return exact_type(given, wanted) == wanted


def _exact_integer(*dtypes: Any) -> pl.DataType | None:
    is_signed = any(dtype.is_signed_integer() for dtype in dtypes)
    # To hold the values of an unsigned type, a signed one must be twice as wide.
    bits = max(
        int(str(dtype).partition("Int")[2]) * (2 if is_signed != dtype.is_signed_integer() else 1)
        for dtype in dtypes
    )
    return getattr(pl, f"{'' if is_signed else 'U'}Int{bits}")() if bits <= 128 else None


def _exact_decimal(*dtypes: Any) -> pl.DataType | None:
    scale = max(getattr(dtype, "scale", 0) for dtype in dtypes)
    whole_digits = max(
        dtype.precision - dtype.scale if dtype.is_decimal() else _DIGITS_OF_INTEGERS
        for dtype in dtypes
    )
    return pl.Decimal(whole_digits + scale, scale) if whole_digits + scale <= _MOST_DIGITS else None


def _exact_struct(one: dict[str, Any], other: dict[str, Any]) -> pl.DataType | None:
    fields: dict[str, Any] = {
        name: exact_type(one.get(name, pl.Null()), other.get(name, pl.Null()))
        for name in one | other
    }
    return None if any(dtype is None for dtype in fields.values()) else pl.Struct(fields)
