import os
import random
import re
import signal
import tempfile
from pathlib import Path

import pytest

from mrjobs.errors import UserError
from mrjobs.storage import aws as aws_clients
from mrjobs.storage.local import LocalStore
from mrjobs.storage.outputs import description, output_at, parts_in
from mrjobs.storage.outputs.local import LocalOutput
from mrjobs.storage.store import File
from mrjobs.wordcount import WordCount
from tests.support import run, visible


def contents(folder):
    return {name: (folder / name).read_text() for name in visible(os.listdir(folder))}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("in")
    (tmp_path / "in/text").write_text("a b b")


def test_a_folder_appears_whole(tmp_path):
    assert run(WordCount, "in", "-o", "deep/out").out == ""
    assert contents(tmp_path / "deep/out") == {"part-00000": "b\t2\na\t1\n", "_SUCCESS": ""}
    assert os.listdir("deep") == ["out"]


def test_a_failed_run_leaves_nothing():
    assert run(WordCount, "-o", "out", stdin=b"\xff").error
    assert os.listdir() == ["in"]


def test_an_earlier_result_is_kept_until_a_new_one_is_complete(tmp_path):
    assert run(WordCount, "in", "-o", "out", "--reducers", 3).status == 0
    before = contents(tmp_path / "out")
    assert "--overwrite" in run(WordCount, "-o", "out", stdin=b"c").error
    assert run(WordCount, "-o", "out", "--overwrite", stdin=b"\xff").error
    assert contents(tmp_path / "out") == before
    assert run(WordCount, "-o", "out", "--overwrite", stdin=b"c").status == 0
    assert contents(tmp_path / "out") == {"part-00000": "c\t1\n", "_SUCCESS": ""}


def test_a_result_that_a_killed_run_had_moved_aside_comes_back(tmp_path):
    os.makedirs(".out.mrjobs/old")
    (tmp_path / ".out.mrjobs/old/part-00000").write_text("earlier")
    assert "is not empty" in run(WordCount, "in", "-o", "out").error
    assert contents(tmp_path / "out") == {"part-00000": "earlier"}


@pytest.mark.parametrize("option", ["--output-dir", "--merge-to", "--step-output-dir", "--report"])
@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("in", "in"),
        ("in", "in/out"),
        ("in/text", "in"),
        ("in/text", "link/text"),
        ("i*/t*", "link"),
    ],
)
def test_output_that_overlaps_input_is_always_refused(tmp_path, option, source, output):
    os.symlink("in", "link")
    assert run(WordCount, source, option, output, "--overwrite").error
    assert contents(tmp_path / "in") == {"text": "a b b"}


def test_the_current_folder_is_never_replaced():
    assert "cannot be replaced" in run(WordCount, "-o", ".", "--overwrite", stdin=b"a").error
    assert os.listdir() == ["in"]


def test_a_used_folder_for_steps_is_refused():
    assert run(WordCount, "in", "--step-output-dir", "steps").out == "b\t2\na\t1\n"
    assert "steps is not empty" in run(WordCount, "in", "--step-output-dir", "steps").error


def test_merge_to(tmp_path):
    assert run(WordCount, "in", "--merge-to", "all", "-o", "out", "--reducers", 4).out == ""
    parts = "".join(path.read_text() for path in sorted(tmp_path.glob("out/part-*")))
    assert (tmp_path / "all").read_text() == parts
    assert sorted(parts.splitlines()) == ["a\t1", "b\t2"]
    assert "--overwrite" in run(WordCount, "in", "--merge-to", "all").error
    assert run(WordCount, "--merge-to", "all", "--overwrite", stdin=b"\n").out == ""
    assert (tmp_path / "all").read_text() == ""


def test_output_on_s3(aws):
    s3 = aws_clients.client("s3")
    s3.create_bucket(Bucket="data")

    def objects():
        keys = [item["Key"] for item in s3.list_objects_v2(Bucket="data")["Contents"]]
        return {key: s3.get_object(Bucket="data", Key=key)["Body"].read() for key in visible(keys)}

    assert run(WordCount, "in", "-o", "s3://data/out", "--reducers", 3).out == ""
    assert "--overwrite" in run(WordCount, "in", "-o", "s3://data/out/").error
    assert (
        "overlaps" in run(WordCount, "s3a://data/out/", "-o", "s3://data/out", "--overwrite").error
    )
    places = ["-o", "s3://data/out", "--merge-to", "s3://data/all", "--overwrite"]
    assert run(WordCount, *places, stdin=b"c").out == ""
    assert objects() == {"all": b"c\t1\n", "out/part-00000": b"c\t1\n", "out/_SUCCESS": b""}


