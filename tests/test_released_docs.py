"""The examples in the docs of each release still run. Pages and data come from git's history."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from mrjobs.emr import options
from mrjobs.enron import EnronContacts
from mrjobs.wordcount import WordCount
from tests.support import ROOT
from tests.test_docs import BLOCK, run_console, run_page, shell

pytestmark = pytest.mark.slow

RELEASES = {"0.1.0": "84c8971", "0.2.0": "60fb600"}
ELSEWHERE = re.compile(r"s3://|-r (hadoop|spark|emr)")
# An example that the changelog tells users to change: its page, its text, and the text upgraded.
UPGRADES = {
    "0.1.0": [],
    "0.2.0": [
        (
            "docs/tables.md",
            "16.50\\n' | python shops.py",
            "16.50\\n' | python shops.py --totals drop",
        )
    ],
}

PROGRAMS = ["writing-a-job.md", "kit.md", "run-api.md"]
NEWER_PROGRAMS = ["stream.md", "long-runs.md", "frames.md", "tables.md", "recipes.md"]
SAMPLES = ["README.md", "docs/wordcount.md", "docs/macbeth.md", "docs/enron.md"]

each_release = pytest.mark.parametrize("release", RELEASES)


@pytest.fixture(autouse=True)
def checkout(release, tmp_path, monkeypatch):
    """The release's files around today's package, with the sample mail under the docs' names."""
    files = ["git", "-C", ROOT, "archive", RELEASES[release], "README.md", "docs", "data"]
    archive = shutil.which("git") and subprocess.run(files, capture_output=True).stdout
    if not archive:
        pytest.skip(f"needs the commit of {release}, which a download or a shallow clone lacks")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    subprocess.run(["tar", "-x"], input=archive, check=True)
    for page, old, new in UPGRADES[release]:
        assert old in (text := Path(page).read_text())
        Path(page).write_text(text.replace(old, new))
    Path("mrjobs").symlink_to(ROOT / "mrjobs")
    shutil.copytree("data/mail", "maildir")
    shutil.make_archive("maildir", "gztar", base_dir="maildir")


def blocks(page, wanted):
    text = Path(page).read_text().replace("\\\n", " ")
    return [code for language, _, code in BLOCK.findall(text) if language == wanted]


def next_version(release, page):
    later = list(RELEASES.values())[list(RELEASES).index(release) + 1 :]
    if not later:
        return (ROOT / page).read_text()
    return subprocess.check_output(["git", "-C", ROOT, "show", f"{later[0]}:{page}"], text=True)


def output(script):
    done = shell(script)
    assert done.returncode == 0, script + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("release", "page"),
    [("0.1.0", page) for page in PROGRAMS]
    + [("0.2.0", page) for page in PROGRAMS + NEWER_PROGRAMS],
)
def test_the_programs_run(release, page, monkeypatch):
    text = Path("docs", page).read_text()
    if BLOCK.findall(text) == BLOCK.findall(next_version(release, f"docs/{page}")):
        pytest.skip("the next version of the page has the same examples, and is run")
    Path("empty").mkdir()
    monkeypatch.chdir("empty")
    run_page(text)


@pytest.mark.parametrize(
    ("release", "page"),
    [("0.1.0", page) for page in SAMPLES]
    + [("0.2.0", page) for page in [*SAMPLES, "docs/enron-guide.md"]],
)
def test_the_samples_give_the_output_shown(page):
    assert (shown := blocks(page, "console"))
    for block in shown:
        run_console(block)


@pytest.mark.parametrize("release", ["0.2.0"])
def test_a_warehouse_keeps_its_tables():
    script, _, query = blocks("docs/sql.md", "console")[0].rpartition("$ ")
    output(script.replace("$ ", "").partition("docs: copied")[0])
    run_console(f"$ {query}")


@each_release
def test_unique_columns_lists_the_columns_shown():
    line, *shown = blocks("docs/unique-columns.md", "console")[0].splitlines(keepends=True)
    assert output(line[2:]) == "".join(text for text in shown if re.match("c[fq]:", text))


@each_release
def test_the_commands_for_one_machine_run():
    scripts = [*blocks("docs/verify.md", "sh"), *blocks("README.md", "sh")]
    lines = [line for line in "".join(scripts).splitlines() if line.startswith("mrjobs ")]
    here = [line for line in lines if not ELSEWHERE.search(line) and " stream " not in line]
    assert len(here) >= 6
    for line in here:
        output(line)


@each_release
def test_the_shell_pipe_gives_the_jobs_result():
    output("mrjobs enron --extract maildir > rows.tsv")
    pipe = blocks("docs/enron.md", "sh")[-1]
    assert output(pipe) == output("mrjobs enron maildir") != ""


@each_release
def test_the_commands_for_a_cluster_are_understood():
    text = "".join([*blocks("docs/clusters.md", "sh"), *blocks("docs/emr.md", "sh")])
    found = re.findall(r"(?m)^(?:\S*mrjobs |python mrjobs/)(enron|wordcount|emr)\S* (.*)", text)
    assert len(found) > 15
    parsers = {"enron": EnronContacts, "wordcount": WordCount, "emr": options.parser().parse_args}
    for name, line in found:
        parsers[name](shlex.split(line, comments=True))  # or else it exits
