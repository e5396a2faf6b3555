"""A word count that a test can stop, kill or slow at a chosen point.

The folder in --signals holds the orders. A task that reaches the stage named in `at` writes its
process id to `reached`; then it kills itself if `die` exists, or waits until `go` does.
"""

import os
import signal
import subprocess
import time
from pathlib import Path

from mrjobs.wordcount import WordCount


class Interruptible(WordCount):
    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--signals", type=Path)

    def run_mapper(self, step_num=0):
        self.checkpoint(f"{step_num} before mapper")
        super().run_mapper(step_num)
        self.checkpoint(f"{step_num} after mapper")

    def run_reducer(self, step_num=0):
        self.checkpoint(f"{step_num} before reducer")
        super().run_reducer(step_num)
        self.checkpoint(f"{step_num} after reducer")

    def split(self, block):
        self.checkpoint("0 inside mapper")
        return super().split(block)

    def checkpoint(self, name):
        signals = self.options.signals
        if (signals / "at").read_text() != name or (signals / "go").exists():
            return
        if (signals / "die").exists():
            if (signals / "die").read_text() == "once":
                (signals / "go").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        child = subprocess.Popen(["sleep", "600"]) if (signals / "spawn").exists() else None
        (signals / "reached").touch()
        while not (signals / "go").exists():
            time.sleep(0.02)
        if child:
            child.kill()


if __name__ == "__main__":
    Interruptible.run()
