"""A Hive script as a step."""

import re
from pathlib import Path

from mrjobs.emr import steps
from mrjobs.emr.template import Json
from mrjobs.errors import UserError


def read_script(path: Path, variables: set[str]) -> str:
    """The script without a byte order mark, which Hive takes for part of the first word."""
    try:
        script = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    # Hive leaves an unknown ${NAME} as it is, and would write to a folder of that name.
    code = re.sub(r"(?m)^\s*--.*", "", script)
    used = set(re.findall(r"\$\{(?:hivevar:)?([A-Za-z_]\w*)\}", code))
    set_there = set(re.findall(r"(?i)\bset\s+(?:hivevar:|hiveconf:)?(\w+)\s*=", code))
    if missing := sorted(used - variables - set_there):
        raise UserError(f"The script needs {' '.join(f'-d {name}=VALUE' for name in missing)}.")
    return script


def require_on(cluster: Json) -> None:
    if "hive" not in {application["Name"].lower() for application in cluster["Applications"]}:
        raise UserError(f"{cluster['Id']} has no Hive. `mrjobs emr deploy` starts one that has.")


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
