"""Cuts a script into statements, and fills in its variables."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from mrjobs.errors import UserError

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|(?<![\w/])/\*.*?\*/)
    | '(?:\\.|[^'\\])*+' | "(?:\\.|[^"\\])*+" | `[^`]*`
    | (?P<unclosed>['"`]) | [^-/'"`;]+ | .""",
    re.VERBOSE | re.DOTALL,
)
_VARIABLE = re.compile(r"\$\{([^}$ ]+)\}")
_MAX_DEPTH = 40  # as in Hive
_MAX_GROWTH = 2**20


@dataclass(frozen=True)
class Statement:
    text: str
    origin: str  # where it is, for messages
    terminated: bool


def statements(script: str, source: str = "") -> Iterator[Statement]:
    """The script's statements, without comments. `source` names the script in messages."""
    text, line, origin = "", 1, ""
    for token in _TOKEN.finditer(script + "\n"):
        if not text:
            first_line = line + token[0][: -len(token[0].lstrip()) or None].count("\n")
            origin = source and f"{source}, line {first_line}"
        line += token[0].count("\n")
        if token["unclosed"]:
            text += script[token.start() :]
            break
        if token[0] != ";":
            added = " " if token["comment"] else token[0]
            text += added if text else added.lstrip()
        elif text:
            yield Statement(text.rstrip(), origin, terminated=True)
            text = ""
    if text:
        yield Statement(text.rstrip(), origin, terminated=False)


def is_closed(script: str) -> bool:
    """Whether a semicolon ends the script's last statement."""
    return all(statement.terminated for statement in statements(script))


def substitute(text: str, variables: Mapping[str, str], settings: Mapping[str, str]) -> str:
    spaces = {"": variables, "hivevar": variables, "hiveconf": settings, "env": os.environ}

    def value(use: re.Match[str]) -> str:
        space, _, name = use[1].rpartition(":")
        if name not in spaces.get(space, {}):
            # Hive would leave it in place, and might then write to a folder called ${NAME}.
            option = "--hiveconf" if space == "hiveconf" else "--hivevar"
            advice = f" Give it with {option} {name}=VALUE." if space in ("", option[2:]) else ""
            raise UserError(f"{use[0]} has no value.{advice}")
        return spaces[space][name]

    limit = len(text) + _MAX_GROWTH
    for _ in range(_MAX_DEPTH):
        text, replaced = _VARIABLE.subn(value, text)
        if not replaced:
            return text
        if len(text) > limit:
            break
    raise UserError("a variable refers to itself, or expands to over a megabyte.")
