"""The base class of every job."""

import atexit
import gc
import logging
import operator
import sys
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from mrjobs.errors import UserError
from mrjobs.formats.text import TextLines
from mrjobs.inputs.reader import Reader
from mrjobs.kit import console, failures, usage
from mrjobs.kit.base import BaseJob
from mrjobs.kit.options import add_kit_options, help_text
from mrjobs.kit.protocols import GroupingJSONProtocol, JSONProtocol
from mrjobs.kit.stages.execution import execute_task, run_stage
from mrjobs.kit.stages.first_mapper import WholeFiles
from mrjobs.kit.stages.pairs import Protocols, ordering_values
from mrjobs.kit.steps import listed_steps, own_steps, protocol_after
from mrjobs.kit.stock import MRStep
from mrjobs.kit.task import tasklog
from mrjobs.kit.task.standard_streams import standard_output_claimed
from mrjobs.kit.task.streams import ByteLines
from mrjobs.kit.task.task import Task

if TYPE_CHECKING:
    import polars as pl

    from mrjobs.kit.summary import Summary

DEFAULT_GROUP = "job"

# A mistake in READS is raised while the job's class is being defined, before anything can catch it.
sys.excepthook = partial(failures.tell_uncaught, sys.excepthook)


class Job(BaseJob):
    # Subclasses may already use any public name here for something else, so the kit itself
    # relies only on the names that start with _kit.

    """The base class of jobs: mrjob's `MRJob`, with readers, frame steps and a closing summary.

    Define `mapper` and `reducer`, or list several steps in `steps()`. Set `READS` to a reader, such
    as `Tables("shop")`, to get records in place of lines. The docstring is the job's help.
    """

    INTERNAL_PROTOCOL: Any = GroupingJSONProtocol
    OUTPUT_PROTOCOL: Any = JSONProtocol

    _kit_task: Task | None = None

    def __init_subclass__(cls, **settings: Any) -> None:
        super().__init_subclass__(**settings)
        reads: object = cls.READS
        if isinstance(reads, type) and issubclass(reads, Reader):
            raise UserError(f"READS needs brackets: READS = {reads.__name__}().")
        if reads and not isinstance(reads, Reader | property):
            raise UserError(f'READS takes one reader, such as Tables("shop"), not {reads!r:.30}.')

    @classmethod
    def run(cls) -> None:
        freeze_imports()
        console.fill_closed_streams()
        job = cls()
        if job.options.run_spark:  # Spark pickles the job, which must hold no open file
            job.execute()
        else:
            with standard_output_claimed() as data:
                job._stdout = data
                job.execute()
        if job.is_task():
            sys.exit(0)

    def load_args(self, args: Sequence[str]) -> None:
        add_kit_options(self, list(map(str, args)))
        if "error" not in vars(self.arg_parser):  # mrjob raises ValueError for a driver
            self.arg_parser.error = self._kit_usage_error
        # argparse forgets a `--` when options may follow the input.
        end = args.index("--") if "--" in args else len(args)
        super().load_args(args[:end])
        self.options.args = [*self.options.args, *args[end + 1 :]]

    def execute(self) -> None:
        if self.is_task():
            execute_task(self, super().execute, type(self).run_mapper is not Job.run_mapper)
        elif any(str(word).partition("=")[0] == "--step-num" for word in self._cl_args):
            self._kit_usage_error("--step-num needs a stage. Add --mapper, --combiner or --reducer")
        else:
            self.run_job()

    def pick_protocols(self, step_num: int, step_type: str) -> Protocols:
        read, write = super().pick_protocols(step_num, step_type)
        steps = own_steps(self)
        if step_num and step_type == "mapper" and (given := protocol_after(steps[step_num - 1])):
            read = given.read
        if step_num < len(steps) and (own := protocol_after(steps[step_num])):
            write = own.write
        picked: Protocols = read, write
        return ordering_values(self, step_num, step_type, picked) if self.sort_values() else picked

    # mrjob numbers the steps as `steps()` lists them, but frame steps fuse.
    def _get_step(self, step_num: int, expected_type: type) -> Any:
        return own_steps(self)[step_num]

    def _steps_desc(self) -> Any:
        return [step.description(number) for number, step in enumerate(own_steps(self))]

    def run_job(self) -> None:
        from mrjobs.runners import launcher

        launcher.launch(self)

    def _runner_class(self) -> type:
        from mrjobs.runners import launcher

        return launcher.runner_class(self._kit_settings.runner or "inline")

    def _print_help(self, options: Any) -> None:
        if options.verbose:
            super()._print_help(options)
        else:
            print(help_text(self))

    def run_mapper(self, step_num: int = 0) -> None:
        run_stage(self, step_num, "mapper")

    def run_combiner(self, step_num: int = 0) -> None:
        run_stage(self, step_num, "combiner")

    def run_reducer(self, step_num: int = 0) -> None:
        run_stage(self, step_num, "reducer")

    def count(self, name: str, amount: int = 1, group: str = DEFAULT_GROUP) -> None:
        """Add to a counter. It is cheap: the total is sent when the task ends."""
        if self._kit_task is None:
            self.increment_counter(group, name, operator.index(amount))
        else:
            self._kit_task.count((group, name), operator.index(amount))

    def increment_counter(self, group: Any, counter: Any, amount: int = 1) -> None:
        if self._kit_task is None or not isinstance(amount, int):
            super().increment_counter(group, counter, amount)
        else:
            self._kit_task.count((str(group), str(counter)), amount)

    def drop(self, rule: str, records: int = 1) -> None:
        """Count records that a rule leaves out. The closing summary lists each rule."""
        if self._kit_task:
            self._kit_task.tally.dropped(rule, records)

    def unreadable(self, reason: str, where: str, text: str = "") -> None:
        """Count a record that the first mapper needs and cannot read, against `--max-bad`."""
        if self._kit_task:
            self._kit_task.tally.unreadable(reason, where, text)

    def keep(self, frame: "pl.DataFrame", test: "pl.Expr | pl.Series", rule: str) -> "pl.DataFrame":
        """The rows that pass the test. The others are counted as dropped by `rule`."""
        kept = frame.filter(test)
        Job.drop(self, rule, frame.height - kept.height)
        return kept

    def what_counted(self, summary: "Summary") -> str | None:
        """Override this to add a sentence to the summary and the report, such as the dates."""
        return None

    def why_empty(self, summary: "Summary") -> str | None:
        """Override it to tell the user why the result is empty, and what to try."""
        return None

    @cached_property
    def log(self) -> logging.Logger:
        """A logger whose lines start with the job's name, and are collected from every task."""
        logger = logging.Logger(type(self).__name__, logging.INFO)
        logger.addHandler(_TaskLogHandler(self))
        return logger

    @cached_property
    def config(self) -> Any:
        """The JSON value in `--config FILE`, or None."""
        return self._kit_task.config if self._kit_task else self._kit_config()

    def _kit_reader(self) -> Reader:
        if self.READS:
            return self.READS
        if any(isinstance(step, MRStep) and step["mapper_raw"] for step in listed_steps(self)[:1]):
            return WholeFiles()
        # A protocol of the user's own may decode in any way, so it gets the bytes.
        protocol = type(self.input_protocol())
        is_known = protocol.__module__ in ("mrjob.protocol", JSONProtocol.__module__)
        return TextLines() if is_known and "Bytes" not in protocol.__name__ else ByteLines()

    def _kit_usage_error(self, message: str) -> NoReturn:
        usage.refuse(self.arg_parser, message)


def freeze_imports() -> None:
    """Hide all that exists from the garbage collector, which would slow forks and the exit."""

    @atexit.register
    def flush_open_files() -> None:
        # Python flushes a file that the program has left open only by collecting it.
        if any(path.is_file() and int(path.name) > 2 for path in Path("/dev/fd").glob("*")):
            gc.unfreeze()

    gc.freeze()


class _TaskLogHandler(logging.Handler):
    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.name} {record.levelname}: "
        text = "".join(f"{prefix}{line}\n" for line in self.format(record).splitlines())
        tasklog.write(self._job.stderr, text)
