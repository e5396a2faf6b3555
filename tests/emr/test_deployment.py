import io
import json

import pytest

from mrjobs import Run
from tests.emr.harness.cloud import nodes_may
from tests.emr.harness.fixtures import add_step, inventory, objects, outputs, until
from tests.emr.jobs import Copy


def ssh_ranges(cloud):
    groups = cloud.client("ec2").describe_security_groups()["SecurityGroups"]
    rules = [rule for group in groups for rule in group["IpPermissions"]]
    return [(rule["FromPort"], one["CidrIp"]) for rule in rules for one in rule["IpRanges"]]


def test_deploy_starts_hadoop_and_hive_that_end_when_idle(deployed, cloud):
    request = deployed.request
    assert request["ReleaseLabel"] == "emr-7.13.0"
    assert [entry["Name"] for entry in request["Applications"]] == ["Hadoop", "Hive"]
    assert request["AutoTerminationPolicy"] == {"IdleTimeout": 1800}
    assert ssh_ranges(cloud) == []


def test_deploying_again_changes_nothing(deployed, mrjobs, cloud):
    before, changes = inventory(cloud), len(cloud.requests("cloudformation:UpdateStack"))
    done = mrjobs("emr", "deploy")
    assert done.status == 0 and deployed.id in done.out
    assert inventory(cloud) == before
    assert len(cloud.requests("cloudformation:UpdateStack")) == changes


def test_deploy_brings_back_an_ended_cluster_with_its_settings_and_data(emr, mrjobs, cloud):
    mrjobs("emr", "create-key")
    mrjobs("emr", "deploy", "--ssh-from", "203.0.113.7", "--core-nodes", 5, "--idle-minutes", 10)
    bucket = outputs(cloud)["Bucket"]
    cloud.client("s3").put_object(Bucket=bucket, Key="data/a", Body=b"kept")
    emr.go_idle(emr.clusters()[0])
    assert "`mrjobs emr deploy` brings it back" in mrjobs("emr", "exec", "--", "true").err

    assert mrjobs("emr", "deploy").status == 0
    old, new = emr.clusters()
    assert new.request == old.request
    assert new.request["Instances"]["CoreInstanceGroup"]["InstanceCount"] == 5
    assert outputs(cloud)["Cluster"] == new.id
    assert ssh_ranges(cloud) == [(22, "203.0.113.7/32")]
    assert objects(cloud, bucket, "data/") == {"data/a": b"kept"}


def test_access_changes_without_touching_the_cluster(emr, mrjobs, cloud):
    mrjobs("emr", "create-key")
    mrjobs("emr", "deploy", "--ssh-from", "203.0.113.7", "--read-bucket", "s3://mail/")
    mrjobs("emr", "deploy", "--ssh-from", "198.51.100.0/24", "--write-bucket", "results")
    assert ssh_ranges(cloud) == [(22, "198.51.100.0/24")]
    assert nodes_may("mail") and not nodes_may("mail", write=True)
    assert nodes_may("results", write=True) and not nodes_may("other")
    mrjobs("emr", "deploy", "--no-ssh", "--revoke-bucket", "mail")
    assert ssh_ranges(cloud) == [] and not nodes_may("mail")
    assert [cluster.state for cluster in emr.clusters()] == ["WAITING"]


@pytest.mark.slow
def test_a_change_that_would_lose_work_or_items_is_refused(deployed, emr, mrjobs):
    assert "mrjobs emr stop" in mrjobs("emr", "deploy", "--instance-type", "m5.2xlarge").err
    assert "would empty the table" in mrjobs("emr", "deploy", "--table-key", "sender").err
    assert emr.clusters() == [deployed] and deployed.state == "WAITING"
    assert mrjobs("emr", "stop").status == 0
    assert mrjobs("emr", "deploy", "--instance-type", "m5.2xlarge").status == 0
    primary = emr.clusters()[1].request["Instances"]["MasterInstanceGroup"]
    assert primary["InstanceType"] == "m5.2xlarge"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--ssh-from", "0.0.0.0/0"], "much of the internet"),
        (["--ssh-from", "203.0.113.7/24"], "IPv4 address or range"),
        (["--ssh-from", "203.0.113.7"], "create-key"),
        (["--read-bucket", "*"], "not the name of a bucket"),
        (["--read-bucket", "s3://mail/2001"], "without a folder"),
        (["--idle-minutes", "0"], "from 1 to 10080"),
        (["--release", "emr-spark-8.0.0"], "EMR 7"),
        (["--instance-type", "m5.huge"], "has no m5.huge"),
        (["--name", "my stack"], "cannot name a stack"),
    ],
)
def test_bad_options_create_nothing(emr, mrjobs, cloud, options, message):
    done = mrjobs("emr", "deploy", *options)
    assert done.status and message in done.err
    assert not cloud.requests("cloudformation:CreateStack")


def test_dry_run_prints_the_template_and_creates_nothing(emr, mrjobs, cloud):
    before = inventory(cloud)
    printed = json.loads(mrjobs("emr", "deploy", "--dry-run").out)
    assert printed["Resources"]["Cluster"]["Type"] == "AWS::EMR::Cluster"
    assert inventory(cloud) == before


