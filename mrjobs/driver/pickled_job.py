"""Gives a file to a job that has none, such as one from a notebook or a prompt.

Other processes and machines import a job from its file. The one written here holds the pickled
class, with the functions and values that it uses as they are at this moment.
"""

import base64
import dis
import importlib.util
import io
import sys
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from mrjobs.errors import UserError
from mrjobs.runners.imports import imported_by
from mrjobs.runners.shipping import JobCode

_MODULE = '''\
"""A job that was defined outside any file. mrjobs wrote this one for it."""

import base64
import sys

import cloudpickle

from mrjobs import UserError

if False:  # tells the runner what a cluster needs
    import {modules}

if "%d.%d" % sys.version_info[:2] != "{python}":
    raise UserError(
        "{name} was defined in a session of Python {python}, so its tasks need that version. "
        "Name one with --python-bin, or move the job to a .py file."
    )


class {name}(cloudpickle.loads(base64.b64decode("{pickled}"))):
    pass
'''


def write_module(job_class: type, folder: Path) -> JobCode:
    """Write the job's module into a new folder, with links to the user's modules that it needs."""
    pickler = _Pickler(pickled := io.BytesIO())
    try:
        pickler.dump(job_class)
    except Exception as error:
        raise UserError(
            f"{job_class.__name__} uses a value that cannot be sent to another process: {error}. "
            "Make that value inside the job's methods."
        ) from None
    name = job_class.__name__ if job_class.__name__.isidentifier() else "PickledJob"
    modules = sorted(filter(_can_be_imported, pickler.modules))
    folder.mkdir()
    file = folder / "pickled_job.py"
    file.write_text(
        _MODULE.format(
            name=name,
            modules=", ".join(modules),
            python="{}.{}".format(*sys.version_info),
            pickled=base64.b64encode(pickled.getvalue()).decode(),
        ),
        encoding="utf-8",
    )
    for own in imported_by(file, folder).own_files - {file}:
        _link(own.resolve(), folder)
    return JobCode(folder, file, name)


def _can_be_imported(module: str) -> bool:
    package = module.partition(".")[0]
    if package == "__main__" or not all(part.isidentifier() for part in module.split(".")):
        return False
    return package in sys.modules or importlib.util.find_spec(package) is not None


def _link(file: Path, folder: Path) -> None:
    """Only modules beside the job's file are shipped, so this one's package must appear there."""
    roots = [root for entry in sys.path if file.is_relative_to(root := Path(entry).resolve())]
    if roots:
        package = file.relative_to(max(roots)).parts[0]
        if not (folder / package).exists():
            (folder / package).symlink_to(max(roots) / package)


class _Pickler(cloudpickle.Pickler):
    """Notes the modules that the pickled code and values come from, or import."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            steps = dis.get_instructions(value)
            self.modules.update(step.argval for step in steps if step.opname == "IMPORT_NAME")
        elif isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif callable(value):
            self.modules.add(str(getattr(value, "__module__", "")))
        return super().reducer_override(value)
