"""Finds the addresses in a mail header or a table cell.

`email.utils.getaddresses` answers irregular headers differently from one Python release to
the next, and one bad entry can cost it the whole list.
"""

import re

from mrjobs.formats.mail.charsets import ENCODED_WORD, header_text

PLAIN_ADDRESS = r"[a-z0-9._%+-][a-z0-9._%+'/=-]*@[a-z0-9-]+\.[a-z0-9.-]*[a-z0-9]"

_PLAIN_LIST = re.compile(rf"[\s,;]*+(?:{PLAIN_ADDRESS}(?:[\s,;]++|\Z))*+")
_QUOTED = r'"(?:[^"\\]|\\.){0,1000}+"'
_IN_COMMENT = r"(?:[^()\\]|\\.|\((?:[^()\\]|\\.)*+\))*+"
_COMMENT = re.compile(rf"({_QUOTED})|\({_IN_COMMENT}\)", re.DOTALL)
_COMMENTED_AT = re.compile(
    rf"({_QUOTED})|(?:\s?\({_IN_COMMENT}\)\s?)@|@\s?\({_IN_COMMENT}\)\s?", re.DOTALL
)
_MARKS = r'"<>(),;:\[\]{}'  # lists from Python, JSON and SQL come in brackets or braces
_NUMERIC_HOST = r"\[[\d.]++\]"
# In tables: a bar, Microsoft 365's ##status, MySQL's escaped line end, or a line end with no fold.
_OTHER_COMMA = re.compile(r"(@[\w.-]++|[,;>] *+)(?:\||##[^;\n]*+|(?:\\[nrt])++|\n(?![ \t]))")
_LIST_ARCHIVE = re.compile(r"\s*([\w.+-]++) at ([\w-]++\.[\w.-]++)(?: \(.*\))?\s*")
_TOKEN = re.compile(
    rf"""
      (?<![^,]) (?P<plain> (?: \s*+ {PLAIN_ADDRESS} , )++ )
    | < (?P<bracketed> (?:{_QUOTED}|[^<>])*+ ) >
    | \[mailto: (?P<linked> [^\]\s]{{0,400}}+ ) \]
    | \( (?P<comment> {_IN_COMMENT} ) \)
    | (?P<word> (?:{ENCODED_WORD}|{_QUOTED}|@{_NUMERIC_HOST}|[^\s{_MARKS}])++ )
    | (?P<end> [,;:] )
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_WRAPPED = re.compile(r"""(["'])([^"]*@[^"]*)\1""")
# Addresses are words that cannot break a row, and that read back as themselves.
# A domain has a dot: `Di Elm/HOU/ECT@ECT` is a colleague's name in Lotus Notes.
_DOMAIN = rf"\.*+[^\s{_MARKS}@'.]++\.[^\s{_MARKS}@']+|{_NUMERIC_HOST}"
_ADDRESS = re.compile(rf"""(?:"[^"\\\s]*"|[^\s{_MARKS}])+@(?:{_DOMAIN})""")
# Text goes on after a domain, as in `ann@x.com?subject=hi` or `ann@x.com&bob@y.org`.
_AFTER_DOMAIN = re.compile(r"(@[\w-]++\.[\w.-]++)[?&*，；、‘’“”»]++|^[‘“«]++")
_SPACED_AT = re.compile(r"(?<=[\w.])\s*+@\s*+(?=[\w-]++\.\w)")
_THROUGH_NOTES = re.compile(r"(@[\w-]++\.[\w.-]++)(?:@[\w-]*+)++$")  # bob@example.com@ENRON
_NOT_IN_A_WORD = re.compile(r"[\s\x00-\x1f\x7f\ufeff\u200b]+")


def addresses(text: str) -> list[str]:
    """The different addresses in `text`, in lower case. Entries without a domain are left out."""
    lower = text.lower()
    if _PLAIN_LIST.fullmatch(lower):
        return list(dict.fromkeys(lower.replace(",", " ").replace(";", " ").split()))
    if hidden := _LIST_ARCHIVE.fullmatch(lower):
        return _cleaned(f"{hidden[1]}@{hidden[2]}")
    if "(" in text:
        text = _COMMENTED_AT.sub(lambda part: part[1] or "@", text)
    if " @" in text or "@ " in text:
        text = _SPACED_AT.sub("@", text)
    found: list[str] = []
    bracketed: list[str] = []
    words: list[str] = []
    comments: list[str] = []
    for token in _TOKEN.finditer(_OTHER_COMMA.sub(r"\1,", text) + ","):
        if token.lastgroup == "plain":  # even a list with an odd entry has mostly these
            found += token[0].lower().replace(",", " ").split()
        elif token.lastgroup == "word":
            words.append(token[0])
        elif token.lastgroup == "end":
            named = bracketed + _in_words(words)
            for entry in named or comments:
                found += _cleaned(entry) if named else addresses(entry)
            bracketed, words, comments = [], [], []
        elif token.lastgroup == "comment":
            comments.append(token["comment"])
        elif token.lastgroup:
            inside = _COMMENT.sub(r"\1", token[token.lastgroup])
            if "@" in inside:
                bracketed.append(inside if '"' in inside else inside.rpartition(":")[2])
                words = []  # they are its display name, even if they hold an @
    return list(dict.fromkeys(found))


def _in_words(words: list[str]) -> list[str]:
    """The words that are addresses. Some programs encode the address along with the name.

    An address whose domain is plain text is taken as written, as RFC 2047 asks: what stands
    before its @ may decode to anything, and must not hide the domain.
    """
    written = " ".join(words)
    text = header_text(written)
    if text == written or "@" in re.sub(ENCODED_WORD, "", written):
        return [word for word in words if "@" in word]
    return addresses(text)


def _cleaned(entry: str) -> list[str]:
    entry = entry.strip().lower()
    if wrapped := _WRAPPED.fullmatch(entry):
        return addresses(wrapped[2])
    if len(parts := _AFTER_DOMAIN.sub(r"\1\0", entry).split("\0")) > 1:
        return [address for part in parts for address in _cleaned(part)]
    entry = _THROUGH_NOTES.sub(r"\1", _NOT_IN_A_WORD.sub("", entry).rstrip(".'"))
    if _ADDRESS.fullmatch(entry):
        return [entry]
    bare = re.sub(rf"[{_MARKS}\\]", "", entry).rstrip(".'")
    return [bare] if _ADDRESS.fullmatch(bare) else []
