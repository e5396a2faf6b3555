import gzip
import io
import random
import zipfile

import pytest

from mrjobs.errors import UserError
from mrjobs.storage import aws as aws_clients
from mrjobs.storage import remote
from mrjobs.storage.store import File
from mrjobs.wordcount import WordCount
from tests.support import quick_command, run
from tests.web_server import web_server

pytestmark = pytest.mark.slow

TEXT = b"one two two\n" * 30_000
COUNTS = "two\t60000\none\t30000\n"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(remote, "RETRY_WAITS", (0, 0, 0))


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("faults", [[], [503, 429], [0.3, 0.6, 500, 0.9]])
def test_a_download_outlasts_transient_errors(faults, has_ranges):
    with web_server({"a": TEXT}, {"a": faults[:]}, has_ranges) as server:
        assert run(WordCount, f"{server.url}/a").out == COUNTS
        assert len(server.requests) == len(faults) + 1


@pytest.mark.parametrize(
    ("faults", "message"),
    [([503] * 9, "HTTP 503"), ([0.0] * 9, "could not download"), ([404], "HTTP 404"),
     ([0.5, "change"], "changed during the run")],
)  # fmt: skip
def test_a_download_that_fails_is_named_without_its_secrets(faults, message):
    with web_server({"a": TEXT}, {"a": faults[:]}) as server:
        url = server.url.replace("//", "//me:hush@") + "/a?token=hush"
        error = run(WordCount, url).error
    assert message in error
    assert f"{server.url}/a" in error
    assert "hush" not in error
    assert server.requests[0][1]["Authorization"] == "Basic bWU6aHVzaA=="


def download(url):
    with File(url).open() as file:
        return file.read(1000) + file.read()


STAMPS = {
    "strong": {"ETag": '"{}"'},
    "weak": {"ETag": 'W/"1"'},
    "time": {"Last-Modified": "Wed, 05 Sep 2001 08:30:00 GMT"},
    "none": {},
}


@pytest.mark.parametrize("has_lengths", [True, False])
@pytest.mark.parametrize("stamp", STAMPS)
def test_a_download_is_never_spliced_or_cut_short(stamp, has_lengths):
    faults = {"same": [0.7, 0.4], "changed": [0.5, "change"], "page": [0.5, *["page"] * 9]}
    files = dict.fromkeys(faults, TEXT)
    with web_server(files, faults, stamp=STAMPS[stamp], has_lengths=has_lengths) as server:
        assert download(f"{server.url}/same") == TEXT
        assert any("Range" in headers for _, headers in server.requests) == (stamp == "strong")
        with pytest.raises(UserError, match="changed during the run"):
            download(f"{server.url}/changed")
        with pytest.raises(UserError, match="changed during the run|could not download"):
            download(f"{server.url}/page")


@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_range_without_a_stamp_is_read_again_from_its_own_start(has_ranges):
    data = random.Random(0).randbytes(3 << 20)
    with web_server({"a": data}, {"a": [0.9]}, has_ranges, stamp={}) as server:
        with File(f"{server.url}/a", len(data)).open() as file:
            file.seek(2 << 20)
            assert file.read() == data[2 << 20 :]
        assert [headers["Range"] for _, headers in server.requests][0] == f"bytes={2 << 20}-"


@pytest.mark.parametrize(
    "location",
    [
        "http://me:hush/hush@127.0.0.1:9/a",
        "http://me:hush?hush@127.0.0.1:9/a",
        "s3://AKIAHUSH:hush/hush+hush@data/in",
        "ftp://me:hush@127.0.0.1:9/a",
    ],
)
def test_a_password_is_in_no_error(location):
    for arguments in ([location], ["-o", location], ["--url-list", location]):
        assert "hush" not in run(WordCount, *arguments, stdin=b"a").error.lower()


@pytest.mark.parametrize("has_ranges", [True, False])
def test_archives_on_the_web(has_ranges):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a", TEXT[:240_000])
    files = {"a.zip": packed.getvalue(), "b.gz": gzip.compress(TEXT[240_000:])}
    with web_server(files, has_ranges=has_ranges) as server:
        assert run(WordCount, f"{server.url}/a.zip", f"{server.url}/b.gz").out == COUNTS


def test_a_list_of_urls_on_the_web():
    files = {f"d/{number}": b"word" for number in range(40)}
    with web_server(files) as server:
        names = [f"{server.url}/d/0", *map(str, range(1, 40))]
        files["d/list"] = "\r\n".join(names).encode()
        listed = ["--url-list", f"{server.url}/d/list"]
        outcome = quick_command("-m", "mrjobs.wordcount", "-rlocal", *listed)
    assert outcome.out == "word\t40\n"


def test_a_list_on_the_web_cannot_name_local_files():
    with web_server({"list": f"file://{__file__}".encode()}) as server:
        assert "names a local file" in run(WordCount, "--url-list", f"{server.url}/list").error


@pytest.fixture
def bucket(aws):
    client = aws_clients.client("s3")
    client.create_bucket(Bucket="data")
    objects = {
        "in": b"",
        "in/": b"",
        "in/_temporary/0/part-00000": b"late",
        "in/.a.txt.crc": b"crc",
        "in/a.txt": TEXT,
        "in/_deep/b[1].txt": b"deep",
        "in-other/c.txt": b"other",
    }
    for key, data in objects.items():
        client.put_object(Bucket="data", Key=key, Body=data)
    return client


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("in/a.txt", COUNTS),
        ("in", COUNTS + "deep\t1\n"),
        ("in/*.txt", COUNTS),
        ("in/*", COUNTS + "deep\t1\n"),
        ("in/_temporary", "late\t1\n"),
        ("in/_deep/b[1].txt", "deep\t1\n"),
        ("**/[bc]*.txt", "deep\t1\nother\t1\n"),
    ],
)
def test_s3_objects_prefixes_and_patterns(bucket, key, expected):
    assert run(WordCount, "--mappers", 5, f"s3://data/{key}").out == expected


def test_patterns_choose_among_objects(bucket):
    assert run(WordCount, "s3://data/in", "--exclude", "_deep").out == COUNTS
    assert run(WordCount, "s3://data", "--include", "[bc]*.txt").out == "deep\t1\nother\t1\n"


def test_s3_from_forked_tasks(bucket):
    outcome = quick_command(
        "-m", "mrjobs.wordcount", "-rlocal", "--mappers", 3, "s3://data/in/a.txt"
    )
    assert outcome.out == COUNTS


@pytest.mark.parametrize("uri", ["s3://data/i", "s3://no-such-bucket/in"])
def test_s3_input_that_is_not_there(bucket, uri):
    assert uri in run(WordCount, uri).error
