"""The CloudFormation template."""

import zlib
from dataclasses import asdict
from typing import Any

from mrjobs.emr import nodes
from mrjobs.emr.settings import LOGS, TEMPORARY, Json, Settings

DAYS_KEPT = {TEMPORARY: 7, LOGS: 30}

_READ = ["s3:GetObject", "s3:ListBucket", "s3:GetBucketLocation"]
_WRITE = [
    "s3:PutObject",
    "s3:DeleteObject",
    "s3:AbortMultipartUpload",
    "s3:ListBucketMultipartUploads",
    "s3:ListMultipartUploadParts",
]
_ITEMS = [
    f"dynamodb:{action}"
    for action in (
        *("DescribeTable", "Scan", "Query", "GetItem", "BatchGetItem"),
        *("PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem"),
    )
]


def template(name: str, settings: Settings, cluster: Json) -> Json:
    """The whole stack. `cluster` has the cluster's resource under its logical ID, or is empty."""
    resources = {
        **_storage(name, settings),
        **_network(settings),
        **_roles(settings),
        **cluster,
    }
    named = ["Bucket", "Table", "NodeGroup", "SshGroup", "ServiceRole", "NodeProfile"]
    named += map(settings.subnet, settings.zones)
    outputs = {logical_id: logical_id for logical_id in named}
    if cluster:
        (outputs["Cluster"],) = cluster
    return {
        "AWSTemplateFormatVersion": "2010-09-09",
        "Description": "Storage, network, roles and an EMR cluster for mrjobs",
        "Metadata": {"mrjobs": asdict(settings)},
        "Resources": resources,
        "Outputs": {output: {"Value": _ref(target)} for output, target in outputs.items()},
    }


def instance_groups(settings: Settings) -> Json:
    """The cluster's nodes. It ends with its primary node, so only a lone one is on Spot."""

    def group(count: int, is_spot: bool) -> Json:
        market = "SPOT" if is_spot else "ON_DEMAND"
        return {"InstanceCount": count, "InstanceType": settings.instance_type, "Market": market}

    groups = {"MasterInstanceGroup": group(1, settings.spot and not settings.core_nodes)}
    if settings.core_nodes:
        groups["CoreInstanceGroup"] = group(settings.core_nodes, settings.spot)
    return groups


def cluster_resource(
    name: str, settings: Settings, zone: str, scripts: list[str], key: str | None
) -> Json:
    instances = {
        **instance_groups(settings),
        **({"Ec2KeyName": key} if key else {}),
        "Ec2SubnetId": _ref(settings.subnet(zone)),
        "EmrManagedMasterSecurityGroup": _ref("NodeGroup"),
        "EmrManagedSlaveSecurityGroup": _ref("NodeGroup"),
        "AdditionalMasterSecurityGroups": [_ref("SshGroup")],
        "KeepJobFlowAliveWhenNoSteps": True,
        "TerminationProtected": False,
    }
    resource = _resource(
        "EMR::Cluster",
        Name=name,
        ReleaseLabel=settings.release,
        Applications=[{"Name": "Hadoop"}, {"Name": "Hive"}],
        Instances=instances,
        AutoTerminationPolicy={"IdleTimeout": settings.idle_minutes * 60},
        BootstrapActions=nodes.bootstrap_actions(scripts, settings.idle_minutes),
        LogUri=_sub("s3://${Bucket}/" + LOGS),
        ServiceRole=_ref("ServiceRole"),
        JobFlowRole=_ref("NodeProfile"),
        VisibleToAllUsers=True,
        Tags=[nodes.POLICY_TAG, {"Key": nodes.STACK_TAG, "Value": name}],
    )
    return {**resource, "DependsOn": ["InternetRoute", f"{settings.subnet(zone)}Routes"]}


