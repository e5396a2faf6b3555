"""Keeps the launcher free of threads, so that it can fork its tasks."""

import os
import pickle
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

Result = TypeVar("Result")

_IDLE_THREADS = ("jemalloc", "polars-ooc")  # importing Polars starts these


def can_fork() -> bool:
    """Whether this process has no other threads, for which a forked child would wait for ever."""
    if sys.platform != "linux":
        return False
    if "numpy" in sys.modules and not _has_one_thread():
        # Its OpenBLAS stops its threads for a fork. Polars imports it for any Decimal literal.
        with warnings.catch_warnings(action="ignore"):
            if (child := os.fork()) == 0:
                os._exit(0)
        os.waitpid(child, 0)
    return _has_one_thread()


def _has_one_thread() -> bool:
    names = []
    for thread in os.listdir("/proc/self/task"):
        with suppress(FileNotFoundError), open(f"/proc/self/task/{thread}/comm") as name:
            names.append(name.read())
    return sum(not name.startswith(_IDLE_THREADS) for name in names) == 1


def without_new_threads(function: Callable[[], Result]) -> Result:
    """Call a function that starts threads in a forked child, if this process has none yet.

    If it fails there, it is called again here, so that its error is raised as usual.
    """
    if "mapreduce_task_partition" in os.environ or not can_fork():  # a task forks no others
        return function()
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with open(writing, "wb") as pipe:
                pipe.write(pickle.dumps(function()))
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(answer) if answer else function()
