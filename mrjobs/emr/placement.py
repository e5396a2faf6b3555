"""Where a job runs: on a cluster that is there or on one of its own, and in which stack."""

import json
import logging
import re
from typing import Any

from mrjobs.emr import clusters, deployment, hardware, nodes, secrecy, stack
from mrjobs.emr.clusters import Cluster
from mrjobs.emr.settings import LOGS, TEMPORARY, Json, Settings
from mrjobs.errors import UserError
from mrjobs.masking import named_values
from mrjobs.runners import memory
from mrjobs.storage.account import Account

log = logging.getLogger(__name__)

UNKNOWN_BUCKET = "s3://NEW-BUCKET/"  # in a dry run, before there is a stack
_UNDER_4_GIB_A_CORE = re.compile(r"c|m[1-3]\.|g2\.")
_REPLACED = {
    "aws_access_key_id aws_secret_access_key aws_session_token": (
        "Give credentials as to the AWS CLI, for example with AWS_PROFILE"
    ),
    "ec2_endpoint emr_endpoint iam_endpoint s3_endpoint": "Set AWS_ENDPOINT_URL",
    "image_version": "Set release_label",
    "pool_clusters": "Share a cluster with `mrjobs emr deploy` and --cluster-id mrjobs",
}
_IGNORED = ["bootstrap_python", "emr_action_on_failure", "enable_emr_debugging", "ssh_tunnel"]


class Placement:
    """Chooses a job's cluster and stack without creating them, and refuses an unfit cluster."""

    def __init__(self, account: Account, opts: dict[str, Any], instances: Json) -> None:
        self._account, self._opts = account, opts
        self.shared: Cluster | None = None  # A cluster that is there already, and stays.
        self.quote: hardware.Quote | None = None  # Otherwise, for the job's own.
        self._stack: stack.Stack | None = None
        self._buckets_read: set[str] = set()
        if opts["cluster_id"]:
            self.shared = self._usable_cluster(opts["cluster_id"])
            self._stack_name = self.shared.stack_name
            return
        self._stack_name = None if _brings_own_roles(opts) else stack.default_name()
        try:
            groups = hardware.groups_in(instances)
        except (KeyError, TypeError, AttributeError) as error:
            raise UserError(
                "instance_groups and instance_fleets are lists in the form of EMR's RunJobFlow "
                f"request, each entry with its types and its size ({error!r})."
            ) from None
        self.quote = hardware.quote(account, groups, opts["release_label"])
        hardware.refuse_over_quota(account, groups, nodes.ONE_NODE_FOR_A_JOB)

    def open(self, read: set[str], written: set[str], dry_run: bool) -> tuple[str, str]:
        """Lets the nodes into these buckets. Gives the folders for temporary files and logs."""
        own = self._opts["cloud_tmp_dir"]
        if not self._stack_name:
            return own, own + LOGS
        self._buckets_read = read
        if dry_run:
            self._stack = stack.find(self._account, self._stack_name)
        else:
            self._stack = deployment.stack_for_job(
                self._account, self._stack_name, self.quote, read, written
            )
        root = self._stack.uri("") if self._stack else UNKNOWN_BUCKET
        return own or root + TEMPORARY, root + LOGS

    def stack_output(self, name: str) -> str:
        outputs = self._stack.outputs if self._stack else {}
        return outputs.get(name, f"({name} of the new stack)")

    def instance_types(self) -> list[str]:
        """The instance types of the cluster's nodes, as far as they are known."""
        if self.quote:
            return [kind for group in self.quote.groups for kind in group.types]
        return [self._stack.settings.instance_type] if self._stack else []

    def hadoop_settings(self) -> dict[str, str]:
        """The cluster's memory defaults and mapred-site settings, as far as they are known."""
        is_small = any(map(_UNDER_4_GIB_A_CORE.match, self.instance_types()))
        roomy = ["reduce"] if is_small else ["map", "reduce"]
        settings = {f"mapreduce.{kind}.memory.mb": str(memory.CONTAINER_MB) for kind in roomy}
        own = self._opts["emr_configurations"]
        for configuration in self.shared.details.get("Configurations", []) if self.shared else own:
            if configuration["Classification"] == "mapred-site":
                settings |= configuration.get("Properties", {})
        return settings

    def complete(self, request: Json, scripts: list[str]) -> Json:
        """mrjob's RunJobFlow request, with what makes a cluster ours and makes it end."""
        idle_minutes = round(self._opts["max_mins_idle"])
        # Ours come first, so that a `bootstrap` command can add to our Python.
        request["BootstrapActions"][:0] = nodes.bootstrap_actions(scripts, idle_minutes)
        request.setdefault("Applications", [{"Name": "Hadoop"}])
        request.setdefault("AutoTerminationPolicy", {"IdleTimeout": idle_minutes * 60})
        request["StepConcurrencyLevel"] = 1
        del request["Steps"]
        instances = request["Instances"]
        instances.setdefault("KeepJobFlowAliveWhenNoSteps", False)
        instances.setdefault("TerminationProtected", False)
        tags = {tag["Key"]: tag["Value"] for tag in [nodes.POLICY_TAG, *request.get("Tags", [])]}
        tags |= {name: str(value or "") for name, value in self._opts["tags"].items()}
        if self._stack_name:
            tags[nodes.STACK_TAG] = self._stack_name
            subnets = self._subnets()
            if "InstanceFleets" in instances:
                instances["Ec2SubnetIds"] = subnets
            else:
                instances["Ec2SubnetId"] = subnets[0]
            instances["EmrManagedMasterSecurityGroup"] = self.stack_output("NodeGroup")
            instances["EmrManagedSlaveSecurityGroup"] = self.stack_output("NodeGroup")
            instances.setdefault("AdditionalMasterSecurityGroups", [self.stack_output("SshGroup")])
        request["Tags"] = [{"Key": name, "Value": value} for name, value in tags.items()]
        shown = [f"{name}={value}" for name, value in named_values(request)]
        for action in request["BootstrapActions"]:
            shown += action["ScriptBootstrapAction"].get("Args", [])
        secrecy.refuse_secrets_in_arguments(self._account, shown)
        return request

    def plan(self, request: Json) -> list[str]:
        """The lines in which a dry run describes the stack and the cluster."""
        lines = []
        if self._stack_name:
            verb = "use" if self._stack else "create"
            lines.append(f"Would {verb} the stack {self._stack_name} in {self._account.region}")
            lines += [f"  whose nodes read s3://{name}" for name in sorted(self._buckets_read)]
        if self.shared:
            return [*lines, f"Would use the cluster {self.shared.id}"]
        return [*lines, f"Would start {self.quote}:", json.dumps(request, indent=2)]

    def _subnets(self) -> list[str]:
        """The stack's subnets in the zones that have the cluster's instance types."""
        assert self.quote
        settings = self._stack.settings if self._stack else Settings()
        zones = self.quote.zones_among(settings.zones)
        names = [settings.subnet(zone) for zone in zones] or ["a subnet"]
        return [self.stack_output(name) for name in names]

    def _usable_cluster(self, name_or_id: str) -> Cluster:
        cluster = clusters.require(self._account, name_or_id)
        which = f"The cluster {cluster.id}"
        if not cluster.log_folder:
            raise UserError(f"{which} keeps no logs, so no counters. Use another.")
        needs_ours = self._opts["python_bin"] == [nodes.PYTHON]
        if needs_ours and not cluster.has_our_python():
            raise UserError(
                f"{which} lacks {nodes.PYTHON}. Give --python-bin, a Python "
                "3.11 on its nodes with the libraries of mrjobs, or use `mrjobs emr deploy`."
            )
        if not cluster.stack_name and not self._opts["cloud_tmp_dir"]:
            raise UserError(
                f"{which} is not from `mrjobs emr deploy`. "
                "Give --cloud-tmp-dir, a place on S3 that it may read and write."
            )
        return cluster


