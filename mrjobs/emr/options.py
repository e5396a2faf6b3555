"""The command line of `mrjobs emr`."""

import argparse
import ipaddress
import re
from collections.abc import Callable
from pathlib import Path

from mrjobs.emr import nodes, stack
from mrjobs.kit.usage import Parser

_EXAMPLE = """example:
  mrjobs emr create-key
  mrjobs emr deploy --ssh-from 203.0.113.7
  mrjobs emr submit-hive report.hql -d DAY=2001-09-05
  mrjobs emr undeploy
  mrjobs emr delete-key"""
_REPEATABLE: dict[str, object] = {"action": "append", "default": []}


def parser() -> argparse.ArgumentParser:
    top = Parser(
        prog="mrjobs emr",
        description="Deploy and use an Amazon EMR cluster.",
        epilog=_EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    _add_common(top)
    top.set_defaults(name=stack.default_name(), region=None, profile=None)
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, purpose: str, *, on_cluster: bool = True) -> Callable[..., object]:
        sub = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        _add_common(sub)
        if on_cluster:
            sub.add_argument("--cluster", metavar="NAME_OR_ID", help="default: the deployed one")
        return sub.add_argument

    key_file = {"type": _path, "help": "the private key (default: in ~/.ssh)"}
    no_wait = {"action": "store_true", "help": "print the step's ID and return"}
    step = {"nargs": "?", "metavar": "STEP", "help": "a step's ID (default: the newest)"}

    add = command("create-key", "make a key pair for SSH", on_cluster=False)
    add("--key-file", **key_file)
    command("delete-key", "delete the key pair and its private key", on_cluster=False)
    add = command("deploy", "create or update the stack, and start its cluster", on_cluster=False)
    _add_deploy(add)
    add = command("undeploy", "remove the stack and its clusters", on_cluster=False)
    add("--delete-data", action="store_true", help="do not ask, even if data or work is lost")
    add = command("stop", "end the cluster now, and keep the bucket and the table")
    add("--force", action="store_true", help="even if it has unfinished steps")
    add = command("status", "show the cluster and its steps")
    add("--json", action="store_true", help="as JSON")

    add = command("submit-jar", "run a JAR as a step, and print its standard output")
    add("--main-class", metavar="CLASS", help="if the JAR's manifest names none")
    add("--no-wait", **no_wait)
    add("jar", metavar="JAR", help="a local file or an s3:// URI")
    add("arguments", metavar="ARGS", nargs=argparse.REMAINDER, help="all that follows the JAR")
    add = command("submit-hive", "run a Hive script as a step, and print its standard output")
    add("script", metavar="SCRIPT", help="a local file or an s3:// URI")
    pairs = {"metavar": "NAME=VALUE", "type": _variable, **_REPEATABLE}
    purpose = "the value of ${NAME}. ${BUCKET} and ${TABLE} name the stack's own"
    add("-d", "--define", "--hivevar", "-hivevar", "--var", dest="variables", help=purpose, **pairs)
    add("--hiveconf", "-hiveconf", dest="settings", help="a setting, as with `set`", **pairs)
    add("-i", dest="first", metavar="SCRIPT", help="a script to run first", **_REPEATABLE)
    add("--no-wait", **no_wait)

    add = command("exec", "run a command on the primary node: over SSH if open, else as a step")
    add("--key-file", **key_file)
    add("--retries", type=_between(0, 100), default=0, help="run a failing command again N times")
    add("--as-step", action="store_true", help="do not use SSH")
    add("words", metavar="-- COMMAND", nargs=argparse.REMAINDER)
    add = command("ssh", "open a shell on the primary node")
    add("--key-file", **key_file)
    add("--print", action="store_true", help="print the ssh command instead")

    add = command("logs", "show a step's logs, and the cause if it failed")
    add("step", **step)
    add("--only", choices=["stdout", "stderr", "syslog", "controller", "tasks"], help="one log")
    add = command("counters", "show a step's counters")
    add("step", **step)
    add("--json", action="store_true", help="as JSON")
    add = command("kill", "cancel a step and its YARN applications")
    add("step", nargs="?", metavar="STEP", help="default: the only unfinished one")
    return top


def _add_common(target: argparse.ArgumentParser) -> None:
    """These go before or after the command's name."""
    for option, kind, purpose in (
        ("--name", stack.checked_name, "the stack's name (default: $MRJOBS_STACK or mrjobs)"),
        ("--region", str, "default: as in the AWS CLI"),
        ("--profile", str, "default: as in the AWS CLI"),
    ):
        target.add_argument(option, type=kind, default=argparse.SUPPRESS, help=purpose)


def _add_deploy(add: Callable[..., object]) -> None:
    add("--ssh-from", metavar="CIDR", type=_address_range, help="open SSH to these addresses")
    add("--no-ssh", action="store_true", help="close SSH again")
    bucket = {"metavar": "BUCKET", "type": stack.checked_bucket, **_REPEATABLE}
    add("--read-bucket", help="let the nodes read this bucket", **bucket)
    add("--write-bucket", help="let the nodes read and write this bucket", **bucket)
    add("--revoke-bucket", help="take that back", **bucket)
    table = {"metavar": "TABLE", "type": _table_name, **_REPEATABLE}
    add("--allow-table", help="let the nodes read and write this DynamoDB table", **table)
    add("--revoke-table", help="take that back", **table)
    add("--table-key", metavar="NAME[:TYPE][,NAME[:TYPE]]", type=_table_key, help="default: id:S")
    add("--release", type=nodes.checked_release, help=f"default: {nodes.RELEASE}")
    add("--instance-type", type=str.lower, help=f"default: {nodes.INSTANCE_TYPE}")
    add("--core-nodes", metavar="N", type=_between(0, 1000), help=f"default: {nodes.CORE_NODES}")
    add(
        "--idle-minutes",
        metavar="N",
        type=_between(1, nodes.LONGEST_IDLE_MINUTES),
        help=f"end the cluster when idle this long (default: {nodes.IDLE_MINUTES})",
    )
    add("--spot", action=argparse.BooleanOptionalAction, help="run the core nodes on Spot")
    add("--no-cluster", action="store_true", help="start no cluster")
    add("--dry-run", action="store_true", help="only print the template and the price")


def _path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"give a number from {least} to {most}")
        return int(text)

    return number


def _address_range(text: str) -> str:
    try:
        network = ipaddress.IPv4Network(text.strip())
    except ValueError as error:
        raise argparse.ArgumentTypeError(
            f"give an IPv4 address or range, such as 203.0.113.7 or 203.0.113.0/24 ({error})"
        ) from None
    if network.prefixlen < 8:
        raise argparse.ArgumentTypeError(f"{network} is much of the internet; give your own range")
    return str(network)


def _table_name(text: str) -> str:
    # It goes into a policy, and so must not be a pattern.
    if not re.fullmatch(r"[A-Za-z0-9_.-]{3,255}", text):
        raise argparse.ArgumentTypeError("give the name of one table")
    return text


def _table_key(text: str) -> str:
    parts = [re.fullmatch(r"([\w.-]+)(?::([SNBsnb]))?", part.strip()) for part in text.split(",")]
    if len(parts) > 2 or None in parts:
        raise argparse.ArgumentTypeError("give one or two attributes, such as sender:S,day:N")
    return ",".join(f"{part[1]}:{(part[2] or 'S').upper()}" for part in parts if part)


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not re.fullmatch(r"[\w.-]+", name):
        raise argparse.ArgumentTypeError("give NAME=VALUE")
    return name, value
