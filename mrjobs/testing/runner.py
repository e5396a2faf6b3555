"""The inline runner, made to take the liberties that a cluster may take."""

import os
import random
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import count, groupby, pairwise
from pathlib import Path
from typing import Any, Literal, TypeVar

from mrjobs.errors import UserError
from mrjobs.inputs.plan import Split
from mrjobs.kit.frames.plan import Tiny, Transport
from mrjobs.kit.task.sorting import key_of, sort_files
from mrjobs.runners.local.inline import InlineRunner
from mrjobs.runners.local.line_shuffle import map_lines, reduce_lines
from mrjobs.runners.local.work import StepRun
from mrjobs.runners.planning import write_plan
from mrjobs.storage.outputs import part_name
from mrjobs.testing.state import state_restored

Item = TypeVar("Item")
Lines = list[bytes]  # without line ends

_MOST_MAPPERS = 8


@dataclass(frozen=True)
class Conditions:
    """How a test run divides, orders and combines data. The defaults match a small local run."""

    splits: int = 1  # of each file
    reducers: int = 1  # in steps that leave the number open
    values: Literal["as written", "reversed", "shuffled"] = "as written"
    combiner: Literal["once", "never", "in halves", "repeatedly"] = "once"
    isolated: bool = False  # no task sees what another left in the job's class or module
    strict: bool = False  # a combiner must keep its keys, and their order
    tiny_frames: bool = False  # a frame step's function gets one row, or one group, at a time


class CombinerChangedKeys(UserError):
    """A combiner gave other keys than it got, or gave them in another order."""


