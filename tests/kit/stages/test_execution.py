"""A task that ends early, or loses a stream, never passes for one that has finished."""

import os
import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from os import _exit

import pytest
from mrjob.compat import jobconf_from_env

from mrjobs import BytesJob, Job, MRStep, RawJob, Rows
from mrjobs.testing import JobFailed, run_job
from tests.support import ROOT, command, run

WORD_COUNT = ROOT / "examples/wordcount_json.py"
METHODS = [
    f"{stage}{part}"
    for stage in ("mapper", "combiner", "reducer")
    for part in ("_init", "", "_final")
]


class Counts(Job):
    def mapper(self, _, line):
        yield line, 1

    def reducer(self, key, values):
        yield key, sum(values)


def exits(*arguments):
    sys.exit()


@pytest.mark.parametrize("method", [*METHODS, "run_mapper", "run_reducer"])
def test_exit_in_any_method_fails_the_job(method):
    error = run(type("Exits", (Counts,), {method: exits}), stdin=b"a\nb\n").error
    assert "the job called exit() before its work was done" in error


@pytest.mark.parametrize(
    ("base", "members"),
    [
        (BytesJob, {"mapper": exits}),
        (RawJob, {"mapper": exits}),
        (RawJob, {"reducer": exits}),
        (Job, {"mapper_raw": exits}),
        (Job, {"mapper": exits, "READS": Rows("a")}),
        (Job, {"mapper": exits, "mapper_pre_filter": lambda self: "cat"}),
    ],
)
def test_exit_in_any_kind_of_job_fails_it(base, members):
    assert "called exit()" in run(type("Exits", (base,), members), stdin=b"a\nb\n").error


class Vanishes(Counts):
    def mapper(self, _, line):
        yield line, 1
        (os._exit if line == "patched" else _exit)(0)


@pytest.mark.parametrize(
    ("how", "options"),
    [("patched", ""), ("directly", "-r local"), ("directly", "-r local --setup true")],
)
def test_a_process_that_ends_at_once_with_status_0(how, options):
    error = run(Vanishes, *options.split(), stdin=how.encode()).error
    assert "exit" in error and "before its work was done" in error


def test_a_job_that_exits_when_a_task_imports_it(tmp_path):
    (tmp_path / "job.py").write_text(
        "import sys\nfrom mrjobs import Job\n"
        "if __name__ != '__main__': sys.exit()\n"
        "class Quits(Job):\n"
        "    def mapper(self, _, line): yield line, 1\n"
        "Quits.run()"
    )
    error = command(tmp_path / "job.py", "-r", "local", "--setup", "true", stdin=b"a").error
    assert "called exit() while a task loaded it" in error


def test_a_child_of_the_task_may_exit():
    class Forks(Counts):
        def mapper_init(self):
            if child := os.fork():
                yield "status", os.waitpid(child, 0)[1]
            else:
                os._exit(0)

    assert run_job(Forks, "a").pairs == [("a", 1), ("status", 0)]


@pytest.mark.parametrize("where", ["mapper", "protocol"])
def test_a_stray_stop_iteration_is_no_end_of_input(where):
    class Stops(Job):
        class INPUT_PROTOCOL:
            def read(self, line):
                return None, next(iter(line)) if where == "protocol" else line

        def mapper(self, _, line):
            return [(line if where == "protocol" else next(iter(line)), 1)]

    with pytest.raises(JobFailed, match="StopIteration"):
        run_job(Stops, ["a", "", "b"])


class Closes(Counts):
    def mapper(self, _, line):
        self.count("lines")
        eval(line).close()
        yield line, 1


@pytest.mark.parametrize("options", ["", "-r local --setup true"])
def test_closing_the_log_loses_no_counter(options):
    outcome = run(Closes, *options.split(), stdin=b"self.stderr\nsys.stdout\nsys.stderr\n")
    assert outcome.out.count("\t1\n") == 3
    assert "3  lines" in outcome.stderr


