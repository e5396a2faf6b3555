"""Imports mrjob without the modules that would slow each start."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any
from urllib.parse import quote


@contextmanager
def _without_setuptools() -> Iterator[None]:
    """mrjob imports distutils, which setuptools would answer by loading all of itself.

    Hiding it saves a third of a small run's time.
    """
    finders = sys.meta_path[:]
    sys.meta_path[:] = [f for f in finders if type(f).__name__ != "DistutilsMetaFinder"]
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        sys.meta_path[:] = finders


@contextmanager
def _standing_in(name: str, stand_in: Any) -> Iterator[None]:
    """For a while, importing a module that is not yet loaded gives `stand_in`. None fails it."""
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        if sys.modules[name] is stand_in:
            del sys.modules[name]


def without_pyspark() -> AbstractContextManager[None]:
    """mrjob's runners import all of PySpark, only to find spark-submit.

    Where it is installed, hiding it saves a fifth of a small run's time.
    """
    return _standing_in("pyspark", None)


# mrjob loads these at its start, which takes 25 ms. Only a launcher reads YAML, and no run of ours
# has mrjob open a URL.
_LATE_YAML = ModuleType("yaml")
vars(_LATE_YAML)["__getattr__"] = lambda name: getattr(import_module("yaml"), name)
_LATE_URLLIB = SimpleNamespace(
    pathname2url=quote, urlopen=lambda url: import_module("urllib.request").urlopen(url)
)

with (
    _without_setuptools(),
    _standing_in("yaml", _LATE_YAML),
    _standing_in("urllib.request", _LATE_URLLIB),
):
    from mrjob.job import MRJob
    from mrjob.protocol import BytesValueProtocol
    from mrjob.step import MRStep, StepFailedException

__all__ = ["BytesValueProtocol", "MRJob", "MRStep", "StepFailedException"]


def methods_of(step: Any) -> dict[str, Any]:
    """The functions and commands that an MRStep was given, by their names."""
    return {name: method for name, method in step._steps.items() if method}
