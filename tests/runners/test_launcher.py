import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from mrjobs import Job, Run
from tests.support import ROOT, command, run
from tests.web_server import web_server


class Echo(Job):
    def mapper(self, _, line):
        yield line, 1


class Indiscreet(Job):
    def mapper(self, _, line):
        import os

        seen = [os.environ.get(name) for name in ("DB_LOGIN", "my_db_password", "FROM_FILE")]
        self.log.info("connecting with %s", seen)
        raise ValueError(f"refused: {seen}")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text").write_text("a\n")


def test_the_first_bad_records_and_the_option_that_allows_them_are_shown():
    data = b"a\n" * 1000 + b"".join(b"bad \xe9 %d\n" % number for number in range(5))
    error = run(Echo, stdin=data).error
    assert "5 of 1,005 records are unreadable" in error and "--max-bad 5." in error
    assert "line 1001" in error and "line 1003" in error and "and 2 more" in error
    assert "more than --max-bad 4 allows" in run(Echo, "--max-bad", 4, stdin=data).error
    assert "Records skipped:\n           5  " in run(Echo, "--max-bad", 5, stdin=data).stderr


def test_two_dashes_end_the_options():
    Path("-q").write_text("b\n")
    Path("--reducers").write_text("c\n")
    assert run(Echo, "text", "--", "-q", "--reducers").out == '"a"\t1\n"b"\t1\n"c"\t1\n'
    with Run(Echo, "text", args=["--", "-q"], reducers=1) as both:
        assert list(both.execute().results()) == [("a", 1), ("b", 1)]


@pytest.mark.parametrize("name", ["dataproc", "Local", "nope"])
def test_an_unknown_runner_lists_only_ours(name):
    with pytest.raises(ValueError) as refusal:
        Echo(["-r", name, "text"])
    assert str(refusal.value).replace("'", "").endswith("from inline, local, hadoop, spark, emr)")


def test_a_temporary_folder_inside_the_output_is_refused():
    assert "--local-tmp-dir" in run(Echo, "-o", "out", "--local-tmp-dir", "out/tmp", "text").error
    assert not Path("out").exists()
    assert run(Echo, "-o", "tmp/out", "--local-tmp-dir", "tmp", "text").status == 0


@pytest.mark.parametrize(
    ("arguments", "status", "output"),
    [
        ("wordcount text >&-", 1, "error: standard output is closed"),
        ("--help >&-", 1, "error: standard output is closed"),
        ("wordcount <&-", 1, "error: found nothing readable in standard input"),
        ("wordcount text 2>&-", 0, "a\t1\n"),
        ("wordcount -r local text -o out <&- >&- 2>&- && cat out/part-*", 0, "a\t1\n"),
    ],
)
def test_a_closed_standard_stream(arguments, status, output):
    command = f"{sys.executable} -m mrjobs {arguments}"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert (done.stdout + done.stderr).startswith(output)


def test_no_secret_leaves_by_any_way():
    Path("own.conf").write_text("runners: {inline: {cmdenv: {FROM_FILE: %s}}}" % ("hush " * 30))
    with web_server({"text": b"a\n"}) as server:
        url = server.url.replace("://", "://ann:hush-hush-1@") + "/text?sig=hush-hush-5"
        failed = Run(
            Indiscreet,
            url,
            environment={"DB_LOGIN": "hush-hush-2"},
            properties={"my.db.password": "hush-hush-3"},
            args=["-v", "-c", "own.conf"],
            report="run.html",
        )
        failed.start().wait()
        printed = run(Indiscreet, *failed.arguments).stderr
    assert "refused: ['***', '***', '***']" in failed.error
    with zipfile.ZipFile(failed.save_debug_bundle("debug.zip")) as bundle:
        bundled = b"".join(map(bundle.read, bundle.namelist())).decode()
    for text in (printed, failed.runner_output, bundled, Path("run.html").read_text()):
        assert "refused" in text and "hush" not in text


@pytest.mark.parametrize(
    "location", ["s3://KEY:hush/hush@bucket/key", "ftp://ann:hush?hush@127.0.0.1:9/file"]
)
def test_a_login_in_a_location_is_not_repeated(location):
    assert "hush" not in run(Echo, "-v", location).error
    assert "hush" not in run(Echo, "-v", "text", "-o", location).error


def test_a_local_run_loads_no_package_that_it_does_not_use():
    job = [ROOT / "examples/shops.py", "-r", "local", ROOT / "data/sales.csv"]
    loaded = {line.split()[-1] for line in command("-Ximporttime", *job).stderr.splitlines()}
    unused = {"boto3", "duckdb", "numba", "pyarrow", "urllib3", "ssl"}
    assert "polars" in loaded and not loaded & unused


def test_modules_that_mrjob_gets_late_are_the_real_ones_for_everyone_else():
    script = """
import gc, sys
from mrjobs import Job
assert gc.isenabled() and not {"yaml", "urllib.request"} & sys.modules.keys()
import mrjob.parse, urllib.request, yaml
print(mrjob.parse.to_uri("/a b"), urllib.request.Request.__name__, yaml.safe_load("[1]"))
"""
    assert command("-c", script).out == "file:///a%20b Request [1]\n"


def test_a_file_that_the_jobs_script_leaves_open_is_written():
    Path("job.py").write_text(
        "from mrjobs import Job\n"
        "class Notes(Job):\n"
        "    notes = open('notes', 'w')\n"
        "    def mapper(self, _, line): self.notes.write(line)\n"
        "Notes.run()\n"
    )
    assert command("job.py", "text").out == "" and Path("notes").read_text() == "a"


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_so_is_a_file_that_a_mapper_leaves_open(tmp_path, runner):
    Path("job.py").write_text(
        "from mrjobs import Job\n"
        "class Notes(Job):\n"
        f"    def mapper_init(self): self.notes = open('{tmp_path}/notes', 'w')\n"
        "    def mapper(self, _, line): self.notes.write(line)\n"
        "Notes.run()\n"
    )
    assert command("job.py", "text", "-r", runner).out == "" and Path("notes").read_text() == "a"
