"""What the runner of one machine and its shuffles hand each other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mrjobs.kit.steps import StreamStep
from mrjobs.runners.local.scheduler import Scheduler
from mrjobs.storage.local import saved
from mrjobs.storage.outputs import joined, part_name
from mrjobs.storage.store import File

ONE_TASK_IS_ENOUGH = 2 << 20


@dataclass
class StepRun(Scheduler):
    """One step of a run, with the runner's means to do its tasks."""

    step: Any
    is_last: bool
    scratch: str  # an empty folder, removed after the step
    folder: str  # for the step's part files
    cores: int
    requested_reducers: int | None
    sorts_values: bool
    sort_command: list[str]  # of `--sort-bin`, or empty
    run_stage: Callable[..., None]  # a stage, its task, a source, a sink and perhaps Orders

    def reducers(
        self, count: int, do: Callable[[int, str], None], stages: tuple[str, ...] = ("reducer",)
    ) -> None:
        """`do` gets its number and its output. A last step's ranges of keys become one part."""
        joins = self.is_last and count > (self.requested_reducers or 1)
        parts = [f"{self.scratch}/output-{n}" if joins else self.part(n) for n in range(count)]
        self.tasks(stages, count, lambda number: do(number, parts[number]))
        if joins:
            saved(joined(map(File, parts)), self.part(0))

    def tasks_for(self, size: int) -> int:
        """How many tasks are worth starting for this many bytes."""
        return min(self.cores, size // ONE_TASK_IS_ENOUGH + 1)

    def key_ranges(self, size: int) -> int:
        """How many reducers may each take a range of keys, without changing the result."""
        has_state = any(self.step[f"reducer_{n}"] for n in ("init", "final", "cmd", "pre_filter"))
        sees_everything = self.is_last and (has_state or isinstance(self.step, StreamStep))
        is_whole = self.requested_reducers or sees_everything or self.sort_command
        return 1 if is_whole else self.tasks_for(size)

    def part(self, number: int) -> str:
        return f"{self.folder}/{part_name(number)}"
