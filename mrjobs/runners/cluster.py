"""What the runners for Hadoop, Spark and EMR share: their tasks may be on other machines."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from mrjobs.inputs.plan import Split
from mrjobs.kit.failures import JobFailed
from mrjobs.kit.stages.pairs import may_shuffle_pairs
from mrjobs.runners.base import REDUCES, JobRunner
from mrjobs.runners.packages.shipment import Shipment
from mrjobs.storage.store import store_for

_TASK_COUNTS = {REDUCES, "mapred.reduce.tasks", "mapreduce.job.maps", "mapred.map.tasks"}


class DryRunIsOver(Exception):
    """Ends a run before it has created anything."""


class ClusterRunner(JobRunner):
    """Brings the job's packages to the nodes, unless the user names a Python that has them."""

    DRY_RUNS = True

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._packages: dict[str, str] = {}  # where each archive is, by its name for tasks

    def run(self) -> None:
        with suppress(DryRunIsOver):
            super().run()

    def sizes_frames(self) -> bool:
        return self.is_planned and not _TASK_COUNTS & self._opts["jobconf"].keys()

    def _made_reachable(self, splits: list[Split]) -> list[Split]:
        skips_packing = self.settings.dry_run and self.alias != "emr"  # which lists its uploads
        return splits if skips_packing else super()._made_reachable(splits)

    def _end_a_dry_run(self, more: Iterable[str] = ()) -> None:
        """If this is one, prints the tasks of each step, and `more`."""
        if self.settings.dry_run:
            lines = [*map(self._tasks_of, self.steps_left), *more]
            self.job.stdout.write("".join(f"{line}\n" for line in lines).encode(errors="replace"))
            self.job.stdout.flush()
            raise DryRunIsOver

    def _tasks_of(self, step_num: int) -> str:
        step = self._get_step(step_num)
        if step["type"] != "streaming":
            return f"Step {step_num + 1}: a {step['type']} step, which chooses its own tasks"
        planned = len(self.join_plans.get(step_num, ())) + (not step_num) * len(self.mapper_splits)
        mappers = [f"{planned:,} on input files"] * bool(planned)
        mappers += [f"those for the output of step {step_num}"] * bool(step_num)
        reducers = self._jobconf_for_step(step_num).get(REDUCES, "the cluster's number")
        reducers = reducers if "reducer" in step else "none"
        mapped = " and ".join(mappers) or "the cluster's number"
        return f"Step {step_num + 1}: map tasks: {mapped}; reduce tasks: {reducers}"

    def _is_on_this_machine(self) -> bool:
        return False

    def _is_one_task(self) -> bool:
        """Whether the whole run is a single mapper."""
        has_one_mapper = len(self.mapper_splits) == len(self.steps) == 1
        return has_one_mapper and "reducer" not in self._get_step(0)

    def _brings_packages(self) -> bool:
        is_named = self._opts["python_bin"] or self._opts["task_python_bin"]
        return not (is_named or self._is_on_this_machine())

    @cached_property
    def _shipment(self) -> Shipment:
        files = self.input.every_file()
        names = [name for file in files for name in file.members or [file.name]]
        scratch = self._scratch.location
        cluster = store_for(scratch, self.account).canonical(scratch).rpartition("/")[0]
        return Shipment(type(self.job), names, cluster, self._get_local_tmp_dir())

    def _bring_packages(self) -> None:
        """Call it once the scratch folder exists."""
        if self._brings_packages():
            for nodes in self._shipment.platforms:
                self._packages |= self._scratch.kept(self._shipment.archives(nodes))

    def _with_fitting_packages(self, run: Callable[[], None], forget: Callable[[], None]) -> None:
        """Runs a step, and runs it again if it failed only for want of packages for its nodes."""
        while True:
            try:
                return run()
            except JobFailed:
                if not (self._packages and self._shipment.learns_from(self.task_logs())):
                    raise
            forget()
            self._bring_packages()

    def _combines_groups(self, step_num: int) -> bool:
        """Whether the step's mapper may hand its combiner groups, which are quicker than lines."""
        has_combiner = "combiner" in self._get_step(step_num)
        return has_combiner and may_shuffle_pairs(self.job, self.steps[step_num], step_num)

    def _spark_package_settings(self) -> dict[str, str]:
        """Spark's own Python processes take the packages for the kind of node that was met last."""
        newest = next(reversed(self._packages), "").rpartition("-")[0]
        path = ":".join(name for name in self._packages if name.startswith(f"{newest}-"))
        names = ("spark.executorEnv.PYTHONPATH", "spark.yarn.appMasterEnv.PYTHONPATH")
        return dict.fromkeys(names, path) if path else {}

    def _package_archives(self) -> list[str]:
        """As Hadoop's `-archives` and Spark's `--archives` take them."""
        return [f"{location}#{name}" for name, location in self._packages.items()]

    def _jobconf_for_step(self, step_num: int) -> dict[str, Any]:
        jobconf = super()._jobconf_for_step(step_num)
        if self._packages and self._step_type_uses_pyspark(self._get_step(step_num)["type"]):
            archives = {"spark.archives": ",".join(self._package_archives())}
            return self._spark_package_settings() | archives | jobconf
        return jobconf

    def _spark_cmdenv(self, step_num: int) -> dict[str, str]:
        is_here = self._brings_packages() and self._spark_deploy_mode() != "cluster"
        driver = {"PYSPARK_DRIVER_PYTHON": sys.executable} if is_here else {}
        return driver | dict(super()._spark_cmdenv(step_num))
