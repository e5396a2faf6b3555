"""Calls a step's mapper, combiner or reducer for each pair, and sends on what it yields."""

import inspect
import reprlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby, islice, starmap
from operator import itemgetter
from typing import Any

from mrjobs.kit.base import BaseJob
from mrjobs.kit.failures import TaskError
from mrjobs.kit.protocols import GroupingJSONProtocol, ValueOrdered, holds_json_values
from mrjobs.kit.steps import StreamStep, own_steps
from mrjobs.kit.stock import MRStep
from mrjobs.kit.task.grouping import PairGrouper, Unwritable, grouped_values
from mrjobs.kit.task.sorting import sorted_stream
from mrjobs.kit.task.spills import Group, Partition, SpillFile, values_of
from mrjobs.kit.task.task import NO_KEY, Task
from mrjobs.kit.task.tasklog import BytesRead

Pairs = Iterator[tuple[Any, Any]]
Protocols = tuple[Callable[[bytes], Any], Callable[[Any, Any], bytes]]

_SCRIPT = {"type": "script"}
_LOOPS = ("run_mapper", "run_combiner", "run_reducer", "combine_pairs", "reduce_pairs")


def mapped(job: BaseJob, step_number: int, pairs: Iterable[tuple[Any, Any]]) -> Pairs:
    """As mrjob's `map_pairs`, with no Python code of ours between the mapper's pairs."""
    step = job._get_step(step_number, MRStep)
    # `starmap` would take a StopIteration from any other function for the end of the input.
    is_plain = inspect.isgeneratorfunction(step["mapper"]) and not step["mapper_raw"]
    if not is_plain or type(job).map_pairs is not BaseJob.map_pairs:
        return iter(job.map_pairs(pairs, step_number))
    outputs = starmap(step["mapper"], pairs)
    first, last = _called(step["mapper_init"]), _called(step["mapper_final"])
    return chain.from_iterable(chain([first], outputs, [last]))


def reduced(task: Task, step: MRStep, pairs: Pairs) -> Pairs:
    """What the task's combiner or reducer yields."""
    job, stage = task.job, task.stage
    loop = "combine_pairs" if stage == "combiner" else "reduce_pairs"
    if getattr(type(job), loop) is not getattr(BaseJob, loop):
        yield from getattr(job, loop)(pairs, task.step_number)
        return
    value_of, reduce = itemgetter(1), step[stage]
    groups: Pairs = ((key, map(value_of, own)) for key, own in groupby(pairs, itemgetter(0)))
    if task.orders.reads_partition:
        groups = grouped_values(_groups_in_partition(task))
    yield from _called(step[f"{stage}_init"])
    for task.key, values in groups:
        yield from reduce(task.key, values) or ()
    task.key = NO_KEY
    yield from _called(step[f"{stage}_final"])


def _groups_in_partition(task: Task) -> Iterator[list[Group]]:
    partition = Partition.decode(task.job.stdin.read())
    for groups in partition.groups(BytesRead(task.job.stderr, partition.size).advance):
        task.records_in += sum(map(len, map(values_of, groups)))
        yield groups


@contextmanager
def spilling(task: Task) -> Iterator[None]:
    """Have the pairs that the stage gives grouped, and written to the spill file of its orders."""
    with open(task.orders.spill_file, "wb") as file:
        spills = SpillFile(file, task.orders.reducers)
        grouper = task.grouper = PairGrouper(spills)
        yield
        task.records_out += grouper.pairs
        if not task.output.closed:
            task.output.flush()
        with open(task.orders.lines_file, "rb") as written:  # by the job itself, to `self.stdout`
            read = GroupingJSONProtocol().read
            grouper.add(read(line.rstrip(b"\r\n")) for line in written)
        grouper.spill()
        spills.finish()


def _called(method: Callable[[], Any] | None) -> Pairs:
    if method:
        yield from method() or ()


