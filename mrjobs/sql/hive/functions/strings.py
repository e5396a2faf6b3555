"""Functions of strings."""

from dataclasses import replace

from mrjobs.sql.hive import patterns
from mrjobs.sql.hive.casts import cast, chosen, expect, refuse_chars
from mrjobs.sql.hive.constants import constant_number, constant_text
from mrjobs.sql.hive.functions.collections import array
from mrjobs.sql.hive.functions.registry import declare, family, function
from mrjobs.sql.hive.refusals import Unsupported, refuse_value
from mrjobs.sql.hive.types import BIGINT, BOOLEAN, INT, STRING, STRINGS, VOID, Type
from mrjobs.sql.hive.values import Value, combine, compute, text_constant

# Letters whose case Java and DuckDB change alike. ß, İ and Σ are among those they do not.
_PLAIN_LETTERS = r"A-Za-zÀ-Þà-įĲ-ňŊ-žА-яЁёЄєІіЇїҐґ"
_CASED = r"\p{Lu}\p{Ll}\p{Lt}\p{Nl}\x{345}\x{24b6}-\x{24e9}"


def _basic_plane(template: str, text: str = "@0") -> str:
    """Java counts an emoji as two characters, and may cut it in half."""
    emoji = r"'[\x{10000}-\x{10ffff}]'"
    wide = f"strlen({text}) <> length({text}) AND regexp_matches({text}, {emoji})"
    return f"if({wide}, {refuse_value('counting characters in', text)}, {template})"


@family({"upper": "upper", "ucase": "upper", "lower": "lower", "lcase": "lower"})
def _change_case(name: str, text: Value) -> Value:
    rest = f"regexp_replace(@0, '[{_PLAIN_LETTERS}ß]', '', 'g')"
    odd = f"strlen(@0) <> length(@0) AND regexp_matches({rest}, '[{_CASED}]')"
    changed = "upper(replace(@0, 'ß', 'SS'))" if name == "upper" else "lower(@0)"
    template = f"if({odd}, {refuse_value(name + ' of')}, {changed})"
    refuse_chars(text)
    return chosen(compute(template, STRING, expect(text, STRING)), [text])


def _only_string(text: Value) -> Value:
    if text.type not in (STRING, VOID):
        raise Unsupported(f"an argument of type {text.type}", "Cast it to string.")
    return cast(text, STRING)


def ascii_only(what: str, template: str, text: str = "@0") -> str:
    """The template, made to refuse text beyond ASCII."""
    return f"if(strlen({text}) <> length({text}), {refuse_value(what + ' of', text)}, {template})"


declare("trim", "trim(@0, ' ')", STRING, STRING)
declare("ltrim", "ltrim(@0, ' ')", STRING, STRING)
declare("rtrim", "rtrim(@0, ' ')", STRING, STRING)
declare("reverse", "array_to_string(list_reverse(string_split(@0, '')), '')", STRING, STRING)
_REPLACE = f"if(@1 = '', {refuse_value('replacing', '@1')}, replace(@0, @1, @2))"
declare("replace", _REPLACE, STRING, STRING, STRING, STRING)
declare("repeat", "repeat(@0, @1)", STRING, STRING, INT)
declare("space", "repeat(' ', @0)", STRING, INT)
declare("instr", "instr(@0, @1)::int", INT, STRING, STRING)
declare("length char_length character_length", "length(@0)::int", INT, _only_string)
declare("octet_length", "strlen(@0)::int", INT, _only_string)
declare("md5", "md5(@0)", STRING, _only_string)
declare("sha1 sha", "sha1(@0)", STRING, _only_string)
declare("ascii", ascii_only("ascii", "ascii(@0)"), INT, STRING)
declare("translate", "translate(@0, @1, @2)", STRING, _only_string, _only_string, _only_string)
declare("chr", "if(@0 < 0, '', chr((@0 % 256)::int))", STRING, BIGINT)
_DISTANCE = ascii_only("levenshtein", "levenshtein(@0, @1)::int", "(@0 || @1)")
declare("levenshtein", _DISTANCE, INT, _only_string, _only_string)
_WORDS = r"regexp_extract_all(@0, '[^\t-\r\x1c- ]+|[\t-\r\x1c- ]+')"
_CAPITALS = f"list_transform({_WORDS}, lambda word: upper(word[1]) || lower(word[2:]))"
declare("initcap", ascii_only("initcap", f"array_to_string({_CAPITALS}, '')"), STRING, _only_string)
_PLACE = "coalesce(list_position(string_split(@1, ','), @0), 0)"
declare("find_in_set", f"if(@0 IS NULL OR @1 IS NULL, NULL, {_PLACE})", INT, STRING, STRING)
_PARTS = "if(@2 > 0, string_split(@0, @1)[:@2], string_split(@0, @1)[@2:])"
_BEFORE = f"""CASE WHEN @0 || @1 IS NULL OR @2 IS NULL THEN NULL WHEN @1 = '' OR @2 = 0 THEN ''
    WHEN length(@1) > 1 THEN {refuse_value("substring_index with the long delimiter", "@1")}
    ELSE list_reduce({_PARTS}, lambda done, part: done || @1 || part) END"""
