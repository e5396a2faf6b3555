"""Finds what a job imports: the user's own modules, wherever they are, and installed packages."""

import ast
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

INSTALLED = {"site-packages", "dist-packages"}

_OURS = ("mrjob", "mrjobs")


class Imported(NamedTuple):
    own_files: set[Path]  # of the job's own package, and of modules that are not installed
    packages: set[str]  # the top-level names of installed modules that those files import


def imported_by(
    script: Path, root: Path, more_folders: Iterable[str] = (), with_loaded: bool = True
) -> Imported:
    """Follow the import statements of a job's file, even those inside functions.

    Modules are looked for in `root`, from which the job is imported, then in `more_folders` and on
    `sys.path`. `with_loaded` adds those that are loaded already, which covers `import_module`.
    Nothing is imported.
    """
    search_path = [str(root), *more_folders, *sys.path]
    stdlib = sysconfig.get_path("stdlib")
    own_name = script.relative_to(root).with_suffix("").parts
    found, unread = Imported({script}, set()), [script]

    def is_own(file: Path) -> bool:
        if INSTALLED & set(file.parts):
            return file.is_relative_to(root / own_name[0])
        return not file.is_relative_to(stdlib) and file.is_file()

    def add(file: Path) -> None:
        if file not in found.own_files:
            found.own_files.add(file)
            unread.append(file)

    def follow(parts: Sequence[str], folders: list[str]) -> None:
        for file in _files_of(parts, folders) if parts[0] not in _OURS else ():
            if is_own(file):
                add(file)
            elif folders is search_path and parts[0] not in sys.stdlib_module_names:
                found.packages.add(parts[0])

    follow(own_name, search_path)  # for the packages around it
    for name, module in list(sys.modules.items()) if with_loaded else ():
        file = getattr(module, "__dict__", {}).get("__file__")
        if not file or name.split(".")[0] in _OURS:
            continue
        # The program that started the run is no part of the job, unless it is the job.
        if (path := Path(file).resolve()) == script:
            found.packages.update(_packages_held_by(module))
        elif is_own(path) and module is not sys.modules["__main__"]:
            add(path)
            follow(name.split("."), search_path)  # a link beside the job may have led to it
            found.packages.update(_packages_held_by(module))
    while unread:
        file = unread.pop()
        for level, parts in import_statements(file):
            follow(parts, [str(file.parents[level - 1])] if level else search_path)
    return found


def import_statements(file: Path) -> Iterator[tuple[int, list[str]]]:
    """For each import in a file: its number of leading dots, and the parts of its name."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # compiled code, or an error that importing will show
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = node.module.split(".") if node.module else []
            yield from ((node.level, [*base, alias.name]) for alias in node.names)


def _files_of(parts: Sequence[str], folders: list[str]) -> Iterator[Path]:
    """The file of a module, after those of the packages around it."""
    for part in parts:
        spec = PathFinder.find_spec(part, folders)
        if spec is None:
            return
        if spec.origin:
            yield Path(spec.origin).absolute()
        folders = list(spec.submodule_search_locations or ())


def _packages_held_by(module: ModuleType) -> Iterator[str]:
    for value in list(vars(module).values()):
        file = isinstance(value, ModuleType) and vars(value).get("__file__")
        if file and INSTALLED & set(Path(file).parts):
            yield value.__name__.split(".")[0]
