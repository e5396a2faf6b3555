"""Single lines of the shell's text: an `insert`, a `delete`, or a cell that `scan` shows."""

import re

from mrjobs.formats.accumulo.entries import UNTIMED, Entry, parse_timestamp, unescape
from mrjobs.formats.accumulo.visibility import evaluate

# Unlike in sh, a quote ends the word before it, and its closing quote ends the quoted one.
_WORD = re.compile(
    rb"""
    "((?:[^"\\]|\\.)*+)" | '((?:[^'\\]|\\.)*+)' | ((?:[^\ "'\\]|\\.)++) | [^\ ]
    """,
    re.VERBOSE,
)
_SHORT_OPTIONS = {
    b"l": b"visibility-label",
    b"ts": b"timestamp",
    b"t": b"table",
    b"d": b"durability",
}
_OPTIONS = {*_SHORT_OPTIONS.values(), b"timeout"}
# Copying from a terminal turns the tab into spaces, so the label need not end the key's text.
_LABEL = re.compile(
    rb' \[((?:[\w.:/&|()-]|"(?:[^"\\]|\\.)*+")*+)\](?: (-?\d{1,19}))?(?![^ ])',
)


def split_words(line: bytes) -> list[bytes]:
    """The words of a command, without their quotes and escapes."""
    if not re.search(rb"""["'\\]""", line):
        return [word for word in line.split(b" ") if word]
    words = []
    for word in _WORD.finditer(line):
        if word.lastindex is None:
            raise ValueError("an unclosed quote or escape")
        words.append(unescape(word[word.lastindex], b"\\\"' "))
    return words


def parse_change(line: bytes, now: int) -> tuple[Entry, bytes | None]:
    """The entry that an insert or a delete writes, and the table if it names one.

    A command that the shell would refuse is a ValueError.
    """
    command, *words = split_words(line)
    deleted = command.lower() == b"delete"
    arguments: list[bytes] = []
    options: dict[bytes, bytes] = {}
    remaining = iter(words)
    for word in remaining:
        if word == b"--":
            arguments += remaining
        elif word.startswith(b"-") and word != b"-":
            name, equals, attached = word.lstrip(b"-").partition(b"=")
            value = attached if equals else next(remaining, None)
            name = _SHORT_OPTIONS.get(name, name)
            if name not in _OPTIONS or value is None:
                raise ValueError("an unknown or empty option (put -- before words with a dash)")
            if not equals and re.fullmatch(rb'"[^"]*"', value):  # The shell unquotes it again.
                value = value[1:-1]
            options.setdefault(name, value)
        else:
            arguments.append(word)
    if len(arguments) != (3 if deleted else 4):
        raise ValueError("not `insert ROW FAMILY QUALIFIER VALUE` or `delete ROW FAMILY QUALIFIER`")
    label = options.get(b"visibility-label", b"")
    if label and evaluate(label) is None:
        raise ValueError("a malformed visibility label")
    timestamp = parse_timestamp(options[b"timestamp"]) if b"timestamp" in options else now
    row, family, qualifier = arguments[:3]
    return (row, family, qualifier, label, timestamp, deleted), options.get(b"table")


def parse_scan_line(line: bytes, untimed: int = UNTIMED) -> Entry | None:
    """The entry in `row family:qualifier [label] timestamp<TAB>value`, or None for another line.

    It is at time `untimed` if it shows none. The shell escapes neither spaces nor colons.
    A line that allows two readings is a ValueError.
    """
    key, tab, _ = line.partition(b"\t")
    space = key.find(b" ")
    colon = key.find(b":", space)
    if space < 0 or colon < 0:
        return None
    labels = list(_LABEL.finditer(key, colon))
    if tab:
        labels = [label for label in labels if label.end() == len(key.rstrip())]
    if not labels:
        return None
    label = labels[0]
    row, family, qualifier = key[:space], key[space + 1 : colon], key[colon + 1 : label.start()]
    if len(labels) > 1 or b" " in family or b":" in qualifier:
        raise ValueError("ambiguous scan line (a space or colon in its key; use the table's files)")
    if b"\\" in key:
        row, family, qualifier = unescape(row), unescape(family), unescape(qualifier)
    timestamp = parse_timestamp(label[2]) if label[2] else untimed
    return row, family, qualifier, label[1], timestamp, False
