"""What tasks, steps and runners may rely on in a job. `Job` builds on them, so they take this."""

import functools
import json
import os
from argparse import Action, Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, BinaryIO, ClassVar, Self

from mrjobs.errors import UserError
from mrjobs.inputs.reader import Reader
from mrjobs.inputs.selection import Selection
from mrjobs.inputs.source import Context
from mrjobs.inputs.tally import Tally
from mrjobs.kit.settings import Settings
from mrjobs.kit.stock import MRJob

_SET_BY_MRJOB = {"arg_parser", "options", "_cl_args", "_stdin", "_stdout", "_stderr"}
_SET_BY_MRJOB |= {"_passthru_arg_dests", "_file_arg_dests", "_kit_groups"}
_CONFIG_IN_TASKS = "mrjobs-config.json"


class BaseJob(MRJob):
    READS: ClassVar[Reader | None] = None  # what the first mapper gets in place of lines
    NEEDS_CONFIG: ClassVar[bool] = False

    _kit_task: object = None
    _kit_typed: Sequence[str] = ()  # the command line, where a command has translated it
    _kit_groups: dict[str, list[Action]]  # the sections of --help
    _kit_plan: BinaryIO | None = None
    # Gets the runner when its run ends, well or badly, before anything is cleaned up.
    _kit_after_run: Callable[[Any], None] | None = None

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

    def _kit_context(self, tally: Tally) -> Context:
        """What a reader needs to read this job's input, counting in `tally`."""
        settings = self._kit_settings
        selection = Selection(settings.exclude, settings.include, tally)
        return Context(tally, settings.encoding, self.options, selection)

    def _kit_reader(self) -> Reader:
        raise NotImplementedError

    def _kit_config(self) -> Any:
        path = self._kit_settings.config
        if path is None:
            if self.NEEDS_CONFIG:
                raise UserError(f"{type(self).__name__} needs a config. Add --config FILE.")
            return None
        if not os.path.isfile(path):
            problem = "is not a regular file" if os.path.exists(path) else "does not exist"
            raise UserError(f"the config {path} {problem}. Name a file of JSON.")
        try:
            with open(path, "rb") as file:
                return json.load(file)
        except (ValueError, RecursionError) as error:
            raise UserError(f"the config {path} is not JSON: {error}.") from None


def _copied(options: Namespace) -> Namespace:
    copy = Namespace()
    vars(copy).update({k: v[:] if type(v) is list else v for k, v in vars(options).items()})
    return copy