def _storage(name: str, settings: Settings) -> Json:
    expiry: list[Json] = [
        {"Id": f"expire-{prefix[:-1]}", "Prefix": prefix, "ExpirationInDays": days}
        for prefix, days in DAYS_KEPT.items()
    ]
    abandoned = {"Id": "abandoned", "AbortIncompleteMultipartUpload": {"DaysAfterInitiation": 1}}
    blocked = ["BlockPublicAcls", "BlockPublicPolicy", "IgnorePublicAcls", "RestrictPublicBuckets"]
    key = [part.split(":") for part in settings.table_key.split(",")]
    return {
        "Bucket": _resource(
            "S3::Bucket",
            PublicAccessBlockConfiguration=dict.fromkeys(blocked, True),
            BucketEncryption={
                "ServerSideEncryptionConfiguration": [
                    {"ServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}
                ]
            },
            LifecycleConfiguration={
                "Rules": [{**rule, "Status": "Enabled"} for rule in [*expiry, abandoned]]
            },
        ),
        "BucketPolicy": _resource(
            "S3::BucketPolicy",
            Bucket=_ref("Bucket"),
            PolicyDocument=_policy(
                {
                    "Effect": "Deny",
                    "Principal": "*",
                    "Action": "s3:*",
                    "Resource": _bucket_arns(["${Bucket}"]),
                    "Condition": {"Bool": {"aws:SecureTransport": "false"}},
                }
            ),
        ),
        "Table": _resource(
            "DynamoDB::Table",
            TableName=name,
            BillingMode="PAY_PER_REQUEST",
            AttributeDefinitions=[{"AttributeName": n, "AttributeType": t} for n, t in key],
            KeySchema=[
                {"AttributeName": attribute, "KeyType": role}
                for (attribute, _), role in zip(key, ["HASH", "RANGE"], strict=False)
            ],
        ),
    }


def _network(settings: Settings) -> Json:
    """Public subnets, because a private one needs a NAT gateway, which is billed by the hour."""
    in_vpc = {"VpcId": _ref("Vpc"), "Tags": [nodes.POLICY_TAG]}
    ssh = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": settings.ssh_from}
    route = _resource(
        "EC2::Route",
        RouteTableId=_ref("Routes"),
        DestinationCidrBlock="0.0.0.0/0",
        GatewayId=_ref("Gateway"),
    )
    subnets = {}
    for number, zone in enumerate(settings.zones):
        subnet = settings.subnet(zone)
        subnets[subnet] = _resource(
            "EC2::Subnet",
            CidrBlock=f"10.0.{16 * number}.0/20",
            AvailabilityZone=zone,
            MapPublicIpOnLaunch=True,
            **in_vpc,
        )
        subnets[f"{subnet}Routes"] = _resource(
            "EC2::SubnetRouteTableAssociation", SubnetId=_ref(subnet), RouteTableId=_ref("Routes")
        )
    # CloudFormation refuses an update that changes no resource, as one of the settings alone would.
    checksum = {"Key": "mrjobs-settings", "Value": f"{zlib.crc32(repr(settings).encode()):08x}"}
    return {
        "Vpc": _resource(
            "EC2::VPC",
            CidrBlock="10.0.0.0/16",
            EnableDnsSupport=True,
            EnableDnsHostnames=True,
            Tags=[nodes.POLICY_TAG],
        ),
        **subnets,
        "Gateway": _resource("EC2::InternetGateway"),
        "GatewayLink": _resource(
            "EC2::VPCGatewayAttachment", VpcId=_ref("Vpc"), InternetGatewayId=_ref("Gateway")
        ),
        "Routes": _resource("EC2::RouteTable", VpcId=_ref("Vpc"), Tags=[checksum]),
        "InternetRoute": {**route, "DependsOn": ["GatewayLink"]},
        # One group for all nodes. EMR makes two groups refer to each other, and then
        # CloudFormation can delete neither.
        "NodeGroup": _resource("EC2::SecurityGroup", GroupDescription="EMR nodes", **in_vpc),
        "SshGroup": _resource(
            "EC2::SecurityGroup",
            GroupDescription="SSH to the primary node",
            SecurityGroupIngress=[ssh] if settings.ssh_from else [],
            **in_vpc,
        ),
    }


def _roles(settings: Settings) -> Json:
    tables = "dynamodb:${AWS::Region}:${AWS::AccountId}:table/"
    node_rights = [
        _allow(_READ + _WRITE, _bucket_arns(["${Bucket}", *settings.write_buckets])),
        _allow(_ITEMS, [_arn(tables + table) for table in ["${Table}", *settings.tables]]),
    ]
    if settings.read_buckets:
        node_rights.append(_allow(_READ, _bucket_arns(settings.read_buckets)))
    # The managed policy may pass only a role that is named EMR_EC2_DefaultRole.
    pass_node_role = _allow(
        ["iam:PassRole"],
        {"Fn::GetAtt": ["NodeRole", "Arn"]},
        Condition={"StringLike": {"iam:PassedToService": "ec2.amazonaws.com*"}},
    )
    # EC2 makes this role, in the caller's name, at an account's first request for Spot.
    create_spot_role = _allow(
        ["iam:CreateServiceLinkedRole"],
        _arn("iam::*:role/aws-service-role/spot.amazonaws.com/AWSServiceRoleForEC2Spot*"),
        Condition={"StringLike": {"iam:AWSServiceName": "spot.amazonaws.com"}},
    )
    only_our_clusters = {
        "StringEquals": {"aws:SourceAccount": _ref("AWS::AccountId")},
        "ArnLike": {"aws:SourceArn": _arn("elasticmapreduce:${AWS::Region}:${AWS::AccountId}:*")},
    }
    return {
        "NodeRole": _resource(
            "IAM::Role",
            AssumeRolePolicyDocument=_trust("ec2.amazonaws.com"),
            Policies=[{"PolicyName": "data", "PolicyDocument": _policy(*node_rights)}],
        ),
        "NodeProfile": _resource("IAM::InstanceProfile", Roles=[_ref("NodeRole")]),
        "ServiceRole": _resource(
            "IAM::Role",
            AssumeRolePolicyDocument=_trust(
                "elasticmapreduce.amazonaws.com", Condition=only_our_clusters
            ),
            ManagedPolicyArns=[_arn("iam::aws:policy/service-role/AmazonEMRServicePolicy_v2")],
            Policies=[
                {"PolicyName": "pass-node-role", "PolicyDocument": _policy(pass_node_role)},
                {"PolicyName": "create-spot-role", "PolicyDocument": _policy(create_spot_role)},
            ],
        ),
    }


def _resource(kind: str, **properties: Any) -> Json:
    return {"Type": f"AWS::{kind}", "Properties": properties}


def _ref(logical_id: str) -> Json:
    return {"Ref": logical_id}


def _sub(text: str) -> Json:
    return {"Fn::Sub": text}


def _arn(rest: str) -> Json:
    return _sub("arn:${AWS::Partition}:" + rest)


def _bucket_arns(buckets: list[str]) -> list[Json]:
    return [_arn(f"s3:::{bucket}{objects}") for bucket in buckets for objects in ("", "/*")]


def _policy(*statements: Json) -> Json:
    return {"Version": "2012-10-17", "Statement": list(statements)}


def _allow(actions: list[str], resource: Any, **more: Any) -> Json:
    return {"Effect": "Allow", "Action": actions, "Resource": resource, **more}


def _trust(service: str, **more: Any) -> Json:
    statement = {"Effect": "Allow", "Principal": {"Service": service}, "Action": "sts:AssumeRole"}
    return _policy({**statement, **more})
