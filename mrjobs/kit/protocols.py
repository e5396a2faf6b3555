"""How keys and values travel between steps."""

import json
from typing import Any

_encode = json.JSONEncoder().encode
_encode_sorted = json.JSONEncoder(sort_keys=True).encode
_encode_text = json.encoder.encode_basestring_ascii
_decode = json.JSONDecoder().decode


class JSONProtocol:
    """`key<TAB>value` in JSON, always by the standard library."""

    def __init__(self) -> None:
        self._last_key: tuple[bytes | None, Any] = (None, None)

    def write(self, key: Any, value: Any) -> bytes:
        return f"{_json(key)}\t{_json(value)}".encode()

    def read(self, line: bytes) -> tuple[Any, Any]:
        key, _, value = line.partition(b"\t")
        return self._key(key), int(value) if value.isdigit() else _decode(value.decode())

    def _key(self, encoded: bytes) -> Any:
        if encoded != self._last_key[0]:
            self._last_key = (encoded, _decode(encoded.decode()))
        return self._last_key[1]


class GroupingJSONProtocol(JSONProtocol):
    """JSON in which equal keys have equal bytes, so that they meet in one reducer.

    Where that changes a key, as for 1.0 or a dict out of order, a third field keeps the key
    as it was written.
    """

    def write(self, key: Any, value: Any) -> bytes:
        written = _json(key)
        if type(key) is not str and _may_have_twins(written):
            shared = _encode_sorted(_simplest(_decode(written)))
            if shared != written:
                return f"{shared}\t{_json(value)}\t{written}".encode()
        return f"{written}\t{_json(value)}".encode()

    def read(self, line: bytes) -> tuple[Any, Any]:
        key, value, *written = line.split(b"\t")
        decoded = int(value) if value.isdigit() else _decode(value.decode())
        return self._key(written[0] if written else key), decoded


def _json(value: Any) -> str:
    kind = type(value)
    return _encode_text(value) if kind is str else str(value) if kind is int else _encode(value)


def _may_have_twins(text: str) -> bool:
    return "{" in text or ".0" in text or "e+" in text or "true" in text or "false" in text


def _simplest(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _simplest(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_simplest(item) for item in value]
    is_whole = isinstance(value, bool) or (isinstance(value, float) and value.is_integer())
    return int(value) if is_whole else value
