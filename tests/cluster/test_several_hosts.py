"""HDFS, YARN and Spark on three workers whose Python has no packages, even when one is lost."""

import json
import os
import random
import re
import subprocess
import sys
import tarfile
import time
from collections import Counter
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.cluster.hadoop_support import text_file, until
from tests.support import ROOT

pytestmark = pytest.mark.cluster

NOTE = "makes the join too large for one reducer"
HAVE_MAPPED = {
    "hadoop": re.compile(r"map 100%|reduce [1-9]|_r_\d+"),
    "spark": re.compile(r"ShuffleMapStage \d+ .* finished"),
}
SHUFFLE_PORTS = {"hadoop": "13562", "spark": "7100-7116"}
ON_REQUEST = pytest.mark.skipif(
    not os.environ.get("MRJOBS_EVERY_JOB_ON_SPARK"),
    reason="each job takes two minutes on Spark; set MRJOBS_EVERY_JOB_ON_SPARK=1",
)
JOBS = {
    "enron": "mrjobs.enron:EnronContacts",
    "wordcount": "mrjobs.wordcount:WordCount",
    "macbeth": "mrjobs.macbeth:Macbeth",
    "unique_columns": "mrjobs.unique_columns:UniqueColumns",
    "join": "tests.cluster.spread_jobs:LargeJoin",
    "islands": "tests.cluster.spread_jobs:Islands",
    "surroundings": "tests.cluster.spread_jobs:Surroundings",
}


def spark_jars():
    return Path(find_spec("pyspark").origin).resolve().parent / "jars"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "cluster" / "hadoop")
        hosts, spread = import_module("hosts"), import_module("spread")
    if reason := hosts.why_impossible():
        pytest.skip(reason)
    started = spread.SpreadCluster(tmp_path_factory.mktemp("spread"), (spark_jars(),))
    try:
        started.start()
        yield started
    finally:
        started.stop()


@pytest.fixture(scope="module")
def inputs(shared_data, tmp_path_factory):
    """The arguments of each job."""
    folder, rng = tmp_path_factory.mktemp("inputs"), random.Random(24)
    with tarfile.open(shared_data / "enron" / "maildir.tar.gz") as archive:
        sent = [member for member in archive if "/_sent_mail/" in member.name]
        archive.extractall(folder, sent, filter="data")
    sales = [f"{rng.randrange(900_000)},{rng.randrange(500)},{NOTE}\n" for _ in range(900_000)]
    items = [f"{item},kind {item % 7}\n" for item in range(800_000)]
    text_file(folder / "sales.csv", "".join(["item,cents,note\n", *sales]))
    text_file(folder / "items.csv", "".join(["item,kind\n", *items]))
    play = shared_data / "shakespeare" / "1533.txt"
    return {
        "enron": [folder / "maildir", "--start", "2000-01-01", "--end", "2002-12-31"],
        "wordcount": [play],
        "macbeth": [play],
        "unique_columns": sorted(shared_data.glob("accumulo/*.rf")),
        "join": [folder / "sales.csv", "--items", folder / "items.csv", "--memory", "16M"],
        "islands": [text_file(folder / "edges", "a b\nb c\nd e\nf f\nc a\ng d\nh e\n")],
    }


