"""Keeps a task's standard output for data, and its standard error open for counters."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import Any, BinaryIO, cast

from mrjobs.kit.base import BaseJob


@contextmanager
def printing_to_log(job: BaseJob) -> Iterator[None]:
    """Send what the job prints to its log, so that it cannot land among the data."""
    with ExitStack() as stack:
        if job._stdout is None:
            job._stdout = stack.enter_context(standard_output_claimed())
        log = _descriptor(job.stderr)
        if log is not None and _descriptor(job.stdout) != 1:
            # What a child process of an inline task prints must not land among the results.
            stack.callback(os.close, saved := os.dup(1))
            stack.callback(os.dup2, saved, 1)
            os.dup2(log, 1)
        text = io.TextIOWrapper(job.stderr, "utf-8", "replace", write_through=True)
        try:
            with redirect_stdout(text):
                yield
        finally:
            with suppress(ValueError):  # the job has detached it
                text.detach()


@contextmanager
def lasting_log(job: BaseJob) -> Iterator[None]:
    """Give the job a `stderr` that it cannot close, since that would lose its counters."""
    given = job.stderr
    descriptor = _descriptor(given)
    if descriptor is None:
        yield
        return
    with open(os.dup(descriptor), "wb", buffering=0) as own:
        job._stderr = _Unclosable(own.fileno(), "wb", closefd=False)
        try:
            yield
        finally:
            job._stderr = given


class _Unclosable(io.FileIO):
    def close(self) -> None:
        pass


_data_sink: BinaryIO | None = None


def claim_standard_output() -> BinaryIO:
    """Keep standard output for data. Whatever else writes to it, even a child, reaches the log."""
    global _data_sink
    stdout: Any = sys.stdout
    if _descriptor(stdout) != 1:  # a test or a driver has replaced it
        return cast(BinaryIO, stdout.buffer if hasattr(stdout, "buffer") else stdout)
    if _data_sink is None:
        _data_sink = open(os.dup(1), "wb", buffering=1 << 16)  # noqa: SIM115
        os.dup2(2, 1)
        sys.stdout.flush()
    return _data_sink


@contextmanager
def standard_output_claimed() -> Iterator[BinaryIO]:
    """As `claim_standard_output`, and give it back afterwards."""
    global _data_sink
    was_claimed = _data_sink is not None
    sink = claim_standard_output()
    try:
        with redirect_stdout(sys.stderr if sink is not _data_sink else sys.stdout):
            yield sink
    finally:
        if _data_sink and sink is _data_sink and not was_claimed:
            _data_sink = None
            with suppress(OSError, ValueError), sink:  # whoever wrote to it has met the same error
                sys.stdout.flush()
                os.dup2(sink.fileno(), 1)


def _descriptor(stream: Any) -> int | None:
    try:
        return int(stream.fileno())
    except (AttributeError, OSError, ValueError):  # it is in memory, or closed
        return None