def read_pairs(task: Task, read: Callable[[bytes], Any], lines: Iterable[bytes]) -> Pairs:
    for task.records_in, line in enumerate(lines, 1):
        yield read(line.rstrip(b"\r\n"))


def write_pairs(task: Task, write: Callable[[Any, Any], bytes], pairs: Pairs) -> None:
    try:
        if task.grouper:
            task.grouper.add(pairs)
            return
        send, written = task.output.write, 0
        for key, value in pairs:
            try:
                line = write(key, value) + b"\n"
            except (TypeError, ValueError, AttributeError) as error:
                raise Unwritable(key, value, error) from None
            send(line)
            written += 1
        task.records_out += written
    except Unwritable as unwritable:
        *pair, reason = unwritable.args
        protocol = getattr(write, "__self__", write)
        name = type(protocol.inner if isinstance(protocol, ValueOrdered) else protocol).__name__
        problem = f"the job gave {reprlib.repr(tuple(pair))}, which {name} cannot write: {reason}."
        if isinstance(protocol, GroupingJSONProtocol):
            problem += " Convert it, or set INTERNAL_PROTOCOL = mrjob.protocol.PickleProtocol."
        raise TaskError(problem) from None


def ordering_values(job: BaseJob, step_number: int, stage: str, protocols: Protocols) -> Protocols:
    """The protocols of a stage under SORT_VALUES."""
    read, write = protocols
    reader, writer = (getattr(method, "__self__", None) for method in protocols)
    if stage != "mapper" and holds_json_values(reader):
        read = ValueOrdered(reader).read
    if holds_json_values(writer) and _feeds_a_sort(own_steps(job), step_number, stage):
        write = ValueOrdered(writer).write
    return read, write


def in_value_order(task: Task, step: MRStep, read: Any, lines: Iterable[bytes]) -> Iterable[bytes]:
    """Under SORT_VALUES, lines that a command or a raw step has had came sorted by their bytes."""
    protocol = getattr(read, "__self__", None)
    if not isinstance(protocol, ValueOrdered):
        return lines
    first = list(islice(lines := iter(lines), 1))
    if not first or (b"\t#" in first[0] and not step["mapper_cmd"]):
        return chain(first, lines)
    marked = (protocol.write(*pair) + b"\n" for pair in read_pairs(task, read, chain(first, lines)))
    return task.cleanup.enter_context(sorted_stream(marked, values_too=True))


def _feeds_a_sort(steps: list[Any], number: int, stage: str) -> bool:
    stages = _stages(steps[number], number)
    if stage != list(stages)[-1]:
        return _reads_pairs(steps[number], number)
    following = steps[number + 1 : number + 2]
    return any(
        _reads_pairs(step, number + 1) and "mapper" not in _stages(step, number + 1)
        for step in following
    )


def _reads_pairs(step: Any, number: int) -> bool:
    """Whether the job's protocol alone reads what is sorted in this step, and no command."""
    if isinstance(step, StreamStep) or not isinstance(step, MRStep):
        return False
    return all(how == _SCRIPT for name, how in _stages(step, number).items() if name != "mapper")


def _stages(step: Any, number: int) -> dict[str, Any]:
    described = step.description(number)
    return {
        name: described[name] for name in ("mapper", "combiner", "reducer") if name in described
    }


def may_shuffle_pairs(job: BaseJob, step: Any, number: int) -> bool:
    """Whether nothing of the job's own would see the lines between the stages of this step."""
    stages = _stages(step, number)
    is_mapped = stages.get("mapper", {}).get("type") == "script"
    if not (is_mapped and "reducer" in stages and _reads_pairs(step, number)):
        return False
    owners = (owner for owner in type(job).__mro__ if vars(owner).keys() & _LOOPS)
    if any(not owner.__module__.startswith(("mrjob.job", "mrjobs.kit.")) for owner in owners):
        return False
    methods = [method for stage in stages for method in job.pick_protocols(number, stage)]
    return all(type(getattr(m, "__self__", None)) is GroupingJSONProtocol for m in methods[1:-1])
