"""What every runner does around its steps: plan the input, judge it, publish the result."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from mrjob.runner import MRJobRunner

from mrjobs.errors import UserError
from mrjobs.formats.table.result import RESULT_HOLDS
from mrjobs.inputs import plan
from mrjobs.inputs.plan import Split
from mrjobs.kit.frames.plan import PLAN_FILE, Tiny, Transport
from mrjobs.kit.job import Job
from mrjobs.kit.output import TSV, WRITTEN, columns_noted
from mrjobs.kit.steps import (
    Shuffle,
    StreamStep,
    describe_steps,
    reads_a_plan,
    shuffle_of,
    steps_to_run,
)
from mrjobs.kit.stock import StepFailedException
from mrjobs.kit.summary import Summary, cause_in
from mrjobs.kit.task.tasklog import Counters, TaskLog, add_counters
from mrjobs.masking import secrets_in, secrets_in_json
from mrjobs.runners.configuration import check_long_run, conf_paths, reading_settings, task_count
from mrjobs.runners.janitor import Janitor
from mrjobs.runners.planning import Input, write_plan
from mrjobs.runners.publishing import Publisher
from mrjobs.runners.result_formats import Result, hand_over
from mrjobs.runners.second_outputs import Written
from mrjobs.runners.shipping import plain_name
from mrjobs.runners.working_folder import WorkingFolder
from mrjobs.storage import outputs, s3_options
from mrjobs.storage.account import Account
from mrjobs.storage.local import saved
from mrjobs.storage.store import File, store_for

if TYPE_CHECKING:
    from mrjobs.runners.checkpoint import Checkpoint
    from mrjobs.runners.frames import FramePlanner
    from mrjobs.runners.scratch import Scratch

REDUCES = "mapreduce.job.reduces"

_BYTES_PER_MAPPER = 256 << 20
_MAPPERS_PER_REDUCER = 4


class JobRunner(MRJobRunner):
    """What our runners share. List it first: `class HadoopRunner(JobRunner, HadoopJobRunner)`."""

    # Below this, a range of a file is not worth a task.
    SMALLEST_SPLIT = 32 << 20
    DRY_RUNS = False
    READS_IN_PLACE = False  # tasks see the launcher's own disk

    account: Account | None = None  # in place of the environment's
    _scratch: "Scratch"  # of a runner whose tasks do not read in place

    def __init__(self, job: Job, **kwargs: Any) -> None:
        if job._kit_settings.dry_run and not self.DRY_RUNS:
            raise UserError(
                "--dry-run is for -r hadoop, spark or emr. Leave it out to run the job."
            )
        s3_options.use(job._kit_settings)
        self.job, self.settings = job, job._kit_settings
        self.wants_logs = job._kit_after_run is not None  # even where fetching them is slow
        self.steps = steps_to_run(job)  # frame steps are cut anew once the input is known
        self.steps_left = range(len(self.steps))
        self.is_planned = reads_a_plan(job)
        self.destination: str | None = kwargs.pop("output_dir", None)
        self.result: list[File] | None = None  # the part files, after a successful run
        self.mapper_splits: list[list[Split]] = []  # what each first mapper reads
        self.join_plans: dict[int, list[str]] = {}  # by step: more input, for a shuffled join
        self.sized_reducers: dict[int, int] = {}  # by step, where the data has settled them
        self.input = Input(job)
        self.table: Result | None = None  # the same result, to be read in any format
        self._columns: dict[str, str] | None = None
        self._batches: str | None = None
        self._routes: dict[int, Any] = {}  # by step: how its rows are addressed to its reducers
        self.publisher = Publisher(job, self.destination, kwargs.get("step_output_dir"))
        self._has_second_outputs = bool(self.publisher.second_outputs)
        self.checkpoint: Checkpoint | None = None
        self._logs: list[TaskLog] = []
        self._steps_begun = 0  # if their counters are to be added up from `_logs`
        self._janitor: Any = None
        kwargs["conf_paths"] = conf_paths(kwargs.get("conf_paths"))
        kwargs["steps"] = describe_steps(job)
        kind = "plan" if self.is_planned else "stream"
        kwargs["extra_args"] = [*(kwargs.get("extra_args") or ()), f"--kit-input={kind}"]
        self._config = job._kit_config()  # a bad one fails now, not in a task
        with reading_settings():
            super().__init__(**kwargs)
        self.publisher.refuse_scratch_inside(self._opts["local_tmp_dir"] or tempfile.gettempdir())
        self._working_folder = WorkingFolder(self, type(job))
        self._users_files = self._working_folder.users_files() if self.settings.checkpoint else {}

    def counters(self) -> list[Counters]:
        """The counters of each step that has begun, by group and then by name."""
        reused = [step.counters for step in self.checkpoint.reused] if self.checkpoint else []
        return reused + [
            add_counters(log.counters for log in self._logs if log.step == step and not log.failed)
            for step in range(len(reused), self._steps_begun)
        ]

    def task_logs(self) -> list[TaskLog]:
        """The log of each task attempt so far, in the order of steps."""
        return sorted(self._logs, key=lambda log: (log.step, log.stage == "reducer", log.number))

    def summary(self) -> Summary:
        return Summary(self.counters(), self.task_logs(), self.input.tally)

    def remarks(self) -> list[str]:
        """Sentences about a run that has succeeded, for the summary and the report."""
        summary = self.summary()
        remarks = [self.job.what_counted(summary)]
        if not self.table or self.table.is_empty():
            reason = self.job.why_empty(summary) or "the job gave no output for these records."
            remarks.append(f"The result is empty: {reason}")
        remarks += self.checkpoint.notes if self.checkpoint else ()
        remarks += [output.remark for output in self.publisher.second_outputs]
        return list(filter(None, remarks))

    def secrets(self) -> list[str]:
        """Values that must not be shown, from the options, the config files and the job."""
        opts = self._opts
        given = secrets_in(opts["cmdenv"], opts["jobconf"], vars(self.job.options))
        return given + secrets_in_json([self._config, opts.get("emr_configurations")])

    def run(self) -> None:
        settings = self.settings
        own_files = [self.job.mr_job_script(), settings.config, *(settings.url_list or ())]
        self.publisher.refuse_overlap([*self.input.locations, *own_files])
        report = None
        try:
            if settings.report and not settings.dry_run:
                from mrjobs.runners.report.page import Report

                report = Report(self.job, self.alias, self.input.names(), self.secrets())
            with ExitStack() as claims:
                self._run_and_publish(claims)
        except (Exception, KeyboardInterrupt) as error:
            if isinstance(error, KeyboardInterrupt):
                self.wants_logs = False  # nobody waits for them now
            if report:
                report.write_failure(error, self.summary)
            raise
        else:
            if report:
                report.write(self.summary(), self.remarks(), self.table)
        finally:
            if self.job._kit_after_run:
                self.job._kit_after_run(self)

    def _run_and_publish(self, claims: ExitStack) -> None:
        settings = self.settings
        stagings = self.publisher.claim(claims)
        removes = {"ALL", "TMP", "LOCAL_TMP"} & set(self._opts["cleanup_on_failure"])
        folder = self._get_local_tmp_dir()
        self._janitor = Janitor(folder if removes else None, stagings)
        if self.is_planned or settings.checkpoint:
            # A checkpoint needs the size and time of each file, which a quick listing guesses.
            is_quick = self.READS_IN_PLACE and not settings.checkpoint
            self.input.find(self._stdin, folder, is_quick)
            self.publisher.refuse_overlap(self.input.locations, self.input.every_file())
        splits = self.input.to_read() if self.is_planned else None
        has_frames = any(shuffle_of(step) is Shuffle.FRAMES for step in self.steps)
        frames = self._cut_frame_steps(splits) if has_frames else None
        check_long_run(self.job, len(self.steps))
        if settings.checkpoint:
            self._resume()
        if splits is not None:
            self._input_paths = self._write_plan(splits)
        if frames:
            self.join_plans = frames.write(self._working_folder.add(PLAN_FILE))
        if not self.READS_IN_PLACE:
            for step, paths in self.join_plans.items():
                self.join_plans[step] = list(map(self._scratch.shared, paths))
        if self._has_second_outputs:
            self._extra_args.append(f"--kit-written={self._written_folder()}")
        self._refuse_used_step_output()
        try:
            if self.steps_left:
                super().run()
        except StepFailedException as failure:
            raise cause_in(self.task_logs()) or failure from failure.__cause__
        self._judge_input()
        if self.checkpoint and not self.steps_left:
            parts = self.checkpoint.last_parts()
        else:
            parts = outputs.parts_in(self._output_dir)
        columns = self._columns or columns_noted(self.task_logs())
        self.table = Result(self.job, parts, columns, self.summary().group(RESULT_HOLDS))
        files = self._written_files() + (self.checkpoint.written() if self.checkpoint else [])
        files.sort(key=lambda file: file.name)
        written = Written(files, self.summary().group(WRITTEN), self.mapper_splits)
        self.result = self.publisher.publish(self.table, written, folder)

    def _written_folder(self) -> str:
        """Where tasks save the rows of second outputs."""
        shared = self._get_local_tmp_dir() if self.READS_IN_PLACE else self._scratch.location
        return f"{shared}/written"

    def _written_files(self) -> list[File]:
        folder = self._written_folder()
        return store_for(folder, self.account).list(folder) if self._has_second_outputs else []

    def _cut_frame_steps(self, splits: list[Split] | None) -> "FramePlanner":
        """Settles the MapReduce steps that frame steps make, and tells the tasks."""
        from mrjobs.runners.frames import FramePlanner  # it loads Polars

        frames, job = FramePlanner(self, splits, self.input.joined), self.job
        if self.frame_transport() != "text":
            self.settings = job._kit_settings = self.settings._replace(cuts=frames.cuts().encode())
            self._extra_args.append(f"--kit-cuts={self.settings.cuts}")
            self.steps, self._steps = steps_to_run(job), describe_steps(job)
            self.steps_left = range(len(self.steps))
        is_local = self.frame_transport() == "arrow"  # then a task checks, and forking stays safe
        schema = None if is_local else frames.check()
        self._routes = frames.route()
        self._columns, self._batches = hand_over(job, is_local, self.destination, schema)
        self._extra_args += [f"--kit-batches={self._batches}"] if self._batches else []
        return frames

    def cleanup(self, mode: list[str] | None = None) -> None:
        if self._janitor:
            self._janitor.end_tasks()
        try:
            super().cleanup(mode)
        finally:
            if self._janitor:
                self._janitor.dismiss()
                self._janitor = None

    def cat_output(self) -> Iterator[bytes]:
        if self.table is None:
            raise ValueError("Run the job before streaming output")
        chunks = self.table.chunks(format := self.settings.format or TSV)
        if not self.table.is_written_as(format):  # converted in full before any is printed
            chunks = saved(chunks, f"{self._get_local_tmp_dir()}/printed-result").chunks()
        yield from chunks

    def get_output_dir(self) -> str | None:
        made: str | None = super().get_output_dir()
        return made and (self.destination or made)

    def requested_reducers(self, step_num: int) -> int | None:
        """The number of reducers that the step, the job or the user asks for."""
        step = self.steps[step_num]
        if isinstance(step, StreamStep) and step.reducers:
            return step.reducers
        if step_num == len(self.steps) - 1 and self.settings.reducers:
            return self.settings.reducers
        return task_count(super()._jobconf_for_step(step_num), REDUCES, "mapred.reduce.tasks")

    def reducers(self, step_num: int) -> int | None:
        """A step's number of reducers, or None to let the runner choose. A last step gets one."""
        chosen = self.sized_reducers.get(step_num) or self.requested_reducers(step_num)
        return chosen or (1 if step_num == len(self.steps) - 1 else None)

    def frame_transport(self) -> Transport:
        return "lines"

    def sizes_frames(self) -> bool:
        """Whether frame steps get as many tasks as their data needs. If not, all are cut."""
        return False

    def keeps_steps(self) -> bool:
        """Whether the user has asked for the output of each step."""
        return bool(self.settings.checkpoint or self._step_output_dir)

    def tiny_frames(self) -> Tiny:
        return None

    def _jobconf_for_step(self, step_num: int) -> dict[str, Any]:
        jobconf = dict(super()._jobconf_for_step(step_num))
        if self.steps[step_num].description(step_num)["type"] == "streaming":
            jobconf.pop("mapred.reduce.tasks", None)
            jobconf.pop(REDUCES, None)
            if "reducer" in self._get_step(step_num):
                reducers = self.reducers(step_num) or self._usual_reducers()
                jobconf |= {REDUCES: reducers} if reducers else {}
        return jobconf

    def _usual_reducers(self) -> int | None:
        """None leaves it to the engine. One machine goes by the size of the shuffle."""
        is_known = self.is_planned and not self.READS_IN_PLACE
        return len(self.mapper_splits) // _MAPPERS_PER_REDUCER + 1 if is_known else None

    def _restore_checkpoint(self) -> None:
        """Call it before the first of `steps_left`, once the steps' folders can be written."""
        if self.checkpoint and self.steps_left.start:
            self.checkpoint.restore(self._step_folder(self.steps_left.start - 1))

    def _step_finished(self, step_num: int) -> None:
        """Call it as soon as a step has succeeded, and its counters are known."""
        if self.checkpoint:
            parts = outputs.parts_in(self._step_folder(step_num), self.account)
            parts += [f for f in self._written_files() if f.name.startswith(f"written-{step_num}-")]
            logs = [log for log in self.task_logs() if log.step == step_num]
            self.checkpoint.keep(step_num, parts, self.counters()[step_num], logs)
        if step_num == 0:
            self._judge_input()

    def _step_folder(self, step_num: int) -> str:
        is_last = step_num == len(self.steps) - 1
        return str(self._output_dir if is_last else self._intermediate_output_dir(step_num))

    def _mappers_for(self, weight: int) -> int:
        """How many map tasks suit this much input. See `plan.weight`."""
        return weight // _BYTES_PER_MAPPER + 1

    def _made_reachable(self, splits: list[Split]) -> list[Split]:
        """The splits of one map task, at locations that the task can open."""
        if self.READS_IN_PLACE:
            return splits
        return self._scratch.reachable(splits, f"{self._get_local_tmp_dir()}/input")

    def _resume(self) -> None:
        from mrjobs.runners import checkpoint, fingerprint

        now = fingerprint.of_job(self.job, self.alias, self._opts, self._users_files, self.account)
        now |= fingerprint.of_input(self.input, self._get_local_tmp_dir(), self.account)
        handovers = fingerprint.handovers(self.job, self._batches, self._routes)
        self.checkpoint = checkpoint.Checkpoint(self.settings, self.account, now, handovers)
        self._logs += self.checkpoint.logs()
        self.steps_left = self.steps_left[len(self.checkpoint.reused) :]
        if self.checkpoint.reused:
            self._judge_input()

    def _write_plan(self, files: list[Split]) -> list[str]:
        jobconf = super()._jobconf_for_step(0)
        has_one = self.settings.limit or getattr(self.steps[0], "has_one_mapper", False)
        asked = 1 if has_one else self.settings.mappers
        asked = asked or task_count(jobconf, "mapreduce.job.maps", "mapred.map.tasks")
        tasks = asked or self._mappers_for(sum(map(plan.weight, files)))
        self.mapper_splits = plan.divide(files, tasks, 1 if asked else self.SMALLEST_SPLIT)
        reachable = self.mapper_splits
        if not self.steps_left.start:  # or else the input has been read, and is not uploaded
            reachable = list(map(self._made_reachable, reachable))
        return write_plan(reachable, f"{self._get_local_tmp_dir()}/plan/plan")

    def _refuse_used_step_output(self) -> None:
        folder = self._step_output_dir
        if folder and store_for(folder, self.account).list(folder):
            raise UserError(f"{folder} is not empty. Choose another for steps.")

    def _judge_input(self) -> None:
        if self.is_planned:
            self.input.judge(self.summary())

    def _script_args_for_step(self, step_num: int, mrc: str, **more: Any) -> list[str]:
        command = super()._script_args_for_step(step_num, mrc, **more)
        return self._working_folder.through_entry_script(command, step_num, mrc)

    def _bootstrap_mrjob(self) -> bool:
        return False  # the code archive holds it

    def _make_unique_job_key(self, label: str | None = None, owner: str | None = None) -> str:
        return plain_name(super()._make_unique_job_key(label, owner))  # it names folders

    def _get_local_tmp_dir(self) -> str:
        # Others on the machine must not read what tasks put here.
        if not self._local_tmp_dir:
            self._local_tmp_dir: str = os.path.abspath(super()._get_local_tmp_dir())
            os.chmod(self._local_tmp_dir, 0o700)
        return self._local_tmp_dir
