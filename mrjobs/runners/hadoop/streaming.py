"""What Hadoop Streaming must be told, on Hadoop or EMR, to give the output of a local run."""

import re
from typing import Any

from mrjobs.errors import UserError
from mrjobs.inputs.tally import PASSED_OVER, UNREADABLE
from mrjobs.kit.steps import Shuffle, shuffle_of
from mrjobs.kit.task.relay import GROUPS
from mrjobs.kit.task.tasklog import NAMES_ARE_CUT, Counters, TaskLog
from mrjobs.runners import memory
from mrjobs.runners.cluster import ClusterRunner
from mrjobs.runners.hadoop.logs import StepRecord
from mrjobs.runners.shipping import plain_name

_STAGES = ("mapper", "combiner", "reducer")
_CORE_LIMITS = ("yarn.scheduler.maximum-allocation-vcores", "yarn.nodemanager.resource.cpu-vcores")
_WHOLE_LINES = "keyonlytext"
_NEEDED_TO_START_PYTHON = ("PATH", "LD_LIBRARY_PATH", "PYTHONHOME")
_ALTERED_BY_STREAMING = re.compile(r"\s|\$\{|^$")


class StreamingRunner(ClusterRunner):
    """Overrides the parts from which mrjob's two runners build a streaming command."""

    LOGS_TAKE_MINUTES = False

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._records: list[StepRecord] = []

    def _add_code(self) -> None:
        """Call it once the steps and the tasks' arguments are settled."""
        on_command_line = self._command_line_environment()
        environment = {n: str(v) for n, v in self._cmdenv().items() if n not in on_command_line}
        stages = [[stage for stage in _STAGES if stage in step] for step in self._get_steps()]
        for number in filter(self._combines_groups, range(len(stages))):
            stages[number].append(GROUPS)
        shipped = [*map(self._working_dir_mgr.name_to_path, ("file", "archive"))]
        aliases = {name: plain_name(name) for names in shipped for name in names}
        self._working_folder.add_code(
            links={name: alias for name, alias in aliases.items() if alias != name},
            environment=environment | {NAMES_ARE_CUT: "1"},
            relay=stages if self._is_relayed() else None,
            sort_values=bool(self._sort_values),
        )

    def get_hadoop_version(self) -> str:
        # mrjob would ask the cluster, only to choose between the names of Hadoop 1 and later ones.
        return "3"

    def _cluster_settings(self) -> dict[str, str]:
        """Hadoop's properties as the cluster has them, as far as they are known."""
        raise NotImplementedError

    def counters(self) -> list[Counters]:
        return super().counters() + [record.named_counters() for record in self._records]

    def task_logs(self) -> list[TaskLog]:
        """The tasks' logs. They are slow to come, so only those that will be shown are fetched."""
        wants_all = self.wants_logs or self.settings.verbose or self.settings.report
        is_over = self.result is not None or any(record.failed for record in self._records)
        for record in self._records:
            if record.failed or (wants_all and is_over) or self._explains_result(record):
                record.fetch_logs()
        return super().task_logs() + [log for record in self._records for log in record.logs or ()]

    def _explains_result(self, record: StepRecord) -> bool:
        """Only the first step reads input, and has examples of what it skipped."""
        if self.checkpoint and not record.number and UNREADABLE in record.counters:
            return True  # a resumed run shows them too
        if self.result is None or record.number:
            return False
        is_empty = not any(part.size for part in self.result)
        passed_over = PASSED_OVER in record.counters and not self.LOGS_TAKE_MINUTES
        return UNREADABLE in record.counters or (
            not self.settings.quiet and (is_empty or passed_over)
        )

    def _judge_input(self) -> None:
        try:
            super()._judge_input()
        except UserError:
            for record in self._records[:1]:
                record.fetch_logs()
            super()._judge_input()  # again, with examples

    def _is_relayed(self) -> bool:
        """Whether the relay can stand at both ends of every line that Hadoop carries."""
        steps = self._get_steps()
        jobconfs = [self._opts["jobconf"], *(step.get("jobconf") or {} for step in steps)]
        names = [name for jobconf in jobconfs for name in jobconf]
        return not (
            any(step["type"] != "streaming" for step in steps)
            or any(re.match(r"stream\.(.*field|(map|reduce)\.(in|out)put)", name) for name in names)
            or "-io" in (self._opts.get("hadoop_extra_args") or ())
        )

    def _command_line_environment(self) -> set[str]:
        """The rest travels in the job's file, where Hadoop neither alters nor displays it."""
        return {
            name
            for name, value in self._cmdenv().items()
            if (self._opts["setup"] or name in _NEEDED_TO_START_PYTHON)
            and not _ALTERED_BY_STREAMING.search(str(value))
        }

    def _hadoop_args_for_step(self, step_num: int) -> list[str]:
        arguments = list(super()._hadoop_args_for_step(step_num))
        on_command_line = self._command_line_environment()
        for name, value in self._cmdenv().items():
            if name not in on_command_line:
                index = arguments.index(f"{name}={value}")
                del arguments[index - 1 : index + 1]
        return arguments

    def _hadoop_streaming_commands(self, step_num: int) -> tuple[str, str | None, str | None]:
        mapper, combiner, reducer = super()._hadoop_streaming_commands(step_num)
        if not self._is_relayed():
            return mapper, combiner, reducer
        from mrjob.bin import _hadoop_cmd_line

        # The relay runs the combiner, once. Hadoop would start it for each spill and reducer.
        return _hadoop_cmd_line(self._script_args_for_step(step_num, "mapper")), None, reducer

    def _sort_values_jobconf(self) -> dict[str, Any]:
        if not self._sort_values:
            return {}
        # mrjob makes a key of two fields, and reducers then get a stray tab after them.
        formats = ("stream.map.output", "stream.reduce.input", "stream.reduce.output")
        partitioning = {"mapreduce.partition.keypartitioner.options": "-k1,1"}
        return partitioning | dict.fromkeys(formats, _WHOLE_LINES)

    def _jobconf_for_step(self, step_num: int) -> dict[str, Any]:
        jobconf, step = super()._jobconf_for_step(step_num), self._get_step(step_num)
        if step["type"] != "streaming":
            return jobconf
        is_last = step_num == self._num_steps() - 1
        jobconf |= memory.for_streaming(jobconf, self._cluster_settings(), self.settings.memory)
        jobconf.setdefault("mapreduce.job.name", f"{self._job_key}.step{step_num + 1}")
        if (self.is_planned and step_num == 0) or step_num in self.join_plans:
            # The plan has made the splits, and Hadoop would cut the plan files again.
            jobconf["mapreduce.job.maps"] = 1
        elif step_num:  # Hadoop's default of 2 would cut even a tiny file in half
            jobconf.setdefault("mapreduce.job.maps", 1)
        if self._is_one_task() and shuffle_of(self.steps[0]) is Shuffle.FRAMES:
            # No more than two, because YARN ends a job that asks for more than any node has.
            has_two = "1" not in map(self._cluster_settings().get, _CORE_LIMITS)
            jobconf.setdefault("mapreduce.map.cpu.vcores", 2 if has_two else 1)
        if is_last:  # whatever the cluster's default is
            jobconf.setdefault("mapreduce.output.fileoutputformat.compress", "false")
        # Otherwise a line of output that has no tab gains one.
        output = "stream.reduce.output" if "reducer" in step else "stream.map.output"
        if is_last and self._hadoop_output_format:  # it takes a key and a value
            if jobconf.get(output) == _WHOLE_LINES:
                del jobconf[output]
        elif self._is_relayed() or "combiner" not in step:  # Hadoop reads a combiner as a reducer
            jobconf.setdefault(output, _WHOLE_LINES)
        return jobconf

    def _step_input_uris(self, step_num: int) -> list[str]:
        uris = super()._step_input_uris(step_num) if step_num else self._first_input_uris()
        return [*uris, *_in_brief(self.join_plans.get(step_num, []))]

    def _first_input_uris(self) -> list[str]:
        uris = list(super()._step_input_uris(0))
        return _in_brief(uris) if self.is_planned else uris

    def _dest_in_wd_mirror(self, path: str, name: str) -> str | None:
        return super()._dest_in_wd_mirror(path, plain_name(name))

    def _upload_args(self) -> list[str]:
        """As mrjob's, but under plain names. `task_entry` links the real ones to them."""
        arguments, names = [], self._working_dir_mgr
        for flag, kind in (("-files", "file"), ("-archives", "archive")):
            uris = self._package_archives() if kind == "archive" else []
            for name, path in sorted(names.name_to_path(kind).items()):
                stored = name if kind == "file" else names.name("archive_file", path)
                uris.append(f"{self._dest_in_wd_mirror(path, stored) or path}#{plain_name(name)}")
            arguments += [flag, ",".join(uris)] if uris else []
        return arguments


def _in_brief(plans: list[str]) -> list[str]:
    """A pattern for numbered files that are too many for a command line."""
    return plans if len(plans) <= 10 else [plans[0][:-5] + "[0-9]" * 5]
