import os
import pty
import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import pytest

from mrjobs.kit.task.sorting import sort_files
from mrjobs.kit.task.spills import hadoop_partition
from mrjobs.wordcount import WordCount
from tests.support import command, visible

pytestmark = pytest.mark.slow

JOB = """
import os, time
from mrjobs import Job

AT_IMPORT = os.environ.get("GREETING")

class Echo(Job):
    def mapper(self, _, line):
        if line == "slow":
            time.sleep(1)
        yield line, [AT_IMPORT, os.environ.get("WRAPPED")]

if __name__ == "__main__":
    Echo.run()
"""


@pytest.fixture
def job(tmp_path):
    (tmp_path / "echo.py").write_text(JOB)
    return tmp_path / "echo.py"


@pytest.mark.parametrize(
    ("options", "seen"),
    [
        ([], "null, null"),
        (["--cmdenv", "GREETING=a b"], '"a b", null'),
        (["--setup", "export GREETING=hi"], '"hi", null'),
        (["--python-bin", f"env WRAPPED=yes {sys.executable}"], 'null, "yes"'),
    ],
)
def test_settings_that_need_a_new_process(job, options, seen):
    assert command(job, "-r", "local", *options, stdin=b"x").out == f'"x"\t[{seen}]\n'


@pytest.mark.skipif(sys.platform != "linux", reason="tasks are forked only on Linux")
def test_tasks_are_forked_although_polars_has_started_threads(tmp_path):
    (tmp_path / "forked.py").write_text(
        "import os, polars\n"
        "from mrjobs import Job\n"
        "IMPORTER = os.getpid()\n"
        "class Forked(Job):\n"
        "    def mapper(self, _, line): yield line, IMPORTER == os.getppid()\n"
        "if __name__ == '__main__': Forked.run()\n"
    )
    assert command(tmp_path / "forked.py", "-r", "local", stdin=b"x").out == '"x"\ttrue\n'


def test_a_users_config_goes_on_top_of_the_shared_one(tmp_path, monkeypatch):
    own = tmp_path / "own.conf"
    own.write_text("runners:\n  local:\n    num_cores: 7\n")
    monkeypatch.setenv("MRJOB_CONF", str(own))
    for options, cores in [([], 7), (["-c", str(own)], 7), (["--no-conf"], None)]:
        with WordCount(["-r", "local", *options]).make_runner() as runner:
            assert runner._opts["num_cores"] == cores
            assert runner._opts["sh_bin"] == ["/bin/sh", "-e"]


@pytest.mark.parametrize("text", ["runners: [", "just words", "runners:\n  inline: 3"])
def test_a_broken_config_gets_a_short_message(job, tmp_path, text):
    (tmp_path / "bad.conf").write_text(text)
    assert "config" in command(job, "-c", tmp_path / "bad.conf", stdin=b"x").error


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(job, runner):
    screen, terminal = pty.openpty()
    arguments = [sys.executable, job, "-r", runner]
    subprocess.run(arguments, input=b"slow", stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"step 1 of 1" in os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert "step 1 of 1" not in command(job, "-r", runner, stdin=b"slow").stderr


@pytest.mark.parametrize("options", ["-r inline", "-r local", "-r local --setup true"])
def test_the_bar_moves_while_a_reducer_works(tmp_path, options):
    (tmp_path / "slow.py").write_text(
        "import time\n"
        "from mrjobs import Job\n"
        "class Slow(Job):\n"
        "    def mapper(self, _, line): yield from ((n, 'x' * 50_000) for n in range(30))\n"
        "    def reducer(self, key, values): time.sleep(0.03)\n"
        "if __name__ == '__main__': Slow.run()\n"
    )
    screen, terminal = pty.openpty()
    arguments = [sys.executable, tmp_path / "slow.py", *options.split()]
    subprocess.run(arguments, input=b"x", stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with suppress(OSError), open(screen, "rb", buffering=0) as file:
        while data := file.read(65536):
            shown += data
    assert any(0 < int(n) < 100 for n in re.findall(rb"step 1 of 1, reducing: +(\d+)%", shown))


def test_a_plain_job_big_enough_for_several_reducers_has_one_ordered_result(tmp_path):
    job = tmp_path / "count.py"
    job.write_text(
        "from mrjobs import Job\n"
        "class Count(Job):\n"
        "    def mapper(self, _, line): yield line, 1\n"
        "    def reducer(self, key, ones): yield key, sum(ones)\n"
        "Count.run()\n"
    )
    lines = [f"{n * n % 4001:040}" for n in range(100_000)]
    arguments = ["-r", "local", "--num-cores", 3, "-o", tmp_path / "out"]
    assert command(job, *arguments, stdin="\n".join(lines).encode()).out == ""
    assert visible(os.listdir(tmp_path / "out")) == ["_SUCCESS", "part-00000"]
    expected = "".join(f'"{key}"\t{count}\n' for key, count in sorted(Counter(lines).items()))
    assert (tmp_path / "out/part-00000").read_text() == expected


def test_partitions_are_hadoops():
    # 31 * 1 + 97 for "a"; bytes are signed, so 0xFF is -1.
    assert hadoop_partition(b"a", 1000) == 128
    assert hadoop_partition(b"\xff", 1000) == 30
    assert hadoop_partition(b"a", 1000, sorts_values=True) == 97


@pytest.mark.parametrize("values_too", [False, True])
@pytest.mark.parametrize("copies", [1, 40_000])
def test_small_and_large_sorts_agree(tmp_path, values_too, copies):
    pairs = [
        (b"a", b"2"),
        (b"a\x01", b"0"),
        (b"\xff", b""),
        (b"a", b"1\tx"),
        (b"a b", b"3"),
    ] * copies
    (tmp_path / "in").write_bytes(b"".join(b"%s\t%s\n" % pair for pair in pairs) * 2)
    sort_files([str(tmp_path / "in")], str(tmp_path / "out"), values_too)
    expected = sorted(pairs * 2, key=None if values_too else lambda pair: pair[0])
    assert (tmp_path / "out").read_bytes() == b"".join(b"%s\t%s\n" % pair for pair in expected)
