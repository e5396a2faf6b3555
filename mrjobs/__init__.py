"""MapReduce jobs that run fast on a laptop and unchanged on a cluster."""

import gc
import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mrjobs.driver.run import Run as Run
    from mrjobs.driver.run import RunFailed as RunFailed
    from mrjobs.driver.tries import Status as Status
    from mrjobs.driver.tries import Try as Try
    from mrjobs.errors import UserError as UserError
    from mrjobs.formats.accumulo.reader import Entries as Entries
    from mrjobs.formats.interactions.options import MailOptions as MailOptions
    from mrjobs.formats.interactions.reader import Interactions as Interactions
    from mrjobs.formats.mail.frames import Mails as Mails
    from mrjobs.formats.mail.message import Message as Message
    from mrjobs.formats.mail.reader import Messages as Messages
    from mrjobs.formats.table.dicts import Rows as Rows
    from mrjobs.formats.table.lines import Lines as Lines
    from mrjobs.formats.table.reader import SOURCE as SOURCE
    from mrjobs.formats.table.reader import Tables as Tables
    from mrjobs.formats.text import Blocks as Blocks
    from mrjobs.formats.values import at_least as at_least
    from mrjobs.formats.values import day as day
    from mrjobs.formats.values import domain as domain
    from mrjobs.formats.values import time_zone as time_zone
    from mrjobs.formats.words import Words as Words
    from mrjobs.inputs.reader import Reader as Reader
    from mrjobs.kit.frames.aggregates import Aggregate as Aggregate
    from mrjobs.kit.frames.aggregates import Collect as Collect
    from mrjobs.kit.frames.aggregates import Count as Count
    from mrjobs.kit.frames.aggregates import CountDistinct as CountDistinct
    from mrjobs.kit.frames.aggregates import Max as Max
    from mrjobs.kit.frames.aggregates import Mean as Mean
    from mrjobs.kit.frames.aggregates import Median as Median
    from mrjobs.kit.frames.aggregates import Min as Min
    from mrjobs.kit.frames.aggregates import Quantile as Quantile
    from mrjobs.kit.frames.aggregates import Std as Std
    from mrjobs.kit.frames.aggregates import Sum as Sum
    from mrjobs.kit.frames.steps import CountStep as CountStep
    from mrjobs.kit.frames.steps import DistinctStep as DistinctStep
    from mrjobs.kit.frames.steps import ExportStep as ExportStep
    from mrjobs.kit.frames.steps import GroupStep as GroupStep
    from mrjobs.kit.frames.steps import JoinStep as JoinStep
    from mrjobs.kit.frames.steps import KeepStep as KeepStep
    from mrjobs.kit.frames.steps import MapStep as MapStep
    from mrjobs.kit.frames.steps import RankStep as RankStep
    from mrjobs.kit.frames.steps import ReduceStep as ReduceStep
    from mrjobs.kit.frames.steps import SortStep as SortStep
    from mrjobs.kit.frames.steps import UnionStep as UnionStep
    from mrjobs.kit.frames.steps import WindowStep as WindowStep
    from mrjobs.kit.frames.steps import WriteStep as WriteStep
    from mrjobs.kit.job import Job as Job
    from mrjobs.kit.kinds import BytesJob as BytesJob
    from mrjobs.kit.kinds import RawJob as RawJob
    from mrjobs.kit.kinds import RawStep as RawStep
    from mrjobs.kit.protocols import BytesProtocol as BytesProtocol
    from mrjobs.kit.protocols import JSONProtocol as JSONProtocol
    from mrjobs.kit.stock import MRStep as MRStep
    from mrjobs.kit.summary import Summary as Summary

__version__ = "0.3.0"

# Loaded on first use, because every task pays for every import.
_HOMES = {
    "errors": ["UserError"],
    "enron": ["MailQuestion"],  # not imported above, because that job imports this module
    "formats.interactions.options": ["MailOptions"],
    "formats.interactions.reader": ["Interactions"],
    "formats.mail.frames": ["Mails"],
    "formats.mail.message": ["Message"],
    "formats.mail.reader": ["Messages"],
    "inputs.reader": ["Reader"],
    "formats.table.dicts": ["Rows"],
    "formats.table.lines": ["Lines"],
    "formats.table.reader": ["SOURCE", "Tables"],
    "formats.text": ["Blocks"],
    "formats.words": ["Words"],
    "formats.accumulo.reader": ["Entries"],
    "kit.frames.aggregates": [
        *("Aggregate", "Collect", "Count", "CountDistinct", "Max", "Mean", "Median", "Min"),
        *("Quantile", "Std", "Sum"),
    ],
    "kit.frames.steps": [
        *("CountStep", "DistinctStep", "ExportStep", "GroupStep", "JoinStep", "KeepStep"),
        *("MapStep", "RankStep", "ReduceStep", "SortStep", "UnionStep", "WindowStep"),
        "WriteStep",
    ],
    "kit.job": ["Job"],
    "kit.kinds": ["BytesJob", "RawJob", "RawStep"],
    "kit.protocols": ["BytesProtocol", "JSONProtocol"],
    "driver.run": ["Run", "RunFailed"],
    "driver.tries": ["Status", "Try"],
    "kit.stock": ["MRStep"],
    "kit.summary": ["Summary"],
    "formats.values": ["at_least", "day", "domain", "time_zone"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(_imported(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _imported(module: str) -> Any:
    """Imports with the garbage collector paused. It would find nothing, and take a fifth longer."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return importlib.import_module(module)
    finally:
        if was_enabled:
            gc.enable()
