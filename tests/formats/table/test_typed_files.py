"""Parquet and ORC: their own types, columns that differ between files, and lazy scans."""

import gzip
import io
import random
import zipfile
from argparse import Namespace
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import pairwise

import polars as pl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

from mrjobs import Rows, Tables, UserError
from mrjobs.inputs.plan import Split
from mrjobs.inputs.source import Context
from tests.support import command

NOON, END_OF_TIME = datetime(2024, 3, 1, 12), datetime(9999, 12, 31, 23, 59, 59, 999999)


def parquet(columns, **options):
    pyarrow.parquet.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


def orc(columns, **options):
    pyarrow.orc.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


def scanned(reader, folder, files, cuts=()):
    """As the `read` fixture, through `scan`: a frame for each range, and the context."""
    context, listed = Context(options=Namespace()), []
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        listed.append(Split(name, str(folder / name), (folder / name).write_bytes(data)))
    planned = reader.plan(listed, context)
    ranges = [[f._replace(start=a, end=b) for f in planned] for a, b in pairwise([0, *cuts, None])]
    if not all(reader.can_scan(splits, context) for splits in ranges):
        return None, context
    return pl.concat(reader.scan(splits, context) for splits in ranges), context


@pytest.mark.parametrize("saved", [parquet, orc])
def test_a_column_has_the_files_type_unless_the_job_gives_one(read, saved):
    data = saved({"Shop": ["Oslo", None], "floor": [9, 24], "price": [Decimal("1.50"), None]})
    rows = read(Rows("shop", "floor", "price"), data).rows
    assert rows == [("Oslo", 9, Decimal("1.50")), (None, 24, None)]
    assert read(Rows(floor=str), data).rows == [("9",), ("24",)]


def test_labels_and_a_column_of_nothing_are_text(read):
    data = parquet({"shop": pa.array(["Oslo"]).dictionary_encode(), "note": [None]})
    assert read(Tables("shop", "note"), data).records[0].dtypes == [pl.String, pl.String]


WIDENED = [
    (pa.array([1], pa.int32()), pa.array([2**40]), pl.Int64, [1, 2**40]),
    (pa.array([-1], pa.int8()), pa.array([255], pa.uint8()), pl.Int16, [-1, 255]),
    ([2**60 + 1], [7.0, None], pl.Int64, [2**60 + 1, 7, None]),
    ([7], [2.5], pl.Float64, [7.0, 2.5]),
    ([None], ["a"], pl.String, [None, "a"]),
    (pa.array(["a"]).dictionary_encode(), ["b"], pl.String, ["a", "b"]),
    ([Decimal("10.5")], [Decimal("0.25")], pl.Decimal(4, 2), [Decimal("10.5"), Decimal("0.25")]),
    (pa.array([NOON], pa.timestamp("ns")), [END_OF_TIME], pl.Datetime("us"), [NOON, END_OF_TIME]),
    ([date(2024, 3, 1)], [NOON], pl.Datetime("us"), [datetime(2024, 3, 1), NOON]),
    (
        pa.array([NOON], pa.timestamp("ms", "Asia/Tokyo")),
        pa.array([NOON], pa.timestamp("us", "Europe/Oslo")),
        pl.Datetime("us", "UTC"),
        [NOON.replace(tzinfo=UTC)] * 2,
    ),
    (
        [[{"a": 1}]],
        [[{"b": "x", "a": 2}]],
        pl.List(pl.Struct({"a": pl.Int64, "b": pl.String})),
        [[{"a": 1, "b": None}], [{"a": 2, "b": "x"}]],
    ),
]


@pytest.mark.parametrize("reader", [Tables(), Tables("v")], ids=["all", "named"])
@pytest.mark.parametrize(("old", "new", "dtype", "values"), WIDENED, ids=range(len(WIDENED)))
def test_types_widen_where_no_value_changes(read, tmp_path, reader, old, new, dtype, values):
    files = {"a": parquet({"v": old}), "b": parquet({"v": new})}
    query, _ = scanned(reader, tmp_path, files)
    for frame in (pl.concat(read(reader, files).records), query.collect()):
        assert (frame["v"].dtype, frame["v"].to_list()) == (dtype, values)


