"""Runs a job from the command line: its result, its summary, its errors and its exit status."""

import logging
import pkgutil
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from mrjobs.errors import UserError
from mrjobs.inputs.positions import with_line_numbers
from mrjobs.interrupts import stop_on_terminate
from mrjobs.kit import console, failures
from mrjobs.kit.job import Job
from mrjobs.kit.stock import StepFailedException
from mrjobs.masking import secrets_in
from mrjobs.runners.base import JobRunner

_RUNNERS = {
    "inline": "runners.local.inline:InlineRunner",
    "local": "runners.local.runner:LocalRunner",
    "hadoop": "runners.hadoop.runner:HadoopRunner",
    "spark": "runners.spark.runner:SparkRunner",
    "emr": "emr.runner:EMRRunner",
}


def runner_class(alias: str) -> type:
    return pkgutil.resolve_name(f"mrjobs.{_RUNNERS[alias]}")


def launch(job: Job) -> None:
    messages = _Messages(job)
    try:
        with stop_on_terminate(), messages.taking_logs():
            _run(job, messages)
    except BrokenPipeError:
        console.discard_output(job.stdout.fileno())
        sys.exit(141)
    except KeyboardInterrupt:
        messages.say(["Stopped."])
        sys.exit(130)
    except (UserError, StepFailedException, OSError, MemoryError) as error:
        messages.say([f"error: {with_line_numbers(failures.describe(error))}"])
        sys.exit(1)


class _Messages(logging.Handler):
    """All that the launcher writes to standard error, with the run's secrets masked."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job
        self.secrets = secrets_in(job.options.cmdenv, job.options.jobconf, vars(job.options))
        self._held: list[str] | None = None

    def say(self, lines: Iterable[str]) -> None:
        console.say(self._job.stderr, lines, self.secrets)

    def emit(self, record: logging.LogRecord) -> None:
        if self._held is None:
            self.say([self.format(record)])
        else:
            self._held.append(self.format(record))

    def make_runner(self) -> JobRunner:
        """mrjob logs the settings of config files before their secrets are known here."""
        self._held = []
        try:
            runner: JobRunner = self._job.make_runner()
            self.secrets = runner.secrets()
            # pprint breaks a long value over lines, where it would not be recognised.
            self.say(re.sub(r"""['"]\n +['"]""", "", text) for text in self._held)
        finally:
            self._held = None
        return runner

    @contextmanager
    def taking_logs(self) -> Iterator[None]:
        """Show how a cluster run goes. mrjob's chatter is for -v."""
        settings = self._job._kit_settings
        loggers = [logging.getLogger(name) for name in ("mrjob", "mrjobs", "__main__")]
        for logger in loggers:
            level = logging.WARNING if logger.name == "mrjob" or settings.quiet else logging.INFO
            logger.addHandler(self)
            logger.setLevel(logging.DEBUG if settings.verbose else level)
        try:
            yield
        finally:
            for logger in loggers:
                logger.removeHandler(self)


def _run(job: Job, messages: _Messages) -> None:
    settings, started = job._kit_settings, time.monotonic()
    prints = job._should_cat_output() and (settings.cat_output or not settings.merge_to)
    if prints and settings.format == "parquet" and job.stdout.isatty():
        raise UserError("Parquet is not for a terminal. Add --merge-to FILE.parquet, or -o DIR.")
    with messages.make_runner() as runner:
        try:
            runner.run()
        except BaseException as error:
            if settings.verbose and isinstance(error, failures.JobFailed):
                messages.say(runner.summary().log_lines(everything=True))
            messages.say(filter(None, [runner.checkpoint and runner.checkpoint.what_is_kept()]))
            raise
        if runner.result is None:  # a dry run
            return
        if prints:
            job.stdout.writelines(runner.cat_output())
            job.stdout.flush()
        summary = runner.summary()
        if settings.quiet:
            messages.say([*summary.skipped_lines(), *filter(None, [settings.trial])])
            return
        lines = summary.log_lines(settings.verbose) + summary.lines(time.monotonic() - started)
        written = [settings.output_dir, settings.merge_to, settings.report]
        lines += runner.remarks() + [f"Wrote {place}" for place in written if place]
        messages.say([*lines, *filter(None, [settings.trial])])
