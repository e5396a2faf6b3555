import json
import re
from collections import Counter
from itertools import groupby

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mrjobs.kit.protocols import (
    BytesProtocol,
    GroupingJSONProtocol,
    JSONProtocol,
    ShuffledBytesProtocol,
)

BOM = b"\xef\xbb\xbf"
awkward = st.sampled_from([b"\\", b"\t", b"\n", b"\r", b"\0", b"\xff", b"N", b"t", b"B", b" ", BOM])
fields = st.none() | st.binary(max_size=8) | st.lists(awkward, max_size=4).map(b"".join)


def json_values(leaves, names):
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
        max_leaves=6,
    )


any_json = json_values(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(), st.text()
)
# So few leaves that equal keys with different spellings are common.
twins = json_values(
    st.sampled_from([0, 0.0, -0.0, False, 1, 1.0, True, 1e16, 10**16, "1", "a\tb", None]),
    st.sampled_from("ab"),
)


def through_hadoop(lines, key_fields=1):
    """Sorted lines as Streaming hands them to a reducer. SORT_VALUES makes two key fields."""
    data = b"".join(line + b"\n" for line in lines).removeprefix(BOM)
    rows = [line.split(b"\t") for line in re.split(rb"\r\n?|\n", data)[:-1]]
    pairs = [(b"\t".join(row[:key_fields]), b"\t".join(row[key_fields:])) for row in rows]
    return [key + b"\t" + value for key, value in sorted(pairs, key=lambda pair: pair[0])]


@pytest.mark.parametrize("protocol", [BytesProtocol, ShuffledBytesProtocol])
@given(fields, fields)
@example(b"\\N", b"\\t")
@example(b"", None)
def test_bytes_round_trip(protocol, key, value):
    line = protocol().write(key, value)
    assert not re.search(rb"[\r\n]", line)
    assert protocol().read(line) == protocol().read(line + b"\n") == (key, value)


@pytest.mark.parametrize("key_fields", [1, 2])
@given(st.lists(st.tuples(fields, fields)))
@example([(BOM + b"a", None), (b"a", b""), (b"a", None), (b"a\x01", b"x"), (b"a\t", b"")])
def test_bytes_group_on_hadoop(key_fields, pairs):
    protocol = ShuffledBytesProtocol()
    lines = through_hadoop([protocol.write(*pair) for pair in pairs], key_fields)
    arrived = [protocol.read(line) for line in lines]
    assert Counter(arrived) == Counter(pairs)
    groups = [key for key, _ in groupby(arrived, lambda pair: pair[0])]
    assert len(groups) == len({key for key, _ in pairs})


def test_bytes_are_spelled_as_documented():
    write = BytesProtocol().write
    assert write(b"a\tb\\", b"c\r\n\xff") == b"a\\tb\\\\\tc\\r\\n\xff"
    assert (write(b"key", None), write(b"key", b"")) == (b"key", b"key\t")


@pytest.mark.parametrize("protocol", [JSONProtocol, GroupingJSONProtocol])
@given(any_json | twins, any_json)
def test_json_round_trip(protocol, key, value):
    line = protocol().write(key, value)
    assert line.isascii() and not re.search(rb"[\r\n]", line)
    # repr tells 1 from 1.0, and one order of a dict from another.
    assert repr(protocol().read(line)) == repr((key, value))


@given(any_json, any_json)
def test_json_results_are_spelled_as_by_mrjob(key, value):
    assert JSONProtocol().write(key, value).decode() == f"{json.dumps(key)}\t{json.dumps(value)}"


@given(twins, twins)
@example({"a": 1, "b": [{"a": 0, "b": 1}]}, {"b": [{"b": True, "a": -0.0}], "a": 1.0})
def test_json_keys_share_a_reducer_exactly_when_equal(one, other):
    sent = [GroupingJSONProtocol().write(key, None).split(b"\t")[0] for key in (one, other)]
    assert (sent[0] == sent[1]) == (one == other)


@pytest.mark.parametrize("key_fields", [1, 2])
@given(st.lists(twins | any_json, max_size=12))
def test_json_groups_on_hadoop(key_fields, keys):
    protocol = GroupingJSONProtocol()
    lines = through_hadoop([protocol.write(key, n) for n, key in enumerate(keys)], key_fields)
    groups = groupby(map(protocol.read, lines), lambda pair: pair[0])
    found = sorted(sorted(number for _, number in pairs) for _, pairs in groups)
    expected = {tuple(n for n, other in enumerate(keys) if other == key) for key in keys}
    assert found == sorted(map(list, expected))
