"""A run's debug bundle: one zip file, made to be passed on."""

import json
import os
import platform
import zipfile
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import mrjobs
from mrjobs.driver.tries import Try
from mrjobs.errors import UserError
from mrjobs.masking import masked
from mrjobs.storage.store import reader_of

_RESULT_BYTES = 1 << 20
_OF_EACH_TRY = ("status", "started", "seconds", "error", "counters")


def write_bundle(
    path: Path,
    about: dict[str, Any],
    tries: list[Try],
    runner_output: str,
    secrets: set[str],
    result: Iterator[bytes] | None,
) -> None:
    """Write the zip, with secrets masked. `about` has the run's name, status and arguments."""
    hide = partial(masked, secrets=secrets)
    files = {"runner-output.txt": runner_output}
    for number, attempt in enumerate(tries, 1):
        files[f"try-{number}/runner-output.txt"] = attempt.runner_output
        seen = Counter[str]()
        for log in attempt.task_logs:
            seen[log.name] += 1
            name = f"{log.name} attempt {seen[log.name]}{' failed' * log.failed}".replace(" ", "-")
            files[f"try-{number}/{name}.log"] = log.text
    overview = about | {
        "arguments": list(map(hide, about["arguments"])),
        "mrjobs": mrjobs.__version__,
        "python": platform.python_version(),
        "tries": [{key: getattr(attempt, key) for key in _OF_EACH_TRY} for attempt in tries],
    }
    start = None if result is None else reader_of(result).read(_RESULT_BYTES)
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise UserError(f"{path} exists. Choose another name for the bundle.") from None
    with open(descriptor, "wb") as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.writestr("run.json", json.dumps(overview, indent=2, default=datetime.isoformat))
        for name, text in files.items():
            bundle.writestr(name, hide(text).encode(errors="replace"))
        if start is not None:
            bundle.writestr("result-start", start)
