"""The progress bar of a run on this machine. Tasks report in their logs what they have read."""

import codecs
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import takewhile
from typing import Any, BinaryIO

from mrjobs.kit.task import tasklog

INTERVAL = 0.2

Logs = dict[str, str]  # the path of a task's log for each of its stages

_NAMES = {"mapper": "mapping", "combiner": "combining", "reducer": "reducing"}


class Progress:
    """Shows each round of tasks in turn. With no stream it shows nothing."""

    def __init__(self, stream: BinaryIO | None, splits: list[int], steps: int) -> None:
        """`splits` has the bytes of each first mapper, which does not know them itself."""
        self._stream, self._splits, self._steps = stream, splits, steps
        self._step = 0
        self._tasks: list[Logs] = []
        self._done: dict[str, float] = {}  # from 0 to 1, by log
        self._read: dict[str, int] = {}
        self._bar: Any = None  # a run that ends at once never loads it

    def begin(self, step: int, tasks: list[Logs]) -> None:
        self._step, self._tasks, self._done, self._read = step, tasks, {}, {}

    def finish(self, task: Logs) -> None:
        self._done |= dict.fromkeys(task.values(), 1.0)

    def update(self) -> None:
        if self._stream is None or not self._tasks:
            return
        working = {}
        for number, task in enumerate(self._tasks):
            for stage, path in task.items():
                if (status := _last_status(path)) is not None:
                    working[number] = stage
                    read, size = status
                    is_first = (self._step, stage) == (0, "mapper")
                    if is_first and size is None and number < len(self._splits):
                        size, self._read[path] = self._splits[number], read
                    self._done[path] = max(
                        self._done.get(path, 0), min(1, read / size) if size else 0
                    )
                    self._done |= dict.fromkeys(takewhile(path.__ne__, task.values()), 1.0)
        stage = next(iter(working.values()), next(iter(self._tasks[0])))
        bar = self._bar = self._bar if self._bar is not None else self._new_bar(self._stream)
        bar.n = sum(self._done.values()) / sum(map(len, self._tasks))
        read = sum(self._read.values())
        bar.set_postfix_str(f"{bar.format_sizeof(read, 'B')} read" if read else "", refresh=False)
        doing = _NAMES.get(stage, "shuffling")
        bar.set_description_str(f"step {self._step + 1} of {self._steps}, {doing}")

    def watching(
        self, log: str, done: Callable[[], int], size: int
    ) -> AbstractContextManager[None]:
        """Report in a log for work that does not do so itself."""

        def report() -> None:
            # The job may have closed what `done` looks at.
            with suppress(OSError, ValueError), open(log, "ab") as file:
                file.write(tasklog.bytes_line(done(), size))

        return self.now_and_then(report)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    @contextmanager
    def now_and_then(self, action: Callable[[], None]) -> Iterator[None]:
        """Act from another thread, while this one does the work."""
        if self._stream is None:
            yield
            return
        done = threading.Event()

        def repeat() -> None:
            while not done.wait(INTERVAL):
                action()

        thread = threading.Thread(target=repeat)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _new_bar(self, stream: BinaryIO) -> Any:
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # its thread would make forking unsafe
        tqdm.set_lock(threading.RLock())
        writer = codecs.getwriter("utf-8")(stream)
        columns = os.get_terminal_size(stream.fileno()).columns or 80
        return tqdm(
            total=1, file=writer, bar_format="{l_bar}{bar}| {elapsed}{postfix}", leave=False,
            ncols=min(columns - 1, 100), nrows=20, ascii=False,
        )  # fmt: skip


def _last_status(path: str) -> tuple[int, int | None] | None:
    with suppress(OSError), open(path, "rb") as log:
        log.seek(max(0, os.path.getsize(path) - 4096))
        return tasklog.last_bytes_reported(log.read())
    return None
