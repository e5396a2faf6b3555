"""What the Hadoop and Spark runners do before any Java starts. `make test` runs these."""

import time

import polars as pl
import pytest
from mrjob.step import JarStep

from mrjobs import Job, JoinStep, Tables
from mrjobs.kit.frames import batches
from mrjobs.kit.task import tasklog
from mrjobs.runners.hadoop.logs import StepRecord
from mrjobs.wordcount import WordCount
from tests.support import DATA, ROOT, command, run


@pytest.fixture(autouse=True)
def nothing_installed(monkeypatch, tmp_path):
    for name in ("HADOOP_HOME", "HADOOP_PREFIX", "HADOOP_COMMON_HOME", "HADOOP_CONF_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))


def test_without_hadoop_the_error_says_where_it_is_looked_for(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Set HADOOP_HOME" in run(WordCount, "-r", "hadoop", DATA / "text").error


def test_a_wrong_hadoop_command_is_named(tmp_path):
    arguments = ["-r", "hadoop", "--hadoop-bin", tmp_path / "hadop", DATA / "text"]
    assert "hadop" in command("-m", "mrjobs", "wordcount", *arguments).error


def test_without_java_or_spark_the_error_says_what_to_install():
    error = run(WordCount, "-r", "spark", DATA / "text").error
    assert "Install a JDK" in error or 'pip install ".[spark]"' in error


@pytest.mark.parametrize(
    ("output", "words"), [("hdfs:///", "whole of HDFS"), ("hdfs:///a[1]", "pattern")]
)
def test_an_output_that_hadoop_would_mistake_is_refused(output, words):
    error = run(WordCount, DATA / "text", "-o", output, "--overwrite").error
    assert words in error


def test_the_cluster_will_not_take_over_a_folder_of_other_files(tmp_path):
    (tmp_path / "logs").mkdir()
    done = command(ROOT / "cluster" / "hadoop" / "cluster.py", "start", "--home", tmp_path)
    assert "holds other files" in done.error
    assert [path.name for path in tmp_path.iterdir()] == ["logs"]


class JoinsAfterAJar(Job):
    def steps(self):
        return [JarStep("first.jar"), JoinStep("shops", Tables("key", "city"), on="key")]


def test_a_join_is_refused_where_hadoop_opens_the_input(tmp_path):
    (shops := tmp_path / "shops.csv").write_text("key,city\na,Oslo\n")
    error = run(JoinsAfterAJar, "-r", "hadoop", shops, "--shops", shops).error
    assert "Run the first step as a job of its own" in error


@pytest.mark.parametrize(("most", "asked"), [(1, 1), (4, 2)])
def test_a_lone_task_asks_for_two_cores_if_yarn_has_them(monkeypatch, tmp_path, most, asked):
    limit = f"<name>yarn.scheduler.maximum-allocation-vcores</name><value>{most}</value>"
    site = f"<configuration><property>{limit}</property></configuration>"
    (tmp_path / "yarn-site.xml").write_text(site)
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    job = WordCount(["-r", "hadoop", "--dry-run", str(DATA / "text")])
    with job.sandbox().make_runner() as runner:
        runner.run()
        assert runner._jobconf_for_step(0)["mapreduce.map.cpu.vcores"] == asked


def container(attempt, *lines):
    note = f'mrjobs:note:{{"attempt": "attempt_1_0001_{attempt}"}}'
    return "\n".join([note, *lines, ""])


def test_only_one_attempt_at_a_task_counts_and_an_error_that_was_got_over_explains_nothing():
    done = 'mrjobs:note:{"stage": "mapper", "seconds": 1}'
    containers = [
        container("r_000000_0", 'mrjobs:note:{"error": "the real cause"}'),
        container("m_000000_2", "speculative, and killed"),
        container("m_000000_1", done),
        container("m_000000_0", 'mrjobs:note:{"error": "a passing fault"}'),
    ]
    logs = StepRecord(0, lambda: containers, failed=True).fetch_logs()
    assert [(log.stage, log.failed, log.notes.get("error")) for log in logs] == [
        ("mapper", True, None),
        ("mapper", False, None),
        ("mapper", True, None),
        ("reducer", True, "the real cause"),
    ]


def test_long_counter_names_stay_apart_and_come_back_whole(monkeypatch):
    monkeypatch.setenv(tasklog.NAMES_ARE_CUT, "1")
    counted = {"x" * 64: 1, "x" * 70 + "a": 2, "x" * 70 + "b": 3, "🙂" * 33: 4}
    lines = "\n".join(tasklog.counter_line("job", *item) for item in counted.items()).split("\n")
    notes = [line for line in lines if not line.startswith("reporter:")]
    record = StepRecord(0, lambda: [container("m_000000_0", *notes)])
    record.read("Counters: 4")
    record.read("\tjob")
    for _, name, amount in (line.split(",") for line in lines if line not in notes):
        units = name.encode("utf-16-le")  # Hadoop keeps 63 of a name that has more than 64
        cut = units[:126].decode("utf-16-le", "replace") if len(units) > 128 else name
        record.read(f"\t\t{cut}={amount}")
    assert record.named_counters() == {"job": counted}


def test_a_silent_query_keeps_telling_hadoop_that_its_task_is_alive(monkeypatch, capfd):
    monkeypatch.setenv("mapreduce_task_timeout", "50")
    said = []

    def wait_for_reports(rows):
        for _ in range(3000):
            said.extend(capfd.readouterr().err.split())
            if len(said) < 3:
                time.sleep(0.01)
        return rows

    query = pl.LazyFrame({"n": [1]}).select(pl.col("n").map_batches(wait_for_reports, pl.Int64))
    assert batches.collected(query).height == 1
    assert said[:3] == ["reporter:status:working"] * 3
