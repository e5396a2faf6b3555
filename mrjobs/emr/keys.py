"""The EC2 key pair that opens SSH to the primary node."""

import logging
import os
from argparse import Namespace
from pathlib import Path

from mrjobs.emr import clusters, nodes
from mrjobs.emr.settings import Json
from mrjobs.errors import UserError
from mrjobs.storage.account import Account

log = logging.getLogger(__name__)


def default_file(account: Account, name: str) -> Path:
    """Key pairs of one name in other accounts and regions are other keys."""
    return Path.home() / ".ssh" / f"{name}-{account.number}-{account.region}.pem"


def find(account: Account, name: str) -> Json | None:
    named = [{"Name": "key-name", "Values": [name]}]
    return next(iter(account.client("ec2").describe_key_pairs(Filters=named)["KeyPairs"]), None)


def create(account: Account, given: Namespace) -> None:
    name, path = given.name, given.key_file or default_file(account, given.name)
    if find(account, name):
        raise UserError(
            f"The key pair {name} already exists in {account.region}. "
            "To replace it, run `mrjobs emr delete-key` first."
        )
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # AWS gives out the private key once, so be sure of a place for it first.
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise UserError(f"{path} already exists. Move it, or choose another --key-file.") from None
    ec2 = account.client("ec2")
    pair = None
    try:
        with os.fdopen(descriptor, "w") as file:
            tags = {"ResourceType": "key-pair", "Tags": [{"Key": nodes.STACK_TAG, "Value": name}]}
            pair = ec2.create_key_pair(KeyName=name, TagSpecifications=[tags])
            file.write(pair["KeyMaterial"])
    except BaseException:
        path.unlink()
        if pair:
            ec2.delete_key_pair(KeyName=name)
        raise
    log.info("Created the key pair %s. Its private key is in %s", name, path)


def delete(account: Account, given: Namespace) -> None:
    """Delete the pair, and its private key if that is in the default place."""
    name = given.name
    if pair := find(account, name):
        if not nodes.stack_tag(pair):
            raise UserError(f"The key pair {name} was not made by mrjobs, so it is left alone.")
        for cluster in clusters.billed(account, name):
            if cluster.key_name == name and cluster.is_alive:
                advice = "Run `mrjobs emr stop` or `mrjobs emr undeploy` first."
                raise UserError(f"The cluster {cluster.id} uses this key. {advice}")
        account.client("ec2").delete_key_pair(KeyName=name)
        log.info("Deleted the key pair %s", name)
    else:
        log.info("There is no key pair %s in %s", name, account.region)
    if (path := default_file(account, name)).exists():
        path.unlink()
        log.info("Deleted %s", path)
