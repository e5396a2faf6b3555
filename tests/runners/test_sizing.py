"""A cluster's tasks are sized by the data. No Java runs: a stand-in shuffles as Hadoop does."""

import io
import os
import random
import re
from collections import Counter
from contextlib import chdir
from pathlib import Path

import boto3
import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest

import mrjobs as m
from mrjobs.enron import EnronContacts
from mrjobs.formats.table import parquet_scan
from mrjobs.kit.task.spills import hadoop_partition
from mrjobs.runners import base, checkpoint, cutting, estimates, frames, planning, sizing
from mrjobs.runners.hadoop.runner import HadoopRunner
from mrjobs.runners.working_folder import WorkingFolder
from tests.kit.frames.support import job_of
from tests.support import DATA, run

GB = 1 << 30
SALES, ITEMS = m.Tables(item=int, shop=int, cents=int), m.Tables("kind", item=int)


def tasks(job, *arguments):
    """From a dry run: the planned mappers and the reducers of each step."""
    lines = run(job, "-r", "hadoop", "--dry-run", *arguments).out.replace(",", "").splitlines()
    pattern = r"Step \d+: map tasks: (\d*).*; reduce tasks: (\d*)"
    return [tuple(int(n or 0) for n in re.match(pattern, line).groups()) for line in lines]


def table(folder, name, size, **columns):
    """A file with a real start and a hole after it, so that it takes no room."""
    pl.DataFrame(columns).write_csv(path := folder / f"{name}.csv")
    os.truncate(path, size)
    return path


@pytest.fixture(autouse=True)
def no_code_is_shipped(monkeypatch):
    monkeypatch.setattr(WorkingFolder, "add_code", lambda *_, **told: None)


@pytest.fixture
def large(tmp_path, monkeypatch):
    monkeypatch.setattr(estimates, "_PIECES", 1)  # the others would lie in the hole
    rows = pl.int_range(700_000, eager=True) + 10**9
    sales = {"item": rows, "shop": rows % 20, "cents": rows}
    return {
        "40 GB": table(tmp_path, "sales", 40 * GB, **sales),
        "1 TB": table(tmp_path, "more", 1000 * GB, **sales),
        "items": table(tmp_path, "items", 40 * GB, item=rows, kind=rows),
    }


def test_the_demo_is_one_task():
    assert tasks(EnronContacts, DATA / "mail") == [(1, 0)]


def test_a_small_file_joined_to_40_gb_gets_reducers_for_both(large, tmp_path):
    (small := tmp_path / "small.csv").write_text("item,shop,cents\n1,2,3\n")
    job = job_of(SALES, m.JoinStep("items", ITEMS, on="item"))
    assert tasks(job, small, "--items", large["items"]) == [(1 + 161, 81)]


def test_a_terabyte_join_has_a_small_tail(large):
    steps = m.JoinStep("items", ITEMS, on="item"), m.GroupStep([], cents=m.Sum("cents"))
    found = tasks(job_of(SALES, *steps), large["1 TB"], "--items", large["items"])
    assert found == [(4001 + 161, 2000), (0, 1)]


def test_few_groups_end_in_one_reducer_and_many_in_ordered_parts(large):
    few = job_of(SALES, m.GroupStep("shop", n=m.Count()), m.SortStep("n"))
    assert tasks(few, large["40 GB"]) == [(161, 1)]
    many = job_of(SALES, m.GroupStep("item", n=m.Count()))
    assert tasks(many, large["40 GB"]) == [(161, 81), (0, 81), (0, 81)]
    assert tasks(many, large["40 GB"], "--reducers", 30) == [(161, 30)]


class OnAStandIn(HadoopRunner):
    """Runs each task in this process, and keeps the rows that each reducer got and its output."""

    def _made_reachable(self, splits):
        return splits

    def _run(self):
        self.loads, files = [], [open(path, "rb").read() for path in self._input_paths]  # noqa: SIM115
        local = self._scratch.uploads()
        for step in self.steps_left:
            files += [open(local[uri], "rb").read() for uri in self.join_plans.get(step, ())]  # noqa: SIM115
            if "mapper" in self._get_step(step):
                files = [self.task(step, "mapper", *each) for each in enumerate(files)]
            if count := self._jobconf_for_step(step).get(base.REDUCES):
                lines = b"".join(files).splitlines(keepends=True)
                random.Random(step).shuffle(lines)
                shares = [[] for _ in range(count)]
                for line in lines:
                    shares[hadoop_partition(line.partition(b"\t")[0], count)].append(line)
                self.loads.append([sum(int(line.split()[2]) for line in own) for own in shares])
                files = [self.task(step, "reducer", n, b"".join(s)) for n, s in enumerate(shares)]
        raise Finished(files, self.loads)

    def task(self, step, stage, number, data):
        arguments = [f"--step-num={step}", f"--{stage}", *self._mr_job_extra_args()]
        with chdir(self._get_local_tmp_dir()), pytest.MonkeyPatch.context() as patch:
            patch.setenv("mapreduce_task_partition", str(number))
            return run(type(self.job), *arguments, stdin=data).out.encode()


