"""`-r spark`: neighbouring streaming steps run as one Spark application. See `spark_tasks`."""

import json
import logging
import os
import re
import shlex
import sys
import tarfile
import tempfile
from collections import deque
from dataclasses import asdict
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from isal import igzip
from mrjob.spark.runner import SparkMRJobRunner
from mrjob.util import unarchive

from mrjobs.errors import UserError
from mrjobs.inputs.plan import Split
from mrjobs.kit.failures import JobFailed
from mrjobs.kit.steps import Shuffle, shuffle_of
from mrjobs.kit.task.task_entry import missing_module
from mrjobs.kit.task.tasklog import TaskLog
from mrjobs.runners import memory
from mrjobs.runners.base import REDUCES
from mrjobs.runners.cluster import ClusterRunner
from mrjobs.runners.hadoop.client import Client
from mrjobs.runners.scratch import Scratch
from mrjobs.runners.spark import spark_setup, spark_tasks
from mrjobs.storage.local import link_or_copy
from mrjobs.storage.locations import is_uri
from mrjobs.storage.outputs import parts_in
from mrjobs.storage.store import File, store_for

log = logging.getLogger(__name__)

_DRIVER = "import sys\nfrom mrjobs.runners.spark.spark_tasks import drive\ndrive(sys.argv[1])\n"
_BYTES_PER_LOCAL_MAPPER = 8 << 20


