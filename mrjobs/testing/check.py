"""Reruns a job under each of a cluster's liberties, and names the one that changes its result."""

import functools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from mrjobs.kit.failures import JobFailed
from mrjobs.kit.job import Job
from mrjobs.kit.results import gives_frames
from mrjobs.kit.steps import Shuffle, own_steps, shuffle_of
from mrjobs.kit.stock import MRStep
from mrjobs.runners.base import REDUCES
from mrjobs.testing.harness import Bench, Inputs, Result, prepared
from mrjobs.testing.runner import CombinerChangedKeys, Conditions

_MOST_COUNTERS = 120
_FLOAT = re.compile(rb"-?\d+(?=[.e])(\.\d+)?(e[-+]?\d+)?")

_AGAIN = "A cluster may run any task twice. Let no result rest on chance or on the time."
_COMBINER = (
    "A combiner may run any number of times, on any part of a key's values, so it must not "
    "change the answer. To average, pass on sums and counts, and divide in the reducer."
)
_KEYS = "Its output is not sorted again. Yield the key that it was given, or use a reducer."
_VALUES = "Values arrive in no order. Sort them in the reducer, or set SORT_VALUES = True."
_SPLITS = "A mapper sees only part of a file. Bring what belongs together to one reducer, by key."
_REDUCERS = (
    "A reducer sees only some keys. Use one key for what must be seen together, or give the "
    f'step jobconf={{"{REDUCES}": 1}}.'
)
_FRAMES = (
    "A MapStep sees only some rows at a time, and a reducer only some groups. Work on each row or "
    "group alone, with group_by() or over(). For all rows, use a GroupStep or a SortStep."
)
_ROW_ORDER = "A group's rows arrive in no order. Give the ReduceStep an order=, or sort them."
_SHARING = "Tasks share no class or module variables. Pass data as keys and values, or as config."


class ClusterDifference(AssertionError):
    """The job could give another result on a cluster."""


_Trial = tuple[str, Conditions, str]  # when the result changes, how to run the job, and the advice


def check_job(
    job: type[Job],
    inputs: Inputs,
    *,
    args: Iterable[object] = (),
    config: Any = None,
    ordered: bool = False,
    tolerance: float = 1e-9,
) -> Result:
    """Raise ClusterDifference unless every rerun agrees with `run_job`, whose result it gives.

    The order of lines counts only with `ordered`. Floats may differ by the share `tolerance`.
    """
    __tracebackhide__ = True
    with prepared(job, inputs, args, config) as bench:
        expected = bench.run()
        problem = _first_problem(bench, expected, ordered, tolerance)
    if problem:
        raise ClusterDifference(problem)
    return expected


def _first_problem(bench: Bench, expected: Result, ordered: bool, tolerance: float) -> str | None:
    for number, groups in enumerate(expected.step_counters, 1):
        if (counters := sum(map(len, groups.values()))) > _MOST_COUNTERS:
            return (
                f"Step {number} has {counters} counters, and Hadoop fails a job with more than "
                f"{_MOST_COUNTERS}.\nGive counters fixed names, and count data in a reducer."
            )
    job = bench.new_job()
    parse = _cells if gives_frames(job) else lambda line: list(expected._parse([line]))
    for when, conditions, advice in _trials(job):
        parts = conditions.reducers if _may_have_parts(job) else 1
        try:
            found = bench.run(conditions, *[f"--reducers={parts}"] * (parts > 1))
        except JobFailed as error:
            if isinstance(error.__cause__, CombinerChangedKeys):
                return f"{error}\n{_KEYS}"
            return f"The job fails when {when}: {error}\n{advice}"
        if difference := _difference(expected, found, parse, ordered and parts == 1, tolerance):
            return f"The result changes when {when}: {difference}.\n{advice}"
    return None


