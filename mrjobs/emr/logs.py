"""A step's logs on S3, and what they say: its output, its counters and why it failed."""

import gzip
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import parsedate_to_datetime
from fnmatch import fnmatch
from typing import Self

from mrjobs.emr import clusters, hardware, nodes, steps
from mrjobs.emr.clusters import Cluster
from mrjobs.emr.steps import Step
from mrjobs.errors import UserError
from mrjobs.runners.hadoop.logs import StepRecord, diagnosis
from mrjobs.storage import aws
from mrjobs.storage.account import Account, WaitedTooLong, wait_for
from mrjobs.storage.aws import split_s3_uri
from mrjobs.storage.s3 import S3Store
from mrjobs.storage.store import File

log = logging.getLogger(__name__)

# Each node copies its logs to S3 every five minutes, one file after another.
PATIENCE_SECONDS = 660.0
_COPY_SECONDS = 20
_LAST_CONTROLLER_LINE = re.compile(r"Step (succeeded|failed) with exitCode")
_TRACEBACK = "Traceback (most recent call last)"
_NOISE = ("reporter:", "mrjobs:note:", "+ ", "log4j:", "SLF4J:")
_LINES_SHOWN = 40


class StepLogs:
    """The logs of one step, as far as EMR has copied them to S3."""

    def __init__(self, step: Step) -> None:
        self._step, self._cluster, self._account = step, step.cluster, step.cluster.account
        if not self._cluster.log_folder:
            raise UserError(f"The cluster {self._cluster.id} keeps no logs on S3.")
        self.folder = f"{self._cluster.log_folder}steps/{step.id}/"

    def wait(self) -> Self:
        """Wait until the logs are whole, if the step has ended."""
        step = self._step
        if step.state in steps.UNFINISHED:
            log.warning("The step has not ended, so its logs are up to 5 minutes behind")
        elif step.began and not self._has_come(self._are_whole, "logs", PATIENCE_SECONDS):
            raise WaitedTooLong(
                f"The step is {step.state}, but its logs have not reached {self.folder}. "
                f"Try `mrjobs emr logs {step.id} --cluster {self._cluster.id}` later."
            )
        return self

    def _has_come(self, is_there: Callable[[], bool], what: str, patience: float) -> bool:
        """Wait for something that EMR copies to S3. Once the cluster has ended, no more comes."""

        def is_over() -> bool | None:
            return is_there() or self._cluster.latest().state in clusters.ENDED or None

        if is_over():
            return True
        log.info("Waiting for EMR to copy the %s to S3, which it does every 5 minutes", what)
        with suppress(WaitedTooLong):
            return wait_for(is_over, f"the {what}", patience)
        return False

    def _are_whole(self) -> bool:
        # An empty log is never copied, so a missing stdout proves nothing. The controller log
        # always exists, and once its last copy has been there a while, so have the others.
        name, key = split_s3_uri(self.folder + "controller.gz")
        answer = self._account.client("s3").list_objects_v2(Bucket=name, Prefix=key)
        # S3's own clock, since ours may be wrong.
        now = parsedate_to_datetime(answer["ResponseMetadata"]["HTTPHeaders"]["date"][:29])
        copied = next((file["LastModified"] for file in answer.get("Contents", [])), now)
        if (now - copied).total_seconds() < _COPY_SECONDS:
            return False
        is_after_the_end = bool(self._step.ended and copied > self._step.ended)
        return is_after_the_end or any(map(_LAST_CONTROLLER_LINE.search, self.lines("controller")))

    def blocks(self, name: str) -> Iterator[bytes]:
        """The bytes of stdout, stderr, syslog or controller."""
        for file in _open(self._account, self.folder, name):
            yield from iter(file.read1, b"")

    def lines(self, *names: str) -> Iterator[str]:
        return _lines(self._account, self.folder, *names)

    def record(self, number: int = 0) -> StepRecord:
        """What Hadoop's client has said so far. `number` is the step's within its job."""
        is_failed = self._step.state == "FAILED"
        record = StepRecord(number, lambda: self.task_logs().values(), is_failed)
        for line in self.lines("syslog", "stderr"):
            record.read(line.rstrip())  # Some of Hadoop's groups end in a space.
        return record

    def _containers(self, record: StepRecord) -> list[str]:
        """The log folder of each task attempt whose standard error has reached S3."""
        store = S3Store(self._account)
        return [
            file.location.removesuffix("stderr.gz")
            for application in record.applications
            for file in store.list(f"{self._cluster.log_folder}containers/{application}/")
            # The first container runs the application's master, and no task.
            if re.search(r"/container_\w+(?<!_000001)/stderr\.gz$", file.location)
        ]

    def task_logs(self) -> dict[str, str]:
        """The standard error of each task attempt, by the name of its container.

        Core nodes copy their logs on a clock of their own, so this waits a while for them.
        """
        with aws.explained("read the tasks' logs"), ThreadPoolExecutor(16) as pool:
            record = self.record()
            job = Counter(record.counters.get("Job Counters", {}))
            launched = job["Launched map tasks"] + job["Launched reduce tasks"]
            killed = job["Killed map tasks"] + job["Killed reduce tasks"]
            expected = max(launched - killed, len(record.failed_attempts))
            patience = PATIENCE_SECONDS / 2
            self._has_come(lambda: len(self._containers(record)) >= expected, "task logs", patience)
            folders = self._containers(record)
            texts = pool.map(lambda f: "\n".join(_lines(self._account, f, "stderr")), folders)
            return {f.split("/")[-2]: f"{text}\n" for f, text in zip(folders, texts, strict=True)}

    def cause(self) -> str:
        """The most telling lines about a failure: a task's traceback, or the step's last words."""
        errors = [line for line in self.lines("syslog") if re.search(r" (ERROR|FATAL) ", line)]
        last_words = [*errors, *self.lines("stderr")]
        if not self.record().failed_attempts:
            return _tail(last_words)
        said: list[str] = []
        for text in self.task_logs().values():
            lines = [line for line in text.splitlines() if not line.startswith(_NOISE)]
            if _TRACEBACK in text or any(line.startswith("error: ") for line in lines):
                return _tail(lines)
            said = said or lines
        # Hadoop's own diagnosis, such as a task's use of too much memory, follows its verdict.
        syslog = "\n".join(self.lines("syslog"))
        verdict = syslog.partition("Status : FAILED")[2].splitlines()[1:4]
        why = diagnosis(syslog) or "\n".join(line for line in verdict if line[:4] != "\tat ")
        return _tail([*said[-10:], why, *last_words[-10:]])


