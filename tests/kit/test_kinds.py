import io
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mrjob.compat import jobconf_from_env

from mrjobs import BytesJob, BytesProtocol, Job, MRStep, RawJob, RawStep
from mrjobs.kit.task.streams import LineWriter
from tests.support import ROOT, quick_command, run

TEXT = "to be or not\nto be\n\ncafé  to\n"
COUNTS = "be\t2\ncafé\t1\nnot\t1\nor\t1\nto\t3\n"
JSON_COUNTS = '"be"\t2\n"caf\\u00e9"\t1\n"not"\t1\n"or"\t1\n"to"\t3\n'
EXAMPLES = pytest.mark.parametrize(
    ("kind", "expected"), [("raw", COUNTS), ("bytes", COUNTS), ("json", JSON_COUNTS)]
)


def example(kind, *args, **options):
    return quick_command(ROOT / "examples" / f"wordcount_{kind}.py", *args, **options)


@EXAMPLES
@pytest.mark.parametrize("options", ["-r inline", "-r local --mappers 3"])
def test_examples_count_words_as_windows_saves_them(tmp_path, kind, expected, options):
    (tmp_path / "in").write_bytes(TEXT.rstrip().replace("\n", "\r\n").encode("utf-8-sig"))
    outcome = example(kind, *options.split(), tmp_path / "in")
    assert outcome.out == expected
    assert "8  words" in outcome.stderr


@EXAMPLES
def test_examples_run_in_a_shell_pipe_and_take_an_encoding(kind, expected):
    mapped = example(kind, "--mapper", "--encoding", "utf-16", stdin=TEXT.encode("utf-16"))
    ordered = b"".join(sorted(mapped.stdout.splitlines(keepends=True)))
    assert example(kind, "--reducer", stdin=ordered).out == expected


class FromHex(BytesJob):
    def mapper(self, _, line):
        yield tuple(None if f == b"-" else bytes.fromhex(f.decode()) for f in line.split(b","))

    def reducer(self, key, values):
        yield key, repr(sorted(map(repr, values))).encode()


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(
            st.lists(st.sampled_from(b"\t\n\r\\\0a\xff"), max_size=2).map(bytes),
            st.none() | st.binary(max_size=4),
        ),
        min_size=1,
    )
)
def test_any_bytes_are_grouped_in_a_whole_run(pairs):
    lines = "".join(f"{k.hex()},{'-' if v is None else v.hex()}\n" for k, v in pairs)
    result = run(FromHex, "--mappers", 2, "--reducers", 2, stdin=lines.encode()).stdout
    expected = [
        (key, repr(sorted(repr(v) for k, v in pairs if k == key)).encode()) for key in dict(pairs)
    ]
    assert Counter(FromHex([]).parse_output([result])) == Counter(expected)


def test_a_bytes_job_reads_anothers_result():
    class Lengths(BytesJob):
        INPUT_PROTOCOL = BytesProtocol

        def mapper(self, key, value):
            yield b"%d" % len(key), value

    assert run(Lengths, stdin=b"a\\tb\n\xff\\n\t\\\\\n").stdout == b"3\n2\t\\\\\n"


def test_text_in_a_bytes_job_is_explained():
    class Careless(BytesJob):
        def mapper(self, _, line):
            yield line, 1

    error = run(Careless, stdin=b"x\n").error
    assert "the job gave (b'x', 1)" in error and "bytes or None, not int" in error
    assert "In the mapper of step 1, reading standard input, line 1." in error


def test_a_raw_mapper_runs_once_for_each_file(tmp_path):
    class Sizes(RawJob):
        def mapper(self, input, output):
            name = jobconf_from_env("mapreduce.map.input.file").rpartition("/")[2]
            output.write(f"{name}\t{len(input.read())}".encode())

    (tmp_path / "a").write_bytes(b"\xff\0\n")
    (tmp_path / "b").write_bytes(b"x" * 300_000 + b"\n")
    assert run(Sizes, tmp_path).out == "a\t3\nb\t300001\n"


def test_a_raw_reducer_sees_what_it_would_on_hadoop():
    class Shown(RawJob):
        def mapper(self, input, output):
            output.write(b"c\rb\t1\r\n\na")

        def reducer(self, input, output):
            output.write(repr(input.read()).encode())

    assert run(Shown, stdin=b"x").out == repr(b"\t\na\t\nb\t1\nc\t\n") + "\n"


def test_raw_streams_can_be_wrapped_as_text_and_mixed_with_json_steps():
    class Mixed(Job):
        def steps(self):
            return [RawStep(mapper=self.quote), MRStep(reducer=self.total)]

        def quote(self, input, output):
            text = io.TextIOWrapper(output, "utf-8")
            for line in io.TextIOWrapper(input, "utf-8"):
                print(f'"{line.strip()}"\t2', file=text)

        def total(self, key, values):
            yield key, sum(values)

    assert run(Mixed, stdin=b"b\na\nb\n").out == '"a"\t2\n"b"\t4\n'


@given(st.lists(st.lists(st.sampled_from(b"a\r\n")).map(bytes)))
def test_raw_output_does_not_depend_on_how_it_is_cut(chunks):
    sink = io.BytesIO()
    with LineWriter(sink) as writer:
        for chunk in chunks:
            writer.write(chunk)
    assert sink.getvalue() == b"".join(line + b"\n" for line in b"".join(chunks).splitlines())


def test_a_raw_job_that_is_written_like_another_kind_is_refused():
    class Yields(RawJob):
        def mapper(self, _, line):
            yield line, 1

    class Prepares(RawJob):
        def mapper_init(self):
            pass

    assert "a raw mapper cannot yield" in run(Yields, stdin=b"x").error
    assert "a RawJob has no mapper_init" in run(Prepares, stdin=b"x").error
