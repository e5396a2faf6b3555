"""One try of a run: its launcher process, and its record."""

import codecs
import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import tty
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

from mrjobs.driver import process
from mrjobs.kit.task.tasklog import Counters, TaskLog
from mrjobs.masking import masked
from mrjobs.storage.store import File


class Status(StrEnum):
    """Where a `Run` stands. Each value is also a string, so `run.status == "failed"` works."""

    NEW = "new"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    KILLED = "killed"


@dataclass(frozen=True)
class Try:
    """One finished attempt of a `Run`: how it ended, how long it took, its counters and logs."""

    status: Status
    started: datetime
    seconds: float
    error: str | None = None
    counters: list[Counters] = field(default_factory=list)  # one for each step that began
    task_logs: list[TaskLog] = field(default_factory=list, repr=False)
    runner_output: str = field(default="", repr=False)


class LauncherProcess:
    """The child process that runs one try of a job, as the command line would."""

    def __init__(
        self, folder: Path, cwd: str, environment: dict[str, str], secrets: set[str], progress: bool
    ) -> None:
        """`folder` is for this try, and lies beside the run's request."""
        folder.mkdir()
        self._secrets = secrets
        self._folder, self._started = folder, datetime.now(UTC)
        self.parts = [File(str(folder / "result"))]  # unless the job writes them elsewhere
        # A launcher draws its progress bar only on a terminal.
        self._terminal: int | None = None
        messages: int | Path = folder / "output"
        if progress:
            self._terminal, messages = pty.openpty()
            tty.setraw(messages)
        with open(folder / "result", "wb") as result, open(messages, "wb") as output:
            # In a session of its own, so that Ctrl-C reaches it only once, through `stop`.
            self._process = subprocess.Popen(
                [sys.executable, "-P", process.__file__, folder.with_name("request"),
                 folder / "record"],
                stdin=subprocess.PIPE, stdout=result, stderr=output,
                cwd=cwd, env=environment, start_new_session=True,
            )  # fmt: skip

    def output(self) -> str:
        try:
            text = (self._folder / "output").read_bytes().decode(errors="replace")
        except FileNotFoundError:
            return ""
        return masked(re.sub(r"\r[^\n]*\r", "", text), self._secrets)  # without progress bars

    def stop(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()

    def end_outright(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def finish(self) -> Try:
        """Wait for the process to end, and read the record that it left."""
        if self._terminal is not None:
            self._pass_on_messages(self._terminal)
        code = self._process.wait()
        was_stopped = code == 130 or (self._process.stdin and self._process.stdin.closed)
        self.stop()
        try:
            record = json.loads((self._folder / "record").read_bytes())
        except (OSError, ValueError):  # it is missing, or cut short
            record = {"error": f"the launcher ended with status {code}, and left no record."}
        self._secrets.update(record.get("secrets", ()))
        error = masked(record.get("error", ""), self._secrets)
        if "parts" in record:
            self.parts = list(map(File._make, record["parts"]))
        if code == 0 and "error" not in record:
            status = Status.SUCCEEDED
        else:
            status = Status.KILLED if was_stopped else Status.FAILED
        return Try(
            status,
            self._started,
            (datetime.now(UTC) - self._started).total_seconds(),
            error if error and status is Status.FAILED else None,
            record.get("counters", []),
            [TaskLog(*fields) for fields in record.get("logs", ())],
            self.output(),
        )

    def _pass_on_messages(self, terminal: int) -> None:
        """Copy what the launcher shows to `sys.stderr`, which a notebook puts below the cell."""
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        with (
            open(terminal, "rb", 0) as source,
            open(self._folder / "output", "wb", 0) as kept,
            suppress(OSError),  # how Linux tells of the end
        ):
            # A process that the job left behind may keep the terminal open for ever.
            while True:
                if select.select([source], [], [], 0.2)[0]:
                    if not (data := source.read(1 << 16)):
                        break
                    kept.write(data)
                    print(decode(data), end="", file=sys.stderr, flush=True)
                elif self._process.poll() is not None:
                    break
