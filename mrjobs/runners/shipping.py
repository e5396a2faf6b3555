"""Gets a job's code to tasks that run in another process, or on another machine."""

import inspect
import marshal
import os
import re
import sys
import warnings
import zipfile
import zlib
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, source_hash
from pathlib import Path
from typing import NamedTuple

import mrjob

from mrjobs.errors import UserError
from mrjobs.runners.imports import INSTALLED, imported_by

PACKAGE = Path(__file__).resolve().parents[1]

_IN_TASKS = re.compile(r"mrjob/(fs/)?\w+\.py|mrjobs/(?!sql/|emr/|testing/|driver/|runners/)")
_NO_TIMESTAMP = b"\1\0\0\0"  # the flags of PEP 552. A zip's times depend on the time zone.


class JobCode(NamedTuple):
    root: Path  # the entry of sys.path from which the job's module is imported
    file: Path
    class_name: str

    @property
    def reference(self) -> str:
        """What `task_entry.load_class` takes."""
        return f"{self.file.relative_to(self.root).as_posix()}:{self.class_name}"

    @property
    def search_path(self) -> list[str]:
        """The folders for a local task's sys.path. Not site-packages: its Python may differ."""
        roots = dict.fromkeys([self.root, PACKAGE.parent])
        return [str(root) for root in roots if root.name not in INSTALLED]

    def files(self, with_loaded: bool = True) -> set[Path]:
        """The job's file, and the modules below its root that it imports. See `imported_by`."""
        own = imported_by(self.file, self.root, with_loaded=with_loaded).own_files
        below = {file for file in own if file.is_relative_to(self.root) and file.suffix == ".py"}
        return {self.file, *below}


def locate(job_class: type, for_whom: str = "") -> JobCode:
    """Where a job's class can be imported from. `for_whom` names, in the error, what needs it."""
    module = sys.modules.get(job_class.__module__)
    try:
        file = Path(inspect.getfile(job_class)).resolve()
    except (TypeError, OSError):
        file = Path()
    if "<locals>" in job_class.__qualname__ or not file.is_file():
        raise UserError(
            f"{for_whom or 'other processes'} cannot import {job_class.__name__}. "
            f"Define it at the top level of a .py file{'' if for_whom else ', or use -r inline'}."
        )
    name = getattr(getattr(module, "__spec__", None), "name", "__main__")
    depth = name.count(".") + (file.name == "__init__.py")
    root = PACKAGE.parent if file.is_relative_to(PACKAGE) else file.parents[depth]
    return JobCode(root, file, job_class.__qualname__)


def plain_name(name: str) -> str:
    """A name that Hadoop takes for neither a pattern nor a list, and that fits in a URI."""
    plain, changes = re.subn(r"[^\w.-]", "_", name, flags=re.ASCII)
    return f"{zlib.crc32(os.fsencode(name)):08x}-{plain}" if changes else name


def write_code_archive(job_class: type, path: str) -> None:
    """Write a zip of mrjob, mrjobs, the job, and the modules beside it that it imports."""
    code = locate(job_class)
    files: dict[str, Path] = {}
    for package in (Path(mrjob.__file__).parent, PACKAGE):
        files |= {str(f.relative_to(package.parent)): f for f in package.rglob("*.py")}
    compiled = {f"{name}c": bytecode(file) for name, file in files.items() if _IN_TASKS.match(name)}
    if not code.file.is_relative_to(PACKAGE):
        files |= {str(f.relative_to(code.root)): f for f in code.files()}
    files["mrjobs/mrjob.conf"] = PACKAGE / "mrjob.conf"
    folders = {f"{folder}/" for name in files for folder in Path(name).parents[:-1]}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for folder in sorted(folders):  # a package without __init__.py needs its entry
            archive.mkdir(folder)
        for name, file in sorted(files.items()):
            archive.write(file, name)
        for name, content in compiled.items():
            archive.writestr(name, content, compresslevel=1)


def bytecode(file: Path) -> bytes:
    """The contents of a .pyc file for this source, or nothing if it is not valid Python.

    Another version of Python refuses the magic number, and takes the source beside it.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # about other people's code
            code = SourceFileLoader(file.stem, str(file)).get_code(file.stem)  # cached, as a rule
    except SyntaxError:
        return b""
    return MAGIC_NUMBER + _NO_TIMESTAMP + source_hash(file.read_bytes()) + marshal.dumps(code)
