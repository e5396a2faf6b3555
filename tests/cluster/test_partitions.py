import itertools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs" / "partitions.md"


def partitions(*arguments, **environment):
    return subprocess.run(
        [sys.executable, "-m", "mrjobs", "partitions", *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


def hashes(words):
    """Python's own hash of each word, under the seed that Spark gives its workers."""
    program = "import json, sys; print([hash(word) for word in json.load(sys.stdin)])"
    seeded = {"PYTHONHASHSEED": "0"}
    command = [sys.executable, "-c", program]
    return json.loads(
        subprocess.check_output(command, input=json.dumps(words).encode(), env=seeded)
    )


def spread(values, count):
    return [sum(value % count == index for value in values) for index in range(count)]


@pytest.mark.cluster
def test_the_table_agrees_with_hashing_the_words_and_with_the_docs(shared_data, tmp_path):
    text = (shared_data / "shakespeare" / "1533.txt").read_bytes()
    (tmp_path / "_plays").mkdir()
    (tmp_path / "_plays" / "Macbeth, [1].txt").write_bytes(b"\xef\xbb\xbf" + text)
    done = partitions(
        tmp_path, PYTHONHASHSEED="random", JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1"
    )
    assert (done.returncode, done.stderr) == (0, "")
    rows = [re.split(r"  +", line) for line in done.stdout.splitlines()[1:]]
    assert [tuple(row[:5]) for row in rows] == [
        ("pairs (the default)", "2", "none", "0", "2"),
        ("pairs.partitionBy(2)", "2", "hash(2)", "1", "2"),
        ("four = pairs.partitionBy(4)", "4", "hash(4)", "1", "4"),
        ("four.map(f)", "4", "none", "1", "4"),
        ("four.mapValues(f)", "4", "hash(4)", "1", "4"),
        ("four.map(f).reduceByKey(add)", "4", "hash(4)", "2", "4"),
        ("four.mapValues(f).reduceByKey(add)", "4", "hash(4)", "1", "4"),
        ("four.repartition(2)", "2", "none", "2", "2"),
        ("four.coalesce(2)", "2", "none", "1", "2"),
    ]
    default, two, four, mapped, values_mapped, reduced, values_reduced, dealt, joined = (
        [int(size) for size in row[5].split()] for row in rows
    )
    values = hashes([word.decode() for word in text.split()])
    assert sum(default) == sum(dealt) == sum(joined) == len(values) == 20036
    assert two == spread(values, 2)
    assert four == mapped == values_mapped == spread(values, 4)
    assert reduced == values_reduced == spread(set(values), 4)
    assert abs(dealt[0] - dealt[1]) <= 40
    assert set(joined) <= {a + b for a, b in itertools.combinations(four, 2)}
    # Which partitions coalesce joins is Spark's choice.
    assert "\n".join(done.stdout.splitlines()[:-1]) in DOCS.read_text()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (b" \r\n\n", "holds no words"),
        (b"\0\1\2", "--encoding"),
        (b"plain\ncaf\xe9\n", "line 2: not UTF-8"),
    ],
)
def test_bad_input_is_refused_before_spark_starts(tmp_path, content, message):
    if content is not None:
        (tmp_path / "in.txt").write_bytes(content)
    done = partitions(tmp_path / "in.txt")
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr and len(done.stderr.splitlines()) == 1


def test_a_machine_without_java_or_spark_is_told_what_to_install(tmp_path):
    (tmp_path / "in.txt").write_text("a word\n")
    done = partitions(tmp_path / "in.txt", JAVA_HOME=str(tmp_path))
    assert done.returncode == 1
    assert re.fullmatch(r"error: Spark .*(Install a JDK|pip install).*\n", done.stderr)
