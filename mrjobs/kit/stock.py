"""Imports mrjob without the modules that would slow each start, and adapts its job class."""

import functools
import sys
import warnings
from argparse import Action, Namespace
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any, Self
from urllib.parse import quote

from mrjobs.kit.settings import Settings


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

__all__ = ["BytesValueProtocol", "MRStep", "StepFailedException", "StockJob"]

_SET_BY_MRJOB = {"arg_parser", "options", "_cl_args", "_stdin", "_stdout", "_stderr"}
_SET_BY_MRJOB |= {"_passthru_arg_dests", "_file_arg_dests", "_kit_groups"}
_CONFIG_IN_TASKS = "mrjobs-config.json"


def methods_of(step: Any) -> dict[str, Any]:
    """The functions and commands that an MRStep was given, by their names."""
    return {name: method for name, method in step._steps.items() if method}


class StockJob(MRJob):
    _kit_task: object = None
    _kit_typed: Sequence[str] = ()  # the command line, where a command has translated it
    _kit_groups: dict[str, list[Action]]  # the sections of --help

    def __init__(self, args: list[str] | None = None) -> None:
        model = self.__dict__.pop("_kit_model", None)
        if model is not None:  # far quicker than parsing the same arguments again
            self.__dict__.update({name: getattr(model, name, None) for name in _SET_BY_MRJOB})
            self.options = _copied(model._kit_parsed)
            return
        before = set(vars(self))
        super().__init__(args)
        is_reusable = vars(self).keys() - before <= _SET_BY_MRJOB
        self._kit_parsed = _copied(self.options) if is_reusable else None

    def configure_args(self) -> None:
        # argparse would make a new formatter to check each of mrjob's 170 options.
        self.arg_parser._get_formatter = functools.cache(self.arg_parser._get_formatter)
        super().configure_args()
        del self.arg_parser._get_formatter

    @classmethod
    def mr_job_script(cls) -> str:
        """The job's file. mrjob copies it, so this one stands in for a job from a notebook."""
        with suppress(OSError):
            if script := super().mr_job_script():
                return str(script)
        return __file__

    @functools.cached_property
    def _kit_settings(self) -> Settings:
        return Settings.read(self.options)

    def _runner_kwargs(self) -> dict[str, Any]:
        settings = {**super()._runner_kwargs(), "job": self}
        arguments = settings["extra_args"]
        for at, argument in enumerate(arguments[:-1]):
            if argument == "--config" and self._kit_settings.config:
                # mrjob would cut the path at a #, and Hadoop its name at a comma.
                path = self._kit_settings.config
                arguments[at + 1] = {"type": "file", "path": path, "name": _CONFIG_IN_TASKS}
        return settings

    def make_runner(self) -> Any:
        """The runner that `-r` names. mrjob's own method would parse the options twice."""
        return self._runner_class()(**self._runner_kwargs())

    def _kit_passed_on(self) -> set[str]:
        """The names in `options` whose values tasks get too."""
        return set(self._passthru_arg_dests | self._file_arg_dests)

    def _kit_fresh_copy(self) -> Self:
        """The job as a new task would make it."""
        fresh = type(self).__new__(type(self))
        if self._kit_parsed is not None:
            fresh._kit_model = self
        type(self).__init__(fresh, self._cl_args)
        fresh.sandbox(self.stdin, self.stdout, self.stderr)
        fresh._kit_task = self._kit_task
        return fresh


def _copied(options: Namespace) -> Namespace:
    copy = Namespace()
    vars(copy).update({k: v[:] if type(v) is list else v for k, v in vars(options).items()})
    return copy