def test_closing_the_stream_of_data_fails_the_job():
    class Maps(Job):
        mapper = Closes.mapper

    outcome = run(Maps, stdin=b"self.stdout")
    assert (outcome.status, outcome.stdout) == (1, b"") and "closed file" in outcome.stderr


def test_a_stage_started_with_no_standard_output():
    outcome = command(WORD_COUNT, "--mapper", stdin=b"a", preexec_fn=lambda: os.close(1))
    assert "standard output is closed" in outcome.error


def test_a_stage_started_with_no_standard_error():
    outcome = command(WORD_COUNT, "--mapper", stdin=b"a", preexec_fn=lambda: os.close(2))
    assert outcome.out == '"a"\t1\n'


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--spark", "step 1 (--step-num=0) has no spark"),
        ("--step-num=1 --mapper", "--step-num must be from 0 to 0"),
        ("--combiner", "step 1 (--step-num=0) has no combiner"),
    ],
)
def test_a_step_number_without_its_stage(options, message):
    assert message in run(Counts, *options.split(), stdin=b"a").error


def test_a_step_number_alone():
    assert "--step-num needs a stage" in command(WORD_COUNT, "--step-num", 0).error


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_a_limit_on_the_size_of_files(tmp_path, runner):
    (tmp_path / "in").write_text("".join(f"{number}\n" for number in range(30_000)))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    error = command(WORD_COUNT, "-r", runner, tmp_path / "in", preexec_fn=limit).error
    assert "size limit" in error and "ulimit -f" in error


@pytest.mark.parametrize(
    "name",
    ["mapper_cmd", "combiner_cmd", "reducer_cmd"]
    + ["mapper_pre_filter", "combiner_pre_filter", "reducer_pre_filter"],
)
@pytest.mark.parametrize("step", [0, 1])
def test_a_failing_command_shows_its_own_error(name, step):
    class Fails(Job):
        def steps(self):
            failing = MRStep(**{name: "sh -c 'echo my grep is broken >&2; exit 1'"})
            return [MRStep(mapper=lambda _, line: [(line, 1)]), failing][1 - step :]

    error = run(Fails, stdin=b"a").error
    stage = name.partition("_")[0]
    assert f"with status 1.\nmy grep is broken\nIn the {stage} of step {step + 1}" in error


def test_a_grep_may_keep_nothing():
    class Finds(Counts):
        def reducer_pre_filter(self):
            return "grep needle"

    assert run_job(Finds, "hay").pairs == []


@pytest.mark.parametrize(("deaths", "succeeds"), [(3, True), (4, False)])
def test_a_killed_sort_is_tried_again(tmp_path, deaths, succeeds):
    (tmp_path / "sort").write_text(
        f"echo >>{tmp_path}/tries\n"
        f"[ $(wc -l <{tmp_path}/tries) -gt {deaths} ] || {{ echo half; kill -9 $$; }}\n"
        'exec sort "$@"\n'
    )
    outcome = run(Counts, "-r", "local", "--sort-bin", f"sh {tmp_path}/sort", stdin=b"b\na\nb")
    if succeeds:
        assert outcome.out == '"a"\t1\n"b"\t2\n'
    else:
        assert "killed by signal 9 on every try" in outcome.error


def test_run_job_from_several_threads():
    class Named(Counts):
        def mapper(self, _, line):
            print(line)
            os.sched_yield()
            yield jobconf_from_env("mapreduce.map.input.file"), self.config

    def one(number):
        result = run_job(Named, {f"file{number}": [str(number)] * 50}, config=number)
        return result.pairs, set(result.log)

    before = os.getcwd(), dict(os.environ), sys.stdout
    with ThreadPoolExecutor(6) as threads:
        found = list(threads.map(one, range(12)))
    assert found == [([(f"file://file{n}", 50 * n)], {str(n)}) for n in range(12)]
    assert (os.getcwd(), dict(os.environ), sys.stdout) == before
