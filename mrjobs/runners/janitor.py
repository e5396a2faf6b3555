"""Cleans up after a launcher that is killed outright, and so cannot do it itself."""

import os
import signal
import subprocess
from contextlib import suppress
from functools import partial
from typing import Any

# It waits for a line. If the pipe closes without one, the launcher is dead.
_SCRIPT = """
trap '' HUP INT TERM
read -r done && exit
kill -s KILL -- "-$1"
scratch=$2
shift 2
for staging; do rm -rf -- "$staging/new"; rmdir -- "$staging"; done
[ -z "$scratch" ] || rm -rf -- "$scratch" || { sleep 1; rm -rf -- "$scratch"; }
"""


class Janitor:
    """Tasks join the process group `group`, so that one signal ends them and their children."""

    def __init__(self, scratch: str | None, stagings: list[str]) -> None:
        quiet = subprocess.DEVNULL
        start = partial(subprocess.Popen, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
        self._leader: Any = start(["cat"], process_group=0)
        self.group: int = self._leader.pid
        script = ["sh", "-c", _SCRIPT, "janitor", str(self.group), scratch or "", *stagings]
        self._watcher: Any = start(script, start_new_session=True)

    def enlist_this_process(self) -> None:
        """For a forked task: join the group, and let go of the pipes."""
        os.setpgid(0, self.group)
        for process in (self._leader, self._watcher):
            os.close(process.stdin.fileno())

    def end_tasks(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.group, signal.SIGKILL)

    def dismiss(self) -> None:
        self.end_tasks()
        self._leader.communicate()
        self._watcher.communicate(b"done\n")
