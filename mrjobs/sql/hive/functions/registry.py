"""How a function is declared and called."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import partial
from inspect import signature
from typing import TypeVar

from mrjobs.errors import UserError
from mrjobs.sql.hive.casts import expect
from mrjobs.sql.hive.refusals import USE_HIVE, Unsupported
from mrjobs.sql.hive.types import Type
from mrjobs.sql.hive.values import Value, compute

T = TypeVar("T")
Function = Callable[..., Value]
# Gives each column's name, and an array of its values.
TableFunction = Callable[..., list[tuple[str, Value]]]
FUNCTIONS: dict[str, Function] = {}
TABLE_FUNCTIONS: dict[str, TableFunction] = {}


def call(name: str, arguments: list, known: Mapping[str, Callable[..., T]], implicit: int = 0) -> T:
    """Translate a call. The first `implicit` arguments are ours, and not the user's."""
    if name not in known:
        near = get_close_matches(name, known, 1, 0.85)
        advice = f"Did you mean {near[0]}? If not: {USE_HIVE}" if near else ""
        raise Unsupported(f"the function {name}", advice)
    try:
        signature(known[name]).bind(*arguments)
    except TypeError:
        raise Unsupported(f"{name} with {len(arguments) - implicit} argument(s)") from None
    try:
        return known[name](*arguments)
    except Unsupported as refusal:
        raise UserError(f"in {name}(): {refusal}" if name.isidentifier() else refusal) from None


def function(*names: str) -> Callable[[Function], Function]:
    """Make the decorated function the translation of the Hive functions with these names."""

    def register(translate: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(names, translate))
        return translate

    return register


def family(variants: Mapping[str, object]) -> Callable[[Function], Function]:
    """As `function`, for names that differ in one thing, which comes as the first argument."""

    def register(translate: Function) -> Function:
        FUNCTIONS.update({name: partial(translate, each) for name, each in variants.items()})
        return translate

    return register


def declare(names: str, template: str, result: Type, *parameters: Type | Function) -> None:
    """Add a function that one template translates, under each of the `names`.

    A parameter is a type, or a function that checks and converts its argument. Declare a name
    again to let it take another number of arguments.
    """
    other_form = FUNCTIONS.get(names.split()[0])

    @function(*names.split())
    def translate(*arguments: Value) -> Value:
        if len(arguments) != len(parameters):
            if other_form:
                return other_form(*arguments)
            raise Unsupported(f"a call with {len(arguments)} argument(s)")
        pairs = zip(arguments, parameters, strict=True)
        operands = [expect(a, p) if isinstance(p, Type) else p(a) for a, p in pairs]
        return compute(template, result, *operands)
