"""Parses expressions and types."""

import re
from abc import ABC, abstractmethod
from decimal import Decimal

from mrjobs.errors import UserError
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.syntax.tokens import Tokens
from mrjobs.sql.hive.syntax.tree import (
    Call,
    Cast,
    Expression,
    Ordered,
    Query,
    Reference,
    Star,
    Subquery,
    Window,
)
from mrjobs.sql.hive.types import (
    BOOLEAN,
    DOUBLE,
    INTEGER_BITS,
    MAX_PRECISION,
    Type,
    array_of,
    map_of,
    struct_of,
)
from mrjobs.sql.hive.values import NULL, Value, decimal_constant, text_constant, whole_constant

# From the loosest to the tightest. IS NULL is tighter still: `a + b is null` tests b.
_ARITHMETIC = [["|"], ["&"], ["||"], ["+", "-"], ["*", "/", "%", "div"], ["^"]]
_LEVELS = {symbol: level for level, symbols in enumerate(_ARITHMETIC) for symbol in symbols}
_EQUALITY = {"=": "=", "==": "=", "<>": "<>", "!=": "<>", "<=>": "<=>"}
_EQUALITY |= {"is not distinct from": "<=>", "is distinct from": "is distinct from"}
_TESTS = ("is null", "is not null", "is true", "is not true", "is false", "is not false")
_UNITS = ("year", "month", "day", "hour", "minute", "second")
_PLAIN_TYPES = {*INTEGER_BITS, "float", "double", "boolean", "string", "date", "timestamp"}
_SPELLINGS = {"integer": "int", "numeric": "decimal", "dec": "decimal"}
_SUFFIXES = {"Y": "tinyint", "S": "smallint", "L": "bigint"}
_RESERVED_FUNCTIONS = ("if", "array", "floor", "grouping", "current_date", "current_timestamp")


