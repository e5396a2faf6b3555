import contextlib
import random
from argparse import Namespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrjobs.errors import UserError
from mrjobs.formats.accumulo.entries import Batch
from mrjobs.formats.accumulo.export import RowRange, in_tablets
from mrjobs.formats.accumulo.inventory import Inventory
from mrjobs.inputs.plan import Split
from tests.formats.accumulo.test_rfile import damaged_copies
from tests.formats.accumulo.writer import delete, put, write_export

USER = "org.apache.accumulo.core.iterators.user."


def read(path):
    split = Split(str(path), str(path), path.stat().st_size)
    return Inventory.of_input([split]).export(Namespace(ignore_iterators=True))


def test_an_export_that_accumulo_wrote(shared_data):
    export = read(shared_data / "accumulo/export/exportMetadata.zip")
    assert export.files == {
        "A0000008.rf": [(None, b"2", None)],
        "A0000009.rf": [(b"2", b"4", None)],
        "A000000a.rf": [(b"4", b"6", None)],
        "A000000b.rf": [(b"6", None, None)],
    }
    assert (export.filters, export.default_visibility) == ([], b"")


def test_shared_files_and_odd_end_rows(tmp_path):
    tablets = {b"": {"A.rf": "9,1"}, b"m;<": {"B.rf": "9,1,77"}, None: {"A.rf": "9,1,-1"}}
    assert read(write_export(tmp_path, tablets)).files == {
        "A.rf": [(None, b"", None), (b"m;<", None, None)],
        "B.rf": [(b"", b"m;<", 77)],
    }


def test_settings_that_change_a_scan(tmp_path):
    settings = [
        f"table.iterator.scan.sum=10,{USER}SummingCombiner",
        f"table.iterator.scan.old=11,{USER}AgeOffFilter",
        "table.iterator.scan.old.opt.ttl=5",
        f"table.iterator.majc.other=12,{USER}RegExFilter",
        "table.security.scan.visibility.default=a&b",
    ]
    export = read(write_export(tmp_path, {None: {}}, settings))
    assert (export.filters, export.default_visibility) == ([USER + "AgeOffFilter"], b"a&b")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({'{"path":"A.rf","startRow":"","endRow":""}': "9,1"}, "later than 2.1"),
        ({"x/A.rf": "9,1", "y/A.rf": "9,1"}, "two files named A.rf"),
        ({"A.rf": "nine"}, "damaged"),
    ],
)
def test_refusals(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        read(write_export(tmp_path, {None: files}))


def test_damage_is_refused_or_harmless(tmp_path):
    path = write_export(tmp_path, {b"m": {"A.rf": "9,1"}, None: {"B.rf": "9,1"}})
    intact = read(path)
    for copy in damaged_copies(path.read_bytes(), random.Random(0), 1500):
        path.write_bytes(copy)
        with contextlib.suppress(UserError):
            assert read(path) == intact


rows = st.sampled_from([b"", b"a", b"a\0", b"b", b"c", b"\xff"])


def kept(entries, ranges):
    return [entry for batch in in_tablets(Batch.of(entries), ranges) for entry in batch]


@given(st.lists(rows, min_size=1), st.sets(rows), st.randoms(use_true_random=False))
def test_only_rows_of_the_tablets_are_kept(batch_rows, splits, luck):
    bounds = [None, *sorted(splits), None]
    ranges = [
        RowRange(*bounds[i : i + 2], None) for i in range(len(splits) + 1) if luck.random() < 0.6
    ]
    batch = [put(row, "f", "q") for row in sorted(batch_rows)]
    assert kept(batch, ranges) == [
        entry
        for entry in batch
        for after, last, _ in ranges
        if (after is None or after < entry[0]) and (last is None or entry[0] <= last)
    ]


def test_a_new_timestamp_keeps_the_order_of_versions():
    batch = [put("r", "f", "q", timestamp=5), delete("r", "f", "q", timestamp=3)]
    assert kept(batch, [RowRange(None, None, 77)]) == [put("r", "f", "q", timestamp=77)]
