"""Undoes what a job keeps in its class or module, which no other process would see."""

import copy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mrjobs.kit.job import Job


@contextmanager
def state_restored(job_class: type) -> Iterator[None]:
    classes = [owner for owner in job_class.__mro__ if owner not in Job.__mro__]
    modules = {sys.modules.get(owner.__module__) for owner in classes} - {None}
    saved = [(owner, _variables(owner)) for owner in [*classes, *modules]]
    contents = [
        (value, copy.copy(value))
        for _, variables in saved
        for value in variables.values()
        if isinstance(value, dict | list | set) and value is not sys.modules
    ]
    try:
        yield
    finally:
        for owner, variables in saved:
            now = _variables(owner)
            for name in now.keys() - variables.keys():
                if not isinstance(now[name], type(sys)):  # a package gains its submodules
                    delattr(owner, name)
            for name, value in variables.items():
                if now.get(name, now) is not value:
                    setattr(owner, name, value)
        for value, content in contents:
            value.clear()
            (value.extend if isinstance(value, list) else value.update)(content)


def _variables(owner: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(owner).items() if not name.startswith("__")}
