"""`-r local`: tasks in parallel processes, forked from this one where that is safe."""

import os
from contextlib import suppress

from mrjobs.inputs.forking import can_fork
from mrjobs.kit.stock import without_pyspark
from mrjobs.runners.local.executors import Executor, ForkExecutor, ProcessExecutor
from mrjobs.runners.local.machine import MachineRunner

with without_pyspark():
    from mrjob.local import LocalMRJobRunner

_NEED_A_NEW_PROCESS = ("setup", "python_bin", "task_python_bin", "cmdenv", "py_files")


class LocalRunner(MachineRunner, LocalMRJobRunner):
    def _pick_executor(self) -> Executor:
        needs_new = any(self._opts[name] for name in _NEED_A_NEW_PROCESS)
        cores = self._parallel_tasks()
        if not needs_new and can_fork():
            return ForkExecutor(self._task_job, self._progress, self._janitor, cores)
        self._working_folder.add_entry_script()
        return ProcessExecutor(self._substep_args, self._janitor, cores)

    def _cleanup_local_tmp(self) -> None:
        with suppress(FileNotFoundError):
            os.remove(f"/tmp/wrapper.lock.{self._job_key}")  # mrjob's, around `setup` commands
        super()._cleanup_local_tmp()
