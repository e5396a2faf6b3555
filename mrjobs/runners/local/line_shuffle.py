"""Runs a step whose rows are lines. Each file is sorted alone, and reducers merge their ranges."""

import os
import shutil
from bisect import bisect_left
from contextlib import suppress
from itertools import pairwise
from typing import BinaryIO

from mrjobs.kit.task.sorting import key_of, partition_lines, sort_files
from mrjobs.runners.local.work import StepRun
from mrjobs.storage.local import saved
from mrjobs.storage.outputs import part_name

_SAMPLES_PER_RANGE = 20
_CHUNK = 1 << 20


def map_lines(run: StepRun, described: dict[str, object], files: list[str]) -> list[str]:
    """Run a mapper, and any combiner, on each file. Gives the files that they wrote."""
    into = run.scratch if "reducer" in described else run.folder
    mapped = [f"{into}/{part_name(number)}" for number in range(len(files))]

    def map_file(number: int) -> None:
        run.run_stage("mapper", number, files[number], mapped[number])
        if "combiner" in described:
            _run_on_sorted(run, "combiner", number, [mapped[number]], mapped[number])

    stages = ("mapper", "shuffle", "combiner") if "combiner" in described else ("mapper",)
    run.tasks(stages, len(files), map_file)
    return mapped


def reduce_lines(run: StepRun, files: list[str]) -> None:
    """Shuffle the lines of the files, and write the step's part files."""
    if (tasks := run.key_ranges(sum(map(os.path.getsize, files)))) > 1:
        _reduce_ranges(run, files, tasks)
        return
    partitions = _partitioned(run, files, run.requested_reducers or 1)
    run.reducers(
        len(partitions),
        lambda number, part: _run_on_sorted(run, "reducer", number, partitions[number], part),
        ("shuffle", "reducer"),
    )


def _run_on_sorted(
    run: StepRun, stage: str, number: int, files: list[str], sink: str, merges: bool = False
) -> None:
    source = _sorted(run, f"{stage}-input", number, files, merges)
    run.run_stage(stage, number, source, sink)
    os.remove(source)


def _sorted(run: StepRun, name: str, number: int, files: list[str], merges: bool = False) -> str:
    folder = _new_folder(f"{run.scratch}/{name}-{number}")

    def written() -> int:
        """`sort` writes each line to a temporary file, and then to its output."""
        with suppress(FileNotFoundError), os.scandir(folder) as entries:
            return sum(entry.stat().st_size for entry in entries)
        return 0

    size = 2 * sum(map(os.path.getsize, files))
    with run.watching("shuffle", number, written, size):
        sort_files(files, f"{folder}/sorted", run.sorts_values, run.sort_command, merges)
    return f"{folder}/sorted"


def _partitioned(run: StepRun, files: list[str], reducers: int) -> list[list[str]]:
    if reducers == 1:
        return [files]
    folders = [f"{run.scratch}/partitions-{number}" for number in range(len(files))]

    def partition(number: int) -> None:
        folder, size = _new_folder(folders[number]), os.path.getsize(files[number])
        with open(files[number], "rb") as file, run.watching("shuffle", number, file.tell, size):
            partition_lines(file, folder, reducers, run.sorts_values)

    run.tasks(("shuffle",), len(files), partition)
    found = ([f"{folder}/{number}" for folder in folders] for number in range(reducers))
    return [list(filter(os.path.exists, paths)) for paths in found]


def _reduce_ranges(run: StepRun, files: list[str], tasks: int) -> None:
    run.tasks(("shuffle",), len(files), lambda n: _sorted(run, "mapped", n, [files[n]]))
    ordered = [f"{run.scratch}/mapped-{number}/sorted" for number in range(len(files))]
    ranges = list(pairwise([b"", *_borders(ordered, tasks), None]))

    def reduce(number: int, part: str) -> None:
        copies = [f"{path}-{number}" for path in ordered]
        for path, copy in zip(ordered, copies, strict=True):
            with open(path, "rb") as file:
                start, end = (_start_of(file, key) for key in ranges[number])
                file.seek(start)
                saved((file.read(min(_CHUNK, end - at)) for at in range(start, end, _CHUNK)), copy)
        _run_on_sorted(run, "reducer", number, copies, part, merges=True)

    run.reducers(len(ranges), reduce, ("shuffle", "reducer"))


def _borders(paths: list[str], ranges: int) -> list[bytes]:
    """Keys that cut sorted files into ranges of about equal size."""
    gap, keys = sum(map(os.path.getsize, paths)) // (ranges * _SAMPLES_PER_RANGE) + 1, []
    for path in paths:
        with open(path, "rb") as file:
            lines = (_line_from(file, at) for at in range(0, os.path.getsize(path), gap))
            keys += [key_of(line) for line in lines if line]
    keys.sort()
    return sorted({keys[len(keys) * number // ranges] for number in range(1, ranges)} - {keys[0]})


def _start_of(file: BinaryIO, key: bytes | None) -> int:
    """Where the lines of this key and higher ones start in a sorted file. None is its end."""

    def is_past(at: int) -> bool:
        line = _line_from(file, at)
        return not line or (key is not None and key_of(line) >= key)

    line = _line_from(file, bisect_left(range(os.path.getsize(file.name)), True, key=is_past))
    return file.tell() - len(line)


def _line_from(file: BinaryIO, at: int) -> bytes:
    """The first line that starts there or later."""
    file.seek(max(0, at - 1))
    if at:
        file.readline()
    return file.readline()


def _new_folder(path: str) -> str:
    shutil.rmtree(path, ignore_errors=True)  # of an attempt that was killed
    os.mkdir(path)
    return path
