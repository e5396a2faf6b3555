"""Finding a cluster, and running, following and cancelling steps on it."""

import json
import signal
import subprocess
import sys
import zipfile

import pytest

from mrjobs.emr.nodes import STACK_TAG
from tests.emr.harness.fixtures import SECRET, add_step, objects, outputs, until
from tests.support import DATA

pytestmark = pytest.mark.slow

AWKWARD = ["two words", "it's", '"quoted"', "$HOME", "`id`", "a;b", "*", "", "--name", "é\tü"]
ECHO = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]


def start_foreign_cluster(cloud, name):
    instances = {"MasterInstanceType": "m5.xlarge", "KeepJobFlowAliveWhenNoSteps": True}
    answer = cloud.client("emr").run_job_flow(
        Name=name, ReleaseLabel="emr-7.13.0", Instances=instances
    )
    return answer["JobFlowId"]


@pytest.fixture
def jar(tmp_path):
    with zipfile.ZipFile(tmp_path / "my job[1].jar", "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", "Main-Class: Tiny\n")
    return tmp_path / "my job[1].jar"


@pytest.mark.slow
def test_the_newest_ready_cluster_of_a_name_is_found_on_any_page(emr, cloud, mrjobs):
    emr.paused = True
    for _ in range(55):
        start_foreign_cluster(cloud, "shared")
    *older, newest_ready, starting, ended = emr.clusters()
    for cluster in [*older, newest_ready]:
        cluster.state = "WAITING"
    ended.state = "TERMINATED"
    # moto lists by ID, so this puts it on the second page.
    listed = newest_ready.emr_backend.clusters
    listed["j-zz"] = listed.pop(newest_ready.id)
    newest_ready.id = "j-zz"
    report = json.loads(mrjobs("emr", "status", "--cluster", "shared", "--json").out)
    assert report["cluster"]["id"] == "j-zz"
    assert any("Marker" in request for request in cloud.requests("elasticmapreduce:ListClusters"))


def test_a_cluster_that_is_not_ours_is_never_stopped(emr, cloud, mrjobs):
    theirs = start_foreign_cluster(cloud, "mrjobs")
    assert "not started by mrjobs" in mrjobs("emr", "stop").err
    mrjobs("emr", "deploy")
    mrjobs("emr", "undeploy")
    assert [c.id for c in emr.clusters() if c.state == "WAITING"] == [theirs]


def test_a_command_keeps_its_arguments_as_a_step(deployed, mrjobs):
    done = mrjobs("emr", "exec", "--", *ECHO, *AWKWARD)
    assert done.status == 0 and json.loads(done.out) == AWKWARD


def test_status_lists_the_steps_in_order(deployed, mrjobs):
    mrjobs("emr", "exec", "true")
    mrjobs("emr", "exec", "false")
    report = json.loads(mrjobs("emr", "status", "--json").out)
    listed = [(step["name"], step["state"]) for step in report["steps"]]
    assert listed == [("true", "COMPLETED"), ("false", "FAILED")]
    table = mrjobs("emr", "status").out
    assert deployed.id in table and report["stack"]["bucket"] in table
    assert table.splitlines()[-1].split()[:2] == [deployed.steps[1].id, "FAILED"]


def test_a_jar_is_uploaded_and_gets_all_that_follows_it(deployed, emr, mrjobs, cloud, jar):
    emr.paused = True
    done = mrjobs("emr", "submit-jar", "--no-wait", "--main-class", "Other", jar, *AWKWARD)
    (step,) = deployed.steps
    assert done.out == f"{step.id}\n"
    assert step.args == AWKWARD and step.hadoop_jar_step["MainClass"] == "Other"
    assert step.action_on_failure == "CONTINUE"
    bucket = outputs(cloud)["Bucket"]
    ((key, content),) = objects(cloud, bucket, "tmp/").items()
    assert step.jar == f"s3://{bucket}/{key}" and content == jar.read_bytes()
    assert not set(key) & set(" []")


