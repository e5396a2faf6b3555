"""Runs one try of a job, and records how it went: python process.py REQUEST RECORD

It starts no thread, so that local tasks can be forked. It stops as on Ctrl-C when its standard
input closes, which the driver's death does too.
"""

import fcntl
import gc
import json
import os
import select
import shutil
import signal
import sys
import traceback
from contextlib import suppress
from dataclasses import astuple
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mrjobs.runners.base import JobRunner

IMPORTING = "MRJOBS_IMPORTING_JOB"


def note_outcome(record: dict[str, Any], runner: "JobRunner") -> None:
    """Copy the result's location, counters and logs to `record`, before the runner cleans up."""
    from mrjobs.storage.store import store_for

    record["secrets"] = runner.secrets()
    merged = runner.settings.merge_to
    if runner.result is not None and runner.destination:
        record["parts"] = runner.result
    elif runner.result is not None and merged:
        record["parts"] = store_for(merged, runner.account).find(merged)
    try:
        record["counters"] = runner.counters()
        record["logs"] = list(map(astuple, runner.task_logs()))
    except Exception as error:  # it must not hide how the job itself went
        print(f"The tasks' logs could not be read: {error}", file=sys.stderr)


def stop_when_input_closes() -> None:
    """Raise KeyboardInterrupt in this process once the driver closes its standard input."""

    def stop(*_: object) -> None:
        signal.signal(signal.SIGIO, signal.SIG_IGN)
        signal.raise_signal(signal.SIGINT)

    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGIO, stop)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([lifeline], [], [], 0)[0]:
        stop()


def execute(request: dict[str, Any], record: dict[str, Any]) -> None:
    gc.disable()  # collecting among the imports would only slow them, and later the tasks
    from mrjobs.kit.job import freeze_imports
    from mrjobs.kit.task.standard_streams import claim_standard_output
    from mrjobs.kit.task.task_entry import load_class

    claim_standard_output()  # before the job's module can print
    os.environ[IMPORTING] = "1"
    job_class = load_class(request["job"])
    del os.environ[IMPORTING]
    freeze_imports()
    gc.enable()
    job = job_class(request["arguments"])
    if request["typed"]:  # not by its flag, which the job may have taken for its own
        job._kit_settings = job._kit_settings._replace(format="parquet")
    # --files would cut a name at a comma.
    job.options.upload_files = [*(job.options.upload_files or ()), *request["files"]]
    job._kit_after_run = partial(note_outcome, record)
    with claim_standard_output() as job._stdout:
        job.execute()


def main() -> int:
    folder, driver = os.path.dirname(sys.argv[1]), os.getppid()
    with open(sys.argv[1]) as file:
        request = json.load(file)
    record: dict[str, Any] = {}
    record_path = sys.argv[2]
    sys.path[:], sys.argv[:] = request["search_path"], [request["job"]]
    status = 0
    try:
        stop_when_input_closes()
        execute(request, record)
    except (Exception, SystemExit, KeyboardInterrupt) as stop:
        status = 0 if isinstance(stop, SystemExit) and not stop.code else 1
        error = stop.__context__ if isinstance(stop, SystemExit) else stop
        if isinstance(error, KeyboardInterrupt):
            status = 130
        elif status:
            from mrjobs.kit.failures import describe

            record["error"] = describe(error) if error else f"the job exited: {stop}"
            if error is stop:
                traceback.print_exc()
    signal.signal(signal.SIGIO, signal.SIG_IGN)
    with suppress(OSError), open(record_path, "w") as file:
        json.dump(record, file)
    if os.getppid() != driver:  # it was killed outright, and cannot tidy up
        shutil.rmtree(folder, ignore_errors=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
