"""Among many files, tasks get small ones combined into one split."""

import gzip
import io
import os
import re
import time

import pytest

from mrjobs.enron import EnronContacts
from mrjobs.errors import UserError
from mrjobs.inputs import folders, plan
from mrjobs.inputs.listing import find_files
from mrjobs.inputs.opening import sources
from mrjobs.inputs.reader import Reader
from mrjobs.inputs.source import Context
from mrjobs.wordcount import WordCount
from tests.support import run


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MANY_FILES", 10)
    folder = tmp_path / "in"
    folder.mkdir()
    for number in range(300):
        (folder / f"{number:03}").write_text("small\n")
    return folder


def listed(folder):
    return find_files([str(folder)], io.BytesIO(), "", reader=Reader())


def test_files_that_the_sample_missed_are_read_whole(folder, monkeypatch):
    monkeypatch.setattr(Reader, "PREFILTERS_FILES", True)
    (folder / "001").write_text("big\n" * 1_000_000)
    (folder / "002").write_bytes(gzip.compress(b"packed"))
    (folder / "003").write_text("")
    assert [len(split.members) for split in listed(folder)] == [256, 44]
    outcome = run(WordCount, folder, "--mappers", 3)
    assert outcome.out == "big\t1000000\nsmall\t297\npacked\t1\n"
    assert "in 300 files" in outcome.stderr


@pytest.mark.parametrize(("name", "samples"), [("077", False), ("032", True), ("7.log", True)])
def test_a_rare_big_file_is_split_between_tasks(folder, monkeypatch, name, samples):
    monkeypatch.setattr(Reader, "PREFILTERS_FILES", samples)
    (folder / name).write_text("big\n" * 2_000_000)
    for splits in plan.divide(listed(folder), 2):
        assert [split.size for split in splits if split.name.endswith(name)] == [8_000_000]


@pytest.mark.parametrize("again", ["in/007", "link", "in/../in", "in/0*"])
def test_a_file_reached_twice_is_read_once(folder, again):
    (folder.parent / "link").mkdir()
    (folder.parent / "link/to").symlink_to(folder / "299")
    assert run(WordCount, folder, folder.parent / again).out == "small\t300\n"


def test_output_cannot_replace_a_file_that_is_read_through_a_link(folder):
    (folder.parent / "link").mkdir()
    (folder.parent / "link/to").symlink_to(folder)
    options = ["--merge-to", folder / "005", "--overwrite"]
    assert "overlaps" in run(WordCount, folder.parent / "link", *options).error


def test_a_change_after_the_listing_is_noticed_but_a_date_ahead_is_none(folder):
    os.utime(folder / "004", (0, time.time() + 3600))
    splits = listed(folder)
    assert len(list(sources(splits, Context()))) == 300
    os.utime(folder / "005", ns=(0, time.time_ns()))
    with pytest.raises(UserError, match="in/005 changed during the run"):
        list(sources(splits, Context()))
    (folder / "005").unlink()
    with pytest.raises(UserError, match="cannot read .*in/005"):
        list(sources(splits, Context()))


INSIDE, OUTSIDE = (f"Date: Wed, {day} Sep 2001 08:30:00 -0700 (PDT)" for day in (5, 26))
SENDER = "From: a@enron.com"
HEADERS = {
    "kept": [
        [INSIDE, SENDER],
        [INSIDE.lower(), OUTSIDE, SENDER],
        ["Date : 5 Sep 2001 08:30", OUTSIDE, SENDER],
        ["Subject: x", " " + OUTSIDE, SENDER, INSIDE],
        ["X-" + OUTSIDE, SENDER, INSIDE],
    ],
    "outside the dates": [[OUTSIDE, SENDER], [SENDER, OUTSIDE, INSIDE], [OUTSIDE.upper(), SENDER]],
    "no sender's address": [[INSIDE, "", SENDER], [INSIDE, "X-" + SENDER]],
    "no date": [[SENDER, "", OUTSIDE]],
    "unreadable date": [[OUTSIDE.replace("26", "31"), SENDER]],
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("many_files", [0, 5000])
def test_small_mail_files_are_read_alike_however_they_are_listed(
    tmp_path, monkeypatch, many_files, line_end
):
    monkeypatch.setattr(folders, "MANY_FILES", many_files)
    for fate, messages in HEADERS.items():
        (tmp_path / fate).mkdir()
        for number, headers in enumerate(messages):
            lines = ["Message-ID: <1>", f"To: {number}@example.com", *headers, "", "Text"]
            (tmp_path / fate / str(number)).write_bytes(line_end.join(lines).encode())
    outcome = run(EnronContacts, tmp_path, "--max-bad", 4)
    assert outcome.out == "a@enron.com\t5\n"
    assert "Read 12 records in 12 files" in outcome.stderr
    assert "2001-09-05 to 2001-09-26" in outcome.stderr
    for fate in HEADERS.keys() - {"kept"}:
        assert re.search(rf" {len(HEADERS[fate])}  \w+: {fate}", outcome.stderr)


def test_a_folder_whose_mail_is_all_outside_the_dates_is_readable(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MANY_FILES", 0)
    for name, date in (("a", INSIDE), ("b", OUTSIDE)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1").write_text(f"Message-ID: <1>\n{date}\n{SENDER}\nTo: x@y.example\n")
    outcome = run(EnronContacts, tmp_path / "a", tmp_path / "b", "--min-count", 1)
    assert outcome.out == "a@enron.com\t1\n"
