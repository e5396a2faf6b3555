"""`Run`, with which a program or a notebook starts a job, follows it and reads its result."""

import atexit
import os
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from mrjobs.driver import request
from mrjobs.driver.process import IMPORTING
from mrjobs.driver.request import Frame, Location
from mrjobs.driver.tries import LauncherProcess, Status, Try
from mrjobs.errors import UserError
from mrjobs.kit.job import Job
from mrjobs.kit.output import wants_a_table
from mrjobs.kit.results import gives_frames, parse_result
from mrjobs.kit.task.tasklog import Counters, TaskLog
from mrjobs.masking import secrets_in
from mrjobs.storage.locations import is_uri
from mrjobs.storage.outputs import joined
from mrjobs.storage.store import File, reader_of

if TYPE_CHECKING:
    import polars as pl

RunnerName = Literal["inline", "local", "hadoop", "spark", "emr"]


class RunFailed(UserError):
    """The run failed or was killed. `run` has its counters and logs."""

    def __init__(self, run: "Run") -> None:
        super().__init__(f"{run.name} {run.status}: {run.error or 'it has no result.'}")
        self.run = run

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows. The calls that led here would only hide the message."""
        return [f"RunFailed: {self}"]


class Run:
    """One run of a job, on any runner: `Run(MyJob, "data/", runner="local").execute().frame()`.

    `inputs`, and the values of `joins`, are paths, URIs or frames. `args` is the job's command
    line; the other parameters add to it, and take precedence. A run can be started only once.
    """

    def __init__(
        self,
        job: type[Job],
        inputs: Location | Frame | Iterable[Location | Frame] = (),
        output: Location | None = None,
        *,
        joins: Mapping[str, Location | Frame | Iterable[Location | Frame]] | None = None,
        runner: RunnerName | None = None,
        name: str | None = None,
        mappers: int | None = None,
        reducers: int | None = None,
        config: Any = None,
        properties: Mapping[str, str | int | float | bool] | None = None,
        files: Location | Iterable[Location] = (),
        environment: Mapping[str, str] | None = None,
        overwrite: bool = False,
        limit: int | None = None,
        report: Location | None = None,
        checkpoint: Location | None = None,
        from_step: int | None = None,
        args: Iterable[str | int | float | os.PathLike[str]] = (),
        retries: int = 0,
        retry_wait: float = 5.0,
        progress: bool | None = None,
    ) -> None:
        if IMPORTING in os.environ:
            raise UserError(
                'importing the job starts a run. Put that under `if __name__ == "__main__":`.'
            )
        request.check_job_class(job)
        if retries < 0 or retry_wait < 0:
            raise UserError("retries and retry_wait cannot be negative.")
        self._folder = folder = Path(tempfile.mkdtemp(prefix="mrjobs-run-")).absolute()
        self._remove_folder = weakref.finalize(self, _remove, folder, os.getpid())
        named = {"mapreduce.job.name": name} if name else {}
        label = re.sub(r"[^A-Za-z0-9_-]+", "-", name)[:60] if name else None  # it goes into paths
        own = {"mappers": mappers, "reducers": reducers, "limit": limit, "report": report}
        own |= {"checkpoint": checkpoint, "from_step": from_step}
        joined_to = {key: request.locations(given, folder) for key, given in (joins or {}).items()}
        raw = request.listed(args, folder)
        end = raw.index("--") if "--" in raw else len(raw)
        self.arguments = [
            *raw[:end],
            *request.flags(runner=runner, output_dir=output, label=label, **own),
            *["--overwrite"] * overwrite,
            *request.config_arguments(config, folder),
            *request.settings("jobconf", {**named, **(properties or {})}),
            *request.settings("cmdenv", environment or {}),
            *(f"--{key}={location}" for key in joined_to for location in joined_to[key]),
            *raw[end:],
            *request.locations(inputs, folder),
        ]
        self._job = request.make_job(job, self.arguments, config=config, **own)
        self.name = name or job.__name__
        self._job._kit_config()
        # Each try adds those that the launcher finds in config files.
        options = self._job.options
        self._secrets = set(secrets_in(options.cmdenv, options.jobconf, vars(options)))
        request.write(self._job, self.arguments, request.locations(files, folder), folder)
        self._cwd, self._retries, self._retry_wait = os.getcwd(), retries, retry_wait
        self._progress = progress
        self._status = Status.NEW
        self._tries: list[Try] = []
        self._process: LauncherProcess | None = None
        self._lock = threading.Lock()
        self._killed, self._ended = threading.Event(), threading.Event()

    def start(self) -> Self:
        """Run in the background. The run is killed if this program ends first."""
        with self._lock:
            if self._status is not Status.NEW:
                raise UserError(f"{self.name} is {self._status}, and runs once. Make a new Run.")
            self._status = Status.RUNNING
        atexit.register(self._kill_at_exit)
        self._owner = os.getpid()
        threading.Thread(target=self._supervise, args=[dict(os.environ)], daemon=True).start()
        return self

    def execute(self) -> Self:
        """Run to the end, and raise RunFailed unless it succeeds. Ctrl-C kills the run."""
        if self._progress is None:
            self._progress = request.is_interactive()
        self.start()
        try:
            self.wait()
        except BaseException:
            self.kill()
            raise
        self._wait_for_result()
        return self

    def wait(self, timeout: float | None = None) -> Status:
        """Wait, and give the final status. After `timeout` seconds, raise TimeoutError instead."""
        if self._status is Status.NEW:
            raise UserError(f"{self.name} has not been started. Call start() first.")
        if not self._ended.wait(timeout):
            raise TimeoutError(f"{self.name} is still running after {timeout:g} s.")
        return self._status

    def kill(self, grace: float = 120.0) -> Status:
        """Stop as Ctrl-C does, and wait. After `grace` seconds, end the launcher outright."""
        with self._lock:
            self._killed.set()
            if self._status is Status.NEW:
                self._status = Status.KILLED
                self._ended.set()
            process = self._process
            if process:
                process.stop()
        if process and not self._ended.wait(grace):
            process.end_outright()
        return self.wait()

    @property
    def status(self) -> Status:
        return self._status

    @property
    def tries(self) -> list[Try]:
        """A record of each attempt that has ended. There may be several with `retries`."""
        return list(self._tries)

    @property
    def error(self) -> str | None:
        """Why the last try failed, or None."""
        return self._tries[-1].error if self._tries else None

    @property
    def counters(self) -> list[Counters]:
        """The last try's counters, as in `run.counters[step][group][name]`."""
        return self._tries[-1].counters if self._tries else []

    @property
    def task_logs(self) -> list[TaskLog]:
        """What each task of the last try logged or printed."""
        return self._tries[-1].task_logs if self._tries else []

    @property
    def runner_output(self) -> str:
        """What the command line would have shown on standard error, up to now."""
        if self._process and not self._ended.is_set():
            return self._process.output()
        return self._tries[-1].runner_output if self._tries else ""

    def chunks(self) -> Iterator[bytes]:
        """Wait for the run to end, and give the result's bytes piece by piece."""
        self._wait_for_result()
        return self._chunks()

    def lines(self) -> Iterator[bytes]:
        """Wait for the run to end, and give the result's lines without their line ends."""
        return (line.removesuffix(b"\n") for line in reader_of(self.chunks()))

    def results(self) -> Iterator[tuple[Any, Any]]:
        """The result's keys and values, as the job's output protocol reads them."""
        return parse_result(self._job, self.lines())

    def frame(self) -> "pl.DataFrame":
        """The whole result as a Polars frame. Keys and values become two columns."""
        from mrjobs.driver import frames

        parts, settings = self._wait_for_result(), self._job._kit_settings
        stored = settings.output_dir or settings.merge_to
        if not stored and (settings.format == "parquet" or request.keeps_types(self._job)):
            return frames.from_parquet(joined(parts))
        if not gives_frames(self._job) and not wants_a_table(settings):
            return frames.from_pairs(list(self.results()))
        if not stored:
            raise UserError(f"{self.name} printed its rows as text. Give it an `output`.")
        location = stored if is_uri(stored) else os.path.join(self._cwd, stored)
        reading = Run(frames.CopyTable, location, runner="inline", name="frame()", progress=False)
        with reading:
            return reading.execute().frame()

    def save_debug_bundle(self, path: Location) -> Path:
        """Write all that is known of the run as a new zip file."""
        from mrjobs.driver.bundle import write_bundle

        has_result = self._status is Status.SUCCEEDED and self._remove_folder.alive
        about = {"name": self.name, "status": self._status, "arguments": self.arguments}
        result = self._chunks() if has_result else None
        write_bundle(Path(path), about, self.tries, self.runner_output, self._secrets, result)
        return Path(path)

    def close(self) -> None:
        """Kill the run if it is going, and remove a result that went to no `output`."""
        self.kill()
        self._remove_folder()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Run {self.name}: {self._status}>"

    def _wait_for_result(self) -> list[File]:
        if self.wait() is not Status.SUCCEEDED:
            raise RunFailed(self)
        if not self._remove_folder.alive:
            raise UserError(f"{self.name} is closed. Read its result first.")
        assert self._process is not None
        return self._process.parts

    def _chunks(self) -> Iterator[bytes]:
        # As a generator it keeps this handle alive, and so the folder that holds the result.
        parts = self._wait_for_result()
        if request.keeps_types(self._job):
            from mrjobs.driver import frames

            yield from frames.as_tsv(parts[0].location)
        else:
            yield from joined(parts)

    def _supervise(self, environment: dict[str, str]) -> None:
        status = Status.FAILED
        try:
            while (status := self._try(environment)) is Status.FAILED:
                if len(self._tries) > self._retries:
                    break
                self._killed.wait(self._retry_wait)
        except Exception as error:
            status = Status.FAILED
            self._tries.append(Try(status, datetime.now(UTC), 0, f"cannot launch it: {error}"))
        finally:
            atexit.unregister(self._kill_at_exit)
            self._status = status
            self._ended.set()

    def _try(self, environment: dict[str, str]) -> Status:
        with self._lock:
            if self._killed.is_set():
                return Status.KILLED
            folder = self._folder / f"try-{len(self._tries) + 1}"
            self._process = LauncherProcess(
                folder, self._cwd, environment, self._secrets, bool(self._progress)
            )
        self._tries.append(self._process.finish())
        return self._tries[-1].status

    def _kill_at_exit(self) -> None:
        if os.getpid() == self._owner:
            self.kill()


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # not in a forked child
        shutil.rmtree(folder, ignore_errors=True)