class TestRunner(InlineRunner):
    """Runs a job in this process under given `conditions`, or runs `only` one stage of it.

    In both cases it passes lines between tasks, as a cluster does. With neither, it shuffles as
    `-r local` does.
    """

    __test__ = False

    conditions = Conditions()
    names: dict[str, str] = {}  # what to call the files that hold the test's input
    only: tuple[int, str, Lines | None] | None = None  # a step, a stage and its input

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "conf_paths": kwargs.get("conf_paths") or []})
        self._serials = count()

    def run(self) -> None:
        if self.conditions != Conditions():  # only the first run of a check writes its folders
            self.publisher.second_outputs = []
        super().run()

    def _write_plan(self, files: list[Split]) -> list[str]:
        self.job.options.args = [self.names.get(path, path) for path in self.job.options.args]
        files = [file._replace(name=self.names.get(file.name, file.name)) for file in files]
        splits = self.conditions.splits
        ranges = [split for file in files for split in _ranges(file, splits)]
        self.mapper_splits = _chunks(ranges, 1 if splits == 1 else _MOST_MAPPERS) or [[]]
        return write_plan(self.mapper_splits, f"{self._get_local_tmp_dir()}/plan/plan")

    def frame_transport(self) -> Transport:
        return "text" if self.only else "arrow" if self.conditions == Conditions() else "lines"

    def tiny_frames(self) -> Tiny:
        if self.conditions.tiny_frames:
            return "frames"
        return None if self.conditions.values == "as written" else "packets"

    def _judge_input(self) -> None:
        if self.only is None:
            super()._judge_input()

    def _run_streaming_step(self, step: dict[str, Any], step_num: int) -> None:
        if self.only is None:
            super()._run_streaming_step(step, step_num)
        elif self.only[0] == step_num:
            _, stage, lines = self.only
            source = self._input_paths[0] if lines is None else self._saved(lines)
            self._create_dist_cache_dir(step_num)
            os.makedirs(folder := str(self._output_dir), exist_ok=True)
            run, sink = self._step_run(step_num), f"{folder}/{part_name(0)}"
            run.tasks((stage,), 1, lambda number: run.run_stage(stage, number, source, sink))

    def _step_run(self, step_num: int) -> StepRun:
        run = super()._step_run(step_num)
        if self.frame_transport() != "arrow":
            run.requested_reducers = self.reducers(step_num) or self.conditions.reducers
        return run

    def _shuffle_for(self, run: StepRun) -> Any:
        is_usual = self.frame_transport() == "arrow"
        return super()._shuffle_for(run) if is_usual else (map_lines, reduce_lines)

    def _input_paths_for_step(self, step_num: int) -> list[str]:
        paths, splits = sorted(super()._input_paths_for_step(step_num)), self.conditions.splits
        if splits == 1 or (self.is_planned and step_num == 0):
            return paths
        pieces = (piece for path in paths for piece in _chunks(_lines(path), splits) or [[]])
        return list(map(self._saved, pieces))

    def _run_stage(
        self, step: int, stage: str, number: int, source: str, sink: str, *orders: Any
    ) -> None:
        run_stage = partial(super()._run_stage, step, stage, number)
        if self.frame_transport() == "arrow":
            run_stage(source, sink, *orders)
            return

        def run(lines: Lines) -> Lines:
            with state_restored(type(self.job)) if self.conditions.isolated else nullcontext():
                run_stage(self._saved(lines), sink)
            return _lines(sink)

        if stage == "combiner" and not self.only:
            os.replace(self._saved(self._combined(step, run, _lines(source))), sink)
        else:
            run(_lines(source) if stage == "mapper" else self._sorted(_lines(source)))

    def _combined(self, step: int, run: Callable[[Lines], Lines], lines: Lines) -> Lines:
        def combine(spill: Lines) -> Lines:
            spill = self._sorted(spill)
            combined = run(spill) if spill else []
            if self.conditions.strict:
                _check_keys(step, spill, combined)
            return combined

        match self.conditions.combiner:
            case "never":
                return lines
            case "in halves":
                return [line for half in _chunks(lines, 2) for line in combine(half)]
            case "repeatedly":
                # Each key's first value goes alone, which is as uneven as spills can be.
                groups = [list(group) for _, group in groupby(self._sorted(lines), key_of)]
                firsts = combine([group[0] for group in groups])
                return combine(firsts + combine([line for group in groups for line in group[1:]]))
        return combine(lines)

    def _sorted(self, lines: Lines) -> Lines:
        # The sort is stable, so the order going in is the order of each key's values.
        lines = lines[::-1] if self.conditions.values == "reversed" else lines[:]
        if self.conditions.values == "shuffled":
            random.Random(len(lines)).shuffle(lines)
        ordered = self._saved([])
        sort_files([self._saved(lines)], ordered, bool(self._sort_values))
        return _lines(ordered)

    def _saved(self, lines: Lines) -> str:
        path = Path(self._get_local_tmp_dir(), f"lines-{next(self._serials):06}")
        path.write_bytes(b"".join(line + b"\n" for line in lines))
        return str(path)


def _lines(path: str) -> Lines:
    with open(path, "rb") as file:
        return [line.removesuffix(b"\n") for line in file]


def _chunks(items: Sequence[Item], most: int) -> list[list[Item]]:
    borders = sorted({len(items) * number // most for number in range(most + 1)})
    return [list(items[start:end]) for start, end in pairwise(borders)]


def _ranges(file: Split, most: int) -> list[Split]:
    starts = sorted({file.start + file.length * number // most for number in range(most)})
    ends = [*starts[1:], file.end]
    return [file._replace(start=start, end=end) for start, end in zip(starts, ends, strict=True)]


def _check_keys(step: int, given: Lines, combined: Lines) -> None:
    known, keys = set(map(key_of, given)), list(map(key_of, combined))
    combiner = f"The combiner of step {step + 1}"
    for key in keys:
        if key not in known:
            raise CombinerChangedKeys(
                f"{combiner} changes keys: it gave {_shown(key)}, which it did not get."
            )
    for key, following in pairwise(keys):
        if key > following:
            raise CombinerChangedKeys(
                f"{combiner} reorders keys: it gave {_shown(key)} before {_shown(following)}."
            )


def _shown(key: bytes) -> str:
    return key[:80].decode(errors="backslashreplace")
