"""`-r emr`: runs a job's steps on a cluster of its own, or on one that is there already."""

import gzip
import io
import logging
import os
import shlex
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from mrjob.emr import EMRJobRunner

from mrjobs.emr import nodes, secrecy, steps
from mrjobs.emr.logs import StepLogs, explain_failure
from mrjobs.emr.merge import MergedOnCluster, merge_step
from mrjobs.emr.placement import UNKNOWN_BUCKET, Placement, check_options
from mrjobs.emr.settings import Json
from mrjobs.emr.submission import Submission
from mrjobs.errors import UserError
from mrjobs.inputs.listing import find_files
from mrjobs.inputs.plan import Split
from mrjobs.interrupts import with_time_to_stop
from mrjobs.kit.failures import JobFailed
from mrjobs.kit.output import TSV, merged_format
from mrjobs.runners.hadoop.streaming import StreamingRunner
from mrjobs.runners.scratch import Scratch
from mrjobs.storage import aws
from mrjobs.storage.account import Account
from mrjobs.storage.locations import is_uri

log = logging.getLogger(__name__)


class EMRRunner(StreamingRunner, EMRJobRunner):
    """Runs a job on EMR. Nothing on AWS is called until the run starts."""

    LOGS_TAKE_MINUTES = True

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._opts["cloud_tmp_dir"] = self._own_tmp_dir
        if self.settings.no_sign_request:
            raise UserError("nodes sign with their own role. Leave out --no-sign-request.")
        check_options(self._opts, self._default_opts())
        self._cluster_id = None  # mrjob would end any cluster that it knows, even a shared one.
        self.account: Account = Account(self._opts["region"])
        self._scratch = Scratch(UNKNOWN_BUCKET)  # until the job is placed
        self._submission: Submission | None = None
        self._input_files: dict[str, str] = {}  # Local paths by URI.
        self._is_computed = False

    def run(self) -> None:
        with aws.explained("run the job on EMR"):
            self._refuse_secret_settings()
            super().run()

    def remarks(self) -> list[str]:
        return super().remarks() + (self._submission.bill() if self._submission else [])

    def _run(self) -> None:
        self._add_code()
        uploads = self._gather_uploads()
        first = [self._fetch_libjars_step()] if self._master_node_setup_script_path else []
        requests = [*first, *map(self._build_step, self.steps_left)]
        # The launcher writes any other format itself, from the parts.
        if self.settings.merge_to and merged_format(self.settings) == (TSV, ""):
            merged = f"{self._scratch.location}/merged/"
            requests.append(merge_step(f"{self._job_key}: merge", self._output_dir, merged))
            outputs, file = self.publisher.outputs, self.settings.merge_to
            outputs[file] = MergedOnCluster(outputs[file], merged)
        launch = {}
        if not self._placement.shared:
            scripts = [self._upload_mgr.uri(str(script)) for script in nodes.SCRIPTS]
            launch = self._placement.complete(self._cluster_kwargs(), scripts)
        submission = Submission(self.account, self._placement, launch, requests)
        secrecy.refuse_secrets_in_uploads(self.account, uploads.values())
        self._end_a_dry_run(_plan(self._placement.plan(launch), requests, uploads))

        log.info("Uploading %d files to %s", len(uploads), self._scratch.location)
        self._scratch.upload(uploads)
        self._restore_checkpoint()
        self._submission = submission
        with with_time_to_stop():
            try:
                submission.start()
                log.info("If this process is lost, the job goes on, into %s", self._output_dir)
                self._follow(submission, [*[None] * len(first), *self.steps_left])
            except JobFailed:
                for line in submission.bill():
                    log.info("%s", line)
                raise
            finally:
                submission.stop()

    def _follow(self, submission: Submission, numbers: list[int | None]) -> None:
        """Counters come minutes after a step's end, so only a checkpoint waits for them then."""
        ended, unread = submission.follow(), []
        for number, step in zip(numbers, ended, strict=False):
            if number is not None:
                unread.append((number, StepLogs(step)))
            if step.state != "COMPLETED":
                submission.stop()
                cause = explain_failure(step)
                self._records += [logs.record(number) for number, logs in unread]
                raise JobFailed(cause, number)
            if number is not None and self.settings.checkpoint:
                self._finish_step(*unread.pop())
        self._is_computed = True
        list(ended)  # The merge step, which the launcher can do without.
        for number, logs in unread:
            self._finish_step(number, logs)

    def _finish_step(self, number: int, logs: StepLogs) -> None:
        self._records.append(logs.wait().record(number))
        if self.is_planned and number == 0 and not self._records[0].counters:
            raise UserError(
                f"The job ran, but {logs.folder} holds no counters, so nothing "
                "shows that all input was read. Check that the nodes may write there."
            )
        self._step_finished(number)

    def _refuse_secret_settings(self) -> None:
        pairs = [*self._opts["cmdenv"].items(), *self._opts["jobconf"].items()]
        settings = [f"{name}={value}" for name, value in pairs]
        settings += map(str, [*self._opts["bootstrap"], *self._opts["setup"]])
        for name in self.job._kit_passed_on():
            settings.append(f"--{name.replace('_', '-')}={getattr(self.job.options, name) or ''}")
        secrecy.refuse_secrets_in_arguments(self.account, settings)

    # Where the job's files go

    def _place(self, inputs: list[str]) -> None:
        """Find the cluster and the bucket, and open the way to the buckets that the job names."""
        opts, fleets = self._opts, self._opts["instance_fleets"]
        asked = (
            {"InstanceFleets": fleets} if fleets else {"InstanceGroups": self._instance_groups()}
        )
        instances = self._add_extra_cluster_params({"Instances": asked})["Instances"]
        self._placement = Placement(self.account, opts, instances)
        named = [*self._working_dir_mgr.paths(), *self._bootstrap_dir_mgr.paths(), *inputs]
        named += [*opts["libjars"], *(action["path"] for action in self._bootstrap_actions())]
        named += [step.get(key) for step in self._get_steps() for key in ("jar", "script")]
        written = [opts["cloud_tmp_dir"], opts["cloud_log_dir"], self._step_output_dir]
        temporary, logs = self._placement.open(
            _buckets(named), _buckets(written), self.settings.dry_run
        )
        opts["cloud_log_dir"] = opts["cloud_log_dir"] or logs
        folder = temporary + self._job_key
        self._scratch = Scratch(folder, self.account)
        self._upload_mgr, self._output_dir = self._scratch.files, f"{folder}/output/"

    def get_cluster_id(self) -> str | None:
        return self._submission.cluster_id if self._submission else None

    def _default_step_output_dir(self) -> str:
        # Not HDFS, where it would stay behind on a cluster that lives on.
        return f"{self._scratch.location}/step-output"

    def _refuse_used_step_output(self) -> None:
        if aws.is_s3_uri(self._step_output_dir or ""):  # The cluster's HDFS is out of our reach.
            super()._refuse_used_step_output()

    def _write_plan(self, files: list[Split]) -> list[str]:
        joined = [file for some in self.input.joined.values() for file in some]
        self._place([file.location for file in [*files, *joined]])
        with ThreadPoolExecutor(8) as pool:
            return super()._write_plan(list(pool.map(self._without_secret, files)))

    def _made_reachable(self, splits: list[Split]) -> list[Split]:
        return super()._made_reachable(list(map(self._without_secret, splits)))

    def _without_secret(self, file: Split) -> Split:
        return secrecy.without_secret(file, self._get_local_tmp_dir(), self.settings.dry_run)

    def _check_input_paths(self) -> None:
        """Listing the input checks it."""

    def _add_input_files_for_upload(self) -> None:
        """All go into one folder: naming each would soon pass EMR's limit on a step's length."""
        paths = self._get_input_paths()
        if not self.is_planned:
            self._place(paths)
            local = [path for path in paths if not is_uri(path)]
            files = find_files(local, self._stdin, self._get_local_tmp_dir()) if local else []
            paths = [file.location for file in files]
        for number, path in enumerate(paths):
            name = nodes.safe_name(os.path.basename(path))
            self._input_files[f"{self._scratch.location}/input/{number:05}-{name}"] = path

    def _first_input_uris(self) -> list[str]:
        remote = [path for path in self._get_input_paths() if is_uri(path)]
        local = [f"{self._scratch.location}/input/"] * bool(self._input_files)
        return remote + local

    def _gather_uploads(self) -> dict[str, str]:
        self._create_setup_wrapper_scripts()
        self._add_master_node_setup_files_for_upload()
        self._add_job_files_for_upload()
        if not self._placement.shared:
            self._add_bootstrap_files_for_upload()
            for script in nodes.SCRIPTS:
                self._upload_mgr.add(str(script))
        # That JAR is on the primary node.
        uploads = {u: at for u, at in self._scratch.uploads().items() if at != steps.COMMAND_RUNNER}
        return uploads | self._working_folder.uploads() | self._input_files | self._own_packages()

    def _own_packages(self) -> dict[str, str]:
        """Archives of what the job needs beyond what the bootstrap action has installed."""
        uploads = {}
        if self._task_python_bin() == [nodes.PYTHON]:
            for platform in nodes.platforms(self._placement.instance_types()):
                for name, path in self._shipment.archives(platform, nodes.installed()).items():
                    self._packages[name] = f"{self._scratch.location}/packages/{path.name}"
                    uploads[self._packages[name]] = str(path)
                    with io.BufferedReader(gzip.open(path)) as contents:
                        secrecy.refuse_secrets_in_file(self.account, contents, "A package")
        return uploads

    def _cleanup_logs(self) -> None:
        """The stack's bucket expires them."""

    def _cleanup_cloud_tmp(self) -> None:
        if self._is_computed and self.result is None:
            log.warning("What the cluster computed is kept in %s", self._output_dir)
        elif not (self._submission and self._submission.may_be_running):
            self._scratch.remove()

    # What mrjob asks as it builds the requests

    @classmethod
    def _default_opts(cls) -> dict[str, Any]:
        return {**super()._default_opts(), "region": None, "add_steps_in_batch": True}

    def _fix_opt(self, opt_key: str, opt_value: Any, source: str) -> Any:
        if opt_key == "region":
            return opt_value or None  # mrjob would take us-west-2.
        if opt_key == "release_label" and opt_value:
            return nodes.checked_release(str(opt_value))
        return super()._fix_opt(opt_key, opt_value, source)

    def _obfuscate_opt(self, opt_key: str, opt_value: Any) -> Any:
        """For the settings that -v prints."""
        if opt_key in ("cmdenv", "jobconf"):
            return dict.fromkeys(opt_value, "...")
        return super()._obfuscate_opt(opt_key, opt_value)

    def _fix_s3_tmp_and_log_uri_opts(self) -> None:
        """mrjob would look through the user's buckets here."""
        for name in ("cloud_tmp_dir", "cloud_log_dir"):
            if self._opts[name]:
                self._opts[name] = self._check_and_fix_s3_dir(self._opts[name])
        self._own_tmp_dir: str | None = self._opts["cloud_tmp_dir"]
        self._opts["cloud_tmp_dir"] = self._own_tmp_dir or UNKNOWN_BUCKET

    def _bootstrap_python(self) -> list[list[str]]:
        return []

    def get_image_version(self) -> str:
        return str(self._opts["release_label"]).removeprefix("emr-")

    def _instance_type(self, role: str) -> str:
        # mrjob leaves the primary node on a type that some regions lack.
        own = self._opts[f"{role.lower()}_instance_type"]
        return str(own or self._opts["instance_type"] or nodes.INSTANCE_TYPE).lower()

    def _instance_profile(self) -> str:
        return self._opts["iam_instance_profile"] or self._placement.stack_output("NodeProfile")

    def _service_role(self) -> str:
        return self._opts["iam_service_role"] or self._placement.stack_output("ServiceRole")

    def _cmdenv(self) -> dict[str, str]:
        # A node's role gives credentials, but no region.
        return {"AWS_DEFAULT_REGION": self.account.region, **super()._cmdenv()}

    def _cluster_settings(self) -> dict[str, str]:
        return self._placement.hadoop_settings()

    def _action_on_failure(self) -> str:
        # CANCEL_AND_WAIT would cancel other people's pending steps too.
        return "CONTINUE" if self._placement.shared else "TERMINATE_CLUSTER"

    def _upload_uri_or_remote_path(self, path: str) -> str:
        is_there = path == steps.COMMAND_RUNNER
        return path if is_there else str(super()._upload_uri_or_remote_path(path))

    def _fetch_libjars_step(self) -> Json:
        """mrjob's own needs a JAR in a bucket of Amazon's, which the nodes may not read."""
        script = self._upload_mgr.uri(self._master_node_setup_script_path)
        command = ["bash", "-c", 'aws s3 cp "$0" setup.sh && bash -e setup.sh', script]
        step = steps.command_step(f"{self._job_key}: fetch libjars", command)
        return {**step, "ActionOnFailure": self._action_on_failure()}


def _plan(placement: list[str], requests: list[Json], uploads: dict[str, str]) -> Iterator[str]:
    """What a dry run prints."""
    yield from [*placement, "Steps:"]
    for request in requests:
        program = request["HadoopJarStep"]
        yield f"  {request['Name']} (on failure: {request['ActionOnFailure']})"
        yield f"    {shlex.join([program['Jar'], *program['Args']])}"
    yield "Uploads, in bytes:"
    for uri, source in sorted(uploads.items()):
        yield f"{'' if is_uri(source) else f'{os.path.getsize(source):,}':>15}  {uri}"


def _buckets(locations: list[str | None]) -> set[str]:
    return {aws.split_s3_uri(uri)[0] for uri in locations if uri and aws.is_s3_uri(uri)}