class ExpressionParser(Tokens, ABC):
    @abstractmethod
    def query(self) -> Query: ...

    def sees_query(self) -> bool:
        return bool(self.sees("( select", "( from", "( with"))

    def expression(self, joined_by: str = "or") -> Expression:
        parts: list[Expression] = []
        while not parts or self.take(joined_by):
            parts.append(self.expression("and") if joined_by == "or" else self._negation())
        return Call(joined_by, parts) if parts[1:] else parts[0]

    def _negation(self) -> Expression:
        if self.take("not", "!"):
            return Call("not", [self._negation()])
        left = self._comparison()
        while symbol := self.take(*_EQUALITY):
            left = Call(_EQUALITY[symbol], [left, self._comparison()])
        return left

    def _comparison(self) -> Expression:
        if self.take("exists"):
            return Subquery(self.bracketed(self.query), "exists")
        left = self._arithmetic()
        if symbol := self.take("<=", ">=", "<", ">"):
            return Call(symbol, [left, self._arithmetic()])
        negated = self.take("not", "!")
        word = (self.expect if negated else self.take)("like", "rlike", "regexp", "in", "between")
        test: Expression
        if not word:
            return left
        if word == "in" and self.sees_query():
            test = Subquery(self.bracketed(self.query), "in", left)
        elif word == "in":
            test = Call("in", [left, *self.bracketed_list(self.expression)])
        else:
            self.refuse("any", "all")
            test = Call(word, [left, self._arithmetic()])
            if word == "between" and self.expect("and"):
                test.arguments.append(self._arithmetic())
        return Call("not", [test]) if negated else test

    def _arithmetic(self, lowest: int = 0) -> Expression:
        left = self._signed()
        if test := self.take(*_TESTS):
            left = Call(test, [left])
        while self.peek().kind != "name" and _LEVELS.get(self.peek().text, -1) >= lowest:
            symbol = self.next().text
            left = Call(symbol, [left, self._arithmetic(_LEVELS[symbol] + 1)])
        return left

    def _signed(self) -> Expression:
        if sign := self.take("-", "+", "~"):
            operand = self._signed()
            return operand if sign == "+" else Call(sign.replace("-", "negative"), [operand])
        value = self._atom()
        while opener := self.take("[", "."):
            if opener == "[":
                value = Call("[]", [value, self.expression()])
                self.expect("]")
            elif isinstance(value, Reference):
                value = Reference([*value.path, self.name()])
            else:
                value = Call(".", [value, text_constant(self.name())])
        return value

    def _atom(self) -> Expression:
        token = self.peek()
        if token.kind in ("number", "string"):
            value = self._literal()
            return self._interval(value) or value
        if self.sees_query():
            return Subquery(self.bracketed(self.query))
        if self.sees("("):
            items = self.bracketed_list(self.expression)
            if isinstance(items[0], Value) and not items[1:]:
                return self._interval(items[0]) or items[0]
            return Call("struct", items) if items[1:] else items[0]
        if word := self.take("null", "true", "false"):
            return NULL if word == "null" else Value(word, BOOLEAN, constant=True)
        if self.take("case"):
            return self._case()
        if self.sees("cast (", "extract ("):
            return self.bracketed(self._cast if self.next().text == "cast" else self._extract)
        if self.take("interval"):
            amount = self.bracketed(self.expression) if self.sees("(") else self._literal()
            if interval := self._interval(amount):
                return interval
            raise self.mistake("a unit from year to second")
        if token.text in ("date", "timestamp") and self.peek(1).kind == "string":
            kind = self.type()
            return Cast(text_constant(self.string()), kind)
        if self.sees("(", ahead=1) and token.kind == "word" and token.text in _PLAIN_TYPES:
            self.next()
            return Cast(self.bracketed(self.expression), Type(token.text))
        if self.sees("(", ahead=1):
            return self.call()
        if word := self.take("current_date", "current_timestamp"):
            return Call(word, [])
        if token.kind not in ("word", "name"):
            raise self.mistake("a value")
        return Reference([self.name()])

    def _cast(self) -> Expression:
        value = self.expression()
        self.expect("as")
        return Cast(value, self.type())

    def _extract(self) -> Expression:
        part = self.expect(*_UNITS, "quarter", "week", "dayofweek")
        self.expect("from")
        return Call("weekofyear" if part == "week" else part, [self.expression()])

    def _literal(self) -> Value:
        if self.peek().kind == "number":
            return _number(self.next().text)
        text = self.string()
        while self.peek().kind == "string":
            text += self.string()
        return text_constant(text)

    def _interval(self, amount: Expression) -> Call | None:
        """After a literal a unit is never an alias: `30 days` is an interval."""
        unit = self.take("year to month", "day to second", *_UNITS, *(f"{u}s" for u in _UNITS))
        return Call("interval", [amount, text_constant(unit.removesuffix("s"))]) if unit else None

    def _case(self) -> Call:
        subject = None if self.sees("when") else self.expression()
        parts: list[Expression] = []
        while self.take("when") if parts else self.expect("when"):
            test = self.expression()
            self.expect("then")
            parts += [Call("=", [subject, test]) if subject else test, self.expression()]
        parts.append(self.after("else", self.expression) or NULL)
        self.expect("end")
        return Call("case", parts)

    def call(self) -> Call:
        self.refuse("transform", "binary")
        call = Call(self.take(*_RESERVED_FUNCTIONS) or self.name(), [])
        self.expect("(")
        call.distinct = self.take("distinct", "all") == "distinct"
        if not self.sees(")"):
            call.arguments = self.several(lambda: self.star() or self.expression())
        if call.name == "substring" and self.take("from"):  # as standard SQL and TPC-H write it
            call.arguments.append(self.expression())
            call.arguments += [self.expression()] if self.take("for") else []
        if self.sees("as", "to", "from"):
            raise Unsupported(f"the function {call.name} with {self.peek().text.upper()}")
        self.expect(")")
        call.window = self.after("over", self.window)
        return call

    def star(self) -> Star | None:
        if self.sees_name() and self.sees(". *", ahead=1):
            star = Star(self.name())
            self.expect(". *")
            return star
        return Star() if self.take("*") else None

    def window(self) -> Window:
        if not self.take("("):
            return Window(self.name())
        window = Window(self.name() if self.sees_name() and not self.sees("by", ahead=1) else "")
        if word := self.take("partition by", "distribute by", "cluster by"):
            window.partition = self.keys()
            window.order = [Ordered(key) for key in window.partition if word == "cluster by"]
        if self.take("order by", "sort by"):
            window.order = self.several(self.ordered)
        if unit := self.take("rows", "range"):
            between = self.take("between")
            start = self._bound()
            end = self._bound() if between and self.expect("and") else "current row"
            window.frame = f"{unit} between {start} and {end}"
        self.expect(")")
        return window

    def _bound(self) -> str:
        if self.take("current row"):
            return "current row"
        distance = self.take("unbounded") or self.whole_number()
        if not distance:
            raise UserError("Hive takes no frame of 0 rows. Write `current row`.")
        return f"{distance} {self.expect('preceding', 'following')}"

    def keys(self) -> list[Expression]:
        """Expressions, which may stand in one pair of brackets."""
        keys = self.several(self.expression)
        return unpacked(keys[0]) if len(keys) == 1 else keys

    def ordered(self) -> Ordered:
        key, descending = self.expression(), self.take("asc", "desc") == "desc"
        nulls = self.take("nulls first", "nulls last")
        return Ordered(key, descending, nulls == "nulls first" if nulls else not descending)

    def type(self) -> Type:
        if self.peek().kind != "word":
            raise self.mistake("a type, such as string or bigint,")
        name = self.next().text
        name = _SPELLINGS.get(name, name)
        if name in _PLAIN_TYPES:
            self.take("precision")
            self.refuse("with local time zone")
            return Type(name)
        if name in ("array", "map", "struct"):
            return self._nested_type(name)
        if name not in ("decimal", "varchar", "char"):
            raise Unsupported(f"the type {name}")
        sizes = self.bracketed_list(self.whole_number) if self.sees("(") else []
        if name == "decimal" and len(sizes) <= 2:
            precision, scale = [*sizes, *(10, 0)[len(sizes) :]]
            if scale <= precision and 0 < precision <= MAX_PRECISION:
                return Type(name, precision, scale)
        elif len(sizes) == 1 and 0 < sizes[0] < (2**8 if name == "char" else 2**16):
            return Type(name, sizes[0])
        raise UserError(f"Hive's {name} needs a size, such as varchar(20) or decimal(38,2).")

    def _nested_type(self, name: str) -> Type:
        def field() -> tuple[str, Type]:
            label = self.name() if name == "struct" else ""
            if label:
                self.expect(":")
            kind = self.type()
            if kind.name == "char":
                raise Unsupported(f"a char inside {name}<>", "Use string.")
            self.after("comment", self.string)
            return label, kind

        self.expect("<")
        fields = self.several(field)
        self.expect(">")
        parts = [kind for _, kind in fields]
        if name == "struct":
            return struct_of(fields)
        if name == "array" and len(parts) == 1:
            return array_of(*parts)
        if name == "map" and len(parts) == 2 and not parts[0].parts:
            return map_of(*parts)
        raise UserError("write array<TYPE> or map<KEY,VALUE>, where KEY is a simple type.")


def unpacked(node: Expression) -> list[Expression]:
    """The members of `(a, b)`."""
    return node.arguments if isinstance(node, Call) and node.name == "struct" else [node]


def _number(text: str) -> Value:
    digits = text.rstrip("LSYlsyBbDd")
    suffix = text[len(digits) :]
    if suffix == "BD":
        return decimal_constant(Decimal(digits))
    if suffix.upper() == "D" or not suffix and re.search("[eE]", digits):
        return Value(f"('{digits}'::double)", DOUBLE, constant=True)
    is_whole = digits.isdigit() and len(digits) < 40
    if not suffix:
        fits = is_whole and int(digits) < 2**63
        return whole_constant(int(digits)) if fits else decimal_constant(Decimal(digits))
    kind = _SUFFIXES.get(suffix)
    if not (kind and is_whole and int(digits) < 2 ** (INTEGER_BITS[kind] - 1)):
        raise UserError(f"{text} is not a number.")
    return Value(f"({digits}::{kind})", Type(kind), int(digits), constant=True)