def test_a_stack_that_is_not_ours_is_left_alone(emr, mrjobs, cloud):
    body = json.dumps({"Resources": {"B": {"Type": "AWS::S3::Bucket"}}})
    cloud.client("cloudformation").create_stack(StackName="mrjobs", TemplateBody=body)
    before = inventory(cloud)
    for command in (["deploy"], ["undeploy", "--delete-data"]):
        assert "not made by mrjobs" in mrjobs("emr", *command).err
    assert inventory(cloud) == before


def test_undeploy_leaves_nothing_and_does_not_count_logs_as_data(emr, mrjobs, cloud):
    before = inventory(cloud)
    mrjobs("emr", "deploy")
    mrjobs("emr", "exec", "--", "echo", "logged")
    assert mrjobs("emr", "undeploy").status == 0
    assert inventory(cloud) == before
    assert mrjobs("emr", "undeploy").status == 0


def test_undeploy_keeps_data_unless_told(deployed, mrjobs, cloud):
    bucket = outputs(cloud)["Bucket"]
    cloud.client("s3").put_bucket_versioning(
        Bucket=bucket, VersioningConfiguration={"Status": "Enabled"}
    )
    for version in (b"1", b"2"):
        cloud.client("s3").put_object(Bucket=bucket, Key="results/a", Body=version)
    cloud.client("dynamodb").put_item(TableName="mrjobs", Item={"id": {"S": "a"}})
    before = inventory(cloud)
    done = mrjobs("emr", "undeploy")
    assert done.status == 1
    assert "results/a" in done.err and "holds items" in done.err and "--delete-data" in done.err
    assert inventory(cloud) == before
    assert mrjobs("emr", "undeploy", "--delete-data").status == 0
    assert not {bucket, "mrjobs", deployed.id} & inventory(cloud)


@pytest.mark.slow
def test_undeploy_asks_on_a_terminal(deployed, mrjobs, cloud, monkeypatch):
    cloud.client("dynamodb").put_item(TableName="mrjobs", Item={"id": {"S": "a"}})
    for answer, stays in [("\n", True), ("", True), ("mrjobs\n", False)]:
        terminal = io.StringIO(answer)
        terminal.isatty = lambda: True
        monkeypatch.setattr("sys.stdin", terminal)
        assert "Type mrjobs" in mrjobs("emr", "undeploy").err
        assert ("mrjobs" in inventory(cloud)) == stays


def test_running_work_is_not_ended_unasked(deployed, mrjobs, cloud):
    add_step(cloud, deployed, "sleep", "600")
    assert "unfinished steps" in mrjobs("emr", "undeploy").err
    assert "unfinished steps" in mrjobs("emr", "stop").err
    assert mrjobs("emr", "stop", "--force").status == 0
    until(lambda: deployed.state == "TERMINATED")


def test_a_failed_change_names_its_first_cause(deployed, mrjobs, monkeypatch):
    def roll_back(stack, *_, **__):
        stack._add_stack_event("UPDATE_IN_PROGRESS", "User Initiated")
        stack._add_stack_event("CREATE_FAILED", "The vCPU quota is 8")
        stack._add_stack_event("UPDATE_FAILED", "Resource update cancelled")
        stack.status = "UPDATE_ROLLBACK_COMPLETE"

    monkeypatch.setattr("moto.cloudformation.models.Stack.update", roll_back)
    done = mrjobs("emr", "deploy", "--read-bucket", "mail")
    assert done.status == 1 and done.err.endswith("The vCPU quota is 8\n")


def test_a_cluster_setting_alone_is_remembered(emr, mrjobs):
    for options in ([], ["--core-nodes", 4], ["--spot"]):
        assert mrjobs("emr", "deploy", "--no-cluster", *options).status == 0
    assert mrjobs("emr", "deploy").status == 0
    core = emr.clusters()[0].request["Instances"]["CoreInstanceGroup"]
    assert (core["InstanceCount"], core["Market"]) == (4, "SPOT")


def test_a_cluster_that_cloudformation_rolls_back_is_explained(emr, mrjobs, cloud, monkeypatch):
    from moto.cloudformation.models import Stack

    def roll_back(stack, *arguments, update=Stack.update, **more):
        update(stack, *arguments, **more)
        emr._bootstrap(emr.clusters()[0])  # CloudFormation waits for that.
        stack.status = "UPDATE_ROLLBACK_COMPLETE"

    emr.paused = True
    emr.node.bootstrap_errors = {1: b"No space left on device"}
    monkeypatch.setattr(Stack, "update", roll_back)
    done = mrjobs("emr", "deploy")
    assert done.status == 1 and "No space left on device" in done.err


@pytest.mark.slow
def test_status_and_stop_know_a_cluster_on_the_users_own_roles(emr, mrjobs, cloud, tmp_path):
    emr.paused = True
    cloud.client("s3").create_bucket(Bucket="mine")
    cloud.client("emr").run_job_flow(Name="theirs", Instances={"MasterInstanceType": "m5.xlarge"})
    (tmp_path / "in.txt").write_text("a\n")
    own = ["--iam-instance-profile=a", "--iam-service-role=b", "--cloud-tmp-dir=s3://mine/tmp"]
    with Run(Copy, [tmp_path / "in.txt"], runner="emr", args=own) as job:
        job.start()
        _, ours = until(lambda: emr.clusters()[1:] and emr.clusters())
        listed = json.loads(mrjobs("emr", "status", "--json").out)["other_clusters"]
        assert [cluster["id"] for cluster in listed] == [ours.id]
        assert mrjobs("emr", "stop", "--force", "--cluster", ours.id).status == 0
        assert ours.state.startswith("TERMINAT")
