"""`-r local`: tasks in parallel processes, forked from this one where that is safe."""

import gc
import os
import select
import signal
import subprocess
import sys
import threading
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from mrjobs.kit import task_entry
from mrjobs.kit.runners import progress
from mrjobs.kit.runners.inline import InProcess
from mrjobs.kit.runners.machine import StageFailed, Work
from mrjobs.kit.runners.shipping import StartsTasksByEntry, locate


@contextmanager
def _without_pyspark() -> Iterator[None]:
    """mrjob imports all of PySpark, only to find spark-submit, which is also on the PATH."""
    hidden = "pyspark" not in sys.modules
    sys.modules.setdefault("pyspark", None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if hidden:
            del sys.modules["pyspark"]


with _without_pyspark():
    from mrjob.local import LocalMRJobRunner

ATTEMPTS = 4  # as on Hadoop

_NEED_A_NEW_PROCESS = ("setup", "python_bin", "task_python_bin", "cmdenv", "py_files")
_IDLE_THREADS = ("jemalloc", "polars-ooc")  # importing Polars starts these
_KILLED_BY_SHELL = {128 + signal.SIGKILL, 128 + signal.SIGTERM}


class LocalRunner(StartsTasksByEntry, InProcess, LocalMRJobRunner):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._forks = False

    def _bootstrap_mrjob(self) -> bool:
        return False

    def _run(self) -> None:
        self._forks = self._may_fork()
        if not self._forks:
            self._use_entry_script()
        super()._run()

    def _may_fork(self) -> bool:
        stages = [step.get(stage, {}) for step in self._get_steps()
                  for stage in ("mapper", "combiner", "reducer")]  # fmt: skip
        has_commands = any("command" in stage or "pre_filter" in stage for stage in stages)
        if has_commands or any(self._opts[name] for name in _NEED_A_NEW_PROCESS):
            return False
        return _has_no_other_threads()

    def _do_all(self, works: list[Work]) -> None:
        waiting, tries = deque(works), Counter[int]()
        running: dict[int, tuple[Work, Any]] = {}  # by a pipe that closes when the work ends
        try:
            while waiting or running:
                while waiting and len(running) < self._parallel_tasks():
                    work = waiting.popleft()
                    tries[id(work)] += 1
                    ended, alive = os.pipe()
                    start = self._fork if self._forks else self._start_thread
                    running[ended] = work, start(work, alive, len(works))
                ready = select.select(list(running), [], [], progress.INTERVAL)[0]
                if not ready:
                    self._progress.update(
                        [self._log_path(w.step, "mapper", w.number) for w, _ in running.values()]
                    )
                for ended in ready:
                    work, wait = running.pop(ended)
                    os.close(ended)
                    status = wait()
                    logs = self._finished(work, status)
                    if status < 0 and tries[id(work)] < ATTEMPTS:
                        waiting.appendleft(work)
                    elif status:
                        raise self._failure(work, status, logs)
        finally:
            if running:
                self._janitor.end_tasks()
            for ended, (work, wait) in running.items():
                self._finished(work, wait() or -signal.SIGKILL)
                os.close(ended)

    def _fork(self, work: Work, alive: int, tasks: int) -> Any:
        sys.stdout.flush()
        child = os.fork()
        if child:
            os.close(alive)
            with suppress(OSError):  # the child does the same, and may be first
                os.setpgid(child, self._janitor.group)
            return lambda: os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        status = 1
        try:
            self._janitor.enlist_this_process()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            log = self._log_path(work.step, work.stages[0], work.number)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 1)
            os.dup2(1, 2)
            os.environ.update(self._thread_limit(tasks))
            if "polars" in sys.modules:
                sys.modules["polars"].Config.reload_env_vars()
            gc.freeze()  # a collection would copy every page that it shares with the launcher
            # Once glibc has freed a block this big, it reuses smaller ones, not fresh pages.
            bytes(30 << 20)
            status = self._attempt(work)
        finally:
            os._exit(status)

    def _start_thread(self, work: Work, alive: int, tasks: int) -> Any:
        statuses = []

        def attempt() -> None:
            try:
                statuses.append(self._attempt(work))
            finally:
                os.close(alive)

        def wait() -> int:
            thread.join()
            return statuses[0]

        self._tasks_at_once = tasks
        thread = threading.Thread(target=attempt)
        thread.start()
        return wait

    def _thread_limit(self, tasks: int) -> dict[str, str]:
        """Tasks that run side by side share the cores."""
        threads = max(1, self._parallel_tasks() // tasks)
        return {"POLARS_MAX_THREADS": os.environ.get("POLARS_MAX_THREADS", str(threads))}

    def _run_stage(self, step: int, stage: str, number: int, source: str, sink: str) -> None:
        if self._forks:
            super()._run_stage(step, stage, number, source, sink)
            return
        environment = {
            **self._thread_limit(self._tasks_at_once),
            **self._env_for_task(stage, step, number),
            task_entry.CODE_PATH_VARIABLE: os.pathsep.join(locate(type(self.job)).search_path),
        }
        with (
            open(source, "rb") as stdin,
            open(sink, "wb") as stdout,
            open(self._log_path(step, stage, number), "ab") as log,
        ):
            status = subprocess.call(
                self._substep_args(step, stage),
                stdin=stdin,
                stdout=stdout,
                stderr=log,
                cwd=self._working_dir(step, stage, number),
                env=environment,
                process_group=self._janitor.group,
            )
        if status:
            raise StageFailed(128 - status if status in _KILLED_BY_SHELL else status)

    def _cleanup_local_tmp(self) -> None:
        with suppress(FileNotFoundError):
            os.remove(f"/tmp/wrapper.lock.{self._job_key}")  # mrjob's, around `setup` commands
        super()._cleanup_local_tmp()


def _has_no_other_threads() -> bool:
    """A forked child lacks its parent's threads, and would wait for them for ever."""
    if sys.platform != "linux":
        return False
    names = []
    for thread in os.listdir("/proc/self/task"):
        with suppress(FileNotFoundError), open(f"/proc/self/task/{thread}/comm") as name:
            names.append(name.read())
    return sum(not name.startswith(_IDLE_THREADS) for name in names) == 1
