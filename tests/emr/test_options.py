import re
import shlex

from mrjobs.emr import command, options
from tests.support import ROOT

PAGE = (ROOT / "docs" / "emr.md").read_text()


def test_the_commands_in_the_docs_parse():
    lines = re.findall(r"(?m)^mrjobs emr (.*)", PAGE)
    parsed = [options.parser().parse_args(shlex.split(line, comments=True)) for line in lines]
    assert [parsed[0].command, parsed[-1].command] == ["create-key", "delete-key"]


def test_the_docs_list_every_command():
    assert [name for name in command.COMMANDS if f"\n| `{name}" not in PAGE] == []


def test_common_options_go_before_or_after_the_command(monkeypatch):
    monkeypatch.setenv("MRJOBS_STACK", "team")
    given = options.parser().parse_args(["--region", "eu-west-1", "status", "--profile", "work"])
    assert (given.name, given.region, given.profile) == ("team", "eu-west-1", "work")
