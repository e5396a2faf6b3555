"""`mrjobs new NAME`: writes a working job and its test."""

import importlib.util
import keyword
import re
import shlex
import sys
from pathlib import Path
from string import Template

import mrjobs
from mrjobs.errors import UserError
from mrjobs.kit.usage import Parser

_JOB = Template('''\
$imports


class $name($base):
    """$question. Put your own question here: --help shows this text."""

$body

if __name__ == "__main__":
    $name.run()
''')

_TEST = Template("""\
from mrjobs.testing import check_job, run_job

from $module import $name

LINES = $lines


def test_result():
    result = run_job($name, LINES)
    assert $result
    assert $counters


def test_it_survives_a_cluster():
    check_job($name, LINES$order)
""")

_JSON = {
    "imports": "from mrjobs import Job",
    "base": "Job",
    "question": "Count words",
    "lines": '["to be or", "not to be", "to"]',
    "result": 'result.pairs == [("be", 2), ("not", 1), ("or", 1), ("to", 3)]',
    "counters": 'result.counters["job"] == {"lines": 3}',
    "order": "",
    "body": """\
    def mapper(self, _, line):
        self.count("lines")
        for word in line.split():
            yield word, 1

    def combiner(self, word, counts):
        yield word, sum(counts)

    def reducer(self, word, counts):
        yield word, sum(counts)
""",
}
_BYTES = _JSON | {
    "imports": "from mrjobs import BytesJob",
    "base": "BytesJob",
    "result": 'result.pairs == [(b"be", b"2"), (b"not", b"1"), (b"or", b"1"), (b"to", b"3")]',
    "body": """\
    def mapper(self, _, line):
        self.count("lines")
        for word in line.split():
            yield word, None

    def reducer(self, word, marks):
        yield word, b"%d" % sum(1 for _ in marks)
""",
}
_RAW = _BYTES | {
    "imports": "from itertools import groupby\n\nfrom mrjobs import RawJob",
    "base": "RawJob",
    "body": """\
    def mapper(self, lines, output):
        for line in lines:
            self.count("lines")
            output.writelines(word + b"\\t1\\n" for word in line.split())

    def reducer(self, lines, output):
        rows = (line.split(b"\\t") for line in lines)
        for word, group in groupby(rows, key=lambda row: row[0]):
            output.write(b"%s\\t%d\\n" % (word, sum(int(row[1]) for row in group)))
""",
}
_FRAMES = {
    "imports": "from decimal import Decimal\n\nimport polars as pl\n\n"
    "from mrjobs import Count, GroupStep, Job, KeepStep, SortStep, Sum, Tables",
    "base": "Job",
    "question": "Rank shops by takings",
    "lines": '["shop,amount", "Oslo,10.50", "Lima,4.00", "Oslo,2.25", "Lima,-4.00"]',
    "result": r'result.lines == ["12.75\tOslo\t2", "4.00\tLima\t1"]',
    "counters": 'result.counters["dropped"] == {"refunds": 1}',
    "order": ", ordered=True",
    "body": """\
    READS = Tables("shop", amount=Decimal)  # CSV, TSV, JSON lines or Parquet

    def steps(self):
        return [
            KeepStep(pl.col("amount") > 0, "refunds"),
            GroupStep("shop", takings=Sum("amount"), sales=Count()),
            SortStep(["takings", "shop", "sales"], descending=True, top=10),
        ]
""",
}
_KINDS = {"json": _JSON, "bytes": _BYTES, "raw": _RAW, "frames": _FRAMES}


def main(argv: list[str]) -> int:
    parser = Parser("mrjobs new", description="Write a job and its test.")
    parser.add_argument("name", metavar="NAME", help="such as top_words, or jobs/top_words")
    parser.add_argument(
        "--kind",
        choices=_KINDS,
        default="json",
        help="what travels; frames are for tables (default: json)",
    )
    options = parser.parse_args(argv)
    given = Path(options.name)
    module = _module_name(given.name)
    job, test = given.parent / f"{module}.py", given.parent / f"test_{module}.py"
    for path in (job, test):
        if path.exists() or path.is_symlink():
            raise UserError(f"{path} exists. Choose another name, or remove it.")
    found = importlib.util.find_spec(module)
    if module in sys.stdlib_module_names or (found and found.origin):
        raise UserError(f"{module}.py would hide Python's module {module}. Try {module}_job.")
    name = module.title().replace("_", "")
    name += "Job" * (keyword.iskeyword(name) or name in {*mrjobs.__all__, "Decimal"})
    given.parent.mkdir(parents=True, exist_ok=True)
    for path, template in ((job, _JOB), (test, _TEST)):
        path.write_text(template.substitute(_KINDS[options.kind], module=module, name=name))
    print(f"Wrote {job} and {test}. Try them:")
    print(f"  python {shlex.quote(str(job))} -r local INPUT")
    print(f"  pytest {shlex.quote(str(test))}")
    return 0


def _module_name(text: str) -> str:
    """TopWords, top-words and top_words.py are all top_words."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-\s]+", "_", text.strip().removesuffix(".py"))
    module = spaced.lower()
    if not re.fullmatch(r"[a-z][a-z0-9_]*", module) or keyword.iskeyword(module):
        raise UserError(f"{text!r} cannot name a Python module. Use a name such as top_words.")
    if module.startswith("test_") or module == "conftest":
        raise UserError(f"pytest would take {module}.py for a test. Choose another name.")
    return module
