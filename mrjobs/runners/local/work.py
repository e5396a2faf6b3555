"""What the runner of one machine and its shuffles hand each other."""

import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from mrjobs.runners.local.scheduler import Scheduler
from mrjobs.storage.outputs import part_name

ONE_TASK_IS_ENOUGH = 2 << 20


@dataclass
class StepRun:
    """One step of a run, with the runner's means to do its tasks."""

    step: Any
    number: int
    is_last: bool
    scratch: str  # an empty folder, removed after the step
    folder: str  # for the step's part files
    cores: int
    requested_reducers: int | None
    sorts_values: bool
    sort_command: list[str]  # of `--sort-bin`, or empty
    scheduler: Scheduler
    run_stage: Callable[..., None]  # a stage, its task, a source, a sink and perhaps Orders

    def tasks(self, stages: tuple[str, ...], count: int, do: Callable[[int], object]) -> None:
        self.scheduler.run_tasks(self.number, stages, count, do)

    def shuffling(self, task: int, done: Callable[[], int], size: int) -> AbstractContextManager:
        """Shows the progress of a task that sorts or partitions `size` bytes."""
        log = self.scheduler.log_path(self.number, "shuffle", task)
        return self.scheduler.progress.watching(log, done, size)

    def reducers(
        self, count: int, do: Callable[[int, str], None], stages: tuple[str, ...] = ("reducer",)
    ) -> None:
        """`do` gets its number and its output. A last step's ranges of keys become one part."""
        joins = self.is_last and count > (self.requested_reducers or 1)
        parts = [f"{self.scratch}/output-{n}" if joins else self.part(n) for n in range(count)]
        self.tasks(stages, count, lambda number: do(number, parts[number]))
        if joins:
            with open(self.part(0), "wb") as joined:
                for path in parts:
                    with open(path, "rb") as file:
                        shutil.copyfileobj(file, joined, 1 << 20)

    def tasks_for(self, size: int) -> int:
        """How many tasks are worth starting for this many bytes."""
        return min(self.cores, size // ONE_TASK_IS_ENOUGH + 1)

    def part(self, number: int) -> str:
        return f"{self.folder}/{part_name(number)}"
