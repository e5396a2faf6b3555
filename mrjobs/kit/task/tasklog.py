"""A task's standard error, which carries its counters, its notes and the job's own logging."""

import json
import os
import re
import threading
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO

COUNTER = "reporter:counter:"
STATUS = "reporter:status:"
NOTE = "mrjobs:note:"
FINISHED = NOTE + '{"finished": true}'  # a process can exit with 0 before its work is done
NAMES_ARE_CUT = "MRJOBS_NAMES_ARE_CUT"  # set in the tasks of Hadoop
has_finished = threading.Event()

_SECONDS_BETWEEN_REPORTS = 0.2
_LONGEST_GROUP, _LONGEST_NAME = 128, 64  # in Hadoop, where only the cluster can raise them
_COUNTER_LINE = re.compile(COUNTER + r"\s*([^,]*),([^,]*),\s*([-+]?\d{1,30})\s*")
_BYTES_READ = re.compile(rb"reporter:status:(\d+)(?: of (\d+))? bytes read")

Counters = dict[str, dict[str, int]]  # by group, then by name


def counter_line(group: str, name: str, amount: int) -> str:
    """The line that adds to a counter, after a note of each name that Hadoop would cut."""
    notes, fields = [], []
    for given, longest in ((group, _LONGEST_GROUP), (name, _LONGEST_NAME)):
        text = str(given).replace(",", ";").replace("\n", " ")
        if NAMES_ARE_CUT in os.environ and len(text.encode("utf-16-le", "replace")) > 2 * longest:
            notes.append(note_line(long_name=text))  # for the launcher, which puts it back
            text = mark_of(text) + text  # or two that start alike would be added up
        fields.append(text)
    return "\n".join([*notes, f"{COUNTER}{','.join(fields)},{amount}"])


def mark_of(long_name: str) -> str:
    return f"[{zlib.crc32(long_name.encode(errors='replace')):08x}] "


def parse_counter(line: str) -> tuple[str, str, int] | None:
    found = _COUNTER_LINE.fullmatch(line)
    return found and (found[1], found[2], int(found[3]))


def note_line(**fields: Any) -> str:
    return NOTE + json.dumps(fields, default=str)


def write(log: BinaryIO, text: str) -> None:
    log.write(text.encode(errors="replace"))
    log.flush()


@contextmanager
def showing_life() -> Iterator[None]:
    """Write to the log during long, silent work. Hadoop ends a task after ten silent minutes."""
    timeout = int(os.environ.get("mapreduce_task_timeout", 0)) / 1000  # noqa: SIM112
    is_done = threading.Event()

    def report() -> None:
        while True:
            os.write(2, f"\n{STATUS}working\n".encode())
            if is_done.wait(timeout / 5):
                return

    if timeout:
        threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        is_done.set()


class BytesRead:
    """Logs how much input was read, for the progress bar and to show Hadoop that the task lives."""

    def __init__(self, log: BinaryIO, size: int | None = None) -> None:
        self._log, self._size = log, size
        self._read, self._reported = 0, time.monotonic()

    def advance(self, size: int) -> None:
        self.reach(self._read + size)

    def reach(self, read: int) -> None:
        self._read = read
        if time.monotonic() - self._reported > _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            self._log.write(bytes_line(read, self._size))
            self._log.flush()


def bytes_line(read: int, size: int | None) -> bytes:
    return f"\n{STATUS}{read}{'' if size is None else f' of {size}'} bytes read\n".encode()


def last_bytes_reported(log: bytes) -> tuple[int, int | None]:
    """The bytes read and the total, from the log's last report that has a total, if any has."""
    reports = _BYTES_READ.findall(log)
    read, size = [(b"0", b""), *reports, *(report for report in reports if report[1])][-1]
    return int(read), int(size) if size else None


@dataclass
class TaskLog:
    step: int  # from 0
    stage: str  # mapper, combiner or reducer
    number: int
    text: str
    failed: bool = False  # an attempt whose output and counters were thrown away

    @property
    def name(self) -> str:
        return f"step {self.step + 1} {self.stage} {self.number}"

    @cached_property
    def lines(self) -> list[str]:
        """What the job logged or printed."""
        lines = self.text.split("\n")
        return [line for line in lines if line and not line.startswith((COUNTER, STATUS, NOTE))]

    @cached_property
    def notes(self) -> dict[str, Any]:
        """`seconds`, `records_in`, `records_out`, `examples`, `spans`; `error` after a failure."""
        notes: dict[str, Any] = {}
        for text in re.findall(f"(?m)^{NOTE}(.*)", self.text):
            try:
                note = json.loads(text)
            except ValueError:  # a task that was killed in mid-line
                continue
            # On Hadoop, a combiner shares its mapper's log.
            if "error" in note or note.get("stage") == self.stage:
                notes |= note
        return notes

    @cached_property
    def counters(self) -> Counters:
        found = filter(None, map(parse_counter, self.text.split("\n")))
        return add_counters({group: {name: amount}} for group, name, amount in found)


def add_counters(many: Iterable[Mapping[str, Mapping[str, int]]]) -> Counters:
    totals: dict[str, Counter[str]] = {}
    for counters in many:
        for group, names in counters.items():
            totals.setdefault(group, Counter()).update(names)
    return {group: dict(names) for group, names in totals.items()}
