"""Which installed packages a job's tasks need, and which files those are made of."""

import configparser
import importlib.util
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from mrjobs.formats.mail.outlook import files as outlook
from mrjobs.runners.imports import import_statements
from mrjobs.runners.shipping import PACKAGE, locate

_ARCHIVE = r"\.(zip|tar|tgz|tar\.\w+)$"
# What readers import only for some files, with the names of such files. Hive gives no ending.
_FOR_FILES = {
    "pyarrow": rf"\.orc$|(^|/)(\d{{6}}_\d|bucket_|part-)[^./]*$|{_ARCHIVE}",
    **dict.fromkeys(outlook.PACKAGES, rf"\.([po]st|msg)(\.\w+)?$|{_ARCHIVE}"),
}
# These travel in the code archive, or come with Spark.
_NEVER_PACKED = {"mrjob", "mrjobs", "pyspark", "py4j", "__main__"}


@dataclass
class Package:
    """A distribution, or a module that is on sys.path without being installed."""

    name: str
    requirement: str = ""  # with which pip fetches it for another kind of machine
    files: dict[str, Path] = field(default_factory=dict)  # by their names below site-packages
    glibc: int = 0  # the oldest minor version with which its compiled code runs

    @property
    def is_portable(self) -> bool:
        return bool(self.files) and not any(name.endswith((".so", ".dylib")) for name in self.files)


def of_mrjobs(markers: dict[str, str]) -> dict[str, Package]:
    """What mrjobs itself requires, by name. `markers` describe the nodes, as in PEP 508."""
    checkout = configparser.ConfigParser()
    checkout.read(PACKAGE.parent / "setup.cfg")
    if checkout.get("metadata", "name", fallback="") == "mrjobs":
        return _with_dependencies(checkout["options"]["install_requires"].split("\n"), markers)
    return _with_dependencies(metadata.requires("mrjobs") or (), markers)


def of_job(job_class: type, inputs: list[str], markers: dict[str, str]) -> dict[str, Package]:
    """What the job's files name in `import` statements, and what these input files call for."""
    code, names = locate(job_class), "\n".join(inputs).lower()
    own = set() if code.file.is_relative_to(PACKAGE) else code.files(with_loaded=False)
    seen = {file.relative_to(code.root).parts[0].removesuffix(".py") for file in own}
    modules = [name for name, pattern in _FOR_FILES.items() if re.search(pattern, names, re.M)]
    modules += _imported_by(own)
    installed, loose = [], {}
    for module in modules:  # the list grows
        if module in seen or module in _NEVER_PACKED or module in sys.stdlib_module_names:
            continue
        seen.add(module)
        if module in _distributions_by_module():
            installed.append(module)
        elif files := _files_of_module(module):
            loose[module] = Package(module, files=files)
            modules += _imported_by(file for file in files.values() if file.suffix == ".py")
    return holding(installed, markers) | loose


def holding(modules: Iterable[str], markers: dict[str, str]) -> dict[str, Package]:
    """The installed packages that hold these top-level modules, and all that they require."""
    homes = [name for module in modules for name in _distributions_by_module().get(module, ())]
    return _with_dependencies(homes, markers)


def _imported_by(files: Iterable[Path]) -> list[str]:
    return [parts[0] for file in files for dots, parts in import_statements(file) if not dots]


def _with_dependencies(requirements: Iterable[str], markers: dict[str, str]) -> dict[str, Package]:
    packages: dict[str, Package] = {}
    wanted = [(text, "") for text in requirements if text]
    for text, extra in wanted:  # the list grows
        requirement = Requirement(text)
        if requirement.marker and not requirement.marker.evaluate(markers | {"extra": extra}):
            continue
        name = canonicalize_name(requirement.name)
        try:
            installed = metadata.distribution(name)
        except metadata.PackageNotFoundError:  # only another Python needs it
            packages[name] = Package(name, f"{name}{requirement.specifier}")
            continue
        for extra in ["", *requirement.extras]:
            wanted += {(text, extra) for text in installed.requires or ()} - set(wanted)
        if name not in packages and name not in _NEVER_PACKED:
            tags = re.findall(r"manylinux_2_(\d+)", installed.read_text("WHEEL") or "")
            pinned = f"{name}=={installed.version}"
            packages[name] = Package(name, pinned, _files_of(installed), min(map(int, tags or "0")))
    return packages


def _recorded(installed: metadata.Distribution) -> list[str]:
    """The files that pip put into site-packages. `Distribution.files` is many times slower."""
    lines = (installed.read_text("RECORD") or "").splitlines()
    names = (line.rsplit(",", 2)[0].strip('"') for line in lines)
    return [name for name in names if not name.startswith(("..", "/")) and name[-4:] != ".pyc"]


def _files_of(installed: metadata.Distribution) -> dict[str, Path]:
    site = Path(str(installed.locate_file("")))
    files = {name: site / name for name in _recorded(installed)}
    # An editable install records none of its code, nor does one by the system's package manager.
    for module in (installed.read_text("top_level.txt") or "").split():
        if not any(name.startswith((f"{module}/", f"{module}.")) for name in files):
            files |= _files_of_module(module)
    return files


def _files_of_module(module: str) -> dict[str, Path]:
    spec = importlib.util.find_spec(module) if module.isidentifier() else None
    if spec and spec.submodule_search_locations is None:
        return {Path(spec.origin).name: Path(spec.origin)} if spec.origin else {}
    return {
        f"{module}/{file.relative_to(folder)}": file
        for folder in (spec and spec.submodule_search_locations) or ()
        for file in Path(folder).rglob("*")
        if file.is_file() and file.suffix != ".pyc"
    }


@cache
def _distributions_by_module() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for installed in metadata.distributions():
        modules = {re.split(r"[/.]", name, maxsplit=1)[0] for name in _recorded(installed)}
        for module in modules.union((installed.read_text("top_level.txt") or "").split()):
            found.setdefault(module, []).append(installed.name)
    return found
