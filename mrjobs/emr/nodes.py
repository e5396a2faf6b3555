"""What every cluster that we start has in common, whether it is deployed or serves one job."""

import re
from pathlib import Path
from typing import Any

from mrjobs.errors import UserError
from mrjobs.kit.task.task_entry import Platform

RELEASE = "emr-7.13.0"
INSTANCE_TYPE = "m5.xlarge"
CORE_NODES = 2
IDLE_MINUTES = 30
LONGEST_IDLE_MINUTES = 7 * 24 * 60
ONE_DEPLOYED_NODE = "--core-nodes 0"
ONE_NODE_FOR_A_JOB = "--num-core-instances 0"

ENVIRONMENT = "/opt/mrjobs"
PYTHON = f"{ENVIRONMENT}/bin/python"
INSTALL_ACTION = "Install Python for mrjobs"
SCRIPTS = [Path(__file__).with_name("bootstrap.sh"), Path(__file__).with_name("watchdog.sh")]

# AmazonEMRServicePolicy_v2 lets EMR touch only what carries this tag.
POLICY_TAG = {"Key": "for-use-with-amazon-emr-managed-policies", "Value": "true"}
STACK_TAG = "mrjobs-stack"

# The watchdog's clock starts before the cluster is ready, and EMR's own policy should act first.
_WATCHDOG_GRACE_MINUTES = 30


def checked_release(text: str) -> str:
    if not (found := re.fullmatch(r"(?:emr-)?(7\.\d+\.\d+)", text)):
        raise UserError(f"mrjobs needs an EMR 7 release such as {RELEASE}, not {text!r}.")
    return f"emr-{found[1]}"


def stack_tag(resource: dict[str, Any]) -> str | None:
    """The name of the stack that a cluster or a key pair belongs to."""
    return next((tag["Value"] for tag in resource.get("Tags", []) if tag["Key"] == STACK_TAG), None)


def safe_name(name: str) -> str:
    """A file's name for a URI, in which Hadoop reads some characters as a pattern or an escape."""
    return re.sub(r"[^A-Za-z0-9.-]", "_", name)


def platforms(instance_types: list[str]) -> list[Platform]:
    """The Python and the processors of these nodes. A g after a type's generation means Arm."""
    arm = {bool(re.match(r"[a-z]+\d+g", kind)) for kind in instance_types or [INSTANCE_TYPE]}
    return [Platform("3.11", "linux", "aarch64" if is_arm else "x86_64", 34) for is_arm in arm]


def installed() -> set[str]:
    """The packages that the bootstrap action installs."""
    pinned = re.findall(r"(?m)^(\S+)==", SCRIPTS[0].read_text())
    return {name.lower().replace(".", "-") for name in pinned}


def bootstrap_actions(script_uris: list[str], idle_minutes: int) -> list[dict[str, Any]]:
    """The actions for `SCRIPTS`, given where they are on S3."""
    install, watchdog = script_uris
    patience = str(idle_minutes + _WATCHDOG_GRACE_MINUTES)
    return [
        {"Name": INSTALL_ACTION, "ScriptBootstrapAction": {"Path": install, "Args": [ENVIRONMENT]}},
        {"Name": "End when idle", "ScriptBootstrapAction": {"Path": watchdog, "Args": [patience]}},
    ]
