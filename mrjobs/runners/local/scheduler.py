"""Keeps an executor's cores busy, tries a killed task again, and collects the tasks' logs."""

import os
import select
from collections import Counter, deque
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from functools import partial

from mrjobs.kit import failures
from mrjobs.kit.summary import cause_in
from mrjobs.kit.task import tasklog
from mrjobs.kit.task.tasklog import TaskLog
from mrjobs.runners.local.executors import EXITED_EARLY, Attempt, Executor, StageFailed
from mrjobs.runners.local.progress import INTERVAL, Progress


@dataclass
class Scheduler:
    """Runs the tasks of one step."""

    number: int  # of the step
    executor: Executor
    progress: Progress
    log_folder: str
    logs: list[TaskLog]  # a task's are added when its attempt ends
    _cause: BaseException | None = field(default=None, init=False)  # of a task in this process

    def log_path(self, stage: str, task: int) -> str:
        return f"{self.log_folder}/{self.number}-{stage}-{task}.log"

    def watching(
        self, stage: str, task: int, done: Callable[[], int], size: int
    ) -> AbstractContextManager[None]:
        """Report progress for a stage that does not do so itself. `done` gives its bytes so far."""

        def report() -> None:
            # The job may have closed what `done` looks at.
            with suppress(OSError, ValueError), open(self.log_path(stage, task), "ab") as log:
                log.write(tasklog.bytes_line(done(), size))

        return self.progress.now_and_then(report)

    def tasks(self, stages: tuple[str, ...], count: int, do: Callable[[int], object]) -> None:
        """Calls `do` with the number of each task, and again from the start if that is killed.

        Each task goes through `stages`. JobFailed is raised as soon as one has failed.
        """
        named = next((stage for stage in stages if stage != "shuffle"), "shuffle")
        waiting, tries, ready = deque(range(count)), Counter[int](), select.poll()
        running: dict[int, tuple[int, Attempt]] = {}
        self.progress.begin(self.number, stages, count, self.log_path)
        try:
            while waiting or running:
                while waiting and len(running) < self.executor.cores:
                    task = waiting.popleft()
                    tries[task] += 1
                    log = self.log_path(named, task)
                    attempt = self.executor.start(partial(self._do, do, task, log), log, count)
                    running[attempt.ended] = task, attempt
                    ready.register(attempt.ended, select.POLLIN)
                if not (events := ready.poll(INTERVAL * 1000)):
                    self.progress.update()
                for ended, _ in events:
                    ready.unregister(ended)
                    task, attempt = running.pop(ended)
                    status, logs = self._collect(stages, task, attempt)
                    if status < 0 and tries[task] < failures.ATTEMPTS:
                        waiting.appendleft(task)
                    elif status:
                        name = f"{named} {task} of step {self.number + 1}"
                        raise cause_in(logs) or self._failure(name, status, logs) from self._cause
                    else:
                        self.progress.finish(task)
        finally:
            if running:
                self.executor.janitor.end_tasks()
            for task, attempt in running.values():
                self._collect(stages, task, attempt, is_abandoned=True)

    def _do(self, do: Callable[[int], object], task: int, log_path: str) -> int:
        """Gives an exit status. The cause of a failure is left in the log."""
        try:
            do(task)
        except StageFailed as failure:
            self._cause = failure.__cause__
            return int(failure.args[0])
        except Exception as error:
            self._cause = error
            with suppress(OSError), open(log_path, "a") as log:
                print("\n" + tasklog.note_line(error=failures.describe(error)), file=log)
            return 1
        return 0

    def _collect(
        self, stages: tuple[str, ...], task: int, attempt: Attempt, is_abandoned: bool = False
    ) -> tuple[int, list[TaskLog]]:
        status, logs = 1, []  # if the wait is interrupted
        try:
            status = attempt.wait()
        finally:
            os.close(attempt.ended)
            failed = is_abandoned or bool(status)
            for stage in stages:
                with suppress(FileNotFoundError), open(self.log_path(stage, task), "rb") as file:
                    text = file.read().decode(errors="replace")
                    os.remove(file.name)
                    # A shuffle's log holds only its progress, unless it is a task that has failed.
                    if stage != "shuffle" or (failed and len(stages) == 1):
                        logs.append(TaskLog(self.number, stage, task, text, failed))
            self.logs += logs
        return status, logs

    def _failure(self, name: str, status: int, logs: list[TaskLog]) -> failures.JobFailed:
        """For a task that has not said why it failed."""
        if failures.is_disk_full(self.log_folder):
            return failures.JobFailed(failures.DISK_FULL, self.number)
        if status < 0:
            message = f"{name} {failures.killed_on_every_try(status)}"
        elif status == EXITED_EARLY:
            message = f"{name} exited with status 0 before its work was done."
        else:
            message = f"{name} failed with status {status}."
        last_lines = [line for log in logs for line in log.lines][-15:]
        return failures.JobFailed("\n".join([message, *last_lines]), self.number)
