"""Visibility labels, such as `(staff|audit)&pii`, and whether authorizations satisfy them."""

import re
from collections.abc import Container

import polars as pl

from mrjobs.formats.accumulo.entries import unescape

_TERM = re.compile(rb'([\w.:/-]+)|"((?:[^"\\]|\\["\\])++)"', re.DOTALL)
_BRACKET = re.compile(rb"\([01](?:(?:&[01])+|(?:\|[01])*)\)")  # one may not mix & and |


def evaluate(label: bytes, authorizations: Container[bytes] = ()) -> bool | None:
    """Whether the authorizations satisfy the label, or None if it is malformed.

    Accumulo's scans hide a cell with a malformed label, so None can be taken as False.
    """

    def is_held(term: re.Match[bytes]) -> bytes:
        return b"%d" % ((term[1] or unescape(term[2], b'"\\')) in authorizations)

    def holds(bracket: re.Match[bytes]) -> bytes:
        return b"%d" % (b"1" in bracket[0] if b"|" in bracket[0] else b"0" not in bracket[0])

    # Each term becomes 1 or 0, and then each bracket does, from the innermost on.
    text, brackets = b"(%b)" % _TERM.sub(is_held, label), 1
    while brackets:
        text, brackets = _BRACKET.subn(holds, text)
    return {b"1": True, b"0": False}.get(text) if label else True


def is_visible(labels: pl.Series, authorizations: Container[bytes]) -> pl.Series:
    """Whether a scan with these authorizations shows the cells that have each label."""
    allowed = [label for label in labels.unique() if evaluate(label, authorizations)]
    return labels.is_in(allowed)
