"""Functions of arrays, maps and structs, and those that turn them into rows."""

from mrjobs.errors import UserError
from mrjobs.sql.hive import nested, patterns
from mrjobs.sql.hive.casts import expect, refuse_chars, unify
from mrjobs.sql.hive.constants import constant_number, constant_text
from mrjobs.sql.hive.functions.registry import TABLE_FUNCTIONS, family, function
from mrjobs.sql.hive.refusals import Unsupported, refuse_value
from mrjobs.sql.hive.types import BOOLEAN, INT, STRING, STRINGS, array_of
from mrjobs.sql.hive.values import Value, combine, compute, listed, text_constant


def _of_kind(value: Value, *kinds: str) -> Value:
    if value.type.name not in kinds:
        raise Unsupported(f"a {value.type} in place of {' or '.join(f'{k}<>' for k in kinds)}")
    return value


@function("array")
def array(*values: Value) -> Value:
    refuse_chars(*values)
    items = unify(list(values), "an array")
    kind = array_of(items[0].type if items else STRING)
    return combine(f"[{listed(items)}]::{kind.duckdb}", kind, items)


@function("map")
def _map(*parts: Value) -> Value:
    if len(parts) % 2 or not parts or any(key.type.parts for key in parts[::2]):
        raise Unsupported("a map that is not of simple keys, each followed by its value,")
    refuse_chars(*parts)
    keys, values = (unify(list(parts[i::2]), "a map") for i in (0, 1))
    refusal = refuse_value("a map with the key", "'NULL'")
    keys = [compute(f"coalesce(@0, {refusal})", key.type, key) for key in keys]
    return nested.mapped(array(*map(nested.pair, keys, values)), last_wins=True)


@function("named_struct")
def _named_struct(*parts: Value) -> Value:
    if len(parts) % 2 or not parts:
        raise UserError("named_struct takes a name and a value for each field.")
    names = [constant_text(name, "a field's name") for name in parts[::2]]
    refuse_chars(*parts[1::2])
    return nested.packed(list(zip(names, parts[1::2], strict=True)))


@function("struct")
def _struct(first: Value, *rest: Value) -> Value:
    refuse_chars(first, *rest)
    return nested.packed([(f"col{i}", value) for i, value in enumerate((first, *rest), 1)])


@function("[]")
def _item(whole: Value, index: Value) -> Value:
    if _of_kind(whole, "array", "map").type.name == "map":
        key, value = whole.type.parts
        return compute("(@0)[@1]", value, whole, expect(index, key))
    template = "if(@1 < 0, NULL, (@0)[@1::bigint + 1])"
    return compute(template, whole.type.parts[0], whole, expect(index, INT))


@function(".")
def _field(whole: Value, name: Value) -> Value:
    if whole.type.name == "array" and whole.type.parts[0].fields:
        return nested.transformed(whole, lambda item: _field(item, name))
    if name.literal not in whole.type.fields:
        raise UserError(f"there is no field {name.literal} in {whole.type}.")
    return nested.field(whole, str(name.literal))


@function("size")
def _size(whole: Value) -> Value:
    count = {"map": "cardinality(@0)", "array": "len(@0)", "void": "@0"}
    return compute(f"coalesce({count[_of_kind(whole, *count).type.name]}::int, -1)", INT, whole)


@function("sort_array")
def _sort_array(items: Value) -> Value:
    kind = _of_kind(items, "array").type.parts[0]
    if not kind.parts:
        return compute("list_sort(@0, 'ASC', 'NULLS FIRST')", items.type, items)
    if not kind.fields or any(part.parts for part in kind.parts):
        raise Unsupported(f"sorting {items.type}")

    def key(struct: Value) -> Value:
        """Hive puts NULL first, and DuckDB last inside a struct."""
        parts = [f"{part.sql} IS NOT NULL, {part.sql}" for part in nested.fields(struct)]
        return struct.at(f"row({struct.sql} IS NOT NULL, {', '.join(parts)})")

    def in_order(array: Value) -> Value:
        keys = nested.transformed(array, key)
        return array.at(f"list_select({array.sql}, list_grade_up({keys.sql}))")

    return nested.unless_null(items, in_order)


@function("array_contains")
def _array_contains(items: Value, wanted: Value) -> Value:
    wanted = expect(wanted, _of_kind(items, "array").type.parts[0])
    return compute("coalesce(list_contains(@0, @1), false)", BOOLEAN, items, wanted)


@family({"map_keys": "keys", "map_values": "values"})
def _side(side: str, mapping: Value) -> Value:
    keys, values = _of_kind(mapping, "map").type.parts
    kind = array_of(keys if side == "keys" else values)
    return compute(f"coalesce(map_{side}(@0), [])", kind, mapping)


@function("str_to_map")
def _str_to_map(source: Value, between: Value | None = None, within: Value | None = None) -> Value:
    marks = [between or text_constant(","), within or text_constant(":")]
    outer, inner = (patterns.translate(constant_text(mark, "a delimiter")) for mark in marks)
    if any(mark.matches_nothing or mark.anchored or mark.groups for mark in (outer, inner)):
        raise Unsupported("a delimiter that is empty, or has ^, $ or a group,")

    def pair(entry: Value) -> Value:
        key = compute("regexp_split_to_array(@0, @1)[1]", STRING, entry, text_constant(inner.re2))
        after = text_constant(f"(?s)(?:{inner.re2})(.*)")
        return nested.pair(key, compute("regexp_extract_all(@0, @1, 1)[1]", STRING, entry, after))

    # Java's split drops empty strings at the end.
    trimmed = "regexp_split_to_array(regexp_replace(@0, '(?:' || @1 || ')+$', ''), @1)"
    empty = "@0 IS NULL OR regexp_full_match(@0, '(?:' || @1 || ')+')"
    arguments = expect(source, STRING), text_constant(outer.re2)
    parts = compute(f"if({empty}, [], {trimmed})", STRINGS, *arguments)
    return nested.mapped(nested.transformed(parts, pair), last_wins=True)


def _explode(whole: Value) -> list[tuple[str, Value]]:
    is_map = _of_kind(whole, "array", "map").type.name == "map"
    return _inline(nested.entries(whole)) if is_map else [("col", whole)]


def _posexplode(items: Value) -> list[tuple[str, Value]]:
    places = compute("range(len(@0))::int[]", array_of(INT), _of_kind(items, "array"))
    return [("pos", places), ("val", items)]


def _inline(structs: Value) -> list[tuple[str, Value]]:
    names = _of_kind(structs, "array").type.parts[0].fields
    if not names:
        raise Unsupported(f"{structs.type} in place of an array of structs")
    return [(name, _field(structs, text_constant(name))) for name in names]


def _stack(count: Value, first: Value, *rest: Value) -> list[tuple[str, Value]]:
    rows, values = constant_number(count, "a number of rows"), [first, *rest]
    if rows < 1 or len(values) % rows:  # Hive fills a short last row from the row before
        raise Unsupported(f"{rows} rows from {len(values)} values", "Fill the last row with NULL.")
    width = len(values) // rows
    return [(f"col{i}", array(*values[i::width])) for i in range(width)]


TABLE_FUNCTIONS.update(explode=_explode, posexplode=_posexplode, inline=_inline, stack=_stack)