class SparkRunner(ClusterRunner, SparkMRJobRunner):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self._hadoop_input_format or self._hadoop_output_format:
            raise UserError("-r spark cannot use a Hadoop input or output format. Use -r hadoop.")
        self._scratch = Scratch(self._spark_tmp_dir)
        self._upload_mgr = self._scratch.files

    def run(self) -> None:
        if not (self._opts["spark_submit_bin"] or self.settings.dry_run):
            self._spark_submit_bin = [spark_setup.find_spark_submit()]
        self._scratch.refuse_output_around(self.destination)
        super().run()

    def _py_files(self) -> list[str]:
        return list(
            self._opts["py_files"]
        )  # without the copy of the job that mrjob's harness needs

    def _is_on_this_machine(self) -> bool:
        return self._spark_master().startswith("local")

    def _spark_master(self) -> str:
        master = str(super()._spark_master())
        return "local-cluster[2,1,1024]" if master == "local-cluster" else master

    def _pick_spark_tmp_dir(self) -> str:
        if self._is_on_this_machine() and not self._opts["spark_tmp_dir"]:
            # Inside the local temporary folder, which is removed however the launcher ends.
            parent = self._opts["local_tmp_dir"] or tempfile.gettempdir()
            return os.path.abspath(f"{parent}/{self._job_key}/spark")
        location = str(super()._pick_spark_tmp_dir())
        return location if is_uri(location) else os.path.abspath(location)

    def _check_spark_tmp_dir_opt(self) -> None:
        pass  # mrjob warns of a shared disk, and of HDFS under a local master; both work

    def _check_step(self, step: dict[str, Any], step_num: int) -> None:
        # Not mrjob's check, which refuses the commands that its harness cannot run.
        super(SparkMRJobRunner, self)._check_step(step, step_num)

    def _default_python_bin(self, local: bool = False) -> list[str]:
        return list(super()._default_python_bin(local or self._is_on_this_machine()))

    def _parallel_tasks(self) -> int:
        if named := re.match(r"local(?:-cluster)?\[(\d+)", self._spark_master()):
            return int(named[1])
        return (os.cpu_count() or 1) if self._spark_master().startswith("local[*") else 1

    def _mappers_for(self, weight: int) -> int:
        busy = min(self._parallel_tasks(), weight // _BYTES_PER_LOCAL_MAPPER + 1)
        return max(super()._mappers_for(weight), busy)

    def _usual_reducers(self) -> int:
        return max(
            super()._usual_reducers() or 1, min(self._parallel_tasks(), len(self.mapper_splits))
        )

    def _made_reachable(self, splits: list[Split]) -> list[Split]:
        return splits if self._is_on_this_machine() else super()._made_reachable(splits)

    def _has_hadoop_streaming_steps(self) -> bool:
        return bool(self._has_streaming_steps())  # so that stages get mrjob's `setup` wrapper

    def _has_pyspark_steps(self) -> bool:
        return any(step["type"] in ("spark", "spark_script") for step in self._get_steps())

    def _run(self) -> None:
        self._code_archive = self._working_folder.add_code()
        self._end_a_dry_run()
        self._create_setup_wrapper_scripts()
        # Streaming steps get their working folder as one archive.
        has_others = any(step["type"] != "streaming" for step in self._get_steps())
        is_mirrored = has_others and is_uri(self._scratch.location)
        mirrored = self._working_folder.uploads() if is_mirrored else {}
        self._scratch.upload(self._scratch.uploads() | mirrored)
        self._bring_packages()
        self._restore_checkpoint()
        for kind, group in groupby(self.steps_left, lambda number: self._get_step(number)["type"]):
            numbers = list(group)
            is_chained = kind == "streaming" and not self.settings.checkpoint
            for together in [numbers] if is_chained else [[number] for number in numbers]:
                self._steps_begun = together[-1] + 1
                if kind == "streaming":
                    run = partial(self._run_streaming_steps, together)
                    self._with_fitting_packages(run, partial(self._forget_steps, together))
                else:
                    self._run_spark_step(*together)
                for number in together:
                    self._step_finished(number)

    def _forget_steps(self, numbers: list[int]) -> None:
        self._logs = [task_log for task_log in self._logs if task_log.step not in numbers]

    def _run_spark_step(self, number: int) -> None:
        if not is_uri(self._scratch.location):
            self._copy_files_to_wd_mirror()  # on this machine
        log.info("Running step %d of %d...", number + 1, self._num_steps())
        self._submit(number, self._args_for_spark_step(number), self._spark_cmdenv(number))

    def _run_streaming_steps(self, numbers: list[int]) -> None:
        first, folder = numbers[0], Path(tempfile.mkdtemp(dir=self._get_local_tmp_dir()))
        report = f"{self._scratch.location}/report-{first}.json"
        description = f"{self._scratch.location}/steps-{first}.json"
        steps = [asdict(self._describe_step(number, numbers[-1])) for number in numbers]
        run = {"inputs": self._input_files(first), "steps": steps, "report": report}
        store_for(description).put(description, [json.dumps(run).encode()])
        (folder / "mrjobs_driver.py").write_text(_DRIVER)
        pythons = self._pythons()
        working = f"{self._pack_working_folder(folder)}#{spark_tasks.WORKING_FOLDER}"
        command = [
            *self.get_spark_submit_bin(),
            *self._submit_options(numbers, pythons["PYSPARK_PYTHON"]),
            *("--py-files", Path(self._code_archive).as_uri()),
            *("--archives", ",".join([working, *self._package_archives()])),
            *self._opts["spark_args"],
            (folder / "mrjobs_driver.py").as_uri(),
            description,
        ]
        log.info("Running on Spark (%s)...", self._spark_master())
        self._submit(first, command, pythons)
        with File(report).open() as file:
            outcome = json.load(file)
        self._logs += [TaskLog(*fields) for fields in outcome["logs"]]
        if outcome["failure"] is not None:
            failed = next((task_log for task_log in self._logs if task_log.failed), None)
            if failed:
                raise JobFailed(
                    "\n".join([f"{failed.name} failed.", *failed.lines[-15:]]), failed.step
                )
            if other := re.search(r"worker has different version:? (3\.\d+)", outcome["failure"]):
                raise UserError(
                    f"the nodes have Python {other[1]}, and Spark needs the same on both sides. "
                    "Launch with that version, or name this one on the nodes with --python-bin."
                )
            raise JobFailed(f"Spark failed.\n{outcome['failure']}", first)

    def _pythons(self) -> dict[str, str]:
        """For Spark's own processes, which do not start in the folder that a stage does."""
        driver, workers = self._python_bin()[0], self._task_python_bin()[0]
        shipped = {*self._working_dir_mgr.name_to_path("file")}
        shipped |= {*self._working_dir_mgr.name_to_path("archive")}
        if self._brings_packages() or Path(driver).parts[0] in shipped:
            driver = sys.executable
        if Path(workers).parts[0] in shipped:
            there = f"./{spark_tasks.WORKING_FOLDER}/{workers}"
            workers = sys.executable if self._is_on_this_machine() else there
        return {"PYSPARK_PYTHON": workers, "PYSPARK_DRIVER_PYTHON": driver}

    def _describe_step(self, number: int, last: int) -> spark_tasks.Step:
        step, jobconf = self._get_step(number), self._jobconf_for_step(number)
        stages = [stage for stage in ("mapper", "combiner", "reducer") if stage in step]
        # Hadoop Streaming shows a task its settings in this form.
        settings = {re.sub(r"\W", "_", name): value for name, value in jobconf.items()}
        if self._is_one_task():
            settings["POLARS_MAX_THREADS"] = self._parallel_tasks()
        is_kept = number == last or self._step_output_dir
        return spark_tasks.Step(
            number,
            commands={stage: self._substep_args(number, stage) for stage in stages},
            environment={name: str(value) for name, value in (settings | self._cmdenv()).items()},
            reducers=int(jobconf.get(REDUCES, 1)),
            sort_values=bool(self._sort_values),
            is_sorted=shuffle_of(self.steps[number]) is not Shuffle.FRAMES,
            combines_groups=self._combines_groups(number),
            joined_plans=self.join_plans.get(number, []),
            output=self._step_output_uri(number).removeprefix("file://") if is_kept else None,
        )

    def _step_output_uri(self, step_num: int) -> str:
        folder = self._step_folder(step_num)
        return folder if is_uri(folder) else f"file://{os.path.abspath(folder)}"

    def _input_files(self, step_num: int) -> list[str]:
        if step_num == 0:
            return [self._upload_mgr.uri(path) for path in self._get_input_paths()]
        return [file.location for file in parts_in(self._step_folder(step_num - 1))]

    def _submit_options(self, numbers: list[int], python: str) -> list[str]:
        settings = {"spark.app.name": self._job_key} | self._spark_package_settings()
        if (deploy_mode := self._spark_deploy_mode()) == "cluster":
            settings["spark.pyspark.python"] = settings["spark.pyspark.driver.python"] = python
        for number in numbers:
            jobconf = self._jobconf_for_step(number)
            settings |= {name: jobconf[name] for name in jobconf if name.startswith("spark.")}
        if not self._is_on_this_machine():
            submit, arguments = self.get_spark_submit_bin()[0], self._opts["spark_args"]
            in_force = spark_setup.in_force(submit, settings, arguments)
            settings = memory.for_spark(in_force, self.settings.memory) | settings
        options = [word for name in settings for word in ("--conf", f"{name}={settings[name]}")]
        return [*options, "--master", self._spark_master(), "--deploy-mode", deploy_mode]

    def _pack_working_folder(self, folder: Path) -> str:
        """One archive of all that tasks need, because each master ships files in its own way."""
        # Spark keeps modes and links only when it unpacks a compressed archive.
        with (
            igzip.open(folder / "working.tgz", "wb", 1) as packed,
            tarfile.open(fileobj=packed, mode="w") as archive,
        ):
            for kind in ("file", "archive"):
                for name, path in self._working_dir_mgr.name_to_path(kind).items():
                    if not is_uri(path) and not os.path.isfile(path):
                        raise UserError(f"{path} is not a file, so tasks cannot be given it.")
                    local = link_or_copy(File(path), f"{tempfile.mkdtemp(dir=folder)}/file")
                    if kind == "archive":
                        unarchive(local, f"{local}.unpacked")
                        local = f"{local}.unpacked"
                    archive.add(os.path.realpath(local), name, filter=_executable)
        return (folder / "working.tgz").as_uri()

    def _submit(self, step_num: int, command: list[str], variables: dict[str, str]) -> None:
        environment = os.environ | variables
        if self._is_on_this_machine():
            scratch = Path(tempfile.mkdtemp(dir=self._get_local_tmp_dir()))
            start = len(self.get_spark_submit_bin())
            for name, value in spark_setup.local_settings(scratch).items():
                command[start:start] = ["--conf", f"{name}={value}"]
            uses_ours = self._python_bin() == self._task_python_bin() == [sys.executable]
            environment |= spark_setup.local_environment(command[0], scratch, uses_ours)
        log.debug("> %s", shlex.join(command))
        client, last_lines = Client(), deque[str](maxlen=10)
        with client.running(command, environment, self._janitor.group) as lines:
            for line in lines:
                log.debug("  %s", line)
                if line.strip() and not re.match(r"\t|WARNING: |\S+ \S+ (INFO|WARN) ", line):
                    last_lines.append(line[:500])
        if client.status:
            reason = "\n".join(last_lines)
            if missing := re.search(r"No module named '(.+?)'", reason):
                python = variables.get("PYSPARK_DRIVER_PYTHON", "python3")
                raise JobFailed(missing_module(missing[1], python), step_num)
            raise JobFailed(f"spark-submit failed. It ended with:\n{reason}", step_num)

    def _cleanup_hadoop_tmp(self) -> None:
        self._scratch.remove()


def _executable(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.mode |= 0o700  # as YARN makes every file that it ships
    return entry
