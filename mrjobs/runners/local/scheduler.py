"""Keeps an executor's cores busy, tries a killed task again, and collects the tasks' logs."""

import os
import select
import signal
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from mrjobs.kit import failures
from mrjobs.kit.summary import cause_in
from mrjobs.kit.task import tasklog
from mrjobs.kit.task.tasklog import TaskLog
from mrjobs.runners.local.executors import EXITED_EARLY, Attempt, Executor, StageFailed
from mrjobs.runners.local.progress import INTERVAL, Progress


class _Task(NamedTuple):
    step: int
    stage: str  # that it is called by
    number: int
    log_paths: dict[str, str]  # of each of its stages, in order


class Scheduler:
    def __init__(
        self, executor: Executor, progress: Progress, folder: str, logs: list[TaskLog]
    ) -> None:
        """Tasks write their logs in `folder`. Each is added to `logs` when its attempt ends."""
        self.executor, self.progress, self._folder, self._logs = executor, progress, folder, logs
        self._cause: BaseException | None = None  # known only of a task in this process

    def log_path(self, step: int, stage: str, number: int) -> str:
        return f"{self._folder}/{step}-{stage}-{number}.log"

    def run_tasks(
        self, step: int, stages: tuple[str, ...], count: int, do: Callable[[int], object]
    ) -> None:
        """Calls `do` with the number of each task, and again from the start if that is killed.

        Each task goes through `stages`. JobFailed is raised as soon as one has failed.
        """
        named = next((stage for stage in stages if stage != "shuffle"), "shuffle")
        waiting = deque(
            _Task(step, named, number, {s: self.log_path(step, s, number) for s in stages})
            for number in range(count)
        )
        tries, ready = Counter[int](), select.poll()
        running: dict[int, tuple[_Task, Attempt]] = {}
        self.progress.begin(step, [task.log_paths for task in waiting])
        try:
            while waiting or running:
                while waiting and len(running) < self.executor.cores:
                    task = waiting.popleft()
                    tries[task.number] += 1
                    work = partial(self._do, task, do)
                    attempt = self.executor.start(work, task.log_paths[named], count)
                    running[attempt.ended] = task, attempt
                    ready.register(attempt.ended, select.POLLIN)
                if not (events := ready.poll(INTERVAL * 1000)):
                    self.progress.update()
                for ended, _ in events:
                    ready.unregister(ended)
                    task, attempt = running.pop(ended)
                    status, logs = self._collect(task, attempt)
                    if status < 0 and tries[task.number] < failures.ATTEMPTS:
                        waiting.appendleft(task)
                    elif status:
                        raise self._failure(task, status, logs) from self._cause
                    else:
                        self.progress.finish(task.log_paths)
        finally:
            if running:
                self.executor.janitor.end_tasks()
            for task, attempt in running.values():
                self._collect(task, attempt, is_abandoned=True)

    def _do(self, task: _Task, do: Callable[[int], object]) -> int:
        """Gives an exit status. The cause of a failure is left in the log."""
        try:
            do(task.number)
        except StageFailed as failure:
            self._cause = failure.__cause__
            return int(failure.args[0])
        except Exception as error:
            self._cause = error
            with suppress(OSError), open(task.log_paths[task.stage], "a") as log:
                print("\n" + tasklog.note_line(error=failures.describe(error)), file=log)
            return 1
        return 0

    def _collect(
        self, task: _Task, attempt: Attempt, is_abandoned: bool = False
    ) -> tuple[int, list[TaskLog]]:
        status, logs = -signal.SIGKILL.value, []
        try:
            status = attempt.wait()
        finally:
            os.close(attempt.ended)
            failed = is_abandoned or bool(status)
            for stage, path in task.log_paths.items():
                with suppress(FileNotFoundError), open(path, "rb") as file:
                    text = file.read().decode(errors="replace")
                    logs.append(TaskLog(task.step, stage, task.number, text, failed))
                    os.remove(path)
            # A shuffle's log holds only its progress, unless it is a task that has failed.
            self._logs += [
                log for log in logs if log.stage != "shuffle" or failed and task.stage == "shuffle"
            ]
        return status, logs

    def _failure(self, task: _Task, status: int, logs: list[TaskLog]) -> failures.JobFailed:
        if found := cause_in(logs):
            return found
        if failures.is_disk_full(self._folder):
            return failures.JobFailed(failures.DISK_FULL, task.step)
        name = f"{task.stage} {task.number} of step {task.step + 1}"
        if status < 0:
            message = f"{name} {failures.killed_on_every_try(status)}"
        elif status == EXITED_EARLY:
            message = f"{name} exited with status 0 before its work was done."
        else:
            message = f"{name} failed with status {status}."
        last_lines = [line for log in logs for line in log.lines][-15:]
        return failures.JobFailed("\n".join([message, *last_lines]), task.step)
