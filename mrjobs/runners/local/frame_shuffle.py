"""Runs the reducers of a step whose rows are frames. Each is told where its packets lie."""

from mrjobs.kit.frames import packets
from mrjobs.kit.task.spills import hadoop_partition
from mrjobs.runners.local.work import StepRun

_QUICKER = 4  # than lines, so it takes that many times the bytes to be worth another task


def reduce_frames(run: StepRun, files: list[str]) -> None:
    found = list(packets.in_files(files))
    size = sum(packet.size for packet in found)
    tasks = run.requested_reducers or (1 if run.is_last else run.tasks_for(size // _QUICKER))
    inputs: list[list[bytes]] = [[] for _ in range(tasks)]
    for packet in found:
        reducer = hadoop_partition(b"%d" % packet.partition, tasks, run.sorts_values)
        inputs[reducer].append(packet.reference())
    ends = [(f"{run.scratch}/input-{number}", run.part(number)) for number in range(tasks)]
    for (source, _), references in zip(ends, inputs, strict=True):
        with open(source, "wb") as file:
            file.writelines(references)
    run.tasks(("reducer",), tasks, lambda number: run.run_stage("reducer", number, *ends[number]))
