"""Cuts a statement into tokens, and reads them one by one."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from mrjobs.errors import UserError
from mrjobs.sql.hive.refusals import USE_HIVE, Unsupported

T = TypeVar("T")

# Hive takes these as names only between backticks. Hive 3 adds `time`, which AWS's samples use.
RESERVED = frozenset(
    """all alter and array as authorization between bigint binary boolean both by case cast char
    column commit conf constraint create cross cube current current_date current_timestamp cursor
    database date decimal delete describe distinct double drop else end exchange exists extended
    external extract false fetch float floor following for foreign from full function grant group
    grouping having if import in inner insert int integer intersect interval into is join lateral
    left less like local macro more none not null numeric of on only or order out outer over
    partition percent preceding precision preserve primary procedure range reads reduce references
    regexp revoke right rlike rollback rollup row rows select set smallint start table tablesample
    then timestamp to transform trigger true truncate unbounded union uniquejoin update user
    using values varchar when where window with""".split()  # noqa: SIM905
)
_TOKEN = re.compile(
    r"""\s*(?: (?P<string>'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+") | `(?P<name>(?:[^`]|``)+)`
    | (?P<number>(?>\d+(?:\.\d*)?(?:[eE][+-]?\d+)?)(?:[LSYlsy]|[Bb]?[Dd])?(?!\w))
    | (?P<word>\w+) | (?P<symbol><=>|<=|>=|<>|!=|==|\|\||\S) )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPES = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a"}
_ESCAPES |= {"%": r"\%", "_": r"\_"}
_TRAPS = {
    r"::": "Hive has no `::`. Write cast(VALUE as TYPE).",
    r"\.\d": "Hive needs a digit before a decimal point: write 0.5, not .5.",
    r"['\"`]$": "a quote is not closed.",
    r"[‘’“”]": "that is a typographic quote. Type a plain ' in its place.",
}


class Token(NamedTuple):
    kind: str  # string, name (between backticks), number, word, symbol or end
    text: str  # words and names are in lower case
    start: int


class Tokens:
    """A statement's tokens, and how far they have been read."""

    def __init__(self, statement: str) -> None:
        self.statement = statement
        self.position = 0
        self._tokens = []
        for found in _TOKEN.finditer(statement.rstrip()):
            kind = str(found.lastgroup)
            text = found[kind].lower() if kind in ("word", "name") else found[kind]
            self._tokens.append(Token(kind, text, found.start(kind) - (kind == "name")))
        self._words = [t.text if t.kind in ("word", "symbol") else "" for t in self._tokens]

    def peek(self, ahead: int = 0) -> Token:
        if self.position + ahead < len(self._tokens):
            return self._tokens[self.position + ahead]
        return Token("end", "", len(self.statement))

    def next(self) -> Token:
        self.position += 1
        return self.peek(-1)

    def sees(self, *phrases: str, ahead: int = 0) -> str:
        """The first of these phrases of words or symbols that comes next, or ''."""
        for phrase in phrases:
            words, start = phrase.split(), self.position + ahead
            if self._words[start : start + len(words)] == words:
                return phrase
        return ""

    def take(self, *phrases: str) -> str:
        """As `sees`, and move past the phrase."""
        found = self.sees(*phrases)
        self.position += len(found.split())
        return found

    def expect(self, *phrases: str) -> str:
        if found := self.take(*phrases):
            return found
        raise self.mistake(" or ".join(f"`{phrase}`" for phrase in phrases))

    def refuse(self, *phrases: str) -> None:
        """Name a feature of Hive that is not here, if it comes next."""
        if found := self.take(*phrases):
            raise Unsupported(found.rstrip(" (").upper())

    def sees_name(self, ahead: int = 0) -> bool:
        token = self.peek(ahead)
        return token.kind == "name" or token.kind == "word" and token.text not in RESERVED

    def name(self) -> str:
        if self.sees_name():
            return self.next().text.replace("``", "`")
        token = self.peek()
        if token.kind == "word" and token.text not in ("from", "where", "select", "join", "on"):
            raise UserError(f"{token.text} is a reserved word in Hive. Write it as `{token.text}`.")
        raise self.mistake("a name")

    def string(self) -> str:
        if self.peek().kind != "string":
            raise self.mistake("text in quotes")
        return unescape(self.next().text[1:-1])

    def whole_number(self) -> int:
        if self.peek().kind != "number" or not self.peek().text.isdigit():
            raise self.mistake("a whole number")
        return int(self.next().text)

    def after(self, phrase: str, read: Callable[[], T]) -> T | None:
        """Read an optional clause that starts with `phrase`."""
        return read() if self.take(phrase) else None

    def several(self, read: Callable[[], T]) -> list[T]:
        items = [read()]
        while self.take(","):
            items.append(read())
        return items

    def bracketed(self, read: Callable[[], T]) -> T:
        self.expect("(")
        inside = read()
        self.expect(")")
        return inside

    def bracketed_list(self, read: Callable[[], T]) -> list[T]:
        return self.bracketed(lambda: self.several(read))

    def pairs(self, key: Callable[[], str], between: str, value: Callable[[], T]) -> dict[str, T]:
        """Several of a kind, such as `a = 1, b = 2`."""
        found = self.several(lambda: (key(), self.expect(between), value()))
        return {name: item for name, _, item in found}

    def finish(self) -> None:
        if self.peek().kind != "end":
            raise self.mistake("a `;`")

    def mistake(self, wanted: str) -> UserError:
        token = self.peek()
        rest = self.statement[token.start :]
        for pattern, advice in _TRAPS.items():
            if token.kind == "symbol" and re.match(pattern, rest[: 1 + (token.text in ":.")]):
                return UserError(advice)
        before = " ".join(self.statement[: token.start].split()[-2:])[-30:]
        place = f"near {' '.join(rest.split()[:3])[:30]!r}" if rest else "at its end"
        after = f" after {before!r}" if before else ""
        return UserError(
            f"cannot parse the statement {place}: expected {wanted}{after}. "
            f"If it is valid HiveQL: {USE_HIVE}"
        )


def unescape(literal: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if escape[1] or escape[2]:
            return chr(int(escape[1], 16) if escape[1] else int(escape[2], 8))
        return _ESCAPES.get(escape[3], escape[3])

    text = re.sub(r"(?s)\\(?:u([0-9a-fA-F]{4})|([01][0-7]{2})|(.))", character, literal)
    # An emoji is escaped as two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
