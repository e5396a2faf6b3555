"""Reaches the primary node over SSH."""

import logging
import shlex
import subprocess
import time
from pathlib import Path

from mrjobs.emr import clusters, keys, stack
from mrjobs.emr.clusters import Cluster
from mrjobs.errors import UserError

log = logging.getLogger(__name__)

CONNECTION_PAUSES = [2, 4, 8, 16]
_SSH_FAILED = 255

# EMR sees only steps and YARN as work, so tell it that the cluster is busy while the command runs.
# $PPID is the connection: a command that outlives it must not keep the cluster billed.
_KEEP_BUSY = (
    "busy=/emr/metricscollector/isbusy; "
    "while kill -0 $$ && kill -0 $PPID; do touch $busy || sudo -n touch $busy; sleep 60; done "
    "</dev/null >/dev/null 2>&1 & exec "
)


def is_open(cluster: Cluster) -> bool:
    """Whether the cluster has a key, and its stack lets SSH in."""
    home = stack.find(cluster.account, cluster.stack_name) if cluster.stack_name else None
    return bool(home and home.settings.ssh_from and cluster.key_name)


def ssh_command(cluster: Cluster, key_file: Path | None) -> list[str]:
    if not (key := cluster.key_name):
        raise UserError(
            f"The cluster {cluster.id} was started without a key. Run `mrjobs emr create-key`, "
            "`mrjobs emr stop` and `mrjobs emr deploy --ssh-from ADDRESS`."
        )
    key_file = key_file or keys.default_file(cluster.account, key)
    if not key_file.is_file():
        raise UserError(f"The private key of {key} is not at {key_file}. Give --key-file.")
    if cluster.state not in clusters.READY:
        log.info("Waiting for the cluster %s to start", cluster.id)
        cluster = clusters.require(cluster.account, cluster.wait_until(clusters.READY).id)
    options = {
        "IdentitiesOnly": "yes",
        "ConnectTimeout": "15",
        "ServerAliveInterval": "60",
        # AWS reuses addresses, so remember the host's key under the cluster's ID.
        "HostKeyAlias": cluster.id,
        "StrictHostKeyChecking": "accept-new",
    }
    flags = [word for name, value in options.items() for word in ("-o", f"{name}={value}")]
    return ["ssh", "-i", str(key_file), *flags, f"hadoop@{cluster.details['MasterPublicDnsName']}"]


def connect(ssh: list[str]) -> None:
    """Try until the node answers. Only this is repeated unasked: a command may not be safe to."""
    for pause in [*CONNECTION_PAUSES, None]:
        probe = subprocess.run(
            [*ssh, "true"], stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if probe.returncode != _SSH_FAILED:
            return
        problem = probe.stderr.strip().rpartition("\n")[2].rstrip(".")
        if "Permission denied" in problem:
            raise UserError(f"{problem}. Give the cluster's own private key with --key-file.")
        if pause is not None:
            log.warning("%s; trying again in %d s", problem, pause)
            time.sleep(pause)
    raise UserError(
        f"Could not reach the primary node: {problem}. "
        "If your address has changed, run `mrjobs emr deploy --ssh-from ADDRESS`."
    )


def execute(ssh: list[str], command: list[str]) -> int:
    connect(ssh)
    # ssh joins its arguments with spaces and gives them to a shell.
    return subprocess.run([*ssh, _KEEP_BUSY + shlex.join(command)]).returncode
