"""Fixtures for a test module to import, and ways to look into the account."""

import os
import time
from collections import namedtuple

import pytest

from mrjobs import cli
from mrjobs.storage import account, aws
from tests.emr.harness import moto_gaps
from tests.emr.harness.cloud import Cloud
from tests.emr.harness.node import Node
from tests.emr.harness.savings import frozen_heap, share_service_models
from tests.emr.harness.service import Service

# Written backwards, because jobs that run from a test ship the tests' own source.
SECRET = "terces-pu-edam-a-ylno"[::-1]

Ran = namedtuple("Ran", "status out err")


def start_cloud():
    with pytest.MonkeyPatch.context() as patch:
        moto_gaps.fill(patch)
        share_service_models(patch)
        patch.setattr(aws, "client", _reusing(aws.client))
        cloud = Cloud()
        yield cloud
        cloud.close()


def _reusing(make_client):
    """Making clients is most of a command's time. The AWS variables choose what one is."""
    made = {}

    def client(service, **options):
        variables = sorted(item for item in os.environ.items() if item[0].startswith("AWS_"))
        key = repr([service, options, variables])
        if key not in made:
            made[key] = make_client(service, **options)
        return made[key]

    return client


def start_emr(cloud, tmp_path, monkeypatch, **node):
    cloud.reset()
    (tmp_path / "home").mkdir()
    service = Service(cloud, Node(cloud, tmp_path / "node", **node))
    monkeypatch.setenv("AWS_ENDPOINT_URL", cloud.url)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path / "home")
    monkeypatch.setattr(account, "SHORTEST_PAUSE", 0.03)
    with frozen_heap():
        yield service
    service.close()


def command_line(capfd, monkeypatch):
    """Runs `mrjobs ...` in this process."""

    def run(*arguments):
        capfd.readouterr()
        monkeypatch.setattr("sys.argv", ["mrjobs", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return Ran(ended.value.code, *capfd.readouterr())

    return run


def until(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def add_step(cloud, cluster, *command):
    step = {
        "Name": command[0],
        "ActionOnFailure": "CONTINUE",
        "HadoopJarStep": {"Jar": "command-runner.jar", "Args": command},
    }
    return cloud.client("emr").add_job_flow_steps(JobFlowId=cluster.id, Steps=[step])["StepIds"][0]


def outputs(cloud, name="mrjobs"):
    (stack,) = cloud.client("cloudformation").describe_stacks(StackName=name)["Stacks"]
    return {entry["OutputKey"]: entry["OutputValue"] for entry in stack["Outputs"]}


def objects(cloud, bucket, prefix=""):
    s3 = cloud.client("s3")
    pages = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
    keys = [entry["Key"] for page in pages for entry in page.get("Contents", [])]
    return {key: s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}


def inventory(cloud):
    """The name of everything in the account that the product could have made."""
    running = {"ClusterStates": [*moto_gaps.ALIVE, "TERMINATING"]}
    listings = [
        ("cloudformation", "describe_stacks", {}, "Stacks", "StackName"),
        ("emr", "list_clusters", running, "Clusters", "Id"),
        ("s3", "list_buckets", {}, "Buckets", "Name"),
        ("iam", "list_roles", {}, "Roles", "RoleName"),
        ("iam", "list_instance_profiles", {}, "InstanceProfiles", "InstanceProfileName"),
        ("ec2", "describe_key_pairs", {}, "KeyPairs", "KeyName"),
        ("ec2", "describe_vpcs", {}, "Vpcs", "VpcId"),
        ("ec2", "describe_subnets", {}, "Subnets", "SubnetId"),
        ("ec2", "describe_security_groups", {}, "SecurityGroups", "GroupId"),
        ("ec2", "describe_route_tables", {}, "RouteTables", "RouteTableId"),
        ("ec2", "describe_internet_gateways", {}, "InternetGateways", "InternetGatewayId"),
    ]
    return set(cloud.client("dynamodb").list_tables()["TableNames"]) | {
        entry[name]
        for service, operation, request, key, name in listings
        for entry in getattr(cloud.client(service), operation)(**request)[key]
    }
