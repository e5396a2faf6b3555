"""Builds and takes apart arrays, maps and structs."""

from collections.abc import Callable

from mrjobs.sql.hive.types import Type, array_of, map_of, struct_of
from mrjobs.sql.hive.values import NULL, Value, combine, is_plain, let, quote, variable_for


def transformed(array: Value, change: Callable[[Value], Value]) -> Value:
    """An array of what `change` makes of each item."""
    item = variable_for(array.sql)
    changed = change(Value(item, array.type.parts[0]))
    sql = f"list_transform({array.sql}, lambda {item}: {changed.sql})"
    return combine(sql, array_of(changed.type), [array])


def field(struct: Value, name: str) -> Value:
    kind = struct.type.parts[struct.type.fields.index(name)]
    return combine(f"struct_extract({struct.sql}, {quote(name)})", kind, [struct])


def fields(struct: Value) -> list[Value]:
    return [field(struct, name) for name in struct.type.fields]


def packed(named: list[tuple[str, Value]]) -> Value:
    kind = struct_of([(name, value.type) for name, value in named])
    values = [value for _, value in named]
    pairs = zip(kind.fields, values, strict=True)
    inside = ", ".join(f'"{name}" := {value.sql}::{value.type.duckdb}' for name, value in pairs)
    return combine(f"struct_pack({inside})", kind, values)


def pair(key: Value, value: Value) -> Value:
    return packed([("key", key), ("value", value)])


def entries_of(kind: Type) -> Type:
    """The array of (key, value) that stands for a map."""
    return array_of(struct_of(list(zip(("key", "value"), kind.parts, strict=True))))


def unless_null(value: Value, build: Callable[[Value], Value]) -> Value:
    """What `build` makes of a value, which is computed only once. NULL stays NULL."""
    name = value.sql if is_plain(value.sql) else variable_for(value.sql)
    built = build(value.at(name))
    sql = let(value.sql, lambda _: f"if({name} IS NULL, NULL, {built.sql})")
    return combine(sql, built.type, [value])


def entries(mapping: Value) -> Value:
    return combine(f"map_entries({mapping.sql})", entries_of(mapping.type), [mapping])


def mapped(pairs: Value, *, last_wins: bool) -> Value:
    """A map from an array of (key, value). A key stays where it first was; NULL is no key."""

    def distinct(rows: str) -> str:
        keys = f"list_transform({rows}, lambda pair: pair.key)"
        firsts = f"list_filter({rows}, lambda pair, i: list_position({keys}, pair.key) = i)"
        last = f"list_filter({rows}, lambda other: other.key = kept.key)[-1]"
        chosen = f"list_transform({firsts}, lambda kept: {last})" if last_wins else firsts
        return f"map_from_entries(if(list_unique({keys}) = len({rows}), {rows}, {chosen}))"

    keyed = f"list_filter({pairs.sql}, lambda pair: pair.key IS NOT NULL)"
    return combine(let(keyed, distinct), map_of(*pairs.type.parts[0].parts), [pairs])


def retyped(value: Value, wanted: Type, convert: Callable[[Value, Type], Value]) -> Value:
    """`value` with its simple parts converted. Fields match by name; a map may come as entries."""
    if value.type.name == "map" == wanted.name:
        value = entries(value)
    if wanted.name == "map" and value.type.name == "array":
        return mapped(retyped(value, entries_of(wanted), convert), last_wins=True)
    if not wanted.parts or wanted.name != value.type.name:
        return convert(value, wanted)
    if wanted.name == "array":
        return transformed(value, lambda item: retyped(item, wanted.parts[0], convert))

    def struct(source: Value) -> Value:
        known = dict(zip(source.type.fields, fields(source), strict=True))
        pairs = zip(wanted.fields, wanted.parts, strict=True)
        return packed([(n, retyped(known.get(n, NULL), kind, convert)) for n, kind in pairs])

    return unless_null(value, struct)