def test_a_hive_script_saved_on_windows_is_uploaded_clean(deployed, emr, mrjobs, cloud, tmp_path):
    emr.paused = True
    (tmp_path / "q.hql").write_bytes(b"\xef\xbb\xbfselect\r\n'${DAY}';\r\n")
    mrjobs("emr", "submit-hive", tmp_path / "q.hql", "-d", "DAY=5 Sept", "--no-wait")
    bucket = outputs(cloud)["Bucket"]
    ((key, content),) = objects(cloud, bucket, "tmp/").items()
    assert content == b"select\n'${DAY}';\n"
    assert deployed.steps[0].args == [
        *("hive-script", "--run-hive-script", "--args", "-f", f"s3://{bucket}/{key}"),
        *("-d", f"BUCKET={bucket}", "-d", "TABLE=mrjobs", "-d", "DAY=5 Sept"),
    ]
    (tmp_path / "q.hql").write_text("select 1;", encoding="utf-16")
    assert "Save it as UTF-8" in mrjobs("emr", "submit-hive", tmp_path / "q.hql").err


def test_hive_settings_and_first_scripts_go_in_front(deployed, mrjobs, tmp_path):
    (tmp_path / "first.hql").write_text("set hivevar:A=1 -- no semicolon")
    (tmp_path / "q.hql").write_text("select ${A}, ${hiveconf:b}; -- was ${OLD}")
    options = ["-i", tmp_path / "first.hql", "--hiveconf", "b=2"]
    assert mrjobs("emr", "submit-hive", tmp_path / "q.hql", *options).out == "1\t2\n"


def test_a_hive_script_on_s3_is_checked_too(deployed, mrjobs, cloud):
    submit = ["emr", "submit-hive", "s3://code/q.hql"]
    cloud.client("s3").create_bucket(Bucket="code")
    assert "Could not read s3://code/q.hql" in mrjobs(*submit).err
    for script, message in [
        ("select '${hiveconf:OUT}';", "needs --hiveconf OUT=VALUE"),
        ("set OUT=results;\nselect '${OUT}';", "needs -d OUT=VALUE"),
        ("set fs.s3a.secret.key = hunter2;", "not private"),
        ("create external table t (a int) location 's3://other/t';", "--read-bucket other"),
        ("create table t tblproperties ('dynamodb.table.name' = 'words')", "--allow-table words"),
    ]:
        cloud.client("s3").put_object(Bucket="code", Key="q.hql", Body=script.encode())
        assert message in mrjobs(*submit).err
    assert deployed.steps == []


@pytest.mark.slow
def test_the_sql_example_runs_unchanged_once_its_table_is_allowed(deployed, mrjobs, cloud):
    bucket = outputs(cloud)["Bucket"]
    cloud.client("s3").put_object(Bucket=bucket, Key="w/input/a", Body=b"1,hello\n2,world\n")
    cloud.client("dynamodb").create_table(
        TableName="words",
        BillingMode="PAY_PER_REQUEST",
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "N"}],
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
    )
    assert "May use   words" in mrjobs("emr", "deploy", "--allow-table", "words").out
    submit = ["emr", "submit-hive", DATA / "sql/words.hql", "-d", f"DATA=s3://{bucket}/w/"]
    assert mrjobs(*submit).out == "2\nhello\t1\nworld\t1\n"
    mrjobs("emr", "deploy", "--revoke-table", "words")
    assert "--allow-table words" in mrjobs(*submit).err


def test_stop_names_the_stacks_other_clusters(deployed, cloud, mrjobs):
    other = start_foreign_cluster(cloud, "a job")
    cloud.client("emr").add_tags(ResourceId=other, Tags=[{"Key": STACK_TAG, "Value": "mrjobs"}])
    assert f"mrjobs emr stop --force --cluster {other}" in mrjobs("emr", "stop").err


def test_mistakes_are_caught_before_a_step_is_added(deployed, mrjobs, tmp_path, jar):
    script = tmp_path / "q.hql"
    script.write_text("-- ${COMMENT}\nset hivevar:N=1;\nselect '${DAY}', ${N}, '${BUCKET}';")
    for arguments, message in [
        (["submit-jar", tmp_path / "none.jar"], "no file"),
        (["submit-jar", script], "not a JAR"),
        (["submit-jar", jar, "x" * 10_241], "EMR takes 10,240"),
        (["submit-jar", jar, "\x01"], "does not take the character"),
        (["submit-hive", script], "needs -d DAY=VALUE.\n"),
        (["submit-hive", script, "-d", "DAY=o'clock"], "set hivevar:DAY"),
        (["exec"], "Give a command"),
        (["exec", "--cluster", "other", "true"], "no cluster named other"),
        (["logs"], "has no steps"),
        (["logs", "s-NONE"], "has a step s-NONE"),
    ]:
        done = mrjobs("emr", *arguments)
        assert done.status == 1 and message in done.err
    assert deployed.steps == []


