"""Finds, creates, changes and deletes the CloudFormation stack."""

import hashlib
import json
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mrjobs.emr import nodes
from mrjobs.emr.secrecy import refuse_secrets_in_file
from mrjobs.emr.settings import TEMPORARY, Json, Settings
from mrjobs.emr.template import template
from mrjobs.errors import UserError
from mrjobs.storage import aws
from mrjobs.storage.account import Account, wait_for
from mrjobs.storage.s3 import S3Store
from mrjobs.storage.store import File

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stack:
    """A stack of mrjobs, as CloudFormation described it at one moment."""

    account: Account
    name: str
    id: str
    status: str
    outputs: dict[str, str]
    settings: Settings
    body: Json  # The template, as it was deployed.

    def uri(self, prefix: str) -> str:
        return f"s3://{self.outputs['Bucket']}/{prefix}"

    def upload(self, path: Path, prefix: str = f"{TEMPORARY}uploads/") -> str:
        """Upload a program under its digest, so that no later upload changes what a step runs."""
        with path.open("rb") as file:
            refuse_secrets_in_file(self.account, file, path)
            file.seek(0)
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        uri = self.uri(f"{prefix}{digest}/{nodes.safe_name(path.name)}")
        S3Store(self.account).copy(File(str(path), path.stat().st_size), uri)
        return uri

    def update(self, settings: Settings, cluster: Json | None = None) -> "Stack":
        """`cluster` is a new cluster's resource under its logical ID. Without it, the old stays."""
        resources = self.body["Resources"].items()
        cluster = cluster or {k: v for k, v in resources if v["Type"] == "AWS::EMR::Cluster"}
        if template(self.name, settings, cluster) == self.body:
            return self
        with aws.expected("No updates are to be performed"):  # Another job has made them.
            request = _request(self.name, settings, cluster)
            self.account.client("cloudformation").update_stack(**request)
            _expect(self.account, self.id, "update", self.name)
        return require(self.account, self.name)

    def delete(self) -> None:
        self.account.client("cloudformation").delete_stack(StackName=self.id)
        _expect(self.account, self.id, "delete", self.name)


def default_name() -> str:
    return checked_name(os.environ.get("MRJOBS_STACK") or "mrjobs")


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]{2,39}", name):
        raise UserError(f"{name!r} cannot name a stack. Use 3 to 40 letters, digits and hyphens.")
    return name


def checked_bucket(text: str) -> str:
    """A bucket's name, which goes into a policy and so must not be a pattern."""
    name = re.sub(r"^s3[an]?://", "", text).rstrip("/")
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]", name):
        raise UserError(f"{text!r} is not the name of a bucket. Give it without a folder.")
    return name


def find(account: Account, name: str, *, settled: bool = False) -> Stack | None:
    """The stack of that name. With `settled`, first wait for a change that is under way."""
    cloudformation, found = account.client("cloudformation"), None
    with aws.expected(r"\(ValidationError\).*does not exist"):
        (found,) = cloudformation.describe_stacks(StackName=name)["Stacks"]
    if not found:
        return None
    body = cloudformation.get_template(StackName=found["StackId"])["TemplateBody"]
    if not isinstance(body, dict) or "mrjobs" not in body.get("Metadata", {}):
        raise UserError(f"The stack {name} was not made by mrjobs. Choose another name.")
    if settled and found["StackStatus"].endswith("_IN_PROGRESS"):
        log.info("Waiting for a change to the stack %s that is under way", name)
        _settle(account, found["StackId"])
        return find(account, name, settled=True)
    outputs = {entry["OutputKey"]: entry["OutputValue"] for entry in found.get("Outputs", [])}
    settings = Settings.load(body["Metadata"]["mrjobs"])
    body = json.loads(json.dumps(body))  # Without botocore's ordered dictionaries.
    return Stack(account, name, found["StackId"], found["StackStatus"], outputs, settings, body)


def refuse_broken(stack: Stack | None) -> None:
    if stack and (stack.status.endswith("_FAILED") or stack.status == "ROLLBACK_COMPLETE"):
        raise UserError(
            f"The stack {stack.name} is in the state {stack.status}. Mend it in the "
            "CloudFormation console, or remove it with `mrjobs emr undeploy`."
        )


def require(account: Account, name: str) -> Stack:
    stack = find(account, name)
    if stack is None or "Bucket" not in stack.outputs:
        raise UserError(f"There is no stack {name} in {account.region}. Run `mrjobs emr deploy`.")
    return stack


def create(account: Account, name: str, settings: Settings) -> Stack:
    """Create all but the cluster, whose bootstrap scripts must first be put in the bucket."""
    log.info("Creating the stack %s in %s (about 3 minutes)", name, account.region)
    request = {**_request(name, settings, {}), "OnFailure": "DELETE"}
    stack_id = account.client("cloudformation").create_stack(**request)["StackId"]
    _expect(account, stack_id, "create", name)
    return require(account, name)


def zones(account: Account) -> list[str]:
    """The region's zones, without Local Zones."""
    wanted = {"zone-type": ["availability-zone"], "state": ["available"]}
    filters = [{"Name": name, "Values": values} for name, values in wanted.items()]
    answer = account.client("ec2").describe_availability_zones(Filters=filters)
    return sorted(zone["ZoneName"] for zone in answer["AvailabilityZones"])


def _request(name: str, settings: Settings, cluster: Json) -> Json:
    body = json.dumps(template(name, settings, cluster))
    return {"StackName": name, "TemplateBody": body, "Capabilities": ["CAPABILITY_IAM"]}


def _settle(account: Account, stack_id: str) -> str:
    def final_status() -> Any:
        (found,) = account.client("cloudformation").describe_stacks(StackName=stack_id)["Stacks"]
        return None if found["StackStatus"].endswith("_IN_PROGRESS") else found["StackStatus"]

    return str(wait_for(final_status, "CloudFormation"))


def _expect(account: Account, stack_id: str, verb: str, name: str) -> None:
    """Wait for a create, update or delete to end. If it fails, raise its first cause."""
    status = _settle(account, stack_id)
    if status == f"{verb.upper()}_COMPLETE":
        return
    cause = f"it is in the state {status}"
    # Newest first, back to the start of this change. The oldest failure caused the others.
    operation = "cloudformation", "describe_stack_events", "StackEvents"
    for event in account.listing(*operation, StackName=stack_id):
        reason = event.get("ResourceStatusReason", "")
        if reason == "User Initiated":
            break
        if event["ResourceStatus"].endswith("_FAILED") and "cancelled" not in reason:
            cause = f"{event['LogicalResourceId']}: {reason}"
    raise UserError(f"Could not {verb} the stack {name}: {cause}")
