"""Runs a job object as one task, and turns each way in which that can go wrong into a message."""

import gc
import os
import shlex
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

from mrjobs.errors import UserError
from mrjobs.kit import failures
from mrjobs.kit.base import BaseJob
from mrjobs.kit.stages.first_mapper import map_files, text_as_standard_input
from mrjobs.kit.stages.pairs import (
    in_value_order,
    mapped,
    read_pairs,
    reduced,
    spilling,
    write_pairs,
)
from mrjobs.kit.steps import StreamStep, steps_to_run
from mrjobs.kit.task import streams, tasklog
from mrjobs.kit.task.commands import filtered, piped
from mrjobs.kit.task.standard_streams import lasting_log
from mrjobs.kit.task.task import Task
from mrjobs.kit.task.task_entry import missing_module
from mrjobs.storage import s3_options

_NEW_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # Python's 700 would go through the groups too often


def execute_task(job: BaseJob, execute: Callable[[], None], has_own_mapper_loop: bool) -> None:
    """Run the job as one task. A failure is logged, and raised as the cause of a SystemExit."""
    options, given, process = job.options, job._kit_settings.input, os.getpid()
    reads_plan = options.run_mapper and options.step_num == 0 and given == "plan"
    s3_options.use(job._kit_settings)
    with ExitStack() as outer:
        if not options.run_spark:  # Spark pickles the job, which must hold no open file
            outer.enter_context(lasting_log(job))
        try:
            with ExitStack() as stack:
                stack.callback(gc.set_threshold, *gc.get_threshold())
                gc.set_threshold(gc.get_threshold()[0] and _NEW_OBJECTS_BETWEEN_COLLECTIONS)
                stack.enter_context(_exits_raised())
                if options.run_spark:
                    _step(job, options.step_num, "spark")
                if has_own_mapper_loop and reads_plan:
                    stack.enter_context(text_as_standard_input(job))
                execute()
        except (Exception, SystemExit) as error:
            if os.getpid() != process:  # the job has forked
                raise
            if isinstance(error, BrokenPipeError) and not given:
                raise SystemExit(141) from None  # run by hand, and piped into `head`
            message = failures.describe(error)
            if isinstance(error, ModuleNotFoundError):
                message = missing_module(error.name or "") + failures.place_of(error)
            note = tasklog.note_line(error=message) + "\n" if given else ""
            tasklog.write(job.stderr, f"\nerror: {message}\n{note}"[not note :])
            raise SystemExit(1) from error
        if given:
            tasklog.write(job.stderr, f"\n{tasklog.FINISHED}\n")
            tasklog.has_finished.set()


def run_stage(job: BaseJob, step_number: int, stage: str) -> None:
    task = Task(job, step_number, stage)
    with task, spilling(task) if task.orders.spill_file else nullcontext():
        step = _step(job, step_number, stage)
        described = step.description(step_number).get(stage)
        if isinstance(step, StreamStep):
            step.run(task)
        elif task.reads_files:
            map_files(task, step)
        elif not described:
            shutil.copyfileobj(task.input, task.output)
        elif "command" in described:  # mrjob gives these no shell
            chunks = streams.whole_lines(task.shuffled_input)
            task.output.writelines(piped(task, shlex.split(described["command"]), chunks))
        else:
            lines: Any = task.shuffled_input
            if "pre_filter" in described:
                lines = filtered(task, described["pre_filter"], streams.whole_lines(lines))
            read, write = job.pick_protocols(step_number, stage)
            pairs = read_pairs(task, read, in_value_order(task, step, read, lines))
            is_mapper = stage == "mapper"
            pairs = mapped(job, step_number, pairs) if is_mapper else reduced(task, step, pairs)
            write_pairs(task, write, pairs)


def _step(job: BaseJob, number: int, stage: str) -> Any:
    steps = steps_to_run(job)
    if not 0 <= number < len(steps):
        raise UserError(f"--step-num must be from 0 to {len(steps) - 1} for this job.")
    described = steps[number].description(number)
    # In a shell pipe, a step without a mapper may be given one all the same.
    if stage not in (*described, described["type"].replace("streaming", "mapper")):
        raise UserError(f"step {number + 1} (--step-num={number}) has no {stage}.")
    return steps[number]


@contextmanager
def _exits_raised() -> Iterator[None]:
    """`os._exit(0)` would look like success, and on `-r inline` would end the launcher too."""
    real_exit, process, thread = os._exit, os.getpid(), threading.get_ident()

    def exit_now(status: int) -> None:
        if os.getpid() != process:
            real_exit(status)
        if threading.get_ident() != thread:
            real_exit(status or 1)
        raise SystemExit(status)

    os._exit = exit_now  # type: ignore[assignment]
    try:
        yield
    finally:
        os._exit = real_exit
