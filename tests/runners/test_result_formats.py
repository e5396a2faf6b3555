"""--format and --merge-to, and one job's result as the next job's input."""

import bz2
import csv
import gzip
import io
import json
import lzma
from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest

from mrjobs import (
    BytesJob,
    GroupStep,
    Job,
    KeepStep,
    MapStep,
    ReduceStep,
    Rows,
    SortStep,
    Sum,
    Tables,
)
from tests.support import run

FORMATS = ["tsv", "csv", "jsonl", "parquet"]
SALES = "shop,amount\nOslo,12.5\n=Rome,-1.125\nOslo,1\n"
EVERY_TYPE = pl.DataFrame(
    {
        "n": [1, 2, 3],
        "text": [' a\tb\n"c", d\\e ', "=1+1", None],
        "money": pl.Series(
            [Decimal("1234567890123456.789"), Decimal(-2), None], dtype=pl.Decimal(38, 9)
        ),
        "share": [0.1 + 0.2, float("inf"), None],
        "day": [date(2001, 9, 5), None, date(1969, 12, 31)],
        "at": [datetime(2001, 9, 5, 8, 30, 0, 1), datetime(2001, 9, 5), None],
        "paid": [True, None, False],
        "tags": [["a\\n", 'b\t"c"'], [], None],
    }
)


class Shops(Job):
    READS = Tables("shop", amount=Decimal)

    def steps(self):
        return [GroupStep("shop", takings=Sum("amount"))]


class Copies(Job):
    READS = Tables()

    def steps(self):
        return [MapStep(lambda frame: frame)]


class Words(Job):
    def mapper(self, _, line):
        yield from ((word, 1) for word in line.split())

    def reducer(self, word, ones):
        yield word, sum(ones)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sales").write_text(SALES)
    return tmp_path


def as_frame(outcome):
    assert outcome.status == 0, outcome.stderr
    return pl.read_parquet(outcome.stdout)


def chained(frame, format):
    frame.write_parquet("in")
    assert run(Copies, "in", "-o", "out", "--format", format).out == ""
    return run(Copies, "out", "--format", "parquet")


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("tsv", "=Rome\t-1.125\nOslo\t13.50\n"),
        ("csv", "shop,takings\n'=Rome,-1.125\nOslo,13.50\n"),
        ("jsonl", '{"shop":"=Rome","takings":-1.125}\n{"shop":"Oslo","takings":13.50}\n'),
    ],
)
def test_standard_output(format, text):
    assert run(Shops, "sales", "--format", format).out == text


def test_parts_each_have_a_header_and_a_merged_file_has_one(folder):
    args = ["--reducers", 3, "-o", "out", "--format", "csv", "--merge-to", "all.csv"]
    assert run(Shops, "sales", "-r", "local", *args).out == ""
    parts = [(folder / f"out/part-0000{n}.csv").read_text().splitlines() for n in range(3)]
    assert [part[0] for part in parts] == ["shop,takings"] * 3
    rows = [row for part in parts for row in part[1:]]
    assert len(rows) == 2
    assert (folder / "all.csv").read_text().splitlines() == ["shop,takings", *rows]


@pytest.mark.parametrize(
    ("name", "unpack", "start"),
    [
        ("x.gz", gzip.decompress, b"=Rome\t"),
        ("x.CSV.bz2", bz2.decompress, b"shop,"),
        ("x.jsonl.xz", lzma.decompress, b'{"shop"'),
        ("x.parquet", bytes, b"PAR1"),
        ("x.txt", bytes, b"=Rome\t"),
    ],
)
def test_merge_to_goes_by_the_extension(folder, name, unpack, start):
    assert run(Shops, "sales", "--merge-to", name, "-o", "out").out == ""
    assert unpack((folder / name).read_bytes()).startswith(start)
    assert (folder / "out/part-00000").read_text() == "=Rome\t-1.125\nOslo\t13.50\n"


def test_a_merged_zstd_file_is_input_again():
    assert run(Shops, "sales", "--merge-to", "x.jsonl.zst").out == ""
    assert run(Copies, "x.jsonl.zst").out == "=Rome\t-1.125\nOslo\t13.50\n"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--merge-to", "x.xlsx"], "cannot write .xlsx files"),
        (["--merge-to", "x.csv", "--format", "jsonl"], "does not fit the name x.csv"),
    ],
)
def test_names_that_would_mislead(args, message):
    assert message in run(Shops, "sales", *args).error


def test_an_empty_result_keeps_its_columns():
    class Nothing(Shops):
        def steps(self):
            return [KeepStep(pl.col("amount") > 100, "small"), SortStep(["shop", "amount"])]

    outcome = run(Nothing, "sales", "--format", "csv")
    assert outcome.out == "shop,amount\n" and "The result is empty" in outcome.stderr
    assert as_frame(run(Nothing, "sales", "--format", "parquet")).schema == Shops.READS.schema


