"""Second outputs are published as the result is, and are kept with a checkpoint's steps."""

import re
import tempfile
from pathlib import Path

import polars as pl
import pytest

from mrjobs import GroupStep, Job, KeepStep, MapStep, SortStep, Sum, Tables, UserError, WriteStep
from mrjobs.enron import EnronContacts
from mrjobs.storage.outputs.local import LocalOutput
from mrjobs.storage.s3 import S3Store
from tests.support import DATA, run

SOLD = b"shop,units\nb,1\na,-2\nb,3\nc,4\n"
PLACES = ["--refunds", "refunds", "--sums", "sums", "-o", "out"]
WRITTEN = {"refunds": "a\t-2\n", "sums": "b\t4\nc\t4\n", "out": "b\nc\n"}


class Refunds(Job):
    READS = Tables("shop", units=int)
    fails = False

    def steps(self):
        return [
            WriteStep("refunds", pl.col("units") < 0),
            KeepStep(pl.col("units") > 0),
            GroupStep("shop", units=Sum("units")),
            WriteStep("sums"),
            SortStep("shop"),
            MapStep(self.last),
        ]

    def last(self, rows):
        assert not (self.fails and rows.height)
        return rows


@pytest.fixture(autouse=True)
def in_a_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def rows_in(folder):
    return "".join(sorted(Path(folder, "part-00000").read_text().splitlines(keepends=True)))


@pytest.mark.slow
def test_a_bucket_that_cannot_be_written_is_found_before_the_input_is_read(aws, monkeypatch):
    def refuse(self, location, *_):
        raise UserError(f"Could not write {location}.")

    S3Store().client.create_bucket(Bucket="data")
    monkeypatch.setattr(S3Store, "put", refuse)
    error = run(Refunds, "no-such-input", "--refunds", "r", "--sums", "s3://data/sums").error
    assert "Could not write s3://data/sums" in error


@pytest.mark.parametrize(
    ("refused", "kept"), [("sums", ["sums"]), ("out", ["out", "refunds", "sums"])]
)
def test_every_output_that_is_not_put_in_place_is_kept(monkeypatch, refused, kept):
    def stage(self, *staged, stage=LocalOutput._stage):
        if self._name == refused:
            raise UserError(f"cannot write {refused}.")
        stage(self, *staged)

    monkeypatch.setattr(LocalOutput, "_stage", stage)
    error = run(Refunds, *PLACES, stdin=SOLD).error
    found = re.findall(r"(?:whole result|output for --(\w+)) is in (\S+)\.", error)
    assert {name or "out": rows_in(at) for name, at in found} == {n: WRITTEN[n] for n in kept}
    for name in WRITTEN.keys() - kept:
        assert rows_in(name) == WRITTEN[name]


def test_reused_steps_give_their_rows_again(monkeypatch):
    arguments = [*PLACES, "--checkpoint", "kept", "--overwrite"]
    with monkeypatch.context() as broken:
        broken.setattr(Refunds, "fails", True)
        assert "holds step" in run(Refunds, *arguments, stdin=SOLD).stderr
    assert not Path("refunds").exists()
    for said in ("Reused step 1 of 2", "Reused steps 1 and 2", "computed again"):
        if said == "computed again":
            min(Path("kept").glob("step-1-*/written-*")).unlink()
        assert said in run(Refunds, *arguments, stdin=SOLD).stderr
        assert {name: rows_in(name) for name in WRITTEN} == WRITTEN


def test_an_export_from_reused_steps_is_the_same():
    arguments = [DATA / "mail", "--exclude=*.?sv", "--export", "found.mbox", "--overwrite"]
    result = run(EnronContacts, *arguments).out
    expected = Path("found.mbox").read_bytes()
    for _ in range(2):
        again = run(EnronContacts, *arguments, "--checkpoint", "kept")
        assert (again.out, Path("found.mbox").read_bytes()) == (result, expected)
    assert expected.startswith(b"From ") and "Reused" in again.stderr
