"""Java's regular expressions, rewritten for DuckDB's RE2 where the two can be made to agree."""

import re
import warnings
from dataclasses import dataclass

from mrjobs.errors import UserError
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.values import Value, refused_if

_LINE_ENDS = r"\n\r\x{85}\x{2028}\x{2029}"
_SPACE = r"\t\n\x0b\f\r "
_ESCAPE = r"\\(?:[dDwWsStnrf]|x[0-9a-fA-F]{2}|[ -/:-@\[-`{-~])"
_TOKEN = re.compile(
    rf"""(?P<set>\[\^?(?:{_ESCAPE}|(?!&&)[^\\\[\]])+\])
    | (?P<repeat>(?:[*+?]|\{{\d{{1,3}}(?:,\d{{0,3}})?\}})\??(?![*+?{{]))
    | (?P<open>\((?:\?:|(?!\?)))
    | {_ESCAPE} | [^\\\[({{*+?]""",
    re.VERBOSE,
)
_BACKTRACKING = re.compile(r"\(\?(?:<?[=!]|>)|[*+?]\+")


@dataclass(frozen=True)
class Pattern:
    re2: str
    groups: int
    matches_nothing: bool  # it can match the empty string
    uses_end: bool
    anchored: bool

    def subject(self, text: Value) -> Value:
        """Java's `$` also matches before a final line end, which RE2 cannot express."""
        if not self.uses_end:
            return text
        return refused_if(f"regexp_matches(@0, '[{_LINE_ENDS}]$')", "`$` on the text", text)


def translate(java: str) -> Pattern:
    """The pattern in RE2's spelling. One on which the two could disagree is refused."""
    if java.startswith("(?i)"):
        java = "".join(map(_in_both_cases, _pieces(java[4:], _TOKEN)))
    tokens: list[str] = []
    starts: list[int] = []
    group = ""
    for found in _pieces(java, _TOKEN):
        token = found[0]
        if found["set"] and r"\S" in token:
            raise _unsupported(java, found.start())
        if found["repeat"] and group and token[0] != "?" and _compile(group, java).match(""):
            raise Unsupported(f"repeating {group!r}, which can match nothing,")
        group = ""
        if found["open"]:
            starts.append(found.start())
        elif token == ")" and starts:
            group = java[starts.pop() : found.end()]
        if found["set"]:
            token = re.sub(r"\\.", lambda item: _SPACE if item[0] == r"\s" else item[0], token)
        special = {".": f"[^{_LINE_ENDS}]", r"\s": f"[{_SPACE}]", r"\S": f"[^{_SPACE}]"}
        tokens.append(special.get(token, token))
    compiled = _compile(java, java)
    return Pattern(
        re2="".join(tokens),
        groups=compiled.groups,
        matches_nothing=bool(compiled.match("")),
        uses_end="$" in tokens,
        anchored="$" in tokens or "^" in tokens,
    )


def _in_both_cases(found: re.Match[str]) -> str:
    """Java ignores the case of ASCII letters only, and RE2 would that of all."""
    token = found[0]
    if re.fullmatch("[a-zA-Z]", token):
        return f"[{token}{token.swapcase()}]"
    plain = r"\\[^x]|[a-z]-[a-z]|[A-Z]-[A-Z]|\d-\d"
    has_odd_range = found["set"] and re.search(r"\\x|-", re.sub(plain, "_", token)[2:-2])
    if has_odd_range or token.startswith(r"\x"):
        raise _unsupported(found.string, found.start())
    if not found["set"]:
        return token
    letters = r"\\.|([a-z]-[a-z]|[A-Z]-[A-Z]|[a-zA-Z])"
    return re.sub(letters, lambda part: part[0] + (part[1] or "").swapcase(), token)


def for_python(java: str, ignore_case: bool) -> re.Pattern[str]:
    """The pattern for Python, which backtracks as Java does, and so has look-arounds too."""
    _pieces(java, _BACKTRACKING, _TOKEN)
    return _compile(java, java, re.ASCII | re.DOTALL | re.IGNORECASE * ignore_case)


def _pieces(java: str, *known: re.Pattern[str]) -> list[re.Match[str]]:
    """Refuses a pattern that is not made of the known tokens."""
    tokens, position = [], 0
    while position < len(java):
        found = next(filter(None, (kind.match(java, position) for kind in known)), None)
        if not found:
            raise _unsupported(java, position)
        tokens.append(found)
        position = found.end()
    return tokens


def _unsupported(java: str, position: int) -> Unsupported:
    return Unsupported(f"the regular expression {java!r}, at {java[position:][:4]!r},")


def _compile(part: str, whole: str, flags: int = 0) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of sets that may one day mean more
            return re.compile(part, flags)
    except re.error as error:
        raise UserError(f"{whole!r} is not a regular expression: {error.msg}.") from None


def replacement(java: str, pattern: Pattern) -> str:
    """A replacement text for RE2, which writes a group as \\1 where Java writes $1."""

    def rewrite(found: re.Match[str]) -> str:
        if found[1]:
            return found[1].replace("\\", "\\\\")
        if found[2] and int(found[2]) <= pattern.groups < 10:
            return "\\" + found[2]
        raise Unsupported(f"the replacement {java!r}, at {found[0]!r},")

    return re.sub(r"(?s)\\(.)|\$(\d)|[\\$]", rewrite, java)


def like(pattern: str) -> str:
    """A LIKE pattern for DuckDB's `ESCAPE '\\'`. Hive's backslash escapes only % and _."""
    return re.sub(r"\\(?![%_])", r"\\\\", pattern)
