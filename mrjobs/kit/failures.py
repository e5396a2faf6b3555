"""Puts a failure into the words that the user sees."""

import errno
import os
import re
import shutil
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any

from mrjobs.errors import UserError
from mrjobs.kit import console
from mrjobs.kit.stock import StepFailedException

ATTEMPTS = 4  # for a process that is killed, as on Hadoop

DISK_FULL = "the disk is full. Free some space, or name another folder with --local-tmp-dir."

# By module, not by file: shipped bytecode names the files of the machine that compiled it.
_FRAMEWORK = re.compile(r"mrjob\.job$|mrjobs\.(runners|kit|formats|inputs|storage)\b")
_PAIR_LOOPS = (".job", ".pairs", ".grouping")
_WRONG_ARGUMENTS = re.compile(r"\S+\(\) (?:missing|takes) .*positional argument")
_KILLED_BY_SHELL = {128 + signal.SIGKILL, 128 + signal.SIGTERM}


class TaskError(Exception):
    """A fault of the job's that no traceback would show. It is told with the task's position."""


class JobFailed(UserError, StepFailedException):
    """A task failed. It is a StepFailedException, which drivers written for mrjob catch."""

    def __init__(self, message: str, step_num: int | None = None) -> None:
        StepFailedException.__init__(self, reason=message, step_num=step_num)

    def __str__(self) -> str:
        return str(self.reason)


def is_disk_full(folder: str) -> bool:
    return shutil.disk_usage(folder).free < 1 << 20


def describe(error: BaseException) -> str:
    """A line or two for a user's mistake; for a bug, the traceback of the job's own code."""
    if isinstance(error, UserError | StepFailedException):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    if isinstance(error, OSError) and error.errno == errno.EFBIG:
        return "a file grew past the size limit. Raise it with `ulimit -f`, or use another disk."
    if isinstance(error, OSError) and error.errno == errno.EBADF and not own_frames(error):
        return "standard output is closed. Leave it open, or name a folder with -o."
    if isinstance(error, MemoryError):
        return "a task ran out of memory. Free some, or run fewer at once with --num-cores."
    place = place_of(error)
    if isinstance(error, SystemExit):
        return (
            f"the job called exit({'' if error.code is None else repr(error.code)}) before its "
            f"work was done. To leave out a record, use `return`.{place}"
        )
    if isinstance(error, TaskError):
        return f"{error}{place}"
    if place and _is_about_unpacking(error):
        return f"the job gave something other than a pair ({error}). Use `yield key, value`.{place}"
    if place and not own_frames(error) and _WRONG_ARGUMENTS.match(str(error)):
        return (
            f"{error}. After self, a mapper takes a key and a value, a reducer a key and its "
            f"values, and the function of a frame step one frame.{place}"
        )
    report = traceback.TracebackException.from_exception(error)
    if isinstance(error, OSError) and error.strerror and not hasattr(error, "__notes__"):
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if own := own_frames(error):
        report.stack = traceback.StackSummary.from_list(own)
    return "the job raised an exception.\n" + "".join(report.format()).rstrip()


def at_its_line(error: BaseException) -> str:
    """A mistake in how a job is put together, with the last of its author's lines that ran."""
    message = str(error).strip()
    if not isinstance(error, UserError):
        # Of a call such as `KeepStep(test)`, Python speaks as of `KeepStep.__init__()`.
        message = f"{type(error).__name__}: {message.replace('.__init__()', '()')}"
    elif error.__cause__:  # it has been given its line
        return message
    lines = [frame for frame in own_frames(error) if "site-packages" not in frame.filename]
    places = [f"\nIn {os.path.basename(at.filename)}, line {at.lineno}: {at.line}" for at in lines]
    return message + "".join(places[-1:])


def tell_uncaught(otherwise: Callable[..., object], *raised: Any) -> None:
    """For `sys.excepthook`: a user's mistake gets no traceback, and all else is as before."""
    if type(raised[1]) is UserError and hasattr(sys.stderr, "buffer"):
        console.say(sys.stderr.buffer, [f"error: {at_its_line(raised[1])}"])
    else:
        otherwise(*raised)


def place_of(error: BaseException) -> str:
    """The lines with which a task has said where it was."""
    return "".join(f"\n{note}" for note in getattr(error, "__notes__", ()))


def own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = zip(traceback.extract_tb(error.__traceback__), _modules(error), strict=False)
    return [frame for frame, module in frames if not _FRAMEWORK.match(module)]


def _modules(error: BaseException) -> list[str]:
    frames = traceback.walk_tb(error.__traceback__)
    return [str(frame.f_globals.get("__name__")) for frame, _ in frames]


def _is_about_unpacking(error: BaseException) -> bool:
    """Whether it was raised on taking what a job yielded for a key and a value."""
    module = _modules(error)[-1]
    is_ours = _FRAMEWORK.match(module) is not None and module.endswith(_PAIR_LOOPS)
    return is_ours and ("unpack" in str(error) or "not iterable" in str(error))


def signed_status(status: int) -> int:
    """Minus the signal for a process that was killed, even if a shell stood between."""
    return 128 - status if status in _KILLED_BY_SHELL else status


def killed_on_every_try(status: int) -> str:
    return f"was killed by signal {-status} on every try. Is memory short?"
