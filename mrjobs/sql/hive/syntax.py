"""Parses one statement with sqlglot, holding it to Hive's own lexical rules."""

import logging
import re

from sqlglot import exp
from sqlglot.dialects.hive import Hive
from sqlglot.errors import ParseError, TokenError
from sqlglot.parser import Parser
from sqlglot.parsers.hive import HiveParser
from sqlglot.tokens import Token, TokenType

from mrjobs.errors import UserError
from mrjobs.sql.hive.values import USE_HIVE, Unsupported

# Hive takes these as names only between backticks.
RESERVED = frozenset(
    """all alter and array as authorization between bigint binary boolean both by case cast char
    column commit conf constraint create cross cube current current_date current_timestamp cursor
    database date decimal delete describe distinct double drop else end exchange exists extended
    external extract false fetch float floor following for foreign from full function grant group
    grouping having if import in inner insert int integer intersect interval into is join lateral
    left less like local macro more none not null numeric of on only or order out outer over
    partition percent preceding precision preserve primary procedure range reads reduce references
    regexp revoke right rlike rollback rollup row rows select set smallint start table tablesample
    then time timestamp to transform trigger true truncate unbounded union uniquejoin update user
    using values varchar when where window with""".split()  # noqa: SIM905
)
_TYPE_WORDS = {"tinyint", "smallint", "int", "integer", "bigint", "float", "double", "decimal"}
_TYPE_WORDS |= {"numeric", "string", "varchar", "boolean", "date", "timestamp", "double precision"}
_BARE_POINT = re.compile(r"(?<![\w`])\.\d")
_ESCAPES = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a"}
_ESCAPES |= {"%": r"\%", "_": r"\_"}

# sqlglot logs a warning for each statement it does not know; those are refused by name instead.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


class _Parser(HiveParser):
    """Leaves each call as it was written. sqlglot would rewrite many into other functions."""

    FUNCTIONS = {}
    FUNCTION_PARSERS = {"CAST": HiveParser.FUNCTION_PARSERS["CAST"]}
    NO_PAREN_FUNCTION_PARSERS = {"CASE": HiveParser.NO_PAREN_FUNCTION_PARSERS["CASE"]}

    def _parse_primary(self) -> exp.Expr | None:
        node = super()._parse_primary()
        if isinstance(node, exp.Paren):
            node.meta["written"] = True
        return node

    def _parse_types(self, *arguments, **options):  # type: ignore[no-untyped-def]
        """Remember a type's name if it is another database's, such as `text` or `long`."""
        word = self._curr.text if self._curr else ""
        is_suffix = word in ("Y", "S", "L", "D") and self._prev.token_type == TokenType.DCOLON
        # Not HiveParser's own, which turns varchar(n) into string.
        node = Parser._parse_types(self, *arguments, **options)
        if isinstance(node, exp.DataType) and word.lower() not in _TYPE_WORDS and not is_suffix:
            node.meta["spelled"] = word.lower()
        return node


def parse(statement: str) -> exp.Expr:
    dialect = Hive()
    try:
        tokens = dialect.tokenize(statement)
        for token in tokens:
            _apply_hive_rules(token, statement)
        (tree,) = _Parser(dialect=dialect).parse(tokens, statement)
    except TokenError:
        raise UserError("a quote or a comment is not closed.") from None
    except ParseError as error:
        near = error.errors[0].get("highlight") if error.errors else statement[:20]
        raise UserError(
            f"cannot parse the statement near {near!r}. If it is valid HiveQL: {USE_HIVE}"
        ) from None
    assert tree is not None
    for brackets in list(tree.find_all(exp.Paren)):
        # sqlglot adds some to record its own grouping, which is not always Hive's.
        if "written" not in brackets.meta:
            brackets.replace(brackets.this)
    for name in tree.find_all(exp.Identifier):
        call = name.find_ancestor(exp.Anonymous)
        if call and isinstance(name.parent, exp.Alias) and name.parent.parent is call:
            raise Unsupported(f"the function {call.name.lower()} with AS")
        if not name.quoted and name.name.lower() in RESERVED:
            raise UserError(f"{name.name} is a reserved word in Hive. Write it as `{name.name}`.")
    return tree


def _apply_hive_rules(token: Token, statement: str) -> None:
    source = statement[token.start : token.end + 1]
    if token.token_type == TokenType.STRING and source[:1] in ("'", '"'):
        token.text = unescape(source[1:-1])
    elif token.token_type == TokenType.DOT and _BARE_POINT.match(statement, token.start):
        raise UserError("Hive needs a digit before a decimal point: write 0.5, not .5.")
    elif token.token_type == TokenType.DCOLON and source == "::":
        raise UserError("Hive has no `::`. Write cast(VALUE as TYPE).")


def unescape(literal: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if escape[1] or escape[2]:
            return chr(int(escape[1], 16) if escape[1] else int(escape[2], 8))
        return _ESCAPES.get(escape[3], escape[3])

    text = re.sub(r"(?s)\\(?:u([0-9a-fA-F]{4})|([01][0-7]{2})|(.))", character, literal)
    # An emoji is escaped as two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def unsupported(node: exp.Expr) -> Unsupported:
    text = " ".join(node.sql("hive").split()) or node.key
    return Unsupported(f"`{text if len(text) <= 60 else text[:57] + '...'}`")


def only(node: exp.Expr, *understood: str) -> None:
    """Refuse a node with a part that its translation would otherwise drop."""
    for name, part in node.args.items():
        if part and name not in understood:
            first = part[0] if isinstance(part, list) else part
            if isinstance(first, exp.Expr) and name in ("distribute", "sort", "cluster"):
                raise Unsupported(f"{name} by")
            words = first if isinstance(first, str) else name.strip("_").replace("_", " ")
            clause = re.sub(r"\B(?=[A-Z])", " ", type(node).__name__.removesuffix("Property"))
            raise Unsupported(f"`{words}` in {clause.upper()}")


def table_name(node: exp.Expr) -> str:
    if not isinstance(node, exp.Table) or not isinstance(node.this, exp.Identifier):
        raise unsupported(node)
    only(node, "this", "alias", "db")
    if node.db.lower() not in ("", "default"):
        raise Unsupported(f"the database {node.db}")
    return node.name.lower()
