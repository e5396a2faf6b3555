"""A Hive script as a step."""

import re
from collections.abc import Iterator
from pathlib import Path

from mrjobs.emr import secrecy, steps
from mrjobs.emr.settings import Json
from mrjobs.emr.stack import Stack
from mrjobs.errors import UserError
from mrjobs.sql.script import is_closed, statements
from mrjobs.storage import aws
from mrjobs.storage.account import Account
from mrjobs.storage.store import File

_VARIABLE = re.compile(r"\$\{(?:(hivevar|hiveconf):)?([A-Za-z_]\w*)\}")
_SET = re.compile(r"(?is)set\s+(?:(hivevar|hiveconf):)?([^=\s]+)\s*=\s*(.*)")
_BUCKET = re.compile(r"""(?i)\b(?:location|directory|inpath)\s*['"]s3[an]?://([\w.-]+)[/'"]""")
_TABLE = re.compile(r"""['"]dynamodb\.table\.name['"]\s*=\s*['"]([\w.-]+)['"]""")


def read_script(account: Account, location: str) -> str:
    """The script without a byte order mark, which Hive takes for part of the first word."""
    if aws.is_s3_uri(location):
        data = b"".join(File(location).chunks(account))
    elif Path(location).is_file():
        data = Path(location).read_bytes()
    else:
        raise UserError(f"There is no file {location}.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise UserError(f"{location} is not UTF-8 text. Save it as UTF-8.") from None


def joined(settings: list[tuple[str, str]], scripts: list[str]) -> str:
    """One script that does what Hive's --hiveconf, -i and -f would."""
    for name, value in settings:
        if ";" in value or "\n" in value:
            raise UserError(f"The value of {name} cannot hold a ; or a line end.")
    first = [f"set {name}={value};\n" for name, value in settings]
    for script in scripts[:-1]:
        first.append(script + ("\n" if is_closed(script) else "\n;\n"))
    return "".join([*first, scripts[-1]])


def check(account: Account, script: str, variables: dict[str, str], home: Stack | None) -> None:
    """Refuse now what would leak, or fail minutes later. `home` is the cluster's own stack."""
    for text in _filled_in(script, variables):
        if setting := _SET.fullmatch(text):
            secrecy.refuse_secrets_in_arguments(account, [f"{setting[2]}={setting[3]}"])
        if home is None:
            continue
        granted = home.settings
        buckets = {home.outputs["Bucket"], *granted.read_buckets, *granted.write_buckets}
        for name in set(_BUCKET.findall(text)) - buckets:
            advice = f"Run `mrjobs emr deploy --read-bucket {name}`, or with --write-bucket."
            raise UserError(f"The nodes may not use s3://{name}. {advice}")
        for name in set(_TABLE.findall(text)) - {home.outputs["Table"], *granted.tables}:
            advice = f"Run `mrjobs emr deploy --allow-table {name}`."
            raise UserError(f"The nodes may not use the table {name}. {advice}")


def _filled_in(script: str, variables: dict[str, str]) -> Iterator[str]:
    """Each statement. Hive leaves an unknown ${NAME} as it is, and would write to such a folder."""
    known = {"hivevar": dict(variables), "hiveconf": {}}

    def value(use: re.Match[str]) -> str:
        if use[2] not in known[use[1] or "hivevar"]:
            option = "--hiveconf" if use[1] == "hiveconf" else "-d"
            raise UserError(f"The script needs {option} {use[2]}=VALUE.")
        return known[use[1] or "hivevar"][use[2]]

    for statement in statements(script):
        text = _VARIABLE.sub(value, statement.text)
        if setting := _SET.fullmatch(text):
            known[(setting[1] or "hiveconf").lower()][setting[2]] = setting[3]
        yield text


def step(name: str, script_uri: str, variables: dict[str, str]) -> Json:
    command = ["hive-script", "--run-hive-script", "--args", "-f", script_uri]
    for variable, value in variables.items():
        # hive-script hands its arguments to a shell, between single quotes.
        if "'" in value or "\n" in value:
            raise UserError(
                f"EMR cannot pass the ' or line end in {variable} to Hive. "
                f"Set it in the script instead: set hivevar:{variable}=...;"
            )
        command += ["-d", f"{variable}={value}"]
    return steps.command_step(name, command)
