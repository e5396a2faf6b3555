"""`mrjobs emr`, with the commands that run steps and look at them."""

import json
import logging
import shlex
import subprocess
import sys
import tempfile
import zipfile
from argparse import Namespace
from pathlib import Path

from mrjobs.emr import clusters, deployment, hive, keys, options, shell, stack, status, steps
from mrjobs.emr.clusters import Cluster
from mrjobs.emr.logs import StepLogs, explain_failure
from mrjobs.emr.settings import Json
from mrjobs.emr.steps import Step
from mrjobs.errors import UserError
from mrjobs.interrupts import with_time_to_stop
from mrjobs.storage import aws
from mrjobs.storage.account import Account

log = logging.getLogger(__name__)


def submit_jar(account: Account, given: Namespace) -> None:
    path, is_local = Path(given.jar), not aws.is_s3_uri(given.jar)
    if is_local and not zipfile.is_zipfile(path):
        problem = f"{path} is not a JAR file." if path.exists() else f"There is no file {path}."
        raise UserError(problem)
    cluster = _cluster(account, given)
    home = stack.require(account, cluster.stack_name or given.name)
    jar = home.upload(path) if is_local else given.jar
    step = steps.jar_step(path.name, jar, _verbatim(given.arguments), given.main_class)
    _run(cluster, step, wait=not given.no_wait)


def submit_hive(account: Account, given: Namespace) -> None:
    scripts = [hive.read_script(account, location) for location in [*given.first, given.script]]
    script, name = hive.joined(given.settings, scripts), Path(given.script).name
    cluster = _cluster(account, given)
    if "hive" not in {each["Name"].lower() for each in cluster.details["Applications"]}:
        raise UserError(f"{cluster.id} has no Hive. `mrjobs emr deploy` starts one that has.")
    home = stack.require(account, cluster.stack_name or given.name)
    variables = {"BUCKET": home.outputs["Bucket"], "TABLE": home.outputs["Table"]}
    variables.update(given.variables)
    hive.check(account, script, variables, home if cluster.stack_name else None)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(script, encoding="utf-8")
        uri = home.upload(Path(folder, name))
    _run(cluster, hive.step(name, uri, variables), wait=not given.no_wait)


def execute(account: Account, given: Namespace) -> int:
    command = _verbatim(given.words)
    if not command:
        raise UserError("Give a command, such as: mrjobs emr exec -- hdfs dfs -ls /")
    cluster = _cluster(account, given)
    ssh = None
    if not given.as_step and (given.key_file or shell.is_open(cluster)):
        ssh = shell.ssh_command(cluster, given.key_file)

    def attempt() -> int:
        if ssh:
            return shell.execute(ssh, command)
        try:
            _run(cluster, steps.command_step(Path(command[0]).name, command), wait=True)
        except StepFailed as failure:
            log.error("error: %s", failure)
            return 1
        return 0

    for retry in range(1, given.retries + 1):
        if not (exit_status := attempt()):
            return 0
        log.warning("Exit status %d; retry %d of %d", exit_status, retry, given.retries)
    return attempt()


def ssh(account: Account, given: Namespace) -> int:
    cluster = _cluster(account, given)
    command = shell.ssh_command(cluster, given.key_file)
    if cluster.stack_name and not shell.is_open(cluster):
        raise UserError("SSH is closed. Open it with `mrjobs emr deploy --ssh-from ADDRESS`.")
    if given.print:
        print(shlex.join(command))
        return 0
    shell.connect(command)
    return subprocess.run(command).returncode


def logs(account: Account, given: Namespace) -> None:
    step = _chosen_step(account, given)
    found = StepLogs(step).wait()
    if given.only == "tasks":
        for container, text in found.task_logs().items():
            print(f"==> {container} <==\n{text}")
        return
    for name in [given.only] if given.only else ["syslog", "stderr", "stdout"]:
        if not given.only:
            print(f"==> {name} <==", flush=True)
        sys.stdout.buffer.writelines(found.blocks(name))
        sys.stdout.flush()
    if not given.only and step.state not in [*steps.UNFINISHED, "COMPLETED"]:
        print(f"==> cause <==\n{explain_failure(step)}")


def counters(account: Account, given: Namespace) -> None:
    step = _chosen_step(account, given)
    found = StepLogs(step).wait().record().named_counters()
    if given.json:
        print(json.dumps(found, indent=2))
    elif not found:
        log.info("The step %s has reported no counters", step.id)
    else:
        for group, values in found.items():
            for name, value in values.items():
                print(f"{group}\t{name}\t{value}")


def kill(account: Account, given: Namespace) -> None:
    if given.step:
        targets = [_chosen_step(account, given)]
    else:
        targets = steps.unfinished(_cluster(account, given))
    if len(targets) > 1:
        listed = ", ".join(f"{step.id} ({step.name})" for step in targets)
        raise UserError(f"Several steps are unfinished. Name one: {listed}")
    if targets and steps.cancel(targets[0].cluster, [targets[0].id]):
        steps.wait(targets[0].cluster, targets[0].id)
    else:
        log.info("There is no unfinished step to cancel")


class StepFailed(UserError):
    """A step failed by itself, and was not cancelled, so it may be tried again."""


def _run(cluster: Cluster, request: Json, *, wait: bool) -> None:
    (step_id,) = steps.submit(cluster, [request])
    if not wait:
        print(step_id)
        return
    try:
        step = steps.wait(cluster, step_id)
    except KeyboardInterrupt:
        steps.cancel(cluster, [step_id])
        log.warning("Cancelled the step %s. The cluster runs on", step_id)
        raise
    if step.state != "COMPLETED":
        raise (StepFailed if step.state == "FAILED" else UserError)(explain_failure(step))
    sys.stdout.buffer.writelines(StepLogs(step).wait().blocks("stdout"))


def _cluster(account: Account, given: Namespace, *, alive: bool = True) -> Cluster:
    return clusters.require(account, given.cluster or given.name, alive=alive)


def _chosen_step(account: Account, given: Namespace) -> Step:
    if given.step and not given.cluster:
        return steps.locate(account, given.step)
    cluster = _cluster(account, given, alive=False)
    return steps.describe(cluster, given.step) if given.step else steps.latest(cluster)


def _verbatim(words: list[str]) -> list[str]:
    return words[1:] if words[:1] == ["--"] else words


# Each function, and what completes "Could not ..." if AWS refuses it.
COMMANDS = {
    "create-key": (keys.create, "create the key pair"),
    "delete-key": (keys.delete, "delete the key pair"),
    "deploy": (deployment.deploy, "deploy"),
    "undeploy": (deployment.undeploy, "undeploy"),
    "stop": (deployment.stop, "end the cluster"),
    "status": (status.show, "get the status"),
    "submit-jar": (submit_jar, "run the JAR"),
    "submit-hive": (submit_hive, "run the script"),
    "exec": (execute, "run the command"),
    "ssh": (ssh, "find the primary node"),
    "logs": (logs, "read the logs"),
    "counters": (counters, "read the counters"),
    "kill": (kill, "cancel the step"),
}


def main(argv: list[str]) -> int:
    given = options.parser().parse_args(argv)
    command, doing = COMMANDS[given.command]
    progress = logging.getLogger("mrjobs.emr")
    handler = logging.StreamHandler()
    progress.addHandler(handler)
    progress.setLevel(logging.INFO)
    try:
        with aws.explained(doing), with_time_to_stop():
            return command(Account(given.region, given.profile), given) or 0
    finally:
        progress.removeHandler(handler)
        progress.setLevel(logging.NOTSET)
