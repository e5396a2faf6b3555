"""Stands between Hadoop Streaming and a stage, so that the stage sees what it would locally.

Left alone, Streaming cuts lines at a carriage return, adds a tab to a line that has none, drops a
byte order mark between steps, and discards the output and counters of a reducer with no input.
"""

import codecs
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any

from mrjobs.errors import UserError
from mrjobs.kit.task.shuffling import PLAIN_LINES, Orders
from mrjobs.kit.task.sorting import sorted_stream
from mrjobs.kit.task.spills import partitions
from mrjobs.kit.task.streams import whole_lines, with_tabs

GROUPS = "groups"

# A form feed is the byte before a carriage return, so escaping with it keeps the order of keys.
_FORM_FEED, _RETURN, _NO_VALUE, _WAKE = b"\f0", b"\f1", b"\t\f2\n", b"\f3"
_WAKE_LINE = re.compile(rb"^\f3.*\n", re.MULTILINE)


def escape(lines: bytes) -> bytes:
    return lines.replace(b"\f", _FORM_FEED).replace(b"\r", _RETURN)


def escape_for_shuffle(lines: bytes) -> bytes:
    return with_tabs(escape(lines), _NO_VALUE)


def unescape(lines: bytes) -> bytes:
    if b"\f" not in lines:
        return lines
    lines = _WAKE_LINE.sub(b"", lines).replace(_NO_VALUE, b"\n")
    return lines.replace(_RETURN, b"\r").replace(_FORM_FEED, b"\f")


def wake_lines(reducers: int) -> bytes:
    """One line for each reducer. Hadoop's hash is in base 31, so these keys' are consecutive."""
    digits = ([65 + n // 31**place % 31 for place in (3, 2, 1, 0)] for n in range(reducers))
    return b"".join(_WAKE + bytes(key) + b"\t\n" for key in digits)


def killed(stage: str, step: int, signal: int) -> str:
    return f"a {stage} of step {step + 1} was killed by signal {signal}. Is memory short?"


def _check_result(lines: bytes) -> bytes:
    if b"\r" in lines:
        raise UserError(
            "the result holds a carriage return, which Hadoop Streaming would turn into a line "
            "break. Have the job escape it, or use -r spark."
        )
    return lines


def run(steps: list[list[str]], step: int, stage: str, sort_values: bool) -> int:
    """Runs the task, and gives its exit status.

    `steps` names the stages that each step has, and GROUPS if its combiner needs no lines.
    """
    is_shuffled = stage == "mapper" and "reducer" in steps[step]
    is_result = step == len(steps) - 1 and not is_shuffled
    encode = escape_for_shuffle if is_shuffled else _check_result if is_result else escape
    # Not sys.stdin, whose lock a thread could be holding when Python exits.
    stdin, stdout = open(0, "rb", closefd=False), sys.stdout.buffer  # noqa: SIM115
    blocks = whole_lines(stdin, at_once=True)
    source = blocks if (step, stage) == (0, "mapper") else map(unescape, blocks)
    try:
        lines = _through(stage, source) if stage in steps[step] else source
        if stage == "mapper" and GROUPS in steps[step]:
            lines = _through("combiner", _grouped(source), Orders(reads_partition=True))
        elif stage == "mapper" and "combiner" in steps[step]:
            lines = _through("combiner", _sorted(lines, sort_values))
        for number, block in enumerate(lines):
            if number == 0 and block.startswith(codecs.BOM_UTF8) and encode is escape:
                stdout.write(codecs.BOM_UTF8)  # for the next step's reader to drop
            stdout.write(encode(block))
    except subprocess.CalledProcessError as failure:
        if failure.returncode < 0:
            raise UserError(killed(stage, step, -failure.returncode)) from None
        return failure.returncode
    if is_shuffled and os.environ.get("mapreduce_task_partition", "0") == "0":  # noqa: SIM112
        stdout.write(wake_lines(int(os.environ.get("mapreduce_job_reduces", 0))))  # noqa: SIM112
    stdout.flush()
    return 0


def _through(
    stage: str, blocks: Iterator[bytes], orders: Orders = PLAIN_LINES, stdout: Any = subprocess.PIPE
) -> Iterator[bytes]:
    """The output of the stage, which runs in a process of its own, unless it goes to `stdout`."""
    command = [sys.executable, *sys.orig_argv[1:-1], f"--{stage}"]
    environment = os.environ | orders.as_environment()
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=stdout, env=environment)
    assert process.stdin is not None
    feeding = ThreadPoolExecutor(1).submit(_feed, blocks, process.stdin)
    try:
        yield from whole_lines(process.stdout, at_once=True) if process.stdout else ()
        if process.wait():
            raise subprocess.CalledProcessError(process.returncode, command)
        feeding.result()
    finally:
        process.kill()


def _grouped(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Runs the mapper, which groups its pairs as on one machine. Gives where the groups are."""
    orders = Orders(spill_file=os.path.abspath("mrjobs-groups"))
    with open(orders.lines_file, "wb") as stdout:
        list(_through("mapper", blocks, orders, stdout))
    return iter([partitions([orders.spill_file])[0].encode()])


def _feed(blocks: Iterator[bytes], pipe: IO[bytes]) -> None:
    with suppress(BrokenPipeError), pipe:
        pipe.writelines(blocks)
    for _ in blocks:  # a stage may stop reading early, which Streaming takes for a failure
        pass


def _sorted(blocks: Iterator[bytes], values_too: bool) -> Iterator[bytes]:
    # Streaming points TMPDIR into the container's own folder.
    with sorted_stream(blocks, values_too) as result:
        yield from whole_lines(result)
