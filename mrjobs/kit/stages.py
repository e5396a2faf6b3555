"""Runs a stage of an ordinary mrjob step, with the job's protocols."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import Any, BinaryIO

from mrjobs.errors import UserError
from mrjobs.inputs.source import Source
from mrjobs.inputs.text import text_blocks
from mrjobs.kit.steps import StreamStep, steps_to_run
from mrjobs.kit.task import Task


def run_stage(job: Any, step_number: int, stage: str) -> None:
    steps = steps_to_run(job)
    if not 0 <= step_number < len(steps):
        raise UserError(f"--step-num must be from 0 to {len(steps) - 1} for this job.")
    step = steps[step_number]
    if stage != "mapper" and stage not in step.description(step_number):
        raise UserError(f"step {step_number} has no {stage}. Check --step-num.")
    with Task(job, step_number, stage) as task:
        if isinstance(step, StreamStep):
            step.run(task)
        elif task.reads_files:
            _map_files(task, step)
        elif stage not in step.description(step_number):
            shutil.copyfileobj(task.input, task.output)
        else:
            read, write = job.pick_protocols(step_number, stage)
            process = {"mapper": job.map_pairs, "combiner": job.combine_pairs}.get(
                stage, job.reduce_pairs
            )
            _write(task, write, process(_read(task, read, task.input), step_number))


def _read(task: Task, read: Any, lines: Iterable[bytes]) -> Iterator[tuple[Any, Any]]:
    for task.records_in, line in enumerate(lines, 1):
        yield read(line.rstrip(b"\r\n"))


def _write(task: Task, write: Any, pairs: Iterable[tuple[Any, Any]]) -> None:
    send, written = task.output.write, 0
    for key, value in pairs:
        send(write(key, value) + b"\n")
        written += 1
    task.records_out += written


def _map_files(task: Task, step: Any) -> None:
    job = task.job
    if step["mapper_cmd"]:
        for source in announced(task.sources()):
            _pipe_through(step.render_mapper()["command"], source, task.output)
        return
    read, write = job.pick_protocols(0, "mapper")
    if job.READS:
        records = job.READS.records(announced(task.sources()), task.context)
        _write(task, write, job.map_pairs((None, record) for record in records))
        return
    # mrjob starts a task for each file, so each file gets a job object of its own.
    reader = job._kit_reader()
    for source in announced(task.sources()):
        fresh = job._kit_fresh_copy()
        if step["mapper_raw"]:
            if source.is_first:
                with _as_path(source) as path:
                    task.tally.read()
                    fresh.options.args = [path, _uri(source).removeprefix("file://")]
                    _write(task, write, fresh.map_pairs(()))
        elif reader.text and not source.is_text:
            list(reader.read(source))  # passes the file over
        elif step["mapper_pre_filter"]:
            with tempfile.TemporaryFile() as kept:
                _pipe_through(step["mapper_pre_filter"], source, kept)
                kept.seek(0)
                source.line = 0
                _write(task, write, fresh.map_pairs(_read(task, read, kept)))
        else:
            _write(task, write, fresh.map_pairs(map(read, reader.read(source))))


def announced(sources: Iterable[Source]) -> Iterator[Source]:
    """Each source, named in the variables in which Hadoop names a mapper's input."""
    for piece, run in groupby(sources, lambda source: source.piece):
        _set_jobconf("start", str(piece.start))
        _set_jobconf("length", str(piece.length))
        for source in run:
            _set_jobconf("file", _uri(source))
            yield source


def _set_jobconf(name: str, value: str) -> None:
    os.environ[f"mapreduce_map_input_{name}"] = os.environ[f"map_input_{name}"] = value


def _uri(source: Source) -> str:
    return source.name if "://" in source.name else f"file://{source.name}"


@contextmanager
def _as_path(source: Source) -> Iterator[str]:
    piece = source.piece
    if source.plain and piece.offset is None and piece.location.startswith("/"):
        yield piece.location
        return
    ending = os.path.splitext(source.name)[1][:16]
    with source.binary() as content, tempfile.NamedTemporaryFile(suffix=ending) as copy:
        shutil.copyfileobj(content, copy)
        copy.flush()
        yield copy.name


def _pipe_through(command: str, source: Source, output: BinaryIO) -> None:
    output.flush()
    with subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, stdout=output) as process:
        assert process.stdin is not None
        with suppress(BrokenPipeError), process.stdin:  # the command may stop reading early
            for block in text_blocks(source):
                process.stdin.write(block.data)
    # grep exits with 1 when it keeps nothing.
    if process.returncode and (process.returncode != 1 or "grep" not in command):
        raise UserError(f"`{command}` failed with status {process.returncode} on {source.name}.")
