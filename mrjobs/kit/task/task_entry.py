"""Starts a task in a new process: python task_entry.py --step-num=0 --mapper

It is uploaded alone, and runs before mrjobs can be imported, perhaps under an old Python.
"""

import importlib
import importlib.machinery
import importlib.util
import json
import os
import shutil
import sys
from contextlib import suppress
from typing import Any, NamedTuple

CODE_ARCHIVE = "mrjobs-code.zip"
JOB_FILE = "mrjobs-job.json"
PACKAGES = "mrjobs-packages"  # starts the name of each folder of shipped packages
UNFIT_PACKAGES = 78  # an exit status, which Hadoop reports even where it keeps no logs
_RELAYED = "MRJOBS_RELAYED"  # set for a stage that the relay has started

_DISTRIBUTIONS = {
    "backports": "backports.zstd",
    "botocore": "boto3",
    "dateutil": "python-dateutil",
    "distutils": "standard-distutils",
    "llvmlite": "numba",
    "pipes": "standard-pipes",
    "yaml": "PyYAML",
}


class Platform(NamedTuple):
    """What decides whether a compiled package runs on a machine."""

    python: str  # such as 3.11
    system: str  # linux, musl for a Linux without glibc, or darwin
    processor: str
    glibc: int  # its minor version

    @classmethod
    def here(cls) -> "Platform":
        glibc = 0
        with suppress(ValueError, OSError):
            glibc = int(str(os.confstr("CS_GNU_LIBC_VERSION")).split(".")[1])
        system = "musl" if sys.platform == "linux" and not glibc else sys.platform
        return cls(f"3.{sys.version_info.minor}", system, os.uname().machine, glibc)

    @classmethod
    def of_folder(cls, name: str) -> "Platform":
        python, system, processor, glibc = name.split("-")[2:6]
        return cls(python, system, processor, int(glibc))

    @property
    def folder(self) -> str:
        return "-".join([PACKAGES, *map(str, self)])

    def runs(self, built_for: "Platform") -> bool:
        return self[:3] == built_for[:3] and self.glibc >= built_for.glibc

    def __str__(self) -> str:
        system = f"Linux with glibc 2.{self.glibc}" if self.glibc else self.system
        return f"Python {self.python} on {self.processor} ({system})"


def missing_module(module: str, python: str = sys.executable) -> str:
    """The message for a module that a task could not import."""
    module = module.partition(".")[0]
    install = f"pip install {_DISTRIBUTIONS.get(module, module)}"
    if any(PACKAGES in folder for folder in sys.path):
        return (
            f"a task has no module {module!r}. A run brings the packages that the job's file "
            f"imports, so put `import {module}` there, and where you launch it, run: {install}"
        )
    return (
        f"a task's Python has no module {module!r}. Where tasks run, install it:\n"
        f"{python} -m {install}"
    )


def _shipped_packages() -> "list[str]":
    """The folders of packages that fit this node. With none that fits, the task ends."""
    shipped = {name: Platform.of_folder(name) for name in os.listdir() if name.startswith(PACKAGES)}
    here = Platform.here()
    if sys.version_info < (3, 11):  # noqa: UP036
        for platform in shipped.values():  # `python3` is often older than another beside it
            if python := shutil.which(f"python{platform.python}"):
                os.execv(python, [python, *sys.argv])
        _fail(f"tasks need Python 3.11 or later, not {sys.executable}. Set --python-bin.")
    best = max(filter(here.runs, shipped.values()), default=None)
    if shipped and not best:
        message = f"the packages that the run brought do not fit a node with {here}."
        _fail(f"{message} Install them there, and set --python-bin.", UNFIT_PACKAGES, platform=here)
    return sorted(name for name in shipped if shipped[name] == best)


def _limit_threads() -> None:
    """Libraries would take every core of a node, which YARN shares among many tasks."""
    kind = "map" if os.environ["mapreduce_task_ismap"] == "true" else "reduce"  # noqa: SIM112
    cores = os.environ.get(f"mapreduce_{kind}_cpu_vcores", "1")
    for name in ("POLARS_MAX_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, cores)


def load_class(reference: str) -> Any:
    """The class that FILE:CLASS names. FILE is relative to an entry of sys.path."""
    file, _, name = reference.rpartition(":")
    parts = file.removesuffix(".py").removesuffix("/__init__").split("/")
    if file.endswith(".py") and all(part.isidentifier() for part in parts):
        found: Any = importlib.import_module(".".join(parts))
    else:
        paths = (os.path.join(folder, file) for folder in sys.path)
        loader = importlib.machinery.SourceFileLoader("job", next(filter(os.path.isfile, paths)))
        found = sys.modules["job"] = importlib.util.module_from_spec(
            importlib.machinery.ModuleSpec("job", loader)
        )
        found.__file__ = loader.path
        loader.exec_module(found)
    for attribute in name.split("."):
        found = getattr(found, attribute)
    return found


def _note(**fields: object) -> None:
    print(f"mrjobs:note:{json.dumps(fields)}", file=sys.stderr, flush=True)


def _fail(message: str, status: int = 1, **notes: object) -> None:
    print(f"\nerror: {message}", file=sys.stderr)
    _note(error=message, **notes)
    os._exit(status)  # the relay may have a thread that waits for more input


def _relay(job: "dict[str, Any]") -> None:
    from mrjobs.errors import UserError
    from mrjobs.kit.task import relay

    os.environ[_RELAYED] = "1"
    step, stage = int(sys.argv[-2].partition("=")[2]), sys.argv[-1].removeprefix("--")
    try:
        os._exit(relay.run(job["relay"], step, stage, job["sort_values"]))
    except (UserError, OSError) as error:
        _fail(str(error))


def main() -> None:
    is_relayed = os.environ.pop(_RELAYED, None)
    attempt = os.environ.get("mapreduce_task_attempt_id")  # noqa: SIM112
    if attempt and not is_relayed:
        _note(attempt=attempt)  # YARN names a log only by its container
    packages = _shipped_packages()
    with open(JOB_FILE) as file:
        job = json.load(file)
    sys.path[:1] = map(os.path.abspath, [".", *job["search_path"], *packages])
    os.environ.update(job.get("environment", {}))
    if "relay" in job and "mapreduce_task_ismap" in os.environ:  # on Hadoop
        _limit_threads()
    for name, alias in job.get("links", {}).items():
        if not os.path.lexists(name):
            os.symlink(alias, name)
    try:
        if job.get("relay") and not is_relayed:
            _relay(job)
        sys.argv += job["arguments"]
        from mrjobs.kit.task import tasklog
        from mrjobs.kit.task.standard_streams import claim_standard_output

        with claim_standard_output():  # before the job's module can print
            load_class(job["job"]).run()
    except ModuleNotFoundError as error:
        _fail(missing_module(error.name or ""))
    except SystemExit as stop:
        if stop.code or tasklog.has_finished.is_set():
            raise
        _fail("the job called exit() while a task loaded it, before its work was done.")


if __name__ == "__main__":
    main()
