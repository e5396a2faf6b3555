import pytest

from mrjobs.macbeth import Macbeth
from tests.support import DATA, ROOT, command, run

SCENE = DATA / "text/scene.txt"


def test_the_sample():
    outcome = command(ROOT / "mrjobs/macbeth.py", "-r", "local", SCENE)
    assert outcome.out == "exact\t2\nnormalized\t7\n"


def test_variants():
    expected = 'MACBETH.\t2\nMacbeth\t2\n"Macbeth"\t1\nMacbeth,\t1\nMacbeth.]\t1\n'
    assert run(Macbeth, "--variants", SCENE).out == expected


def test_zeros_are_printed():
    assert run(Macbeth, "--word", "Banquo", SCENE).out == "exact\t0\nnormalized\t0\n"


def test_only_a_space_splits_a_line():
    text = b"a\tMacbeth \tMacbeth Macbeth\r\nMacbeth\rx"
    assert run(Macbeth, stdin=text).out == "exact\t2\nnormalized\t3\n"
    assert run(Macbeth, "--variants", stdin=text).out == "Macbeth\t2\n\\tMacbeth\t1\n"


def test_the_word_is_no_pattern():
    assert run(Macbeth, "--word", "a.b", stdin=b"a.b axb A.B!").out == "exact\t1\nnormalized\t2\n"


@pytest.mark.parametrize("word", ["Lady Macbeth", "Macbeth!", "café", "", "1606"])
def test_a_word_that_cannot_match_is_refused(word):
    assert "no token equals" in command("-m", "mrjobs", "macbeth", "--word", word, SCENE).error


@pytest.mark.parametrize(
    ("edition", "lines", "exact", "normalized"),
    [
        ("1129", slice(None), 32, 286),
        ("1129", slice(217, 3172), 30, 284),
        ("1533", slice(None), 27, 283),
    ],
)
def test_shakespeare(shared_data, edition, lines, exact, normalized):
    text = (shared_data / f"shakespeare/{edition}.txt").read_bytes()
    part = b"".join(text.splitlines(keepends=True)[lines])
    assert run(Macbeth, stdin=part).out == f"exact\t{exact}\nnormalized\t{normalized}\n"