def test_a_per_line_job_gives_key_and_value():
    words = b"b -a b \xc3\xa9"
    assert run(Words, "--format", "csv", stdin=words).out == "key,value\n'-a,1\né,1\nb,2\n"
    lines = run(Words, "--format", "jsonl", stdin=words).out.splitlines()
    assert json.loads(lines[-1]) == {"key": "b", "value": 2}
    frame = as_frame(run(Words, "--format", "parquet", stdin=words))
    assert sorted(frame.rows()) == [("-a", 1), ("b", 2), ("é", 1)]


def test_values_of_no_single_type_are_json():
    class Mixed(Job):
        def mapper(self, _, line):
            yield from [(["a", 1], 1), (None, "1"), ({"b": 2}, 2**70)]

    _, *rows = csv.reader(io.StringIO(run(Mixed, "--format", "csv", stdin=b"x").out))
    assert rows == [['["a",1]', "1"], ["", '"1"'], ['{"b":2}', str(2**70)]]


def test_bytes_that_are_no_text():
    class Echo(BytesJob):
        def mapper(self, _, line):
            yield line, None

    assert as_frame(run(Echo, "--format", "parquet", stdin=b"\xff")).rows() == [(b"\xff", None)]
    for format in ("csv", "jsonl"):
        assert "Use --format parquet" in run(Echo, "--format", format, stdin=b"\xff").error


@pytest.mark.parametrize("format", FORMATS)
def test_names_types_and_text_survive_the_chain(format):
    frame = as_frame(chained(EVERY_TYPE, format))
    assert (frame.schema, frame.rows()) == (EVERY_TYPE.schema, EVERY_TYPE.rows())


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("texts", "refused_by"),
    [
        (["", "a", ""], ()),
        ([None, "\ufeffa", "text", "---", "\0"], ()),
        (["C:\\temp", "'=1"], ()),
        (["", None], ["tsv"]),
        (["a\tb", "C:\\temp"], ["tsv"]),
        (["=1", "'=1"], ["csv"]),
        (["a\r\nb"], ["csv"]),
    ],
)
def test_odd_text_survives_or_is_refused_by_name(format, texts, refused_by):
    outcome = chained(pl.DataFrame({"text": texts}), format)
    if format in refused_by:
        assert "in the column 'text'" in outcome.error and "--format parquet" in outcome.error
    else:
        assert as_frame(outcome)["text"].to_list() == texts


@pytest.mark.parametrize("format", FORMATS)
def test_a_per_line_result_is_a_table(format):
    class Doubles(Job):
        READS = Rows("word", count=int)

        def mapper(self, _, row):
            yield row["word"], 2 * row["count"]

    assert run(Words, "-o", "out", "--format", format, stdin='"é" "é"'.encode()).out == ""
    columns = ["--columns", "word=key,count=value"] if format == "parquet" else []
    assert run(Doubles, "out", *columns).out == '"\\"\\u00e9\\""\t4\n'


def test_a_result_with_an_empty_marker_is_a_table_without_a_header(folder):
    (folder / "old").mkdir()
    (folder / "old/_SUCCESS").touch()
    (folder / "old/part-00000").write_text("Oslo\t3\n")
    assert run(Shops, "old").out == "Oslo\t3.00\n"


def test_a_result_that_lacks_a_column():
    class Swapped(Copies):
        READS = Tables("amount", "shop")

    assert run(Shops, "sales", "-o", "out").out == ""
    assert "no column 'amount'. It has: shop, takings" in run(Swapped, "out").error


def test_a_column_may_hold_only_nulls_in_the_first_part(folder):
    class Notes(Job):
        READS = Tables("note")

        def steps(self):
            return [MapStep(lambda rows: pl.DataFrame({"n": [x or None for x in rows["note"]]}))]

    (folder / "1.csv").write_text("id,note\n1,\n")
    (folder / "2.csv").write_text("id,note\n2,late\n")
    outcome = run(Notes, "1.csv", "2.csv", "--mappers=2", "--format=jsonl")
    assert list(map(json.loads, outcome.out.splitlines())) == [{"n": None}, {"n": "late"}]


@pytest.mark.parametrize("format", ["tsv", "csv"])
def test_parts_with_different_columns_are_no_result(format):
    class Pivots(Job):
        READS = Tables("shop", "kind", n=int)

        def steps(self):
            return [ReduceStep("shop", lambda rows: rows.pivot("kind", index="shop", values="n"))]

    rows = "shop,kind,n\n" + "".join(f"s{n},k{n},1\n" for n in range(9))
    outcome = run(Pivots, "--reducers", 2, "--format", format, stdin=rows.encode())
    assert "frames of different columns" in outcome.error
