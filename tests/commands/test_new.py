import os
from pathlib import Path

import pytest

from mrjobs import UserError
from mrjobs.commands.new import main
from tests.support import command, quick_command


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_each_kind_runs_and_passes_its_test():
    for kind in ("json", "bytes", "raw"):
        assert main([f"my jobs/{kind}-words", "--kind", kind]) == 0
        result = quick_command(f"my jobs/{kind}_words.py", "-r", "local", stdin=b"b a b\n").out
        assert result.replace('"', "") == "a\t1\nb\t2\n"
    assert main(["my jobs/count", "--kind", "frames"]) == 0  # also the name of an aggregate
    assert quick_command("my jobs/count.py", stdin=b"shop,amount\na,1\n").out == "1.00\ta\t1\n"
    assert "8 passed" in command("-m", "pytest", "-q", "my jobs").out


@pytest.mark.parametrize("name", ["top_words", "TopWords", "top-words.py", "Top Words"])
def test_a_name_may_be_typed_in_any_style(name, capsys):
    main([name])
    assert sorted(os.listdir()) == ["test_top_words.py", "top_words.py"]
    assert "class TopWords(Job):" in Path("top_words.py").read_text()
    assert "pytest test_top_words.py" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("2fast", "cannot name"),
        ("class", "cannot name"),
        ("", "cannot name"),
        ('a"b', "cannot name"),
        ("email", "would hide"),
        ("polars", "would hide"),
        ("test_this", "for a test"),
    ],
)
def test_a_name_that_would_not_work_is_refused(name, message):
    with pytest.raises(UserError, match=message):
        main([name])
    assert os.listdir() == []


def test_nothing_is_overwritten():
    Path("test_mine.py").write_text("precious")
    assert "test_mine.py exists" in command("-m", "mrjobs", "new", "mine").error
    assert os.listdir() == ["test_mine.py"] and Path("test_mine.py").read_text() == "precious"