def test_nanoseconds_are_kept_where_a_file_has_them(read):
    files = {"a": parquet({"v": pa.array([1], pa.timestamp("ns"))})}
    files["b"] = parquet({"v": pa.array([1], pa.timestamp("us"))})
    assert pl.concat(read(Tables(), files).records)["v"].to_physical().to_list() == [1, 1000]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([7], ["7"]),
        ([2**60 + 1], [2.5]),
        ([NOON], [NOON.replace(tzinfo=UTC)]),
        ([END_OF_TIME], pa.array([1], pa.timestamp("ns"))),
    ],
)
def test_types_that_cannot_be_joined_stop_only_a_job_that_needs_one(read, old, new):
    files = {"a": parquet({"v": old, "n": [1]}), "b": parquet({"v": new, "n": [2]})}
    with pytest.raises(UserError, match=r"'v' is .* in a and .* in b.*\n.*Tables\(v=str\)"):
        read(Tables("v"), files)
    assert read(Tables().narrowed(["n"]), files).rows == [(1,), (2,)]
    assert len(read(Tables(v=str), files).rows) == 2


def test_columns_match_by_name_and_a_missing_one_is_null(read, tmp_path):
    files = {"a": parquet({"Shop": ["Oslo"], "n": [1]})}
    files["b"] = parquet({"rebate": [5], "n": [2], "shop": ["Lima"]})
    expected = [("Oslo", 1, None), ("Lima", 2, 5)]
    assert (
        read(Tables(), files).rows == read(Tables("shop", "n", rebate=int), files).rows == expected
    )
    assert scanned(Tables(), tmp_path, files)[0].collect().rows() == expected
    assert scanned(Tables("rebate"), tmp_path, files)[0].collect().rows() == [(None,), (5,)]
    assert read(Tables("rebate"), files).rows == [(None,), (5,)]
    with pytest.raises(UserError, match="no column 'rebates'"):
        read(Tables("shop", "rebates"), files)
    with pytest.raises(UserError, match="c and a have no column in common"):
        read(Tables("shop"), files | {"c": parquet({"country": ["Peru"]})})


def test_text_orc_and_an_archive_beside_parquet_share_its_types(read):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("README.md", "n\n")
        archive.writestr("c.parquet", parquet({"n": [3.0]}))
        archive.writestr("d.orc", orc({"n": pa.array([4], pa.int8())}))
    files = {"a.csv": "n\n1\n", "b.parquet": parquet({"n": [2]}), "z.zip": packed.getvalue()}
    frame = pl.concat(read(Tables("n"), files, named=False).records)
    assert (frame["n"].dtype, sorted(frame["n"])) == (pl.Int64, [1, 2, 3, 4])


def test_int96_times_keep_their_year_at_any_depth(read, tmp_path):
    times = [END_OF_TIME, datetime(1, 1, 1), NOON]
    columns = {"s": [{"n": 1, "all": [time]} for time in times], "n": [1, 2, 3], "at": times}
    data = parquet(columns, use_deprecated_int96_timestamps=True, store_schema=False)
    expected = list(zip(*columns.values(), strict=True))
    assert read(Tables(), data).rows == expected
    assert scanned(Tables(), tmp_path, {"t": data})[0].collect().rows() == expected


def test_tasks_share_the_stripes_of_orc(read):
    data = orc({"n": [*map(str, range(30_000)), "many"]}, stripe_size=1 << 14, batch_size=1000)
    assert pyarrow.orc.ORCFile(io.BytesIO(data)).nstripes > 3
    reading = read(Tables(n=int), data, cuts=[len(data) // 3, len(data) // 2])
    assert reading.rows == [(n,) for n in range(30_000)]
    assert "line 30001," in reading.tally.examples["unreadable"][0]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (orc({"n": list(range(1000))})[:-30], "damaged or unfinished ORC"),
        (orc({"n": [END_OF_TIME]}), "outside the years 1678 to 2261"),
        (orc(dict.fromkeys(["operation", "originalTransaction", "rowId", "row"], (1,))), "ACID"),
    ],
    ids=["cut", "far", "acid"],
)
def test_orc_that_cannot_be_read_rightly_is_refused(read, data, message):
    with pytest.raises(UserError, match=message):
        read(Tables(), data)