def _tail(lines: list[str]) -> str:
    return "\n".join([line for line in lines if line.strip()][-_LINES_SHOWN:])


def explain_failure(step: Step) -> str:
    """Why a step that has ended did not complete."""
    verb = "failed" if step.state == "FAILED" else f"was {step.state.lower()}"
    parts = [f"The step {step.name} ({step.id}) {verb}.", step.reason]
    if step.failure.get("Reason", "Unknown Error").rstrip(".") != "Unknown Error":
        parts += [step.failure["Reason"], step.failure.get("Message", "")]
    if step.state != "FAILED" and not (cluster := step.cluster.latest()).is_alive:
        parts.append(explain_end(cluster))
    elif step.state == "FAILED" and step.cluster.log_folder:
        logs = StepLogs(step)
        with suppress(WaitedTooLong):
            logs.wait()
        parts += [logs.cause(), f"Logs: {logs.folder}"]
    return "\n".join(filter(None, parts))


def explain_end(cluster: Cluster) -> str:
    """Why a cluster is not alive."""
    why = cluster.reason or cluster.state
    is_deployed = cluster.name == cluster.stack_name
    one_node = nodes.ONE_DEPLOYED_NODE if is_deployed else nodes.ONE_NODE_FOR_A_JOB
    parts = [f"The cluster {cluster.id} ended: {why}", hardware.quota_advice(why, one_node)]
    # Such as "On the master instance (i-0abc), bootstrap action 3 returned a non-zero return code".
    action = re.search(r"bootstrap action (\d+)", why)
    if action and cluster.log_folder:
        cluster.wait_until(clusters.ENDED)
        for node in re.findall(r"\bi-\w+", why):
            folder = f"{cluster.log_folder}node/{node}/bootstrap-actions/{action[1]}/"
            outputs = (list(_lines(cluster.account, folder, name)) for name in ("stderr", "stdout"))
            if said := next(filter(None, outputs), None):
                parts += [_tail(said), f"Logs: {folder}"]
                break
    return "\n".join(filter(None, parts))


def _open(account: Account, folder: str, name: str) -> Iterator[gzip.GzipFile]:
    """A log's files in order. Each hour of a long step is set aside as NAME.DATE.gz."""
    files = [f for f in S3Store(account).list(folder) if fnmatch(f.name, f"{name}.*gz")]
    for stored in sorted(files, key=lambda file: (file.name == f"{name}.gz", file.name)):
        # Without its ETag, since EMR replaces a log that is still growing.
        with File(stored.location).open(account) as packed, gzip.open(packed) as file:
            yield file


def _lines(account: Account, folder: str, *names: str) -> Iterator[str]:
    for file in (file for name in names for file in _open(account, folder, name)):
        yield from (line.decode(errors="replace").rstrip("\r\n") for line in file)
