"""The first mapper of a job, which opens the files of its plan."""

import importlib
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import chain, repeat
from typing import Any, TypeVar

from mrjobs.errors import UserError
from mrjobs.formats.text import text_blocks
from mrjobs.inputs.opening import open_split
from mrjobs.inputs.plan import Split
from mrjobs.inputs.reader import Reader
from mrjobs.inputs.source import Context, Source
from mrjobs.inputs.tally import FILES
from mrjobs.inputs.unpack import blaming
from mrjobs.kit.base import BaseJob
from mrjobs.kit.stages.pairs import mapped, read_pairs, write_pairs
from mrjobs.kit.stock import MRStep
from mrjobs.kit.task import streams
from mrjobs.kit.task.commands import filtered, piped
from mrjobs.kit.task.task import Task
from mrjobs.storage.store import reader_of

Item = TypeVar("Item")

_DECOMPRESSED_FOR_RAW = {".gz": "gzip", ".bz2": "bz2"}  # as mrjob does


class WholeFiles(Reader):
    """The input of `mapper_raw`, to which mrjob names a local file by its absolute path."""

    def plan(self, files: list[Split], context: Context) -> list[Split]:
        return [
            file._replace(name=os.path.abspath(file.name)) if os.path.isfile(file.name) else file
            for file in files
        ]


@contextmanager
def text_as_standard_input(job: BaseJob) -> Iterator[None]:
    """For a job whose own `run_mapper` may read `self.stdin`, which would hold the plan."""
    job._kit_plan = job.stdin

    def text() -> Iterator[bytes]:
        with Task(job, 0, "mapper") as task, suppress(GeneratorExit):
            for source in announced(task.sources()):
                yield from (block.data for block in streams.byte_blocks(source))

    with closing(text()) as chunks:  # type: ignore[type-var]
        job._stdin = reader_of(chunks)
        yield


def each_file(
    task: Task, read: Callable[[Source], Iterator[Item]]
) -> Iterator[tuple[BaseJob, Iterator[Item]]]:
    """A new job object and the items of each file that has any, as mrjob has a task for each."""
    for source in announced(task.sources()):
        items = read(source)
        for first in items:
            yield task.job._kit_fresh_copy(), chain([first], items)
            break


def announced(sources: Iterable[Source]) -> Iterator[Source]:
    """Each source, named in the variables in which Hadoop names a mapper's input."""
    for source in sources:
        source.context.announce = _announce
        _announce(source)
        yield source


def _announce(source: Source) -> None:
    _set_jobconf("start", str(source.split.start))
    _set_jobconf("length", str(source.split.length))
    _set_jobconf("file", _uri(source.name))


def map_files(task: Task, step: MRStep) -> None:
    job, reader = task.job, task.job._kit_reader()
    for name in ("mapper_cmd", "mapper_pre_filter", "mapper_raw"):
        if job.READS and step[name]:
            raise UserError(f"{name} cannot be used with READS. Remove one of them.")
    if step["mapper_cmd"]:
        for _, chunks in each_file(task, streams.byte_chunks):
            task.output.writelines(piped(task, step.render_mapper()["command"], chunks))
        return
    read, write = job.pick_protocols(0, "mapper")
    if job.READS:
        records = reader.records(announced(task.sources()), task.context)
        write_pairs(task, write, mapped(job, 0, zip(repeat(None), records)))
    elif step["mapper_raw"]:
        _map_whole_files(task, write)
    elif step["mapper_pre_filter"]:
        blocks = streams.byte_blocks if isinstance(reader, streams.ByteLines) else text_blocks
        for fresh, chunks in each_file(task, partial(streams.byte_chunks, blocks=blocks)):
            kept = filtered(task, step["mapper_pre_filter"], chunks)
            write_pairs(task, write, mapped(fresh, 0, read_pairs(task, read, kept)))
    else:
        for fresh, lines in each_file(task, reader.read):
            write_pairs(task, write, mapped(fresh, 0, (read(line) for line in lines)))


def _map_whole_files(task: Task, write: Any) -> None:
    """`mapper_raw` gets every file, even an empty one or a zip, which may be a spreadsheet."""
    for split in task.tally.within_limit(task.splits()):
        if split.start:
            continue
        task.context.source = Source(split.name, split, task.context, b"", None, io.BytesIO)
        task.tally.read()
        task.tally.counters[FILES] += 1
        _set_jobconf("file", _uri(split.name))
        fresh = task.job._kit_fresh_copy()
        with _as_path(split) as path:
            fresh.options.args = [path, split.name]
            write_pairs(task, write, mapped(fresh, 0, ()))
        task.tally.advance(split.size or 0)


def _set_jobconf(name: str, value: str) -> None:
    os.environ[f"mapreduce_map_input_{name}"] = os.environ[f"map_input_{name}"] = value


def _uri(name: str) -> str:
    return name if "://" in name else f"file://{name}"


@contextmanager
def _as_path(split: Split) -> Iterator[str]:
    stem, ending = os.path.splitext(split.name)
    codec = _DECOMPRESSED_FOR_RAW.get(ending)
    is_local = split.offset is None and split.location.startswith("/")
    if is_local and not codec:
        yield split.location
        return
    ending = os.path.splitext(stem)[1] if codec else ending
    with open_split(split) as file, tempfile.NamedTemporaryFile(suffix=ending[:16]) as copy:
        with blaming(split.name):
            shutil.copyfileobj(importlib.import_module(codec).open(file) if codec else file, copy)
        copy.flush()
        yield copy.name
