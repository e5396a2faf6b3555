"""Where a task runs on this machine: in this process, in a fork of it, or in a new one."""

import gc
import io
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mrjobs.kit.base import BaseJob
from mrjobs.kit.failures import signed_status
from mrjobs.kit.task import tasklog
from mrjobs.runners.janitor import Janitor
from mrjobs.runners.local.progress import Progress

# A task changes the working folder, the environment and the standard streams of its process.
PROCESS_STATE = threading.RLock()

EXITED_EARLY = 256  # stands for a status of 0 that is no success
MakeJob = Callable[[int, str], BaseJob]  # for a step and a stage


class StageFailed(Exception):
    """The argument is the exit status. The stage's log has the cause."""


class StageCall(NamedTuple):
    step: int
    stage: str
    environment: dict[str, str]
    folder: str
    stdin: BinaryIO
    stdout: BinaryIO
    log: BinaryIO


class Attempt(NamedTuple):
    ended: int  # a descriptor that becomes readable once `wait` may be called
    wait: Callable[[], int]  # gives the exit status, or minus the signal


class Executor:
    """Runs one task after another, in this process. Its subclasses run `cores` at once."""

    def __init__(self, make_job: MakeJob, progress: Progress, janitor: Janitor, cores: int) -> None:
        self._make_job, self._progress = make_job, progress
        self.janitor, self.cores = janitor, cores

    def start(self, task: Callable[[], int], log_path: str, tasks: int) -> Attempt:
        """Start one of `tasks` that may run side by side. `task` gives an exit status."""

        def wait() -> int:
            with self._progress.now_and_then(self._progress.update):
                return task()

        return Attempt(os.open(os.devnull, os.O_RDONLY), wait)

    def run_stage(self, call: StageCall) -> None:
        """Called by a task. It raises StageFailed."""
        with (
            PROCESS_STATE,
            _environment(call.environment, call.folder),
            redirect_stderr(io.TextIOWrapper(call.log, "utf-8", "replace", write_through=True)),
        ):
            try:
                job = self._make_job(call.step, call.stage)
                job.sandbox(call.stdin, call.stdout, call.log)
                job.execute()
            except SystemExit as stop:
                status = stop.code if type(stop.code) is int else 1
                raise StageFailed(status or 1) from stop.__cause__

    def close(self) -> None:
        """Called when the run is over."""

    def _thread_limit(self, tasks: int) -> dict[str, str]:
        """Tasks that run side by side share the cores."""
        threads = max(1, self.cores // tasks)
        return {"POLARS_MAX_THREADS": os.environ.get("POLARS_MAX_THREADS", str(threads))}


class ForkExecutor(Executor):
    """Each task in a fork, which starts with everything imported. That halves a small run."""

    _exiting: tuple[int, ...] = ()  # processes whose task has succeeded

    def start(self, task: Callable[[], int], log_path: str, tasks: int) -> Attempt:
        self._exiting = tuple(pid for pid in self._exiting if not os.waitpid(pid, os.WNOHANG)[0])
        ended, done = os.pipe()
        sys.stdout.flush()
        if not (child := os.fork()):
            status = 1
            try:
                self._settle_in(log_path, tasks)
                if not (status := task()):
                    os.write(done, b".")
            finally:
                os._exit(status)
        os.close(done)
        with suppress(OSError):  # the child does the same, and may be first
            os.setpgid(child, self.janitor.group)

        def wait() -> int:
            if not os.read(ended, 1):
                return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) or EXITED_EARLY
            # It takes a while to give its memory back, which the next task need not wait for.
            self._exiting += (child,)
            return 0

        return Attempt(ended, wait)

    def close(self) -> None:
        for child in self._exiting:
            os.waitpid(child, 0)

    def _settle_in(self, log_path: str, tasks: int) -> None:
        self.janitor.enlist_this_process()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        with open(log_path, "ab") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        os.environ.update(self._thread_limit(tasks))
        if "polars" in sys.modules:
            sys.modules["polars"].Config.reload_env_vars()
        gc.freeze()  # a collection would copy every page that it shares with the launcher
        # Once glibc has freed a block this big, it reuses smaller ones, not fresh pages.
        # That saves a sixth of the time of jobs that read text in blocks.
        bytes(30 << 20)


class ProcessExecutor(Executor):
    """Each stage in a new process, which a thread starts and waits for."""

    def __init__(
        self, command: Callable[[int, str], list[str]], janitor: Janitor, cores: int
    ) -> None:
        self._command, self.janitor, self.cores = command, janitor, cores
        self._threads = ThreadPoolExecutor(cores)

    def start(self, task: Callable[[], int], log_path: str, tasks: int) -> Attempt:
        self._tasks = tasks
        ended, alive = os.pipe()
        status = self._threads.submit(task)
        status.add_done_callback(lambda _: os.close(alive))
        return Attempt(ended, status.result)

    def run_stage(self, call: StageCall) -> None:
        status = subprocess.call(
            self._command(call.step, call.stage),
            stdin=call.stdin,
            stdout=call.stdout,
            stderr=call.log,
            cwd=call.folder,
            env=self._thread_limit(self._tasks) | call.environment,
            process_group=self.janitor.group,
        )
        if status:
            raise StageFailed(signed_status(status))
        if tasklog.FINISHED.encode() not in Path(call.log.name).read_bytes():
            raise StageFailed(EXITED_EARLY)

    def close(self) -> None:
        self._threads.shutdown()


@contextmanager
def _environment(variables: dict[str, str], folder: str) -> Iterator[None]:
    before, path = dict(os.environ), sys.path[:]
    _set_environment(variables)
    sys.path[:] = [folder, *map(os.path.abspath, path)]
    try:
        with chdir(folder):
            yield
    finally:
        sys.path[:] = path
        _set_environment(before)


def _set_environment(variables: dict[str, str]) -> None:
    now = dict(os.environ)
    for name in now.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables.items() - now.items())