class Finished(Exception):
    pass


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    """Gives a job's parts and its reducers' loads, where a task is for some kilobytes."""
    monkeypatch.setattr(frames, "CLUSTER_MEMORY", 10_000)
    monkeypatch.setattr(base, "_BYTES_PER_MAPPER", 30_000)
    monkeypatch.setattr(base.JobRunner, "SMALLEST_SPLIT", 1)
    monkeypatch.setattr(sizing, "WORK_OF_A_TASK", 100_000)
    monkeypatch.setattr(cutting, "LARGEST_BROADCAST", 0)
    monkeypatch.setattr("mrjobs.kit.frames.flow._configure_polars", lambda *_: None)
    monkeypatch.setattr("mrjobs.kit.frames.flow._room_in", lambda _: GB)
    monkeypatch.setattr("mrjobs.runners.launcher.runner_class", lambda _: OnAStandIn)
    monkeypatch.setattr("mrjobs.storage.hdfs.hadoop_command", lambda: ["true"])
    monkeypatch.chdir(tmp_path)
    rng = random.Random(24)
    items = [7 if rng.random() < 0.6 else rng.randrange(9000) for _ in range(6000)]
    cents = [rng.choice([None, *range(-5, 300)]) for _ in items]
    pl.DataFrame({"item": items, "shop": range(6000), "cents": cents}).write_csv("sales.csv")
    kinds = {"item": [7, *range(8000)], "kind": [f"é{n % 100}" for n in range(8001)]}
    pl.DataFrame(kinds).write_csv("items.csv")

    def launch(job, *arguments):
        started = job(["-r", "hadoop", "--hadoop-streaming-jar", "none", *arguments])
        started.sandbox(io.BytesIO(), io.BytesIO(), io.BytesIO())
        with started.make_runner() as runner, pytest.raises(Finished) as finished:
            runner.run()
        parts, loads = finished.value.args
        return [part.decode() for part in parts], loads

    return launch


def rows_by_sql(query):
    cells = duckdb.sql(query).fetchall()
    return ["\t".join("" if cell is None else str(cell) for cell in row) for row in cells]


@pytest.mark.parametrize(
    ("step", "query"),
    [
        (
            m.SortStep(["cents", "shop"], descending=[True, False], keep="all"),
            "from 'sales.csv' order by cents desc nulls last, shop",
        ),
        (m.GroupStep("shop", n=m.Count()), "select shop, 1 from 'sales.csv' order by shop"),
    ],
)
def test_a_large_ordered_result_is_even_parts_in_order(cluster, step, query):
    parts, _ = cluster(job_of(SALES, step), "sales.csv")
    assert "".join(parts).splitlines() == rows_by_sql(query)
    assert len(parts) > 4 and max(part.count("\n") for part in parts) < 2 * 6000 / len(parts)


def test_the_rows_that_a_function_gives_for_a_key_keep_their_order(cluster, monkeypatch):
    monkeypatch.setattr("mrjobs.kit.frames.stage._LINE_BYTES", 4000)
    step = m.ReduceStep("item", lambda rows: rows, order="shop", descending=True)
    parts, _ = cluster(job_of(SALES, step), "sales.csv")
    assert "".join(parts).splitlines() == rows_by_sql("from 'sales.csv' order by item, shop desc")


@pytest.mark.parametrize("how", ["inner", "left", "semi", "anti"])
def test_a_hot_key_is_spread_over_the_reducers(cluster, how):
    steps = [m.KeepStep(pl.col("item") < 2000)]
    job = job_of(SALES, m.JoinStep("items", ITEMS, on="item", how=how, steps=steps))
    parts, (loads,) = cluster(job, "sales.csv", "--items", "items.csv")
    second = "(from 'items.csv' where item < 2000)"
    expected = rows_by_sql(f"from 'sales.csv' {how} join {second} using (item)")
    assert Counter("".join(parts).splitlines()) == Counter(expected)
    assert max(loads) < 1500  # of the hot key's 3,600