declare("substring_index", _BEFORE, STRING, STRING, STRING, INT)
declare("locate", "instr(@1, @0)::int", INT, STRING, STRING)
_FROM = f"""CASE WHEN @0 || @1 IS NULL THEN NULL WHEN coalesce(@2, 0) < 1 THEN 0
    WHEN @0 = '' THEN {refuse_value("locating")}
    ELSE coalesce(nullif(instr(@1[@2:], @0), 0) + @2 - 1, 0)::int END"""
declare("locate", _basic_plane(_FROM, "@1"), INT, STRING, STRING, INT)
_SUBSTRING = _basic_plane("""CASE WHEN @0 IS NULL OR @1 IS NULL OR @2 IS NULL THEN NULL
    WHEN @2 <= 0 OR abs(@1::bigint) > length(@0) THEN ''
    ELSE substr(@0, if(@1 = 0, 1, @1), @2) END""")
declare("substr substring", _SUBSTRING, STRING, STRING, INT, INT)
declare("substr substring", _SUBSTRING.replace("@2", str(2**31 - 1)), STRING, STRING, INT)


@function("elt")
def _elt(place: Value, first: Value, *rest: Value) -> Value:
    texts = array(*(expect(each, STRING) for each in (first, *rest)))
    return compute("if(@1 < 1, NULL, (@0)[@1])", STRING, texts, expect(place, INT))


@function("field")
def _field(wanted: Value, first: Value, *rest: Value) -> Value:
    values = [wanted, first, *rest]
    if len({v.sized or v.type for v in values} - {VOID}) > 1 or wanted.type.parts:
        raise Unsupported("comparing values of different or nested types", "Cast them to one.")
    template = "coalesce(if(@0[1] IS NULL, 0, list_position(@0[2:], @0[1])), 0)::int"
    return compute(template, INT, array(*values))


@function("sha2")
def _sha2(text: Value, bits: Value) -> Value:
    if constant_number(bits, "a length") not in (0, 256):
        raise Unsupported("a length other than 256")
    return compute("sha256(@0)", STRING, _only_string(text))


@function("concat", "||")
def _concat(first: Value, *rest: Value) -> Value:
    parts = [cast(part, STRING) for part in (first, *rest)]
    joined = combine(f"({' || '.join(part.sql for part in parts)})", STRING, parts)
    if all(part.is_char for part in parts):
        refuse_chars(*parts)
    sizes = [part.sized.precision if part.sized else 2**16 for part in parts]
    return replace(joined, sized=Type("varchar", sum(sizes)) if sum(sizes) < 2**16 else None)


@function("concat_ws")
def _concat_ws(separator: Value, first: Value, *rest: Value) -> Value:
    if any(part.type not in (STRING, STRINGS, VOID) for part in (separator, first, *rest)):
        raise Unsupported("an argument that is not a string", "Cast it to string.")
    lists = [
        f"list_transform({part.sql}, lambda p: coalesce(p, 'null'))"
        if part.type == STRINGS
        else f"list_filter([{part.sql}::varchar], lambda p: p IS NOT NULL)"
        for part in (first, *rest)
    ]
    parts = combine(f"list_concat({', '.join(lists)})", STRINGS, [first, *rest])
    template = """CASE WHEN @0 IS NULL THEN NULL WHEN coalesce(len(@1), 0) = 0 THEN ''
        ELSE list_reduce(@1, lambda done, part: done || @0 || part) END"""
    return compute(template, STRING, cast(separator, STRING), parts)


