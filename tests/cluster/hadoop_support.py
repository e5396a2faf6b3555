"""Small helpers for the tests of Hadoop and Spark."""

import subprocess
import time


def text_file(path, text):
    path.write_text(text)
    return path


def until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.2)
    raise AssertionError("it never happened")


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")
