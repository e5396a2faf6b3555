"""Second outputs."""

import polars as pl
import pytest

from mrjobs import GroupStep, KeepStep, MapStep, MRStep, Sum, Tables, UserError, WriteStep
from mrjobs.testing import check_job, run_job
from tests.cluster.frame_jobs import EveryAggregate, expected_aggregates, write_input
from tests.kit.frames.support import job_of
from tests.support import run

SALES = Tables("shop", units=int)
SOLD = "shop,units\nb,1\na,-2\nb,3\nc,-4\n"
IS_REFUND = pl.col("units") < 0
REFUNDS = job_of(
    SALES, WriteStep("refunds", IS_REFUND), KeepStep(~IS_REFUND), GroupStep("shop", n=Sum("units"))
)


@pytest.fixture(autouse=True)
def in_a_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_the_rows_are_written_with_their_types_and_all_go_on(tmp_path):
    result = check_job(REFUNDS, SOLD, args=["--refunds", "refunds"])
    assert (result.lines, result.counters["rows written"]) == (["b\t4"], {"--refunds": 2})
    again = job_of(Tables(), GroupStep([], units=Sum("units")))
    assert run_job(again, tmp_path / "refunds").lines == ["-6"]


@pytest.mark.parametrize("options", [["--mappers", 3], ["--reducers", 2]])
def test_several_tasks_write_in_the_wanted_format(options):
    steps = WriteStep("every"), GroupStep("shop", n=Sum("units")), WriteStep("sums")
    args = ["--every", "every", "--sums", "sums", "--format", "parquet", "-o", "out", *options]
    assert run(job_of(SALES, *steps), *args, stdin=SOLD.encode()).status == 0
    assert sorted(pl.read_parquet("every/part-*")["units"]) == [-4, -2, 1, 3]
    assert sorted(pl.read_parquet("sums/part-*").rows()) == [("a", -2), ("b", 4), ("c", -4)]


def test_without_rows_the_folder_still_has_the_columns():
    args = ["--refunds", "refunds", "--format", "parquet", "-o", "out"]
    assert run(REFUNDS, *args, stdin=b"shop,units\nb,1\n").status == 0
    assert pl.read_parquet("refunds/part-*").schema == {"shop": pl.String, "units": pl.Int64}


def test_nothing_is_published_unless_the_run_succeeds(tmp_path):
    fails = MRStep(mapper=lambda _, row: [(1 / 0, row)])
    assert run(job_of(SALES, WriteStep("all"), fails), "--all", "all", stdin=SOLD.encode()).status
    assert "unreadable" in run(REFUNDS, "--refunds", "r", stdin=SOLD.encode() + b"d,many\n").error
    assert not list(tmp_path.iterdir())


def test_a_place_is_checked_like_any_output(tmp_path):
    def error(*args):
        return run(REFUNDS, *args, stdin=SOLD.encode()).error

    assert "Add --refunds DIR" in error()
    assert run(REFUNDS, "--refunds", "r", stdin=SOLD.encode()).status == 0
    assert "Add --overwrite" in error("--refunds", "r")
    assert "out" in error("--refunds", "out/r", "-o", "out") and not (tmp_path / "out").exists()
    assert "shell pipe" in error("--refunds", "new", "--mapper")
    with pytest.raises(UserError, match="shares its name"):
        run_job(job_of(SALES, WriteStep("a"), MapStep(n="units"), WriteStep("a")), SOLD)


def test_every_aggregate_with_a_second_output_as_a_cluster_would_cut_it(tmp_path):
    arguments = [*write_input(tmp_path), "--refunds", "refunds", "--step-output-dir", "steps"]
    text, refunds = expected_aggregates(tmp_path)
    assert run(EveryAggregate, *arguments).out == text
    assert (tmp_path / "refunds/part-00000").read_text().count("\n") == refunds > 0