@family({"lpad": "lpad", "rpad": "rpad"})
def _pad(name: str, text: Value, length: Value, padding: Value) -> Value:
    if constant_number(length, "a length") < 0 or not constant_text(padding, "padding"):
        raise Unsupported("a negative length or empty padding")
    if any(ord(character) > 0xFFFF for character in str(padding.literal)):
        raise Unsupported("padding with an emoji")
    arguments = expect(text, STRING), expect(length, INT), padding
    return compute(_basic_plane(f"{name}(@0, @1, @2)"), STRING, *arguments)


def _pattern(value: Value, *, may_match_nothing: bool) -> patterns.Pattern:
    pattern = patterns.translate(constant_text(value, "a pattern"))
    if pattern.matches_nothing and not may_match_nothing:
        raise Unsupported(f"the pattern {value.literal!r}, which can match nothing,")
    return pattern


@function("rlike", "regexp")
def _rlike(text: Value, regex: Value) -> Value:
    pattern = _pattern(regex, may_match_nothing=regex.literal != "")
    subject = pattern.subject(expect(text, STRING))
    return compute("regexp_matches(@0, @1)", BOOLEAN, subject, text_constant(pattern.re2))


@function("like")
def _like(text: Value, wildcards: Value) -> Value:
    # Hive matches some patterns by a regular expression, whose dot may stop at a line end.
    line_end = r"regexp_matches(@0, '[\n\r\x{85}\x{2028}\x{2029}]')"
    careful = f"CASE WHEN {line_end} THEN {refuse_value('LIKE on the text')}"
    if not isinstance(pattern := wildcards.literal, str):
        escape = refuse_value("a backslash in the computed LIKE pattern", "@1")
        template = rf"{careful} WHEN contains(@1, '\') THEN {escape} ELSE @0 LIKE @1 END"
        return compute(template, BOOLEAN, expect(text, STRING), expect(wildcards, STRING))
    template = r"@0 LIKE @1 ESCAPE '\'" if "\\" in pattern else "@0 LIKE @1"
    if "_" in pattern or "%" in pattern.strip("%"):
        # What does not match here matches nowhere, so most rows skip the slow search.
        template = f"if({template}, {careful} ELSE true END, if(@0 IS NULL, NULL, false))"
    return compute(template, BOOLEAN, expect(text, STRING), text_constant(patterns.like(pattern)))


@function("split")
def _split(text: Value, regex: Value) -> Value:
    if regex.literal == "":  # each character, and then an empty string
        letters = "if(@0 = '', [''], string_split(@0, '') || [left(@0, 0)])"
        return compute(_basic_plane(letters), STRINGS, expect(text, STRING))
    pattern = _pattern(regex, may_match_nothing=False)
    if pattern.anchored:
        raise Unsupported("a pattern with ^ or $")
    arguments = expect(text, STRING), text_constant(pattern.re2)
    return compute("regexp_split_to_array(@0, @1)", STRINGS, *arguments)


@function("regexp_replace")
def _regexp_replace(text: Value, regex: Value, replacement: Value) -> Value:
    # The two differ in where they find an empty match, which shows only if it is replaced.
    pattern = _pattern(regex, may_match_nothing=replacement.literal == "")
    rewritten = patterns.replacement(constant_text(replacement, "a replacement"), pattern)
    constants = text_constant(pattern.re2), text_constant(rewritten)
    subject = pattern.subject(expect(text, STRING))
    return compute("regexp_replace(@0, @1, @2, 'g')", STRING, subject, *constants)


@function("regexp_extract")
def _regexp_extract(text: Value, regex: Value, index: Value | None = None) -> Value:
    pattern = _pattern(regex, may_match_nothing=True)
    group = constant_number(index, "a group number") if index else 1
    if not 0 <= group <= min(pattern.groups, 9):
        raise Unsupported(f"group {group} of a pattern with {pattern.groups} group(s)")
    # No match gives '', but a group that took no part in the match gives NULL.
    template = f"if(regexp_matches(@0, @1), regexp_extract_all(@0, @1, {group})[1], left(@0, 0))"
    subject = pattern.subject(expect(text, STRING))
    return compute(template, STRING, subject, text_constant(pattern.re2))
