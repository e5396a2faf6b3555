"""Builds, submits, follows and cancels steps."""

import logging
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from mrjobs.emr import clusters
from mrjobs.emr.clusters import Cluster, Snapshot
from mrjobs.emr.secrecy import refuse_secrets_in_arguments
from mrjobs.emr.settings import Json
from mrjobs.errors import UserError
from mrjobs.storage.account import Account, wait_for

log = logging.getLogger(__name__)

COMMAND_RUNNER = "command-runner.jar"
UNFINISHED = ["PENDING", "CANCEL_PENDING", "RUNNING"]
MOST_CHARACTERS = 10_240
_CLUSTERS_SEARCHED = 20
_CLEAN_UP = "Kill the YARN applications of"

# Cancelling a step ends its process on the primary node, and its YARN application runs on.
# The step's own logs there say what it started: Hadoop's words first, then Hive's.
_KILL_APPLICATIONS = (
    "cat /mnt/var/log/hadoop/steps/$1/s* "
    "| grep -aoE '(Submitted application|App id) application_[0-9_]+' "
    "| grep -oE 'application_[0-9_]+' | sort -u | xargs -r yarn application -kill"
)


class Step(Snapshot):
    def __init__(self, cluster: Cluster, details: Json) -> None:
        super().__init__(details, "StartDateTime")
        self.cluster = cluster


def jar_step(name: str, jar: str, arguments: list[str], main_class: str | None = None) -> Json:
    """A step whose failure leaves the cluster, and other people's steps on it, alone."""
    program = {"Jar": jar, "Args": arguments, **({"MainClass": main_class} if main_class else {})}
    return {"Name": name[:256], "ActionOnFailure": "CONTINUE", "HadoopJarStep": program}


def command_step(name: str, command: list[str]) -> Json:
    return jar_step(name, COMMAND_RUNNER, command)


def check(account: Account, step: Json) -> None:
    """Refuse what EMR would refuse, or should not be shown."""
    program = step["HadoopJarStep"]
    texts = [program["Jar"], program.get("MainClass", ""), *program.get("Args", [])]
    refuse_secrets_in_arguments(account, texts)
    if (length := sum(map(len, texts))) > MOST_CHARACTERS:
        raise UserError(
            f"A step's arguments have {length:,} characters, and EMR takes {MOST_CHARACTERS:,}. "
            "Pass long values in a file."
        )
    if found := re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]", "".join(texts)):
        raise UserError(f"EMR does not take the character {found[0]!r} in a step's arguments.")


def submit(cluster: Cluster, steps: list[Json]) -> list[str]:
    """Add the steps to the cluster, and give their IDs."""
    for step in steps:
        check(cluster.account, step)
    emr = cluster.account.client("emr")
    return emr.add_job_flow_steps(JobFlowId=cluster.id, Steps=steps)["StepIds"]


def describe(cluster: Cluster, step_id: str) -> Step:
    answer = cluster.account.client("emr").describe_step(ClusterId=cluster.id, StepId=step_id)
    return Step(cluster, answer["Step"])


def newest_first(cluster: Cluster, **wanted: list[str]) -> Iterator[Step]:
    return (Step(cluster, each) for each in cluster.listing("list_steps", "Steps", **wanted))


def unfinished(cluster: Cluster) -> list[Step]:
    return list(newest_first(cluster, StepStates=UNFINISHED))


def latest(cluster: Cluster) -> Step:
    """The newest step that a user asked for."""
    for step in newest_first(cluster):
        if not step.name.startswith(_CLEAN_UP):
            return step
    raise UserError(f"The cluster {cluster.id} has no steps.")


def locate(account: Account, step_id: str) -> Step:
    """Find a step by its ID alone. A job's own cluster has no name that a user would remember."""
    recent = clusters.listed(account, CreatedAfter=datetime.now(UTC) - timedelta(days=30))
    for cluster in recent[:_CLUSTERS_SEARCHED]:
        if step_id in (step.id for step in newest_first(cluster)):
            return describe(cluster.latest(), step_id)
    raise UserError(f"No recent cluster has a step {step_id}. Name its cluster with --cluster.")


def wait(cluster: Cluster, step_id: str) -> Step:
    """Wait for a step to end in any way, and report each change of its state."""
    reported = None

    def finished() -> Step | None:
        nonlocal reported
        step = describe(cluster, step_id)
        news = step.state.lower()
        if step.state == "PENDING":
            if (state := cluster.latest().state) in clusters.ENDED:
                return describe(cluster, step_id)
            news += f" (the cluster is {state.lower()})"
        if news != reported:
            log.info("%s (%s): %s", step.name, step_id, news)
            reported = news
        return None if step.state in UNFINISHED else step

    return wait_for(finished, f"the step {step_id}")


def cancel(cluster: Cluster, names_or_ids: list[str]) -> list[str]:
    """Cancel those of the steps that have not ended, and give their IDs. The cluster stays."""
    targets = [step.id for step in unfinished(cluster) if {step.id, step.name} & {*names_or_ids}]
    if not targets:
        return []
    answer = cluster.account.client("emr").cancel_steps(
        ClusterId=cluster.id, StepIds=targets, StepCancellationOption="TERMINATE_PROCESS"
    )
    failed = [info for info in answer.get("CancelStepsInfoList", []) if info["Status"] == "FAILED"]
    refusals = {info["StepId"]: info.get("Reason", "no reason given") for info in failed}
    after = [describe(cluster, step_id) for step_id in targets]
    for step in after:
        if step.began and step.id not in refusals:
            command = ["bash", "-c", _KILL_APPLICATIONS, "-", step.id]
            submit(cluster, [command_step(f"{_CLEAN_UP} {step.id}", command)])
    for step in after:
        if step.id in refusals and step.state in UNFINISHED:
            raise UserError(f"EMR did not cancel the step {step.id}: {refusals[step.id]}")
    return [step_id for step_id in targets if step_id not in refusals]
