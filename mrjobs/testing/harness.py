"""Runs a job, or one stage of it, in this process."""

import io
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from mrjobs.driver import request
from mrjobs.errors import UserError
from mrjobs.kit.job import Job
from mrjobs.kit.results import parse_result
from mrjobs.kit.steps import Shuffle, StreamStep, own_steps, shuffle_of
from mrjobs.kit.task.tasklog import Counters, add_counters
from mrjobs.runners.local.executors import PROCESS_STATE
from mrjobs.testing.runner import Conditions, TestRunner
from mrjobs.testing.state import state_restored

Content = str | bytes | Iterable[str | bytes]  # a file's text, or its lines
Inputs = Content | Mapping[str, Content] | os.PathLike[str] | request.Frame
Pairs = list[tuple[Any, Any]]


@dataclass
class Result:
    """What `run_job` or `run_stage` gave: the output in several forms, counters and the log."""

    data: bytes  # the output, with all part files joined
    step_counters: list[Counters]
    log: list[str]  # what tasks logged or printed
    _parse: Callable[[list[bytes]], Iterable[tuple[Any, Any]]] = field(repr=False, compare=False)

    @property
    def text(self) -> str:
        return self.data.decode()

    @property
    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]

    @property
    def pairs(self) -> Pairs:
        """The keys and values, as the protocol that wrote them reads them."""
        return list(self._parse(self.data.split(b"\n")[:-1]))

    @property
    def counters(self) -> Counters:
        """The totals over all steps, by group and then by name."""
        return add_counters(self.step_counters)


def run_job(
    job: type[Job], inputs: Inputs, *, args: Iterable[object] = (), config: Any = None
) -> Result:
    """Run the job on some text, on lines, on `{file name: text}`, on a Path or on a frame.

    A task's exception comes back as the cause of a JobFailed.
    """
    with prepared(job, inputs, args, config) as bench:
        return bench.run()


def run_stage(
    job: type[Job],
    stage: Literal["mapper", "combiner", "reducer"],
    inputs: Inputs | Iterable[tuple[Any, Any]],
    *,
    step: int = 0,
    args: Iterable[object] = (),
    config: Any = None,
) -> Result:
    """Run one stage of a step, counted from 0.

    The first mapper takes what `run_job` takes. Any other stage takes (key, value) pairs, or
    lines as they travel. A combiner or a reducer gets them sorted.
    """
    given: Any = inputs
    is_first = (step, stage) == (0, "mapper")
    with prepared(job, given if is_first else "", args, config) as bench:
        made = bench.new_job()
        steps = own_steps(made)
        if not 0 <= step < len(steps) or stage not in steps[step].description(step):
            raise UserError(f"{job.__name__} has no {stage} in step {step + 1} (step={step}).")
        is_stream = isinstance(steps[step], StreamStep)
        is_script = steps[step].description(step)[stage]["type"] == "script"
        read, write = made.pick_protocols(step, stage) if is_script and not is_stream else (0, 0)
        lines = None if is_first else _as_lines(given, getattr(read, "__self__", None))
        result = bench.run(only=(step, stage, lines))
    parse = getattr(write, "__self__", None)
    if parse:
        result._parse = lambda lines: map(parse.read, lines)
    elif is_stream:
        # Between frame steps, one line names the columns. It is no row.
        header = (b"#columns ",) if shuffle_of(steps[step]) is Shuffle.FRAMES else ()
        read_row = steps[step].read_result
        result._parse = lambda lines: (read_row(x) for x in lines if not x.startswith(header))
    return result


@dataclass
class Bench:
    """A job with its input in place, to be run any number of times."""

    job_class: type[Job]
    arguments: list[str]
    names: dict[str, str]
    config: Any

    def new_job(self, *more: str) -> Job:
        return request.make_job(self.job_class, [*self.arguments, *more], config=self.config)

    def run(self, conditions: Conditions | None = None, *more: str, only: Any = None) -> Result:
        with state_restored(self.job_class):
            job = self.new_job(*more)
            job.sandbox(io.BytesIO(), io.BytesIO(), io.BytesIO())
            with TestRunner(**job._runner_kwargs()) as runner:
                runner.conditions = conditions or Conditions()
                runner.names, runner.only = self.names, only
                runner.run()
                log = [line for task in runner.task_logs() for line in task.lines]
                data = b"".join(runner.cat_output())
                return Result(data, runner.counters(), log, lambda lines: parse_result(job, lines))


@contextmanager
def prepared(
    job: type[Job], inputs: Inputs, args: Iterable[object], config: Any
) -> Iterator[Bench]:
    """Write a test's input to temporary files, and give the job ready to run on them."""
    request.check_job_class(job)
    with PROCESS_STATE, tempfile.TemporaryDirectory(prefix="mrjobs-test-") as scratch:
        folder, names = Path(scratch).absolute(), {}
        if isinstance(inputs, os.PathLike) or request.is_frame(inputs):
            paths = request.locations(inputs, folder)
        else:
            files = inputs if isinstance(inputs, Mapping) else {"input": inputs}
            for number, (name, content) in enumerate(files.items()):
                path = folder / str(number) / (Path(name).name.strip(".") or "input")
                path.parent.mkdir()
                path.write_bytes(_as_bytes(content))
                names[str(path)] = str(name)
            paths = list(names)
        options = request.listed(args, folder) + request.config_arguments(config, folder)
        yield Bench(job, options + paths, names, config)


def _as_bytes(content: Content) -> bytes:
    if isinstance(content, str | bytes):
        return content.encode() if isinstance(content, str) else content
    lines = list(content)
    for line in lines:
        if not isinstance(line, str | bytes):
            raise UserError(f"input is text, lines, {{name: text}} or a Path, but has {line!r}.")
    return b"".join(_as_bytes(line).removesuffix(b"\n") + b"\n" for line in lines)


def _as_lines(given: Any, protocol: Any) -> list[bytes]:
    if not isinstance(given, str | bytes):
        given = list(given.items() if isinstance(given, Mapping) else given)
        if protocol:
            given = [x if isinstance(x, str | bytes) else protocol.write(*x) for x in given]
    return [line.removesuffix(b"\n") for line in io.BytesIO(_as_bytes(given))]