def _trials(job: Job) -> Iterator[_Trial]:
    """One liberty at a time, so that a difference has one cause. Then all of them at once."""
    yield "the job is run again", Conditions(strict=True), _AGAIN
    yield "each task has a process of its own", Conditions(isolated=True), _SHARING
    if any(isinstance(step, MRStep) and step.has_explicit_combiner for step in own_steps(job)):
        yield "the combiner does not run", Conditions(combiner="never"), _COMBINER
        yield "the combiner runs several times", Conditions(combiner="repeatedly"), _COMBINER
        yield "the combiner runs on each half", Conditions(combiner="in halves"), _COMBINER
    shuffles = set(map(shuffle_of, own_steps(job)))

    def advice(for_lines: str, for_frames: str) -> str:
        texts = {Shuffle.LINES: for_lines, Shuffle.FRAMES: for_frames}
        return "\n".join(text for shuffle, text in texts.items() if shuffle in shuffles)

    if Shuffle.FRAMES in shuffles:
        yield "frames are smaller", Conditions(tiny_frames=True), _FRAMES
    unordered = advice(_VALUES, _ROW_ORDER)
    yield "values arrive in reverse order", Conditions(values="reversed"), unordered
    yield "values arrive in a random order", Conditions(values="shuffled"), unordered
    for splits in (2, 7):
        when = f"each file is split in {splits}"
        yield when, Conditions(splits=splits), advice(_SPLITS, _FRAMES)
    for reducers in (2, 5):
        when = f"there are {reducers} reducers"
        yield when, Conditions(reducers=reducers), advice(_REDUCERS, _FRAMES)
    everything = Conditions(3, 3, "shuffled", "repeatedly", isolated=True, strict=True)
    when = "splits, reducers, value order and combining all change"
    yield when, everything, "Look for state that outlives one record or one key."


def _may_have_parts(job: Job) -> bool:
    """Whether the last step leaves its number of reducers open to `--reducers`."""
    last = own_steps(job)[-1]
    jobconf = {**job.jobconf(), **(job.options.jobconf or {})}
    jobconf |= last.description(0).get("jobconf") or {}
    is_fixed = REDUCES in jobconf or "mapred.reduce.tasks" in jobconf
    has_option = "kit_reducers" in job._kit_passed_on()
    return has_option and not is_fixed and not job._kit_settings.reducers


def _cells(line: bytes) -> list[bytes | float]:
    return [float(cell) if _FLOAT.fullmatch(cell) else cell for cell in line.split(b"\t")]


def _difference(
    expected: Result, found: Result, parse: Callable[[bytes], Any], in_order: bool, tolerance: float
) -> str | None:
    before, after = expected.data.split(b"\n")[:-1], found.data.split(b"\n")[:-1]

    @functools.cache
    def parsed(line: bytes) -> Any:
        try:
            return parse(line)
        except Exception:  # a protocol need not be able to read what it writes
            return line

    def agree(one: bytes, other: bytes) -> bool:
        return one == other or _close(parsed(one), parsed(other), tolerance)

    lost = sorted((Counter(before) - Counter(after)).elements())
    gained = sorted((Counter(after) - Counter(before)).elements())
    for line in lost:
        twin = next((other for other in gained if agree(line, other)), None)
        if twin is None:
            key = line.partition(b"\t")[0] + b"\t"
            others = [other for other in gained if other.startswith(key)] or gained
            change = f"becomes {_shown(others[0])}" if others else "is missing"
            return f"the line {_shown(line)} {change}"
        gained.remove(twin)
    if gained:
        return f"the line {_shown(gained[0])} is added"
    for number, (one, other) in enumerate(zip(before, after, strict=True) if in_order else (), 1):
        if not agree(one, other):
            return f"line {number} is {_shown(other)}, where it was {_shown(one)}"
    return None


def _close(one: Any, other: Any, tolerance: float) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=tolerance)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        pairs = zip(one, other, strict=False)
        return len(one) == len(other) and all(_close(*pair, tolerance) for pair in pairs)
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_close(one[k], other[k], tolerance) for k in one)
    return bool(one == other)


def _shown(line: bytes) -> str:
    text = line[:200].decode(errors="backslashreplace").replace("\t", "<TAB>")
    return f"`{text}{'...' * (len(line) > 200)}`"
