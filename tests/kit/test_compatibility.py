"""A job written for mrjob keeps its answers when only its base class changes."""

import bz2
import gzip
import importlib
import io
import shutil
import zipfile
from pathlib import Path
from textwrap import dedent

import pytest

from mrjobs import Job
from tests.support import command, quick_command, run

pytestmark = pytest.mark.slow

TEXTS = {
    "one.txt": "the quick fox\njumps over the fox\n\nthe end of a run\n",
    "two.txt": "The fox, the café and you\n",
    "deep/three.txt": "you run\tquick",
}
HEADER = """\
import os, sys
from mrjob import protocol
from mrjob.compat import jobconf_from_env
from mrjob.step import MRStep
"""
STOCK, OURS = "from mrjob.job import MRJob", "from mrjobs import Job as MRJob"


@pytest.fixture(autouse=True)
def texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in/deep").mkdir(parents=True)
    for name, text in TEXTS.items():
        Path("in", name).write_text(text)
    Path("in/four.txt.gz").write_bytes(gzip.compress(b"the packed fox\n"))


def example(name):
    module = importlib.import_module(f"mrjob.examples.{name}")
    return next(c for c in vars(module).values() if getattr(c, "__module__", "") == module.__name__)


def stock_result(job_class, *args):
    with job_class(list(args)).make_runner() as runner:
        runner.run()
        return sorted(b"".join(runner.cat_output()).splitlines())


def on_both(source, *args, stock_runner="inline"):
    """The sorted lines that a script prints, which must be the same on either base class."""
    assert STOCK in source
    Path("stock.py").write_text(source)
    Path("ours.py").write_text(source.replace(STOCK, OURS))
    stock_args = ["-r", stock_runner, "--num-cores", 1, "--no-bootstrap-mrjob"]
    stock, ours = command("stock.py", *args, *stock_args), quick_command("ours.py", *args)
    assert (stock.status, ours.status) == (0, 0), stock.stderr + ours.stderr
    lines = sorted(ours.stdout.splitlines())
    assert lines and lines == sorted(stock.stdout.splitlines())
    return [line.decode(errors="replace") for line in lines]


def script(body):
    methods = "".join(f"    {line}\n" for line in dedent(body).splitlines())
    return f"{HEADER}{STOCK}\nclass J(MRJob):\n{methods}\nif __name__ == '__main__':\n    J.run()\n"


@pytest.mark.parametrize(
    ("name", "args", "line"),
    [
        ("mr_word_freq_count", [], b'"fox"\t4'),
        ("mr_next_word_stats", [], b'["the", "fox"]\t[6, 2, 33.333333333333336]'),
        ("mr_count_lines_by_file", [], b'"file://in/one.txt"\t4'),
        ("mr_count_lines_right", [], b"null\t7"),
        ("mr_wc", [], b'"words"\t24'),
        ("mr_log_sampler", ["--sample-size", "99"], b"the packed fox"),
    ],
)
@pytest.mark.parametrize("options", [[], ["--mappers", "3", "--reducers", "2"]])
def test_mrjobs_own_examples(name, args, line, options):
    stock = example(name)
    ours = type("Ours", (stock, Job), {})
    assert ours.__mro__[2] is Job
    lines = sorted(run(ours, "in", *args, *options).out.encode().splitlines())
    assert lines == stock_result(stock, "in", *args)
    assert line in lines


@pytest.mark.parametrize(
    ("name", "args", "line"),
    [
        ("mr_next_word_stats", "-r local", '["jumps", "over"]\t[1, 1, 100.0]'),
        ("mr_count_lines_by_file", "-r local --setup true", '"file://in/two.txt"\t1'),
        ("mr_most_used_word", "-r local", '"fox"'),
        ("mr_most_used_word", "--stop-words-file in/two.txt", '"the"'),
    ],
)
def test_examples_with_their_import_changed(name, args, line):
    path = Path(example(name).mr_job_script())
    shutil.copy(path.parent / "stop_words.txt", ".")
    assert line in on_both(path.read_text(), "in", *args.split())


@pytest.mark.parametrize(
    ("name", "args", "line"),
    [
        ("mr_grep", ["-e", "you"], "you run\tquick"),
        ("mr_words_containing_u_freq_count", [], '"you"\t2'),
    ],
)
def test_examples_that_run_commands(name, args, line):
    source = Path(example(name).mr_job_script()).read_text()
    assert line in on_both(source, "in/two.txt", "in/deep", *args, stock_runner="local")


def test_a_big_file_is_split_and_each_file_gets_a_new_job():
    Path("in/big.txt").write_text("some words here\n" * 5000)

    class Lines(Job):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            self.lengths = []

        def mapper(self, _, line):
            self.lengths.append(len(line))

        def mapper_final(self):
            yield len(self.lengths), max(self.lengths)

    def counts(*args):
        return [int(line.split()[0]) for line in run(Lines, "in", *args).out.splitlines()]

    assert counts() == [5000, 1, 1, 4, 1]
    assert sum(counts("--mappers", 4)) == 5007 and len(counts("--mappers", 4)) > 5


@pytest.mark.parametrize("method", ["__init__", "load_args"])
def test_a_job_that_asks_for_its_file_while_it_is_made(method):
    source = script(f"""
        HADOOP_INPUT_FORMAT = "org.apache.hadoop.mapred.TextInputFormat"
        def {method}(self, args=None):
            super().{method}(args)
            self.file = jobconf_from_env("mapreduce.map.input.file")
            self.options.num_cores = (self.options.num_cores or 0) + 1
        def mapper(self, _, line):
            yield self.file, self.options.num_cores
    """)
    lines = on_both(source, "in/two.txt", "in/four.txt.gz")
    assert lines == ['"file://in/four.txt.gz"\t1', '"file://in/two.txt"\t1']