def test_a_second_input_is_broadcast_if_its_own_steps_leave_little(cluster):
    steps = [m.KeepStep(pl.col("item") < 20)]
    job = job_of(SALES, m.JoinStep("items", ITEMS, on="item", steps=steps))
    parts, loads = cluster(job, "sales.csv", "--items", "items.csv")
    expected = rows_by_sql("from 'sales.csv' join 'items.csv' using (item) where item < 20")
    assert Counter("".join(parts).splitlines()) == Counter(expected) and not loads


def test_rows_that_wait_for_a_second_inputs_total_do_not_share_its_one_reducer(
    cluster, monkeypatch
):
    monkeypatch.setattr(sizing, "WORK_OF_A_TASK", 0)
    steps = [m.GroupStep([], item=m.Max("item")), m.MapStep(item=pl.col("item") - 7992)]
    job = job_of(SALES, m.JoinStep("items", ITEMS, on="item", how="anti", steps=steps))
    parts, loads = cluster(job, "sales.csv", "--items", "items.csv")
    expected = rows_by_sql("from 'sales.csv' where item != 7")
    assert Counter("".join(parts).splitlines()) == Counter(expected)
    assert len(loads) == 2 and max(loads[0]) < 4000


@pytest.mark.slow
def test_the_whole_corpus_is_one_step(tmp_path, monkeypatch):
    """1.2 million messages in 50 GB: a few made-up ones, each listed many times."""
    for number in range(25):
        head = f"From: a{number}@enron.com\nTo: b@x.org, c@y.org\nDate: 5 Sep 2001 10:00 -0700\n"
        (tmp_path / f"{number}.eml").write_text(f"{head}Subject: {number}\n\n" + "text\n" * 8300)
    find = planning.find_files
    monkeypatch.setattr(planning, "find_files", lambda *given: find(*given) * 48_000)
    assert tasks(EnronContacts, tmp_path) == [(223, 1)]


class DistinctAndJoined(m.Job):
    READS = SALES

    def steps(self):
        return [m.DistinctStep("item"), m.JoinStep("items", ITEMS, on="item")]


def test_a_kept_step_is_not_reused_for_another_number_of_reducers(large, tmp_path, monkeypatch):
    forms = []
    monkeypatch.setattr(
        checkpoint.Checkpoint, "_reusable", lambda self, _: forms.append(self._handovers[0]) or 0
    )
    arguments = [large["40 GB"], "--items", large["items"], "--checkpoint", tmp_path / "kept"]
    found = [tasks(DistinctAndJoined, *arguments, "--memory", size) for size in ("1G", "1G", "2G")]
    assert found[1:] == [[(161, 21), (161, 41)], [(161, 11), (161, 21)]]
    assert forms[0] == forms[1] != forms[2]


@pytest.mark.parametrize("mappers", [1, 3])
def test_a_task_scans_a_copy_of_the_remote_columns_that_it_needs(
    cluster, aws, monkeypatch, mappers
):
    sales = pl.read_csv("sales.csv").with_columns(note=pl.col("shop").hash().cast(pl.String))
    pq.write_table(sales.to_arrow(), "sales.parquet", row_group_size=500, write_page_index=True)
    boto3.client("s3").create_bucket(Bucket="lake")
    boto3.client("s3").upload_file("sales.parquet", "lake", "sales.parquet")
    copies, query = [], parquet_scan._query

    def spied(reading, paths):
        copies.extend(Path(path).read_bytes() for path in paths)
        return query(reading, paths)

    monkeypatch.setattr(parquet_scan, "_query", spied)
    monkeypatch.setattr(parquet_scan, "_WORTH_A_COPY", 1)
    steps = m.KeepStep(pl.col("shop") > 700, "early"), m.GroupStep("item", n=m.Count())
    parts, _ = cluster(job_of(SALES, *steps), "s3://lake/sales.parquet", f"--mappers={mappers}")
    counts = "select item, count(*) from 'sales.csv' where shop > 700 group by all"
    assert sorted("".join(parts).splitlines()) == sorted(rows_by_sql(counts))
    assert len(copies) == mappers
    assert all(copy.count(0) > len(copy) / 2 for copy in copies)  # the notes are left out