def test_a_secret_never_becomes_an_argument(deployed, mrjobs):
    for argument in [
        f"key:{SECRET}",
        "-Dfs.s3a.secret.key=hunter2",
        "DB_PASSWORD=hunter2",
        "PGPASSWORD=hunter2",
        "DB_PASS=hunter2",
        "TOKEN=hunter2",
        "export SLACK_TOKEN='hunter2'",
        "--password=hunter2",
        "fs.azure.account.key=hunter2",
        "https://me:hunter2@example.com/x",
    ]:
        done = mrjobs("emr", "exec", "--", "echo", argument)
        assert done.status == 1 and "not private" in done.err, argument
        assert "hunter2" not in done.err and SECRET not in done.err
    assert "not private" in mrjobs("emr", "exec", "--", "echo", "--password", "hunter2").err
    assert deployed.steps == []


def test_words_that_only_look_secret_pass(deployed, mrjobs):
    words = ["TOKENIZER=words", "--token=macbeth", "secret", "s3://mail/a@b:c", "password.file=x"]
    words += ['PGPASSWORD="$(cat file)"', "PWD=/tmp", "BYPASS=1"]
    assert json.loads(mrjobs("emr", "exec", "--", *ECHO, *words).out) == words


def test_a_script_with_the_users_credentials_is_not_uploaded(deployed, mrjobs, cloud, tmp_path):
    (tmp_path / "q.hql").write_text(f"select '{SECRET}';")
    assert "holds your AWS credentials" in mrjobs("emr", "submit-hive", tmp_path / "q.hql").err
    assert objects(cloud, outputs(cloud)["Bucket"], "tmp/") == {}


def test_kill_ends_the_step_and_only_the_applications_that_it_started(deployed, emr, cloud, mrjobs):
    killed = emr.node.root / "killed"
    emr.node.install("yarn", f'echo "$@" >{killed}')
    said = "saw application_1_0001; Submitted application application_1_0002"
    running = add_step(cloud, deployed, "sh", "-c", f"echo '{said}' >&2; touch began; sleep 600")
    queued = add_step(cloud, deployed, "true")
    until((emr.node.root / "work" / running / "began").exists)
    assert queued in mrjobs("emr", "kill").err
    assert mrjobs("emr", "kill", running).status == 0
    until(lambda: [s.state for s in deployed.steps] == ["CANCELLED", "COMPLETED", "COMPLETED"])
    assert killed.read_text() == "application -kill application_1_0002\n"
    assert "no unfinished step" in mrjobs("emr", "kill", running).err


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_an_interrupt_cancels_our_step_and_leaves_the_rest(deployed, emr, cloud, sent):
    emr.paused = True
    add_step(cloud, deployed, "true")
    command = [sys.executable, "-m", "mrjobs", "emr", "exec", "true"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "pending" in process.stderr.readline()
        process.send_signal(sent)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert [step.state for step in deployed.steps] == ["PENDING", "CANCELLED"]
    assert deployed.state == "WAITING"


def test_throttling_beyond_the_clients_retries_does_not_end_the_wait(
    deployed, mrjobs, cloud, monkeypatch
):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    cloud.fail("elasticmapreduce:DescribeStep", "ThrottlingException", 5)
    assert mrjobs("emr", "exec", "echo", "hello")[:2] == (0, "hello\n")


@pytest.mark.slow
def test_a_throttled_submission_is_retried(deployed, mrjobs, cloud):
    cloud.fail("elasticmapreduce:AddJobFlowSteps", "ThrottlingException", 1)
    assert mrjobs("emr", "exec", "true").status == 0
    assert len(deployed.steps) == 1


def test_missing_credentials_regions_and_profiles_are_explained(emr, mrjobs, monkeypatch):
    assert "(other) could not be found" in mrjobs("emr", "status", "--profile", "other").err
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert "no AWS credentials found" in mrjobs("emr", "status").err
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    assert "no AWS region is set" in mrjobs("emr", "status").err


def test_the_region_is_chosen_as_in_the_aws_cli(emr, mrjobs, monkeypatch, tmp_path):
    def region(*options):
        return json.loads(mrjobs("emr", "status", "--json", *options).out)["region"]

    (tmp_path / "config").write_text(
        "[profile work]\nregion=eu-west-3\naws_access_key_id=a\naws_secret_access_key=b\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    assert region("--profile", "work") == "eu-west-3"
    monkeypatch.setenv("AWS_REGION", "eu-west-2")
    assert region("--profile", "work") == "eu-west-2"
    assert region("--region", "eu-west-1") == "eu-west-1"