def test_mapper_raw_gets_each_file_whole():
    with zipfile.ZipFile("in/sheet.xlsx", "w") as sheet:
        sheet.writestr("a.xml", "1")
        sheet.writestr("b.xml", "2")
    Path("in/empty.txt").touch()
    Path("in/five.txt.bz2").write_bytes(bz2.compress(b"12345"))
    source = script("""
        def mapper_raw(self, path, uri):
            yield uri, [open(path, "rb").read(5).hex(), os.path.splitext(path)[1]]
    """)
    files = ["in/sheet.xlsx", "in/empty.txt", "in/five.txt.bz2"]
    lines = on_both(source, *files, stock_runner="local")
    assert len(lines) == 3
    assert f'"{Path("in/five.txt.bz2").absolute()}"\t["3132333435", ".txt"]' in lines
    Path("in/four.txt.gz").write_bytes(gzip.compress(b"cut short")[:-9])
    assert "four.txt.gz is cut short" in quick_command("ours.py", "in").error


def test_commands_in_every_stage():
    source = script("""
        def steps(self):
            return [
                MRStep(mapper_cmd="tr ' ' '\\\\n'", combiner_cmd="uniq", reducer_cmd="uniq"),
                MRStep(mapper_pre_filter="grep o", mapper=self.first,
                       reducer_pre_filter="grep -v y", reducer=self.total),
            ]
        def first(self, _, word):
            yield word[0], 1
        def total(self, letter, ones):
            yield letter, sum(ones)
    """)
    assert on_both(source, "-r", "local", "in/two.txt", stock_runner="local") == ['"f"\t1']


@pytest.mark.parametrize("name", ["PickleProtocol", "ReprProtocol", "RawProtocol", "JSONProtocol"])
def test_other_protocols(name):
    from mrjob import protocol

    class Stock(Job.__mro__[-2]):
        INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = getattr(protocol, name)

        def mapper(self, _, line):
            yield from ((word[0], word) for word in line.split())

        def reducer(self, letter, words):
            yield letter, " ".join(sorted(words))

    class Ours(Stock, Job):
        pass

    lines = sorted(run(Ours, "in").out.encode().splitlines())
    assert lines == stock_result(Stock, "in")
    assert dict(map(Ours.OUTPUT_PROTOCOL().read, lines))["y"] == "you you"


def test_a_protocol_of_the_users_own_gets_the_bytes():
    Path("prices").write_bytes("café;3 €\nthé;2 €\n".encode("cp1252"))
    source = script("""
        class INPUT_PROTOCOL:
            def read(self, line):
                return line.decode("cp1252").split(";")
        OUTPUT_PROTOCOL = protocol.RawProtocol
        def mapper(self, name, price):
            yield price, name
    """)
    assert on_both(source, "prices") == ["2 €\tthé", "3 €\tcafé"]


def test_names_and_flags_that_the_job_already_uses():
    Path("factor.ini").write_text("10")
    source = script("""
        def configure_args(self):
            super().configure_args()
            self.add_file_arg("--config")
            self.add_passthru_arg("--reducers")
            self.add_passthru_arg("--encoding")
        def log(self, *words):
            return " ".join(words)
        def mapper_init(self):
            self.count, self.config = 0, int(open(self.options.config).read())
        def mapper(self, _, line):
            self.count += self.config
            self.increment_counter("mine", "lines")
        def mapper_final(self):
            yield self.log(self.options.reducers, self.options.encoding), self.count
        def reducer(self, key, counts):
            yield key, sum(counts)
    """)
    args = ["--config", "factor.ini", "--reducers", "few", "--encoding", "morse", "in"]
    assert on_both(source, *args) == ['"few morse"\t70']


@pytest.mark.parametrize("options", [[], ["-r", "local"], ["-r", "local", "--setup", "true"]])
def test_a_job_anywhere_imports_the_modules_beside_it(options):
    Path("else where/rules").mkdir(parents=True)
    Path("else where/rules/case.py").write_text("def fold(word): return word.upper()")
    Path("else where/words.py").write_text("from rules.case import fold")
    source = script("""
        def mapper(self, _, line):
            import words
            yield words.fold(line), None
    """)
    Path("else where/my-job.py").write_text(source.replace(STOCK, OURS))
    assert command("else where/my-job.py", "in/deep", *options).out == '"YOU RUN\\tQUICK"\tnull\n'


def test_a_spark_step_can_copy_the_job_to_its_executors():
    source = script("""
        def spark(self, input_path, output_path):
            import copy
            print(copy.deepcopy(self).options.args)
    """)
    assert on_both(source, "--spark", "from", "to") == ["['from', 'to']"]


def test_a_driver_written_for_mrjob():
    job = type("Ours", (example("mr_word_freq_count"), Job), {})(["-"])
    job.sandbox(stdin=io.BytesIO(b"b a b\n"))
    with job.make_runner() as runner:
        runner.run()
        assert list(job.parse_output(runner.cat_output())) == [("a", 1), ("b", 2)]


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_a_job_with_its_own_run_mapper_reads_text(runner):
    source = f"""\
{STOCK}

class Lengths(MRJob):
    def mapper(self, key, value):
        pass

    def run_mapper(self, step_num=0):
        for line in self.stdin:
            self.stdout.write(b"%d\\t1\\n" % len(line.split()))

    def reducer(self, length, ones):
        yield length, sum(ones)

if __name__ == "__main__":
    Lengths.run()
"""
    assert "3\t3" in on_both(source, "-r", runner, "in")