def test_orc_columns_are_found_after_nested_ones_and_with_dots(read):
    data = orc({"s": [{"a": 1, "b": [2]}], "s.a": [3], "n": [4]})
    assert read(Rows("n", "s.a"), data).rows == [(4, 3)]


def test_a_table_may_begin_with_the_letters_of_orc(read):
    assert read(Rows("orcid"), "ORCID\tname\n1\tAnn\n").rows == [("1",)]


def test_a_scan_counts_its_rows_takes_folders_and_lets_filters_through(tmp_path):
    data = parquet({"n": list(range(1000)), "other": [0] * 1000}, row_group_size=100)
    files = {"day=2024-03-01/a": data, "day=2024-03-02/a": data, "README.md": b"# Made up"}
    query, context = scanned(Tables("n", day=date), tmp_path, files, cuts=[len(data) // 3])
    expected = [(n, date(2024, 3, day)) for n in range(1000) for day in (1, 2)]
    assert sorted(query.collect().rows()) == expected
    assert context.tally.records == 2000
    assert context.tally.counters["passed over", "a README or other notes"] == 1
    plan = scanned(Tables("n"), tmp_path, {"t": data})[0].filter(pl.col("n") > 5).explain()
    assert "SELECTION" in plan and "1/2 COLUMNS" in plan


def test_a_scan_of_many_files_counts_each_and_takes_none_that_is_compressed(tmp_path):
    files = {f"k={n // 3}/{n}": parquet({"n": [n] * n}) for n in range(1, 7)}
    query, context = scanned(Tables("n", k=int), tmp_path, files)
    assert query.collect().rows() == [(n, n // 3) for n in range(1, 7) for _ in range(n)]
    assert (context.tally.records, context.tally.counters["input", "files"]) == (21, 6)
    files["k=2/7.gz"] = gzip.compress(parquet({"n": [7]}))
    assert scanned(Tables("n", k=int), tmp_path, files)[0] is None


@pytest.mark.parametrize("reader", [Tables(text=int), Tables(x=int), Tables(k=int), Rows("x")])
def test_what_may_make_a_row_unreadable_is_not_scanned(tmp_path, reader):
    assert scanned(reader, tmp_path, {"k=a/t": parquet({"text": ["1"], "x": [1.5]})})[0] is None


def test_planning_leaves_the_launcher_able_to_fork(tmp_path):
    for name, values in {"a": [1], "b": pa.array([2], pa.int8())}.items():
        (tmp_path / name).write_bytes(parquet({"n": values}))
    program = """
import sys
from mrjobs import Tables
from mrjobs.inputs import forking, listing, source
reader, context = Tables("n"), source.Context()
splits = reader.plan(listing.find_files(sys.argv[1:], None, ""), context)
print(reader.can_scan(splits, context), reader.schema_for(splits, context), forking.can_fork())
"""
    assert command("-c", program, tmp_path).out == "True {'n': Int64} True\n"


@pytest.mark.parametrize("scale", [2, 9, 18])
def test_a_float_becomes_the_decimal_that_it_prints_as(read, tmp_path, scale):
    rng = random.Random(scale)
    floats = [
        round(rng.uniform(-1, 1) * 10 ** rng.randrange(15), rng.randrange(12)) for _ in range(9999)
    ]
    exact = [Decimal(repr(x)) for x in floats]
    exact = [(x,) for x in exact if x.normalize().as_tuple().exponent >= -scale]
    reading = read(Tables(x=pl.Decimal(38, scale)), parquet({"x": [*floats, float("nan"), None]}))
    assert reading.rows == [*exact, (None,)]
    reader, fitting = Tables(x=pl.Decimal(38, scale)), [float(x) for (x,) in exact]
    assert scanned(reader, tmp_path, {"a": parquet({"x": fitting})})[0].collect().rows() == exact
    assert scanned(reader, tmp_path, {"b": parquet({"x": [*fitting, 1e-19]})})[0] is None
