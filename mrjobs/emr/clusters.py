"""Finds, describes and ends clusters."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from mrjobs.emr import nodes
from mrjobs.emr.settings import Json
from mrjobs.errors import UserError
from mrjobs.storage.account import Account, wait_for

READY = ["WAITING", "RUNNING"]
ALIVE = [*READY, "BOOTSTRAPPING", "STARTING"]
ENDED = ["TERMINATED", "TERMINATED_WITH_ERRORS"]


class Snapshot:
    """A cluster or a step, as EMR described it at one moment."""

    def __init__(self, details: Json, first_event: str) -> None:
        self.details, status = details, details["Status"]
        self.id, self.name, self.state = details["Id"], details["Name"], status["State"]
        self.reason: str = status.get("StateChangeReason", {}).get("Message") or ""
        self.failure: Json = status.get("FailureDetails", {})
        self.began = status["Timeline"].get(first_event)
        self.ended = status["Timeline"].get("EndDateTime")

    @property
    def seconds(self) -> int | None:
        """For how long it has run. None for a step that has not begun."""
        ended = self.ended or datetime.now(UTC)
        return max(0, round((ended - self.began).total_seconds())) if self.began else None


class Cluster(Snapshot):
    """One from a listing has only its name and state. `latest` gives the rest."""

    def __init__(self, account: Account, details: Json) -> None:
        super().__init__(details, "CreationDateTime")
        self.account, self.is_alive = account, self.state in ALIVE
        self.stack_name = nodes.stack_tag(details)
        self.key_name: str | None = details.get("Ec2InstanceAttributes", {}).get("Ec2KeyName")
        logs = details.get("LogUri", "").partition("://")[2].rstrip("/")
        self.log_folder = f"s3://{logs}/{self.id}/" if logs else ""

    def latest(self) -> "Cluster":
        return describe(self.account, self.id)

    def listing(self, operation: str, key: str, **request: Any) -> Iterator[Json]:
        """The items of one of EMR's listings about this cluster."""
        return self.account.listing("emr", operation, key, ClusterId=self.id, **request)

    def has_our_python(self) -> bool:
        actions = self.listing("list_bootstrap_actions", "BootstrapActions")
        return nodes.INSTALL_ACTION in (action["Name"] for action in actions)

    def is_ours(self) -> bool:
        """Whether mrjobs started it. One that runs on the user's own roles has no stack."""
        return bool(self.stack_name) or self.has_our_python()

    def end(self) -> None:
        self.account.client("emr").terminate_job_flows(JobFlowIds=[self.id])

    def wait_until(self, states: list[str]) -> "Cluster":
        """Wait until the cluster is in one of `states`, or has ended."""

        def arrived() -> Cluster | None:
            return now if (now := self.latest()).state in [*states, *ENDED] else None

        return wait_for(arrived, f"the cluster {self.id}")


def describe(account: Account, cluster_id: str) -> Cluster:
    return Cluster(account, account.client("emr").describe_cluster(ClusterId=cluster_id)["Cluster"])


def listed(account: Account, **wanted: object) -> list[Cluster]:
    """The clusters that meet these conditions of ListClusters, the newest first."""
    found = account.listing("emr", "list_clusters", "Clusters", **wanted)
    return sorted((Cluster(account, each) for each in found), key=lambda c: c.began, reverse=True)


def find(account: Account, name_or_id: str) -> Cluster | None:
    """The newest ready cluster of that name; failing that one that is starting, or has ended."""
    if re.fullmatch(r"j-[0-9A-Z]+", name_or_id):
        return describe(account, name_or_id)
    # The long history of ended clusters is read only if need be.
    for states in (ALIVE, ["TERMINATING", *ENDED]):
        if named := [c for c in listed(account, ClusterStates=states) if c.name == name_or_id]:
            return max(named, key=lambda cluster: cluster.state in READY).latest()
    return None


def require(account: Account, name_or_id: str, *, alive: bool = True) -> Cluster:
    """As `find`, but a missing cluster is an error, and with `alive` so is one that has ended."""
    cluster, deploy = find(account, name_or_id), "`mrjobs emr deploy`"
    if cluster is None:
        raise UserError(f"{account.region} has no cluster named {name_or_id}. {deploy} starts one.")
    if alive and not cluster.is_alive:
        why = cluster.reason or cluster.state
        raise UserError(f"The cluster {name_or_id} has ended ({why}). {deploy} brings it back.")
    return cluster


def billed(account: Account, stack_name: str | None = None) -> list[Cluster]:
    """The region's clusters that mrjobs started and that have not ended, or one stack's."""
    running = map(Cluster.latest, listed(account, ClusterStates=[*ALIVE, "TERMINATING"]))
    return [c for c in running if (c.stack_name == stack_name if stack_name else c.is_ours())]