@pytest.mark.parametrize(
    "name",
    [
        "notes.txt",
        "part-1.txt",
        "part-10234.pdf",
        "part-00000/inner",
        "_temporary/part-00000",
        ".git/config",
    ],
)
@pytest.mark.parametrize("output", ["docs", "link"])
def test_only_an_earlier_result_is_replaced(tmp_path, name, output):
    for path in (tmp_path / "docs" / name, tmp_path / "docs/_SUCCESS"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    os.symlink("docs", "link")
    for options in ([], ["--overwrite"]):
        error = run(WordCount, "in", "-o", output, *options).error
        assert f"holds {name.partition('/')[0]}" in error and "--overwrite" not in error
    assert (tmp_path / "docs" / name).read_text() == "mine"


def test_a_result_of_hadoop_or_spark_is_replaced_through_a_link(tmp_path):
    os.mkdir("out")
    os.symlink("out", "link")
    spark = "part-00000-0c5e1b0a-5d52-4f7e-9d59-2f1c3a7b8e90-c000.snappy.parquet"
    for name in ("part-r-00001.gz", spark, f".{spark}.crc", "_SUCCESS", "._SUCCESS.crc"):
        (tmp_path / "out" / name).touch()
    assert run(WordCount, "in", "-o", "link", "--overwrite").out == ""
    assert visible(os.listdir("out")) == ["_SUCCESS", "part-00000"] and os.path.islink("link")


def test_a_file_that_is_put_there_during_the_run_is_kept(tmp_path):
    os.mkdir("out")
    with output_at("out", "Folder", overwrite=True) as output:
        (tmp_path / "out/notes").write_text("mine")
        with pytest.raises(UserError, match="holds notes") as caught:
            output.publish([File("in/text")])
    kept = Path(re.search(r"whole result is in (\S+)\.", str(caught.value))[1])
    assert contents(kept) == {"part-00000": "a b b", "_SUCCESS": ""}
    assert contents(tmp_path / "out") == {"notes": "mine"}


def test_a_joined_result_replaces_no_folder():
    os.mkdir("folder")
    assert "is a folder" in run(WordCount, "in", "--merge-to", "folder", "--overwrite").error


@pytest.mark.parametrize("data", [b"%PDF-1.7", b"shop,units\nOslo,2\n", b"c\t1\n", b""])
def test_a_replaced_file_stays_beside_the_new_one(data):
    Path("mine").write_bytes(data)
    assert run(WordCount, "in", "--merge-to", "mine", "--overwrite").out == ""
    assert (Path("mine").read_text(), Path("mine~").read_bytes()) == ("b\t2\na\t1\n", data)
    assert "overlaps" in run(WordCount, "mine~", "--merge-to", "mine", "--overwrite").error


def test_a_result_that_the_disk_refuses_is_kept_elsewhere(tmp_path, monkeypatch):
    def refuse(*_):
        raise UserError("cannot write out.")

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(LocalOutput, "_stage", refuse)
    kept = re.search(r"whole result is in (\S+)\.", run(WordCount, "in", "-o", "out").error)[1]
    assert contents(Path(kept)) == {"part-00000": "b\t2\na\t1\n"}


@pytest.mark.parametrize("name", ["all", "all.csv", "all.jsonl", "all.parquet", "all.tsv.gz"])
def test_a_joined_result_replaces_an_earlier_one(tmp_path, name):
    seen = set()
    for text in (b"a", b"\n", b"b c"):
        assert run(WordCount, "--merge-to", name, "--overwrite", stdin=text).out == ""
        seen.add((tmp_path / name).read_bytes())
    assert len(seen) == 3


def test_a_description_adds_nothing_to_cat(tmp_path):
    wide = random.Random(1).randbytes(1000)
    with output_at("out", "Folder", overwrite=False) as output:
        [part] = output.publish([File("in/text", 5)], description=wide, ending=".csv")
    assert contents(tmp_path / "out") == {"part-00000.csv": "a b b", "_SUCCESS": ""}
    assert description.read("out") == wide
    assert "".join(path.read_text() for path in (tmp_path / "out").iterdir()) == "a b b"
    os.remove(description.files_in("out")[-1].location)
    with pytest.raises(UserError, match="not those of one result"):
        description.read("out")
    assert part.location == f"{tmp_path}/out/part-00000.csv"


def test_parts_are_only_the_direct_children(tmp_path):
    os.makedirs("step/_temporary/1/attempt")
    for name in ("part-00000", "_SUCCESS", ".part-00000.crc", "_temporary/1/attempt/part-00001"):
        (tmp_path / "step" / name).touch()
    assert [part.name for part in parts_in("step")] == ["part-00000"]


@pytest.mark.parametrize("runner", ["inline", "local"])
@pytest.mark.parametrize(
    "options", [["-o", "out"], ["-o", "out", "--format", "csv"], ["--merge-to", "out.csv"]]
)
def test_a_local_result_is_not_copied_into_place(monkeypatch, runner, options):
    copied = []
    monkeypatch.setattr(LocalStore, "copy", lambda *given: copied.append(given))
    assert run(WordCount, "in", "-r", runner, *options).status == 0
    [result] = [*Path().glob("out/part-*"), *Path().glob("out.csv")]
    assert result.read_text().replace(",", "\t").endswith("b\t2\na\t1\n")
    assert not copied and len(os.listdir()) == 2


def test_a_folder_and_a_file_of_one_run_are_two_copies(tmp_path):
    outcome = run(WordCount, "in", "-o", "out", "--merge-to", "all.tsv", "--cat-output")
    assert outcome.out == (tmp_path / "all.tsv").read_text() == "b\t2\na\t1\n"
    (tmp_path / "all.tsv").write_text("changed")
    assert contents(tmp_path / "out") == {"part-00000": outcome.out, "_SUCCESS": ""}


def test_a_link_to_itself_is_no_place():
    os.symlink("loop", "loop")
    assert "cannot write loop" in run(WordCount, "in", "-o", "loop").error


def test_ctrl_c_waits_until_both_outputs_are_replaced(tmp_path, monkeypatch):
    outputs = ["-o", "out", "--merge-to", "all.tsv", "--overwrite"]
    assert run(WordCount, *outputs, stdin=b"old").status == 0
    rename = os.rename

    def interrupted(source, target):
        rename(source, target)
        if target.endswith("/all.tsv"):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(os, "rename", interrupted)
    outcome = run(WordCount, *outputs, stdin=b"new")
    assert outcome.status != 0 and "once the new result is in all its places" in outcome.stderr
    assert contents(tmp_path / "out")["part-00000"] == Path("all.tsv").read_text() == "new\t1\n"
    assert sorted(os.listdir()) == ["all.tsv", "all.tsv~", "in", "out"]
