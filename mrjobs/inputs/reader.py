"""The base class of readers, which turn files into the records that a job's mapper gets."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from mrjobs.inputs.plan import Split
from mrjobs.inputs.source import Context, Source
from mrjobs.inputs.tally import Tally


class Reader:
    """Turns files into the records of a job that sets it as `READS`. It must keep no state."""

    # Whether it sets `context.takes_file`. Listing every file's size would then add a sixth.
    PREFILTERS_FILES = False
    NEEDS_EVERY_FILE = False  # in `plan`, even in a trial

    def add_options(self, add: Callable[..., object]) -> None:
        """Declare options with `add`, as with argparse. They arrive in `context.options`."""

    def plan(self, files: list[Split], context: Context) -> list[Split]:
        """Runs once, before any task. It may drop files, or attach a `detail` to them."""
        return files

    def read(self, source: Source) -> Iterator[Any]:
        """The records in one file, or in the task's range of it."""
        raise NotImplementedError

    def records(self, sources: Iterator[Source], context: Context) -> Iterator[Any]:
        """The records of a whole task. Override it to gather small files into batches."""
        records = chain.from_iterable(map(self.read, sources))
        return records if context.tally.limit is None else _in_a_trial(records, context.tally)


def _in_a_trial(records: Iterator[Any], tally: Tally) -> Iterator[Any]:
    """A reader may count a block of records before it gives them, so they are counted here too."""
    for given, record in enumerate(records, 1):
        yield record
        if not tally.room and given + tally.unreadable_records >= tally.records:
            return
