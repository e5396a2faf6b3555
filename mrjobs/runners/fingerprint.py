"""All that a step's output depends on, as digests, so that a change can be noticed and named."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from mrjobs.inputs.plan import Split
from mrjobs.kit.base import BaseJob
from mrjobs.kit.output import wants_a_table
from mrjobs.kit.results import gives_frames
from mrjobs.kit.settings import PREFIX
from mrjobs.kit.steps import Shuffle, StreamStep, describe_steps, shuffle_of, steps_to_run
from mrjobs.runners.imports import imported_by
from mrjobs.runners.packages import needs
from mrjobs.runners.planning import Input
from mrjobs.runners.second_outputs import outputs_of
from mrjobs.runners.shipping import PACKAGE, locate
from mrjobs.storage import s3_options
from mrjobs.storage.account import Account
from mrjobs.storage.locations import is_uri, scheme_of, shown
from mrjobs.storage.store import File, store_for

Fingerprint = dict[str, str]  # the keys complete "... changed"

CODE = "the job's code"

_PATH_IN_TEXT = re.compile(r"(?<![^\s=,<'\"])/[^\s,;|'\"]+")
_RUNNER_OPTIONS = ("setup", "python_bin", "task_python_bin", "hadoop_extra_args", "sort_bin")
# A step that ran out of memory or time is tried again with more, and gives the same rows.
_RESOURCES = re.compile(
    r"(mapred|mapreduce|yarn|spark)\..*"
    r"(memory|java\.opts|cores|timeout|maxattempts|queue|priority|(job|app)\.name|instances)"
)


def of_job(
    job: BaseJob,
    runner: str,
    opts: Mapping[str, Any],
    shipped: Mapping[str, str],
    account: Account | None,
) -> Fingerprint:
    """Digests of a job's code and settings, the runner's `opts` and the `shipped` files."""
    code = locate(type(job), "--checkpoint")
    folders = opts["cmdenv"].get("PYTHONPATH", "").split(os.pathsep)
    imported = imported_by(code.file, code.root, folders)
    sources = sorted(_content(str(file)) for file in set(map(Path.resolve, imported.own_files)))
    found: dict[str, Any] = {
        "the version of mrjobs": sorted(_content(str(file)) for file in PACKAGE.rglob("*.py")),
        # Polars' hashes choose the partition of a frame's row, and vary with its version.
        "the version of polars": version("polars"),
        "the runner": "local" if runner == "inline" else runner,
        "the job": code.class_name,
        "the config": job._kit_config(),
        "the result's format": gives_frames(job) and wants_a_table(job._kit_settings),
        "the second outputs": [each.name for each in outputs_of(job)],
        "--mappers": job._kit_settings.mappers,
    }
    for name, package in needs.holding(imported.packages, {}).items():
        found[f"the version of {name}"] = package.requirement
    unchanging = {PREFIX + name for name in ("config", *s3_options.NAMES)}
    names = sorted(job._kit_passed_on() - unchanging)
    defaults = {name: job.arg_parser.get_default(name) for name in names}  # they count as code
    flags = {each.dest: flag for each in job.arg_parser._actions for flag in each.option_strings}
    for name in names:
        if (value := getattr(job.options, name)) != defaults[name]:
            found[flags.get(name, name)] = value
        if not name.startswith(PREFIX):
            for path in _files_named(value):
                found[f"the file {path}"] = _state([File(path)], account)
    found |= {f"--{name.replace('_', '-')}": opts.get(name) for name in _RUNNER_OPTIONS}
    found |= {f"--cmdenv {name}": value for name, value in opts["cmdenv"].items()}
    found |= {f"-D {k}": value for k, value in opts["jobconf"].items() if not _RESOURCES.match(k)}
    for name, location in sorted(shipped.items()):
        files = list(store_for(location, account).find(location))
        state = (
            _state(files, account) if is_uri(location) else [_content(f.location) for f in files]
        )
        if name.endswith(".py") or location in opts.get("py_files", ()):
            sources.append(digest(state))
        elif location != job._kit_settings.config:
            found[f"the file {name}"] = state
    found[CODE] = sources, defaults
    return {name: digest(value) for name, value in found.items()}


def of_input(given: Input, scratch: str, account: Account | None) -> Fingerprint:
    found = _of_files("the input", given.files, scratch, account)
    for name, files in given.joined.items():
        found |= _of_files(f"the input --{name}", files, scratch, account)
    return found


def _of_files(
    name: str, splits: Iterable[Split], scratch: str, account: Account | None
) -> Fingerprint:
    """Files are known by size and time, or ETag. Piped input, saved in `scratch`, is read."""
    piped, files, names = [], [], []
    for split in splits:
        names.append(split.name)
        if split.location.startswith(f"{scratch}/"):
            piped.append(_content(split.location))
        else:
            files.append(File(split.location, split.size, split.stamp))
    files = _state(files, account)
    found = {name: digest([names, piped, files])}
    for file in files:
        if file.stamp is None:
            cause = f"{shown(file.location)} has no ETag or date, and may have"
            return found | {cause: os.urandom(8).hex()}
    return found


class Handover(NamedTuple):
    """What a step's output owes to the step after it."""

    form: str  # a digest
    is_prepared: bool  # a frame step's reducer does the map side of the next step
    passes_on: bool = False  # it holds rows that an earlier step prepared for a later one


def handovers(job: BaseJob, result_form: str | None, routes: dict[int, Any]) -> list[Handover]:
    """What each step's output owes to the next. `routes` are the chosen partitions, by step."""
    common = type(job.internal_protocol()).__qualname__, job.sort_values()
    found: list[Handover] = []
    steps = steps_to_run(job)
    for step, described in list(zip(steps, describe_steps(job), strict=True))[1:]:
        is_stream = isinstance(step, StreamStep)
        columns, keys = (step.columns_read, step.partitioned_by) if is_stream else (None, None)
        form = [sorted(described.keys() - {"jobconf"}), shuffle_of(step), columns, keys, common]
        form.append(routes.get(len(found) + 1))
        is_prepared = shuffle_of(step) is Shuffle.FRAMES and keys is None
        passes_on = getattr(steps[len(found)], "passes_on_to", None) is not None
        found.append(Handover(digest(form), is_prepared or passes_on, passes_on))
    return [*found, Handover(f"the result as {result_form}", False)]


def differences(old: Fingerprint, new: Fingerprint) -> list[str]:
    return [name for name in {**new, **old} if old.get(name) != new.get(name)]


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=_spelled).encode()).hexdigest()[:32]


def _files_named(value: object) -> list[str]:
    """Tasks on this machine can open an absolute path without its being sent to them.

    Folders are left out, because a job may as well write there, and would then never resume.
    """
    values = value if isinstance(value, list) else [value]
    texts = [str(text) for text in values if isinstance(text, str | os.PathLike)]
    paths = (path for text in texts for path in (text, *_PATH_IN_TEXT.findall(text)))
    return [path for path in paths if os.path.isabs(path) and os.path.isfile(path)]


def _spelled(value: object) -> object:
    """An option's value, in a form that is the same in every process."""
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return re.sub(r" at 0x\w+", "", repr(value))


def _content(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _state(files: list[File], account: Account | None) -> list[File]:
    runs = (list(run) for _, run in groupby(files, lambda file: scheme_of(file.location)))
    return [file for run in runs for file in store_for(run[0].location, account).stamped(run)]
