"""mrjob's runners, extended to read a plan and to write output safely."""

import importlib

from mrjobs.errors import UserError

_RUNNERS = {
    "inline": "inline:InlineRunner",
    "local": "local:LocalRunner",
    "hadoop": "hadoop:HadoopRunner",
    "spark": "spark:SparkRunner",
    "emr": "emr:EMRRunner",
}


def runner_class(alias: str) -> type:
    if alias not in _RUNNERS:
        raise UserError(f"-r {alias} is not supported. Use one of: {', '.join(_RUNNERS)}.")
    module, _, name = _RUNNERS[alias].partition(":")
    found: type = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    return found
