"""Ways to run a job in a test."""

import io
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "data"

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["pytest", "mrjobs.kit.frames.steps", "mrjobs.formats.table.reader", "mrjobs.runners.launcher"]
)


@dataclass
class Outcome:
    status: int
    stdout: bytes
    stderr: str

    @property
    def out(self):
        """Standard output of a run that must have succeeded."""
        assert self.status == 0, self.stderr
        return self.stdout.decode()

    @property
    def error(self):
        """Standard error of a run that must have failed cleanly."""
        assert self.status != 0, self.stderr
        assert self.stdout == b""
        assert "Traceback" not in self.stderr, self.stderr
        return self.stderr


def run(job_class, *args, stdin=b""):
    """Run a job as its command line would, but in this process (inline unless -r is given)."""
    stdout, stderr, status = io.BytesIO(), io.BytesIO(), 0
    job = job_class([str(arg) for arg in args])
    job.sandbox(io.BytesIO(stdin), stdout, stderr)
    with suppress(SystemExit):
        status = 1
        job.execute()
        status = 0
    return Outcome(status, stdout.getvalue(), stderr.getvalue().decode())


def command(*args, stdin=b"", **options):
    """Run `python ARGS` as a new process."""
    done = subprocess.run(
        [sys.executable, *map(str, args)], input=stdin, capture_output=True, timeout=600, **options
    )
    return Outcome(done.returncode, done.stdout, done.stderr.decode())


def quick_command(*args, stdin=b"", cwd="."):
    """As `command`, for a script or `-m MODULE`, in a fork that has Polars and the kit imported."""
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_bytes(stdin)
        given = list(map(str, args)), os.path.abspath(cwd), dict(os.environ), streams
        process = _FORKS.Process(target=_act_as_python, args=given)
        process.start()
        process.join(600)
        process.kill()
        return Outcome(process.exitcode, streams[1].read_bytes(), streams[2].read_text())


def _act_as_python(args, cwd, environment, streams):
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    sys.dont_write_bytecode = True
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    try:
        if args[0] == "-m":
            sys.argv = args[1:]
            runpy.run_module(args[1], run_name="__main__", alter_sys=True)
        else:
            sys.argv, script = args, os.path.abspath(args[0])
            sys.path.insert(0, os.path.dirname(script))
            runpy.run_path(script, run_name="__main__")
    except Exception:
        sys.excepthook(*sys.exc_info())
        sys.exit(1)


def visible(names):
    """The sorted names of a result folder, or its keys, without those that keep its columns."""
    return sorted(name for name in names if ".columns-" not in os.fsdecode(name))
