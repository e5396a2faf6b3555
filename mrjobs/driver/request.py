"""Turns the description of a run into the job's own arguments, and checks them."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mrjobs.errors import UserError
from mrjobs.kit.job import Job
from mrjobs.kit.results import gives_frames
from mrjobs.kit.steps import PartitionStep, steps_to_run
from mrjobs.masking import masked
from mrjobs.runners.shipping import JobCode, locate

Location = str | os.PathLike[str]
Frame = Any  # of Polars, pandas or Arrow

_PYTHON_ON_EMR = (3, 11)  # as emr/bootstrap.sh installs


def check_job_class(job_class: Any) -> None:
    if not (isinstance(job_class, type) and issubclass(job_class, Job)):
        raise UserError(f"{job_class!r} is no job class. Give a subclass of mrjobs.Job.")


def make_job(job_class: type[Job], arguments: list[str], **own: object) -> Job:
    """Make the job from its arguments, or raise UserError.

    `own` holds the values that were passed as mrjobs' options. One is refused if the job has taken
    that flag for an option of its own.
    """
    try:
        job = job_class(arguments)
    except ValueError as error:
        raise UserError(masked(f"{job_class.__name__}: {error}.")) from None
    if job.is_task():
        raise UserError("--mapper, --combiner and --reducer run one stage. Leave them out.")
    for name, value in own.items():
        if value is not None and getattr(job._kit_settings, name) is None:
            flag = "--" + name.replace("_", "-")
            raise UserError(f"{job_class.__name__} has a {flag} of its own. Pass it in args.")
    return job


def config_arguments(config: object, folder: Path) -> list[str]:
    if config is None:
        return []
    try:
        (folder / "config.json").write_text(json.dumps(config))
    except (TypeError, ValueError) as error:
        raise UserError(f"the config must be a JSON value: {error}.") from None
    return [f"--config={folder / 'config.json'}"]


def flags(**values: object) -> list[str]:
    given = ((name.replace("_", "-"), value) for name, value in values.items())
    return [f"--{name}={_text(value)}" for name, value in given if value is not None]


def settings(flag: str, values: Mapping[str, object]) -> list[str]:
    for name in values:
        if not name or "=" in name:
            raise UserError(f"{name!r} cannot name a property or a variable. Leave out the =.")
    return [f"--{flag}={name}={_text(value)}" for name, value in values.items()]


def listed(args: Iterable[object], folder: Path) -> list[str]:
    """The values as arguments. A frame is saved in `folder`, and its file takes its place."""
    if isinstance(args, str):
        raise UserError(f"args must be a list, such as {args.split()!r}.")
    texts = []
    for value in args:
        if is_frame(value):
            from mrjobs.driver import frames

            value = frames.saved(value, folder)
        texts.append(os.fspath(value) if isinstance(value, os.PathLike) else str(value))
    return texts


def locations(given: Any, folder: Path) -> list[str]:
    """One path, URI or frame, or several, as arguments that cannot be taken for options."""
    is_one = is_frame(given) or isinstance(given, str | os.PathLike | Mapping)
    each = [given] if is_one else list(given)
    for value in each:
        if isinstance(value, Mapping | list | tuple):
            raise UserError(f"{value!r:.40} is no path. To give rows, make a pl.DataFrame of them.")
    return [f"./{text}" if text.startswith("-") else text for text in listed(each, folder)]


def is_frame(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "sink_parquet")


def is_interactive() -> bool:
    """Whether this is a notebook or a prompt."""
    ipython = sys.modules.get("IPython")
    return hasattr(sys, "ps1") or bool(ipython and ipython.get_ipython())


def keeps_types(job: Job) -> bool:
    """Whether the result is rows with no `output` or format, which `Run` keeps as Parquet."""
    given = job._kit_settings
    if given.output_dir or given.merge_to or given.format:
        return False
    return gives_frames(job) and not isinstance(steps_to_run(job)[-1], PartitionStep)


def _code_of(job: Job, folder: Path) -> JobCode:
    """The job's own file, or else one that is written below `folder`."""
    job_class = type(job)
    # After %run, a notebook has the `__file__` of a script, though its cells are not in that.
    if not (job_class.__module__ == "__main__" and is_interactive()):
        with suppress(UserError):
            return locate(job_class)
    is_on_emr = job._kit_settings.runner == "emr" and not job.options.python_bin
    if is_on_emr and sys.version_info[:2] != _PYTHON_ON_EMR:
        major, minor = _PYTHON_ON_EMR
        raise UserError(
            f"EMR runs Python {major}.{minor}, which cannot load a job from this session. "
            f"Use that version here too, or move {job_class.__name__} to a .py file."
        )
    from mrjobs.driver.pickled_job import write_module

    return write_module(job_class, folder.resolve() / "code")


def write(job: Job, arguments: list[str], files: list[str], folder: Path) -> None:
    """Write the `request` that tells `process.py` what to run, in a folder that is private."""
    if not (job.options.args or job._kit_settings.url_list):
        raise UserError(f"{type(job).__name__} has no input. Give `inputs`.")
    code = _code_of(job, folder)
    for file in files:
        if "://" not in file and not os.path.isfile(file.rpartition("#")[0] or file):
            raise UserError(f"{file} is not a file. Check `files`.")
    path = [os.path.realpath(entry) for entry in sys.path]
    if str(code.root) not in path:
        # The links beside a pickled job must not hide the modules that they lead to.
        path.insert(len(path) if code.root.is_relative_to(folder.resolve()) else 0, str(code.root))
    request = {"job": code.reference, "search_path": path, "arguments": arguments, "files": files}
    (folder / "request").write_text(json.dumps(request | {"typed": keeps_types(job)}))


def _text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    return str(value).lower() if isinstance(value, bool) else str(value)
