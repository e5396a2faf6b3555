"""`deploy`, `stop` and `undeploy`: the stack together with its cluster and its data."""

import json
import logging
import secrets
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

from mrjobs.emr import clusters, hardware, keys, nodes, stack, status, steps
from mrjobs.emr.clusters import Cluster
from mrjobs.emr.hardware import Quote
from mrjobs.emr.logs import explain_end
from mrjobs.emr.settings import BOOTSTRAP, LOGS, TEMPORARY, Settings
from mrjobs.emr.stack import Stack
from mrjobs.emr.template import cluster_resource, instance_groups, template
from mrjobs.errors import UserError
from mrjobs.storage import aws
from mrjobs.storage.account import Account
from mrjobs.storage.s3 import S3Store

log = logging.getLogger(__name__)

_FIXED_WHILE_RUNNING = ["release", "instance_type", "core_nodes", "idle_minutes", "spot"]


def deploy(account: Account, given: Namespace) -> None:
    """All checks come before the first change. A dry run stops there, and prints the template."""
    name, with_cluster = given.name, not given.no_cluster
    current = stack.find(account, name, settled=not given.dry_run)
    stack.refuse_broken(current)
    before = current.settings if current else Settings()
    settings = _changed(before, given).with_zones(stack.zones(account))
    key = name if keys.find(account, name) else None
    if settings.ssh_from and with_cluster and not key and not given.dry_run:
        raise UserError("SSH needs a key pair. Run `mrjobs emr create-key`, or give --no-ssh.")
    if current and settings.table_key != before.table_key:
        raise UserError(
            f"The table's key is {before.table_key}, and another key would empty the "
            "table. Run `mrjobs emr undeploy` first, or deploy under another --name."
        )
    # EMR forgets a cluster two months after its end, so asking for it by ID could fail.
    last = current and current.outputs.get("Cluster")
    running = [c for c in clusters.listed(account, ClusterStates=clusters.ALIVE) if c.id == last]
    if running and not given.dry_run:
        _refuse_changes_to(running[0].latest(), before, settings)
        log.info("The cluster %s is already running", last)
    groups = hardware.groups_in({"InstanceGroups": instance_groups(settings).values()})
    quote = None
    if with_cluster and (given.dry_run or not running):
        quote = hardware.quote(account, groups, settings.release)
        if not running:
            hardware.refuse_over_quota(account, groups, nodes.ONE_DEPLOYED_NODE)
    elif settings.instance_type != before.instance_type:
        hardware.zones_for(account, groups, settings.release)

    if given.dry_run:
        planned = {}
        if quote:
            log.info("Would run %s", quote)
            scripts = [f"s3://BUCKET/{BOOTSTRAP}{script.name}" for script in nodes.SCRIPTS]
            zone = quote.zones_among(settings.zones)[0]
            planned["Cluster"] = cluster_resource(name, settings, zone, scripts, key)
        print(json.dumps(template(name, settings, planned), indent=2))
        return
    try:
        home = current or stack.create(account, name, settings)
        home = _start_cluster(home, settings, quote, key) if quote else home.update(settings)
        if with_cluster:
            cluster = clusters.describe(account, home.outputs["Cluster"])
            if (cluster := cluster.wait_until(clusters.READY)).state not in clusters.READY:
                raise UserError(explain_end(cluster))
    except KeyboardInterrupt:
        log.warning("AWS carries on with what was asked. `mrjobs emr undeploy` removes it all")
        raise
    print(status.as_text({**status.gather(account, name, None), "steps": []}))


def _changed(settings: Settings, given: Namespace) -> Settings:
    """The settings, with what the command line names put over them."""
    names = ["ssh_from", "table_key", *_FIXED_WHILE_RUNNING]
    changes = {name: value for name in names if (value := getattr(given, name)) is not None}
    if given.no_ssh:
        changes["ssh_from"] = ""
    changes["tables"] = sorted({*settings.tables, *given.allow_table} - {*given.revoke_table})
    buckets = given.read_bucket, given.write_bucket, given.revoke_bucket
    return replace(settings, **changes).with_buckets(*buckets)


def _start_cluster(home: Stack, settings: Settings, quote: Quote, key: str | None) -> Stack:
    scripts = [home.upload(script, BOOTSTRAP) for script in nodes.SCRIPTS]
    zone = quote.zones_among(settings.zones)[0]
    resource = cluster_resource(home.name, settings, zone, scripts, key)
    log.info("Starting %s", quote)
    idle = f"{settings.idle_minutes} minutes"
    log.info("That takes about 10 minutes. It is billed until it has been idle for %s", idle)
    earlier = clusters.find(home.account, home.name)
    try:
        # CloudFormation does not notice that a cluster has ended. A new logical ID makes a new one.
        return home.update(settings, {f"Cluster{secrets.token_hex(4)}": resource})
    except UserError as error:
        failed = clusters.find(home.account, home.name)
        if failed and not (earlier and earlier.id == failed.id):
            raise UserError(f"{error}\n{explain_end(failed)}") from None
        raise


def _refuse_changes_to(cluster: Cluster, old: Settings, new: Settings) -> None:
    changed = [name for name in _FIXED_WHILE_RUNNING if getattr(old, name) != getattr(new, name)]
    if new.ssh_from and not cluster.key_name:
        changed.append("ssh_from")
    if options := ", ".join("--" + name.replace("_", "-") for name in changed):
        advice = "Run `mrjobs emr stop` first."
        raise UserError(f"{options} needs a new cluster, and {cluster.id} is running. {advice}")


