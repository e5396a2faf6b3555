"""Teaches moto the parts of EMR and CloudFormation that it records wrongly or not at all."""

import json
from types import SimpleNamespace

from moto import backends
from moto.cloudformation import models, parsing, responses
from moto.core.responses import ActionResult
from moto.core.utils import utcnow
from moto.ec2 import ec2_backends
from moto.ec2.models.internet_gateways import InternetGateway
from moto.ec2.models.route_tables import RouteTable
from moto.ec2.models.security_groups import SecurityGroup
from moto.emr.exceptions import ValidationException
from moto.emr.models import Cluster, ElasticMapReduceBackend, Step, emr_backends
from moto.emr.responses import ElasticMapReduceResponse
from moto.iam.models import Role

ALIVE = ("STARTING", "BOOTSTRAPPING", "RUNNING", "WAITING")


def finish(step, state):
    step.state, step.end_date_time = state, utcnow()


def end(cluster, state, code, message):
    for step in cluster.steps:
        if step.state == "PENDING":
            finish(step, "CANCELLED")
    cluster.state, cluster.end_datetime = state, utcnow()
    cluster.reason = {"Code": code, "Message": message}


def _terminate(cluster):
    if cluster.state in ALIVE:
        end(cluster, "TERMINATING", "USER_REQUEST", "Terminated by user request")


def _add_steps(cluster, requests):
    if getattr(cluster, "state", "STARTING") not in ALIVE:
        raise ValidationException("A job flow that is shutting down may not be modified.")
    added = [Step(state="PENDING", **request) for request in requests]
    cluster.steps += added
    return added


def _cancel_steps(response):
    cluster = response.backend.describe_cluster(response._get_param("ClusterId"))
    answers = []
    for step in cluster.steps:
        if step.id in response._get_param("StepIds"):
            accepted = step.state in ("PENDING", "RUNNING")
            answers.append({"StepId": step.id, "Status": "SUBMITTED" if accepted else "FAILED"})
            if step.state == "PENDING":
                finish(step, "CANCELLED")
            elif accepted:
                step.state = "CANCEL_PENDING"
    return ActionResult({"CancelStepsInfoList": answers})


def _action(action):
    script = {name.lower(): value for name, value in action["ScriptBootstrapAction"].items()}
    return {"name": action["Name"], "script_bootstrap_action": script}


def _cluster_from_template(cls, name, resource, account_id, region_name, **_):
    request = resource["Properties"]
    instances = request["Instances"]
    backend = emr_backends[account_id][region_name]
    cluster = backend.run_job_flow(
        name=request["Name"],
        log_uri=request["LogUri"].replace("s3://", "s3n://"),
        job_flow_role=request["JobFlowRole"],
        service_role=request["ServiceRole"],
        release_label=request["ReleaseLabel"],
        steps=[],
        bootstrap_actions=[_action(action) for action in request["BootstrapActions"]],
        instance_attrs={
            "ec2_key_name": instances.get("Ec2KeyName"),
            "ec2_subnet_id": instances["Ec2SubnetId"],
            "emr_managed_master_security_group": instances["EmrManagedMasterSecurityGroup"],
            "emr_managed_slave_security_group": instances["EmrManagedSlaveSecurityGroup"],
            "keep_job_flow_alive_when_no_steps": instances["KeepJobFlowAliveWhenNoSteps"],
        },
    )
    cluster.add_applications([{"name": entry["Name"]} for entry in request["Applications"]])
    cluster.add_tags({tag["Key"]: tag["Value"] for tag in request["Tags"]})
    cluster.request = request
    return cluster


def _update_role(cls, original_resource, cloudformation_json, **_):
    for policy in cloudformation_json["Properties"]["Policies"]:
        original_resource.put_policy(policy["PolicyName"], policy["PolicyDocument"])
    return original_resource


def _keep(cls, original_resource, **_):
    return original_resource


def _update_group(cls, original_resource, cloudformation_json, **_):
    original_resource.ingress_rules.clear()
    for rule in cloudformation_json["Properties"]["SecurityGroupIngress"]:
        original_resource.ec2_backend.authorize_security_group_ingress(
            original_resource.id,
            *(rule["IpProtocol"], rule["FromPort"], rule["ToPort"], [{"CidrIp": rule["CidrIp"]}]),
        )
    return original_resource


def _delete_gateway(gateway, account_id, region_name):
    del ec2_backends[account_id][region_name].internet_gateways[gateway.id]


def _delete_routes(table, account_id, region_name):
    del ec2_backends[account_id][region_name].route_tables[table.id]


def fill(patch):
    plain_status, plain_create = Cluster.status.fget, parsing.parse_and_create_resource
    plain_groups = ElasticMapReduceBackend._manage_security_groups
    plain_run = ElasticMapReduceResponse.run_job_flow
    patch.setenv("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")

    def create(logical_id, resource, *rest, **more):
        if resource["Type"] == "AWS::S3::BucketPolicy":
            return None
        return plain_create(logical_id, resource, *rest, **more)

    def run_job_flow(response):
        result = plain_run(response)
        *_, cluster = response.backend.clusters.values()
        cluster.request = json.loads(response.body)
        return result

    def status(cluster):
        return {**plain_status(cluster), "StateChangeReason": getattr(cluster, "reason", {})}

    def manage_groups(backend, **attributes):
        # EMR makes a service access group only in a private subnet.
        primary = attributes["emr_managed_master_security_group"]
        return plain_groups(backend, **{**attributes, "service_access_security_group": primary})

    for owner, name, value in [
        (ElasticMapReduceBackend, "_manage_security_groups", manage_groups),
        (Cluster, "add_steps", _add_steps),
        (Cluster, "run_bootstrap_actions", lambda cluster: None),
        (Cluster, "terminate", _terminate),
        (Cluster, "status", property(status)),
        (Cluster, "master_public_dns_name", "127.0.0.1"),
        (Cluster, "create_from_cloudformation_json", classmethod(_cluster_from_template)),
        (parsing, "parse_and_create_resource", create),
        (Step, "start", lambda step: None),
        (ElasticMapReduceResponse, "cancel_steps", _cancel_steps),
        (ElasticMapReduceResponse, "run_job_flow", run_job_flow),
        (RouteTable, "update_from_cloudformation_json", classmethod(_keep)),
        (Role, "update_from_cloudformation_json", classmethod(_update_role)),
        (SecurityGroup, "update_from_cloudformation_json", classmethod(_update_group)),
        (InternetGateway, "delete", _delete_gateway),
        (RouteTable, "delete", _delete_routes),
    ]:
        patch.setattr(owner, name, value, raising=False)
    # moto reads a JSON template as YAML, which is a third of a deployment's time.
    as_json = SimpleNamespace(
        load=lambda text, Loader: json.loads(text), Loader=None, add_multi_constructor=lambda *_: 0
    )
    for module in (models, responses):
        patch.setattr(module, "yaml", as_json)
    # It also lists its own folders for each request.
    patch.setattr(backends, "list_of_moto_modules", set(backends.list_of_moto_modules()).copy)
    # Stock moto takes the region of an EMR request from its host name alone.
    patch.delattr(ElasticMapReduceResponse, "get_region_from_url")
