"""The input layer on real HDFS."""

import io
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from mrjobs.errors import UserError
from mrjobs.inputs.listing import find_files
from mrjobs.inputs.locations import open_location

pytestmark = pytest.mark.cluster

FILES = {
    "_sent_mail/1.": b"hidden from Hadoop\n",
    ".dot": b"dot\n",
    "f[1].txt": b"brackets\n",
    "f1.txt": b"no brackets\n",
    "a, b {c} 50% #1?.txt": b"punctuation\n",
    "2001-09-05 12.30 caf\u00e9.txt": b"accent\n",
    "empty": b"",
    "big.bin": random.Random(1).randbytes(3 << 20),
}


@pytest.fixture(scope="module")
def folder(hadoop, tmp_path_factory):
    local = tmp_path_factory.mktemp("files")
    for name, content in FILES.items():
        (local / name).parent.mkdir(exist_ok=True)
        (local / name).write_bytes(content)
    environment = hadoop | {"LC_ALL": "C.UTF-8"}
    subprocess.run(["hadoop", "fs", "-put", local, "/awkward"], env=environment, check=True)
    return "hdfs:///awkward"


@pytest.fixture(autouse=True)
def environment(hadoop, monkeypatch):
    for name, value in hadoop.items():
        monkeypatch.setenv(name, value)


def listed(*locations):
    pieces = find_files(list(locations), io.BytesIO(), "")
    return {piece.location.partition("/awkward/")[2]: piece for piece in pieces}


def test_every_file_is_listed_and_read_with_no_jvm_for_each(folder, monkeypatch):
    pieces = listed(folder + "/")
    monkeypatch.setenv("MRJOBS_HADOOP_BIN", "false")
    assert {name: piece.size for name, piece in pieces.items()} == {
        name: len(content) for name, content in FILES.items()
    }
    for name, piece in pieces.items():
        with open_location(piece.location, piece.size) as file:
            assert file.read() == FILES[name]
    with open_location(pieces["big.bin"].location) as file:
        file.seek(2_500_000)
        assert file.read(100) == FILES["big.bin"][2_500_000:2_500_100]


def test_a_name_that_exists_is_never_a_pattern(folder):
    exact = listed(f"{folder}/f[1].txt")
    assert list(exact) == ["f[1].txt"] and exact["f[1].txt"].named
    assert sorted(listed(f"{folder}/f*.txt")) == ["f1.txt", "f[1].txt"]


def test_a_missing_path_is_named(folder):
    with pytest.raises(UserError, match="hdfs:///awkward/nothing does not exist"):
        listed(f"{folder}/nothing")
    with pytest.raises(UserError, match="could not read .*nothing.*No such file"):
        open_location(f"{folder}/nothing").read()


def test_a_file_that_changed_since_it_was_listed_is_refused(folder):
    with pytest.raises(UserError, match="changed during the run"):
        open_location(f"{folder}/f1.txt", size=3).read()


def test_files_are_read_by_the_command_where_webhdfs_is_out_of_reach(
    folder, hadoop, tmp_path, monkeypatch
):
    shutil.copy(Path(hadoop["HADOOP_CONF_DIR"], "core-site.xml"), tmp_path)
    (tmp_path / "hdfs-site.xml").write_text(
        "<configuration><property><name>hadoop.security.authentication</name>"
        "<value>kerberos</value></property></configuration>"
    )
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    for name in ("f[1].txt", "a, b {c} 50% #1?.txt"):
        with open_location(f"{folder}/{name}") as file:
            assert file.read() == FILES[name]
    with open_location(f"{folder}/big.bin") as file:
        file.seek(2_500_000)
        assert file.read(100) == FILES["big.bin"][2_500_000:2_500_100]