def stack_for_job(
    account: Account, name: str, quote: Quote | None, read: set[str], write: set[str]
) -> Stack:
    """The stack, made if need be, with its nodes allowed into the buckets that a job names.

    It is changed only if the job needs that, since its user may lack the right to.
    """
    current = stack.find(account, name, settled=True)
    stack.refuse_broken(current)
    settings = current.settings if current else Settings()
    own = {current.outputs.get("Bucket")} if current else set()
    wider = settings.with_buckets(
        [stack.checked_bucket(name) for name in read if name not in own],
        [stack.checked_bucket(name) for name in write if name not in own],
    )
    for verb, before, after in (
        ("read", settings.read_buckets, wider.read_buckets),
        ("write", settings.write_buckets, wider.write_buckets),
    ):
        for added in sorted(set(after) - set(before)):
            undo = f"mrjobs emr deploy --no-cluster --revoke-bucket {added}"
            log.warning("Letting the nodes %s s3://%s. To take that back: %s", verb, added, undo)
    # A stack of 0.1.0 has one zone, and no right to start with Spot.
    fits = not quote or (quote.zones_among(settings.zones) and not quote.has_spot)
    if current and wider == settings and fits:
        return current
    wider = wider.with_zones(stack.zones(account))
    with aws.expected("AlreadyExistsException|_IN_PROGRESS"):
        return current.update(wider) if current else stack.create(account, name, wider)
    # Another job got there first.
    return stack_for_job(account, name, quote, read, write)


def stop(account: Account, given: Namespace) -> None:
    cluster = clusters.require(account, given.cluster or given.name, alive=False)
    if cluster.is_alive:
        if not cluster.is_ours():
            raise UserError(f"The cluster {cluster.id} was not started by mrjobs, so it stays.")
        if not given.force and steps.unfinished(cluster):
            raise UserError(f"{cluster.id} has unfinished steps. Give --force to end them too.")
        cluster.end()
    log.info("The cluster %s is ending or has ended", cluster.id)
    for other in clusters.billed(account):
        if other.id != cluster.id and other.is_alive:
            how = f"mrjobs emr stop --force --cluster {other.id}"
            log.warning("%s is still billed. To end it: %s", other.name, how)


def undeploy(account: Account, given: Namespace) -> None:
    home = stack.find(account, given.name, settled=True)
    if home is None:
        log.info("There is no stack %s in %s", given.name, account.region)
        return
    if not given.delete_data and (losses := list(_at_stake(home))):
        warning = f"This would lose data or work: {'; '.join(losses)}."
        if not sys.stdin.isatty():
            raise UserError(f"{warning} Nothing was removed. Give --delete-data to go ahead.")
        print(f"{warning}\nType {given.name} to go ahead: ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip() != given.name:
            raise UserError("Nothing was removed.")
    running = clusters.billed(account, home.name)
    for cluster in running:
        log.info("Ending the cluster %s", cluster.id)
        cluster.end()
    # Nodes write their last logs as they end, which would fill the bucket again.
    for cluster in running:
        cluster.wait_until(clusters.ENDED)
    if "Bucket" in home.outputs:
        with aws.expected("NoSuchBucket"):
            _empty(account, home.outputs["Bucket"])
    log.info("Deleting the stack %s", home.name)
    home.delete()
    log.info("Removed the stack %s", home.name)


def _at_stake(home: Stack) -> Iterator[str]:
    """What `undeploy` would destroy, in words. Logs and our own uploads do not count."""
    if "Bucket" in home.outputs:
        with aws.expected("NoSuchBucket"):  # An earlier undeploy may have got this far.
            for file in S3Store(home.account).objects(home.uri("")):
                name = file.name_in(home.uri(""))
                uncollected_result = name.startswith(TEMPORARY) and "/output/part-" in name
                if uncollected_result or not name.startswith((TEMPORARY, LOGS, BOOTSTRAP)):
                    yield f"the bucket holds data, such as {file.location}"
                    break
        with aws.expected("ResourceNotFoundException"):
            # The table's own item count is up to six hours old.
            table, dynamodb = home.outputs["Table"], home.account.client("dynamodb")
            if dynamodb.scan(TableName=table, Limit=1, ConsistentRead=True)["Items"]:
                yield f"the table {table} holds items"
    for cluster in filter(steps.unfinished, clusters.billed(home.account, home.name)):
        yield f"the cluster {cluster.id} has unfinished steps"


def _empty(account: Account, bucket: str) -> None:
    """Remove everything that would keep a bucket from being deleted."""
    s3 = account.client("s3")
    for part in list(account.listing("s3", "list_multipart_uploads", "Uploads", Bucket=bucket)):
        s3.abort_multipart_upload(Bucket=bucket, Key=part["Key"], UploadId=part["UploadId"])
    while True:
        page = s3.list_object_versions(Bucket=bucket)
        versions = page.get("Versions", []) + page.get("DeleteMarkers", [])
        if not versions:
            return
        objects = ({"Key": item["Key"], "VersionId": item["VersionId"]} for item in versions)
        S3Store(account).delete_objects(bucket, objects)