class Launch:
    """A job that is launched on the head, or with no cluster, on this machine."""

    def __init__(self, job, arguments, folder, cluster=None, engine="local"):
        program = f"import pkgutil; pkgutil.resolve_name({JOBS[job]!r}).run()"
        command = [sys.executable, "-c", program, *map(str, arguments), *options_for(engine)]
        environment = dict(os.environ, PYTHONPATH=str(ROOT))
        if cluster:
            command = cluster.hosts["head"].command(*command)
            environment |= cluster.environment | {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
        self._out, self._log = (folder / f"{job}-{engine}.{ending}" for ending in ("out", "log"))
        with open(self._out, "wb") as out, open(self._log, "wb") as log:
            self._process = subprocess.Popen(command, env=environment, stdout=out, stderr=log)

    @property
    def log(self):
        return self._log.read_text()

    def is_over(self):
        return self._process.poll() is not None

    def output(self):
        assert self._process.wait(1500) == 0, self.log[-5000:]
        return self._out.read_text()


def options_for(engine):
    spark = {
        "yarn.jars": f"local:{spark_jars()}/*",
        "executor.instances": 3,
        "executor.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "scheduler.minRegisteredResourcesRatio": 1,
        "scheduler.maxRegisteredResourcesWaitingTime": "600s",
        "blockManager.port": 7100,
        "driver.blockManager.port": 7200,
        # Executors also ask each other for the job's code. They soon give up, and ask the driver.
        "shuffle.io.connectionCreationTimeout": "2s",
        "shuffle.io.retryWait": "1s",
        "stage.maxConsecutiveAttempts": 30,
        "network.timeout": "60s",
        "network.timeoutInterval": "5s",
        "ui.enabled": "false",
    }
    settings = [f"-Dspark.{name}={value}" for name, value in spark.items()]
    on_yarn = ["--spark-master", "yarn", "-v", *settings] if engine == "spark" else []
    return ["-r", engine, "--mappers", "3", *on_yarn]


def workers(cluster):
    return [host for name, host in cluster.hosts.items() if name != "head"]


def masters_hosts(cluster):
    """The workers that have the master of a running application."""
    running = cluster.ask("http://head:8088/ws/v1/cluster/apps?states=RUNNING")["apps"]["app"]
    return {application["amHostHttpAddress"].partition(":")[0] for application in running}


def test_a_task_sees_only_its_node_and_is_asked_for_beside_its_input(cluster, tmp_path):
    hidden = [__file__, pytest.__file__, find_spec("polars").origin, tmp_path]
    put = cluster.hosts["node2"].command("hadoop", "fs", "-Ddfs.replication=1", "-put", "-", "/in")
    subprocess.run(put, input="\n".join(map(str, hidden)).encode(), env=cluster.environment)
    run = Launch("surroundings", ["hdfs:///in"], tmp_path, cluster, "hadoop")
    seen = {json.loads(name): json.loads(value) for name, value in rows(run.output())}
    assert set(seen.pop("host")) <= {"node1", "node2", "node3"}
    assert seen.pop("python") == [f"3.{sys.version_info.minor}"]
    assert seen == {"path": [False], "pytest": [False], "shipped": [True], "threads": [1]}
    assert not list((cluster.home / "python").glob("lib/*/site-packages/*"))
    listed = cluster.run("hadoop", "fs", "-ls", "-R", "tmp/mrjob").splitlines()
    assert sorted(line[:10] for line in listed) == ["-rw-------", "-rw-------", "drwx------"]
    # YARN may still settle for another node, so look where the plans were put.
    audit = (cluster.home / "logs" / "head-namenode.log").read_text()
    assert set(re.findall(r"ip=/(\S+)\tcmd=create\tsrc=\S+/plan-\d+\t", audit)) == {"192.0.2.12"}


@pytest.mark.parametrize(
    ("engine", "fault", "jobs"),
    [
        ("hadoop", "killed", ["join", "macbeth", "islands"]),
        ("hadoop", "cut off", ["enron", "wordcount", "unique_columns"]),
        ("spark", "killed", ["islands"]),
        pytest.param("spark", "killed", ["enron", "wordcount", "unique_columns"], marks=ON_REQUEST),
        pytest.param("spark", "cut off", ["join", "macbeth"], marks=ON_REQUEST),
    ],
)
def test_the_answer_is_the_local_one_though_a_node_is_lost(
    cluster, inputs, tmp_path, engine, fault, jobs
):
    cluster.wait_until_whole()
    # Reducers now stall as they fetch, so the fault is sure to come in a shuffle.
    for host in workers(cluster):
        host.block(f"tcp dport {SHUFFLE_PORTS[engine]}")
    runs = [Launch(job, inputs[job], tmp_path, cluster, engine) for job in jobs]

    def asked_for_rows():
        return [host for host in workers(cluster) if host.packets_blocked()]

    def is_stalled():
        assert not any(run.is_over() for run in runs), [run.log[-3000:] for run in runs]
        return all(HAVE_MAPPED[engine].search(run.log) for run in runs) and asked_for_rows()

    until(is_stalled)
    masters = masters_hosts(cluster)
    if {host.name for host in asked_for_rows()} <= masters:
        time.sleep(5)  # To lose a master as well is slow, and another host may be asked soon.
    victim = min(asked_for_rows(), key=lambda host: host.name in masters)
    victim.kill() if fault == "killed" else victim.block()
    for host in workers(cluster):
        if host is not victim:
            host.unblock()
    try:
        outputs = [run.output() for run in runs]
    finally:
        if fault != "killed":
            victim.kill()
        cluster.start_worker(victim.name)
    assert all(outputs)
    assert outputs == [Launch(job, inputs[job], tmp_path).output() for job in jobs]
    if (engine, fault) == ("hadoop", "cut off"):  # the runs before it have uploaded them
        assert not any("packages to" in run.log for run in runs)
    if "join" in jobs:
        assert rows(outputs[0]) == expected_of_join(inputs["join"][0])
    if "islands" in jobs:
        assert outputs[jobs.index("islands")] == '"sizes"\t[1, 3, 4]\n'


def rows(text):
    return [line.split("\t") for line in text.splitlines()]


def expected_of_join(sales_file):
    sales, totals = Counter(), Counter()
    for line in sales_file.read_text().splitlines()[1:]:
        item, cents = map(int, line.split(",")[:2])
        if item < 800_000 and cents:
            sales[item % 7] += 1
            totals[item % 7] += cents
    return [[f"kind {kind}", str(sales[kind]), str(totals[kind])] for kind in range(7)]
