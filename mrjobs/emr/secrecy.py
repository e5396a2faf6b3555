"""Keeps secrets out of what we send.

Anyone who may list a cluster's steps reads their arguments, and EMR copies them into its logs.
"""

import mmap
import re
from collections.abc import Iterable
from pathlib import Path

from mrjobs.emr.account import Account
from mrjobs.errors import UserError

_SECRET_SETTING = re.compile(
    r"(?:[\w.-]*[._-])?"
    r"(?:secret|password|passwd|(?:secret|api|access|private)[._-]?key"
    r"|(?:session|auth|access|api|github|hf)[._-]?token)(?==.)",
    re.IGNORECASE,
)
_SECRET_URL = re.compile(r"://[^/\s:@]+:[^/\s@]+@|[?&]X-Amz-Signature=", re.IGNORECASE)
_INSTEAD = "Nodes reach AWS through their role; keep other secrets in a file on S3."


def refuse_secrets_in_arguments(account: Account, arguments: Iterable[str]) -> None:
    for argument in arguments:
        if any(secret in argument for secret in account.secrets):
            found = "your AWS credentials"
        elif setting := _SECRET_SETTING.match(argument):
            found = f"the value of {setting[0]}"
        elif _SECRET_URL.search(argument):
            found = "a URL with a password or a signature"
        else:
            continue
        raise UserError(f"A step's arguments are not private, and these hold {found}. {_INSTEAD}")


def refuse_secrets_in_file(account: Account, path: Path) -> None:
    if not path.stat().st_size:
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if any(content.find(secret.encode()) >= 0 for secret in account.secrets):
            raise UserError(f"{path} holds your AWS credentials, so it is not uploaded. {_INSTEAD}")
