"""Small made-up inputs that once gave a wrong result, each in a folder of `cases/`.

`cmd` has the arguments, `expected` the right output, `error` a pattern that a refusal must match,
and `why` the trap. Where a case has both an output and a pattern, either outcome is right.
"""

import re
import shlex
from pathlib import Path

import pytest

from tests.support import quick_command

CASES = sorted(path.parent for path in Path(__file__).with_name("cases").glob("*/cmd"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_right_answer_or_a_refusal_that_names_the_cause(case):
    arguments = shlex.split((case / "cmd").read_text())
    program = [] if arguments[0] == "job.py" else ["-m", "mrjobs"]
    outcome = quick_command(*program, *arguments, cwd=case)
    expected, error = case / "expected", case / "error"
    if expected.exists() and (outcome.status == 0 or not error.exists()):
        assert outcome.out == expected.read_bytes().decode()
    else:
        assert re.search(error.read_text().strip(), outcome.error)
