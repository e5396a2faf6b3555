"""Comparisons, tests and choices."""

from mrjobs.sql.hive.casts import chosen, expect, unify
from mrjobs.sql.hive.functions.registry import FUNCTIONS, declare, family, function
from mrjobs.sql.hive.operators import comparable
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.types import BOOLEAN, STRING
from mrjobs.sql.hive.values import Value, combine, compute, listed

_COMPARISONS = {symbol: symbol for symbol in ("=", "<>", "<", "<=", ">", ">=", "is distinct from")}
_TESTS = [f"is {no}{word}" for no in ("", "not ") for word in ("null", "true", "false")]

declare("not", "NOT @0", BOOLEAN, BOOLEAN)
FUNCTIONS["if"] = lambda condition, then, otherwise: _case(condition, then, otherwise)
FUNCTIONS["nvl"] = lambda value, otherwise: _coalesce(value, otherwise)


@family({name: test for test in _TESTS for name in (test, test.replace(" ", ""))})
def _test(test: str, value: Value) -> Value:
    return compute(f"@0 {test}", BOOLEAN, value if "null" in test else expect(value, BOOLEAN))


@family(_COMPARISONS | {"<=>": "is not distinct from"})
def _compare(symbol: str, left: Value, right: Value) -> Value:
    return compute(f"@0 {symbol} @1", BOOLEAN, *comparable([left, right], symbol))


@family({"and": "AND", "or": "OR"})
def _connect(word: str, *conditions: Value) -> Value:
    sql = f" {word} ".join(expect(condition, BOOLEAN).sql for condition in conditions)
    return combine(f"({sql})", BOOLEAN, conditions)


@function("between")
def _between(subject: Value, low: Value, high: Value) -> Value:
    template = "@0 BETWEEN @1 AND @2"
    if low.literal is None or high.literal is None:
        # One NULL bound makes the whole test NULL in Hive.
        template = f"if(@1 IS NULL OR @2 IS NULL, NULL, {template})"
    return compute(template, BOOLEAN, *comparable([subject, low, high], "between"))


@function("in")
def _in(subject: Value, *items: Value) -> Value:
    if subject.type == STRING and {item.type.is_numeric for item in items} == {True, False}:
        raise Unsupported("a list of both strings and numbers", "Cast them to one type.")
    subject, *choices = comparable([subject, *items], "in")
    return combine(f"({subject.sql} IN ({listed(choices)}))", BOOLEAN, [subject, *choices])


@function("case")
def _case(*parts: Value) -> Value:
    """Tests and results take turns, and the default comes last."""
    tests = [expect(test, BOOLEAN) for test in parts[:-1:2]]
    choices = [*parts[1::2], parts[-1]]
    *results, default = unify(choices, "a choice")
    cases = " ".join(f"WHEN {t.sql} THEN {r.sql}" for t, r in zip(tests, results, strict=True))
    return chosen(combine(f"(CASE {cases} ELSE {default.sql} END)", default.type, parts), choices)


@function("coalesce")
def _coalesce(first: Value, *rest: Value) -> Value:
    values = unify([first, *rest], "a choice")
    return chosen(combine(f"coalesce({listed(values)})", values[0].type, values), [first, *rest])


@function("nullif")
def _nullif(value: Value, unwanted: Value) -> Value:
    if value.type != unwanted.type and not (value.type.is_numeric and unwanted.type.is_numeric):
        raise Unsupported(f"comparing {value.type} with {unwanted.type}", "Cast them to one type.")
    compared = comparable([value, unwanted], "=")
    return chosen(compute("if(@0 = @1, NULL, @2)", value.type, *compared, value), [value])


@family({"greatest": "max", "least": "min"})
def _extreme(name: str, first: Value, second: Value, *rest: Value) -> Value:
    values = comparable([value.unfolded or value for value in (first, second, *rest)], name)
    if any(value.sized for value in values):
        raise Unsupported("a char or varchar", "Cast it to string.")
    kind = values[0].type
    items = combine(f"[{listed(values)}]", kind, values)
    return compute(f"if(list_count(@0) = len(@0), list_{name}(@0), NULL)", kind, items)
