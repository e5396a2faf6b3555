"""One stage of one step, as a filter from standard input to standard output."""

import os
import reprlib
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from typing import Any, BinaryIO

from mrjobs.inputs import plan
from mrjobs.inputs.listing import find_files
from mrjobs.inputs.opening import sources
from mrjobs.inputs.source import Source
from mrjobs.inputs.tally import RECORDS, Tally
from mrjobs.kit.base import BaseJob
from mrjobs.kit.task import tasklog
from mrjobs.kit.task.grouping import PairGrouper
from mrjobs.kit.task.shuffling import Orders
from mrjobs.kit.task.sorting import sorted_stream
from mrjobs.kit.task.standard_streams import printing_to_log
from mrjobs.kit.task.streams import whole_lines

NO_KEY = object()


class Task:
    """What a step needs to run a stage. Enter it around the work."""

    def __init__(self, job: BaseJob, step_number: int, stage: str) -> None:
        self.job, self.step_number, self.stage = job, step_number, stage
        self.settings = job._kit_settings
        self.tally = Tally(on_progress=self._report_now_and_then)
        self.tally.limit = self.settings.limit
        self.context = job._kit_context(self.tally)
        self.records_in = self.records_out = 0
        self.by_hand = self.settings.input is None
        self.reads_files = (step_number, stage) == (0, "mapper") and self.settings.input != "stream"
        self.cleanup = ExitStack()
        self.orders = Orders.received()
        self.grouper: PairGrouper | None = None  # takes the stage's pairs, in place of `output`
        self.key: Any = NO_KEY  # whose values the combiner or the reducer has
        self._started = time.monotonic()
        self._progress = tasklog.BytesRead(job.stderr)

    @property
    def number(self) -> int:
        """This task's position among the tasks of its stage, from 0."""
        return int(os.environ.get("mapreduce_task_partition", "0"))  # noqa: SIM112

    @property
    def input(self) -> BinaryIO:
        """The stage's lines, unless it `reads_files`."""
        paths = [path for path in self.job.options.args if path != "-"]
        if not paths:
            stdin: BinaryIO = self.job.stdin
            return stdin
        joined = self.cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        for path in paths:
            with open(path, "rb") as file:
                joined.writelines(line.removesuffix(b"\n") + b"\n" for line in file)
        joined.seek(0)
        return joined

    @property
    def shuffled_input(self) -> BinaryIO:
        """As `input`, but sorted again in a shell pipe, whose `sort` may follow a language."""
        if not self.by_hand or self.stage == "mapper":
            return self.input
        lines = whole_lines(self.input)
        return self.cleanup.enter_context(sorted_stream(lines, bool(self.job.sort_values())))

    @property
    def output(self) -> BinaryIO:
        stdout: BinaryIO = self.job.stdout
        return stdout

    @cached_property
    def config(self) -> Any:
        """The JSON value of `--config`, read once for all of the task's job objects."""
        return self.job._kit_config()

    def count(self, counter: tuple[str, str], amount: int) -> None:
        self.tally.counters[counter] += amount
        self._report_now_and_then(self.tally)  # jobs count to keep Hadoop from ending a slow task

    def counted(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """The chunks, whose lines are counted as the stage's input."""
        for chunk in chunks:
            self.records_in += chunk.count(b"\n")
            yield chunk

    def splits(self) -> Iterator[plan.Split]:
        """The files of a first mapper: those of its plan, or, run by hand, its arguments."""
        if not self.by_hand:
            return plan.decode(self.job._kit_plan or self.job.stdin)
        scratch = self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="mrjobs-"))
        given, selection = self.job.options.args or ["-"], self.context.selection
        files = find_files(given, self.job.stdin, scratch, selection=selection)
        return iter(self.job._kit_reader().plan(files, self.context))

    def sources(self) -> Iterator[Source]:
        return sources(self.splits(), self.context)

    def records(self) -> Iterator[Any]:
        records: Iterator[Any] = self.job._kit_reader().records(self.sources(), self.context)
        return records

    def __enter__(self) -> "Task":
        self.job._kit_task = self
        self.cleanup.enter_context(printing_to_log(self.job))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self.cleanup:
            self.job._kit_task = None
            if error:
                step = f"In the {self.stage} of step {self.step_number + 1}"
                error.add_note(f"{step}{self._position()}.")
                return
            if not self.output.closed:
                self.output.flush()
            lines = [tasklog.counter_line(*key, n) for key, n in self.tally.counters.items()]
            if self.by_hand:
                lines += [text for texts in self.tally.examples.values() for text in texts]
            else:  # the job may have printed half a line
                lines = ["", *lines, self._note()]
            if lines:
                tasklog.write(self.job.stderr, "\n".join(lines) + "\n")

    def _position(self) -> str:
        if self.context.source:
            return f", reading {self.context.source.where()}"
        if self.key is not NO_KEY:
            return f", at the key {reprlib.repr(self.key)}"
        return f", at line {self.records_in:,} of its input" if self.records_in else ""

    def _note(self) -> str:
        records = self.tally.counters[RECORDS]
        return tasklog.note_line(
            stage=self.stage,
            seconds=round(time.monotonic() - self._started, 4),
            records_in=records if self.reads_files else self.records_in,
            records_out=self.records_out,
            examples=self.tally.examples,
            spans=self.tally.spans,
        )

    def _report_now_and_then(self, tally: Tally) -> None:
        if not self.by_hand:
            self._progress.reach(tally.bytes_read)
