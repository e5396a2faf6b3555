"""Runs tests/sql/cases.hql on the Hive that EMR 7 has, and holds the recorded answers to it.

`make test` holds `mrjobs sql` to the same answers.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from mrjobs.sql.hive.syntax import RESERVED
from tests.sql import hive_cases

pytestmark = pytest.mark.cluster

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "cluster" / "hive"
CACHE = ROOT / ".cache" / "hive"


def java_8():
    """Hive 3 does not start on a later Java."""
    if "JAVA8_HOME" in os.environ:
        return Path(os.environ["JAVA8_HOME"]) / "bin"
    home = CACHE / "jdk8"
    if not (home / "bin" / "javac").exists():
        if not shutil.which("micromamba"):
            pytest.fail("Hive 3 needs Java 8: set JAVA8_HOME, or install micromamba to fetch it")
        create = ["micromamba", "create", "-q", "-y", "-p", home, "-c", "conda-forge", "openjdk=8"]
        subprocess.run(create, check=True, timeout=600)
    return home / "bin"


@pytest.fixture(scope="module")
def hive(tmp_path_factory):
    """A function that runs one statement and gives {"rows": [...]} or {"error": "..."}."""
    work, tools = tmp_path_factory.mktemp("hive"), java_8()
    resolve = ["mvn", "-B", "-q", "-f", SOURCE / "pom.xml", "dependency:build-classpath"]
    subprocess.run([*resolve, f"-Dmdep.outputFile={work}/classpath"], check=True, timeout=900)
    classpath = f"{work}{os.pathsep}{(work / 'classpath').read_text()}"
    build = [tools / "javac", "-proc:none", "-cp", classpath, "-d", work]
    subprocess.run([*build, SOURCE / "RunStatements.java"], check=True, timeout=300)
    options = ["-Xmx1g", "-Xverify:none", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    options += ["-Dfile.encoding=UTF-8", "-Duser.timezone=UTC", f"-Djava.io.tmpdir={work}"]
    with (
        (work / "hive.log").open("w") as log,
        subprocess.Popen(
            [tools / "java", *options, "-cp", classpath, "RunStatements"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=work,
            encoding="utf-8",
        ) as process,
    ):

        def run(statement):
            print(json.dumps(statement), file=process.stdin, flush=True)
            reply = process.stdout.readline()
            assert reply, f"Hive ended; see {log.name}"
            return json.loads(reply)

        try:
            yield run
        finally:
            process.kill()


def test_the_recorded_answers_are_hives(hive, tmp_path):
    for definition in hive_cases.create_tables(tmp_path):
        assert hive(definition) == {"rows": []}
    answers = {}
    for case in hive_cases.CASES:
        reply = hive(case)
        answers[case] = reply.get("error") or hive_cases.answer(case, reply["rows"], tmp_path)
    if os.environ.get("RECORD_HIVE"):
        text = json.dumps(answers, indent=0, ensure_ascii=False)
        hive_cases.ANSWERS.write_text(text + "\n", "utf-8")
    assert answers == hive_cases.recorded()


@pytest.mark.parametrize("unique", ["true", "false"])
def test_the_recorded_headers_are_hives(hive, unique):
    hive("create external table if not exists words (s string)")
    hive(f"set hive.resultset.use.unique.column.names={unique}")
    hive("set hive.cli.print.header=true")
    printed = {query: hive(f"{query} limit 0")["rows"][0].split() for query in hive_cases.HEADERS}
    hive("set hive.cli.print.header=false")
    hive("set hive.resultset.use.unique.column.names=true")
    assert printed == {q: both[unique == "false"].split() for q, both in hive_cases.HEADERS.items()}


def test_hive_reserves_the_words_that_are_refused_as_names(hive):
    names = [*sorted(RESERVED), "text", "count", "key", "day", "sender", "sent", "value"]
    accepted = [name for name in names if "rows" in hive(f"select 1 as {name}")]
    assert accepted == names[len(RESERVED) :]


def test_hive_groups_is_null_more_tightly_than_equals(hive):
    assert hive("select true = null is null") == {"rows": ["true"]}
    assert hive("select false = 1 is not null") == {"rows": ["false"]}
