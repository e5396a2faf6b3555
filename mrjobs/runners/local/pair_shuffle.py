"""Runs a step whose pairs need never be lines. Map tasks spill sorted runs; reducers merge them."""

import os

from mrjobs.kit.task import spills
from mrjobs.kit.task.shuffling import Orders
from mrjobs.runners.local.work import StepRun


def map_pairs(run: StepRun, described: dict[str, object], files: list[str]) -> list[str]:
    """Run a mapper, and any combiner, on each file. Gives their spill files."""
    spilled = [f"{run.scratch}/spills-{number}" for number in range(len(files))]

    def map_file(number: int) -> None:
        orders = Orders(spill_file=spilled[number], reducers=run.requested_reducers or 1)
        if "combiner" not in described:
            run.run_stage("mapper", number, files[number], orders.lines_file, orders)
            return
        first = Orders(spill_file=f"{run.scratch}/uncombined-{number}")
        run.run_stage("mapper", number, files[number], first.lines_file, first)
        [partition] = spills.partitions([first.spill_file])
        _run_on(partition, run, "combiner", number, orders.lines_file, orders)
        os.remove(first.spill_file)

    stages = ("mapper", "combiner") if "combiner" in described else ("mapper",)
    run.tasks(stages, len(files), map_file)
    return spilled


def reduce_pairs(run: StepRun, files: list[str]) -> None:
    partitions = spills.partitions(files, run.requested_reducers or 1)
    if (tasks := run.key_ranges(partitions[0].size)) > 1:
        partitions = partitions[0].ranges(tasks)
    run.reducers(
        len(partitions), lambda n, part: _run_on(partitions[n], run, "reducer", n, part, Orders())
    )


def _run_on(
    partition: spills.Partition, run: StepRun, stage: str, number: int, sink: str, orders: Orders
) -> None:
    with open(f"{run.scratch}/{stage}-input-{number}", "wb") as source:
        source.write(partition.encode())
    run.run_stage(stage, number, source.name, sink, orders._replace(reads_partition=True))