def check_options(opts: dict[str, Any], defaults: dict[str, Any]) -> None:
    """Refuse those of mrjob's EMR options that mrjobs replaces, and values out of range."""
    for names, instead in _REPLACED.items():
        for name in names.split():
            if opts[name] not in (None, False, defaults.get(name)):
                raise UserError(f"mrjobs does not use the option {name}. {instead}.")
    for name in _IGNORED:
        if opts[name]:
            log.warning("The option %s has no effect in mrjobs", name)
            opts[name] = False
    for name in ("num_core_instances", "num_task_instances"):
        if (opts[name] or 0) < 0:
            raise UserError(f"{name} must be 0 or more.")
    if not 1 <= opts["max_mins_idle"] <= nodes.LONGEST_IDLE_MINUTES:
        raise UserError(f"max_mins_idle must be from 1 to {nodes.LONGEST_IDLE_MINUTES}.")


def _brings_own_roles(opts: dict[str, Any]) -> bool:
    """Whether a new cluster runs in the user's own roles and network, without the stack."""
    roles = ["iam_instance_profile", "iam_service_role"]
    given = [name for name in [*roles, "subnet", "zone"] if opts[name]]
    missing = [name for name in [*roles, "cloud_tmp_dir"] if not opts[name]]
    if given and missing:
        raise UserError(
            f"With {given[0]}, a cluster does not use the mrjobs stack. "
            f"Set {' and '.join(missing)} too."
        )
    return bool(given)
