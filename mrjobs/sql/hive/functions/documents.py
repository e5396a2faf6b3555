"""Functions that look inside JSON and URLs."""

import re

from mrjobs.errors import UserError
from mrjobs.sql.hive import text
from mrjobs.sql.hive.casts import expect
from mrjobs.sql.hive.constants import constant_text
from mrjobs.sql.hive.functions.collections import array
from mrjobs.sql.hive.functions.registry import TABLE_FUNCTIONS, function
from mrjobs.sql.hive.refusals import Unsupported, refuse_value
from mrjobs.sql.hive.types import DOUBLE, STRING
from mrjobs.sql.hive.values import Value, compute, text_constant

_STEP = r"\.([\w-]+)|\[(\d{1,9})\]"
# Java spells a very large or very small double otherwise than DuckDB, and some escapes too.
_RESPELLED = r"[:,\[]-?(\d{8,}\.|0\.000|[\d.]+[eE]|\d{19}|NaN|Inf)|\\u"
_URL = r"(?i:(https?|ftp|file)):(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?"
_ANY_URL = r"(?i)^[\x00-\x20]*(https?|ftp|file|jar|mailto|netdoc|url):"
_PLAIN_URL = r"^(?i:https?|ftp)://([^/?#@]*@)?[^/?#@\[ +]+([/?#](.*[^\x00-\x20])?)?$"
_SOUND_PORT = r"^\w+://([^/?#]*@)?[^/?#@:]*(:\d{0,9})?([/?#]|$)"
_URL_PARTS = {  # a pattern for each, and its group
    "AUTHORITY": (_URL, 2),
    "PATH": (_URL, 3),
    "QUERY": (_URL, 4),
    "REF": (_URL, 5),
    "HOST": (r"//(?:[^/?#]*@)?([^/?#:]*)", 1),
    "FILE": (r"//[^/?#]*([^#]*)", 1),
    "USERINFO": (r"^[^/]*//([^/?#]*)@", 1),
    "PROTOCOL": (r"^(\w+)", 1),
}


def _parsed(source: Value) -> Value:
    """JSON, or NULL for what is surely none. Hive forgives some faults, and DuckDB others."""
    lenient = r"regexp_matches(@0, ',\s*[\]}]|[:,\[]\s*-?(?i:nan|inf)')"
    hopeless = r"""NOT regexp_matches(@0, '(?s)^\s*(\{\s*["}]|\[)') OR NOT contains(@0, '}')"""
    strict = r"""regexp_replace(@0, '"(\\.|[^"\\])*"', '""', 'g')"""
    template = f"""CASE WHEN @0 IS NULL THEN NULL
        WHEN json_valid(@0) AND NOT ({lenient} AND {lenient.replace("@0", strict)}) THEN @0::json
        WHEN ({hopeless}) AND NOT starts_with(ltrim(@0), '[') THEN NULL
        ELSE {refuse_value("reading the faulty JSON")} END"""
    return compute(template, STRING, expect(source, STRING))


def _member(document: Value, key: str) -> Value:
    template = f"""CASE WHEN json_type(@0) = 'ARRAY' THEN {refuse_value("a key of the JSON array")}
        WHEN len(json_keys(@0)) > list_unique(json_keys(@0))
        THEN {refuse_value("a repeated key in the JSON")} ELSE json_extract(@0, @1) END"""
    pointer = "/" + key.replace("~", "~0").replace("/", "~1")
    return compute(template, STRING, document, text_constant(pointer))


def _as_text(document: Value) -> Value:
    double = text.show(Value("(@0::double)", DOUBLE)).sql
    template = f"""CASE WHEN json_type(@0) = 'VARCHAR' THEN @0 ->> '$'
        WHEN json_type(@0) = 'NULL' THEN NULL
        WHEN regexp_matches(@0::varchar, '^-?\\d+[.eE]') THEN {double}
        WHEN regexp_matches(@0::varchar, '{_RESPELLED}') THEN {refuse_value("printing the JSON")}
        ELSE @0::varchar END"""
    return compute(template, STRING, document)


@function("get_json_object")
def _get_json_object(source: Value, path: Value) -> Value:
    steps = constant_text(path, "a path")
    if not re.fullmatch(rf"\$(?:{_STEP})*", steps, re.ASCII) or "][" in steps:
        raise Unsupported(f"the path {steps!r}", "Use keys and single indexes, as in '$.a[0].b'.")
    document = _parsed(source)
    for key, index in re.findall(_STEP, steps):
        if key:
            document = _member(document, key)
        else:
            document = compute(f"json_extract(@0, '$[{int(index)}]')", STRING, document)
    return _as_text(document)


def _json_tuple(source: Value, first: Value, *rest: Value) -> list[tuple[str, Value]]:
    keys = [constant_text(key, "a key") for key in (first, *rest)]
    return [(f"c{i}", array(_as_text(_member(_parsed(source), k)))) for i, k in enumerate(keys)]


@function("parse_url")
def _parse_url(source: Value, part: Value, key: Value | None = None) -> Value:
    """Java knows few protocols, and gives NULL for the rest."""
    name = constant_text(part, "a part")
    template = f"""CASE WHEN regexp_matches(@0, '{_PLAIN_URL}')
            THEN if(regexp_matches(@0, '{_SOUND_PORT}'), @0, NULL)
        WHEN regexp_matches(@0, '{_ANY_URL}') THEN {refuse_value("parse_url of")} END"""
    url = compute(template, STRING, expect(source, STRING))

    def group(value: Value, pattern: str, number: int = 1) -> Value:
        extract = f"regexp_extract_all(@0, @1, {number})[1]"
        return compute(extract, STRING, value, text_constant(f"(?s){pattern}"))

    if name not in _URL_PARTS:
        raise UserError(f"parse_url's parts are {', '.join(_URL_PARTS)}, not {name}.")
    found = group(url, *_URL_PARTS[name])
    if key:
        word = constant_text(key, "a key")
        if name != "QUERY" or not re.fullmatch(r"[\w-]+", word):
            raise Unsupported(f"the key {word!r} of {name}")
        return group(found, f"(?:&|^){word}=([^&]*)")
    return compute("lower(@0)", STRING, found) if name == "PROTOCOL" else found


def _parse_url_tuple(source: Value, first: Value, *rest: Value) -> list[tuple[str, Value]]:
    parts = [constant_text(part, "a part").split(":", 1) for part in (first, *rest)]
    values = [_parse_url(source, *map(text_constant, part)) for part in parts]
    return [(f"c{i}", array(value)) for i, value in enumerate(values)]


TABLE_FUNCTIONS.update(json_tuple=_json_tuple, parse_url_tuple=_parse_url_tuple)
