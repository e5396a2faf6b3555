"""Hides secrets in text that leaves the program: errors, logs, reports and debug bundles."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from urllib.parse import quote

HIDDEN = "***"

# The patterns are compiled on first use, since most runs need few of them and each takes a while.
_HOST = r"(?:localhost|\[[\w:]+\]|[\w-]+\.[\w.-]+)"
# What stands between :// and the host. A password may hold any character, even / or @, so it is
# taken to end where something that looks like a host follows. HDFS has no passwords.
LOGIN = (
    rf"(?<=://)(?<!hdfs://)(?<!file://)(?!{_HOST}:\d{{1,5}}[/?])"
    rf"(?:[^\s/:@?\[]*(?:@{_HOST}(?!:\d{{1,5}}[/?]))?:(?:\S*?@(?={_HOST})|\S*?@)|[^\s/@?]+@)(?:[^\s/@?]*@)*"
)
# The same in a URL whose :// was mistyped or left out.
_LOOSE_LOGIN = rf"(?<![\w/.:@-])[\w.-]++:(?!//)[^\s@]{{1,200}}+@(?={_HOST}(?::\d+)?/)"
# Oracle's user/password@host, and an HTTP header.
_OTHER_LOGIN = (
    r"(?i)(jdbc:oracle:\w+:[\w$#]+/)[^\s@]+(?=@)|(authorization[\"']? ?[:=] ?[\"']?)[^\n\"']+"
)
_QUERY = r"(?i)(\bhttps?://[^\s?]*)\?\S*?(?=[,.:;)\]'\"\\]*(?:\s|$))"
# The one list of names for secrets. A name that ends in a sure word may stop a run. The others
# also name harmless things, such as the token of a tokenizer, so their values are only hidden.
SURE_SECRET_NAME = (
    r"secret|passw(?:or)?d|passphrase|(?-i:_PASS|_PWD|(?<![A-Za-z])TOKEN)(?![a-z])"
    r"|(?:api|access|account|private|secret|auth|session|encryption)[._-]?(?:key|token)"
    r"|(?:github|hf)[._-]?token"
)
_SECRET_NAME = (
    rf"{SURE_SECRET_NAME}|credential|signature|(?-i:_KEY\b)"
    r"|(?:(?<![a-z])|(?-i:(?=[A-Z][a-z])))(?:token|pass|pwd|sas|sig)(?![a-z])"
)
_QUOTED = r"'[^'\n]*'|\"[^\"\n]*\""
_SETTING = rf"(?i)((?:{_SECRET_NAME})[\w.-]{{0,80}}=)(?:{_QUOTED}|[^\s'\"]+)"
_OPTION = rf"(?i)((?<![\w-])--[\w-]{{0,40}}(?:{_SECRET_NAME})(?:-key)? +)(?:{_QUOTED}|[^\s'\"`]+)"
_LONG_ENOUGH_FOR_A_SECRET = 8
_TOO_SHORT = 3  # as in `--pass 2`


def masked(text: str, secrets: Iterable[str] = ()) -> str:
    """Hides the login and query of URLs, settings named like secrets, and the given values."""
    spellings = {spelling for secret in secrets if secret for spelling in _spellings(secret)}
    for spelling in sorted(spellings, key=len, reverse=True):
        # A short one is hidden only where it stands alone, so that "1" does not spoil numbers.
        edge = "" if len(spelling) >= _LONG_ENOUGH_FOR_A_SECRET else r"\w"
        pattern = re.escape(spelling)
        text = re.sub(rf"(?<!{edge}){pattern}(?!{edge})" if edge else pattern, HIDDEN, text)
    if "://" in text:
        text = re.sub(_QUERY, r"\1", re.sub(LOGIN, "", text))
    if "@" in text:
        text = re.sub(_LOOSE_LOGIN, f"{HIDDEN}@", text)
    text = re.sub(_OTHER_LOGIN, rf"\1\2{HIDDEN}", text)
    if "--" in text:
        text = re.sub(_OPTION, rf"\1{HIDDEN}", text)
    return re.sub(_SETTING, rf"\1{HIDDEN}", text) if "=" in text else text


def secrets_in(
    cmdenv: Mapping[str, object] | None,
    jobconf: Mapping[str, object] | None,
    options: Mapping[str, object],
) -> list[str]:
    """Any long value in the tasks' environment, and every value whose name suggests a secret."""
    environment = [(name, str(value or "")) for name, value in (cmdenv or {}).items()]
    properties = [(name, str(value or "")) for name, value in (jobconf or {}).items()]
    suspect = f"(?i){_SECRET_NAME}|(?<![a-z])key$"
    secrets = [value for _, value in environment if len(value) >= _LONG_ENOUGH_FOR_A_SECRET]
    secrets += [value for name, value in environment + properties if re.search(suspect, name)]
    return secrets + [value for value in _in_options(options) if len(value) > _TOO_SHORT]


def secrets_in_json(document: object) -> list[str]:
    """The texts and numbers, at any depth of a JSON value, whose names suggest a secret."""
    suspect = f"(?i){_SECRET_NAME}"
    values = (value for name, value in named_values(document) if re.search(suspect, name))
    return [value for value in values if len(value) > _TOO_SHORT]


def named_values(document: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Each text and number in a JSON value, with the keys that lead to it, such as `db.user`."""
    if isinstance(document, Mapping):
        for key, value in document.items():
            yield from named_values(value, f"{path}.{key}".lstrip("."))
    elif isinstance(document, list):
        for value in document:
            yield from named_values(value, path)
    elif document is not None and not isinstance(document, bool):
        yield path, str(document)


def _in_options(options: Mapping[str, object]) -> Iterator[str]:
    """The job's own, and those inside a command that one of them holds."""
    for name, given in options.items():
        values = [v for v in (given if isinstance(given, list) else [given]) if isinstance(v, str)]
        if values and re.match(_OPTION, f"--{name.replace('_', '-')} x"):
            yield from values
        # The input's paths are an option too, and there may be many thousands.
        for value in (value for value in values if "--" in value or "=" in value):
            for found in chain(re.finditer(_OPTION, value), re.finditer(_SETTING, value)):
                yield found[0].removeprefix(found[1]).strip("'\"")


def _spellings(secret: str) -> set[str]:
    """As logs, JSON, Python, the shell and URLs write it."""
    in_quotes = shlex.quote(f" {secret}")[2:-1]
    return {secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], in_quotes, quote(secret, safe="")}
