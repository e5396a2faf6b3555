"""Sorts lines as Hadoop does: by the bytes before the first tab. Large input goes to `sort`."""

import errno
import os
import signal
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import BinaryIO

from mrjobs.errors import UserError
from mrjobs.kit.failures import ATTEMPTS, killed_on_every_try, signed_status
from mrjobs.kit.task.spills import hadoop_partition
from mrjobs.kit.task.tasklog import showing_life
from mrjobs.storage.local import saved

_SMALL = 1 << 20
_PARTITIONED_AT_ONCE = 8 << 20


def sort_files(
    paths: Sequence[str],
    output: str,
    values_too: bool = False,
    command: Sequence[str] = (),
    merges: bool = False,
) -> None:
    """Lines with equal keys keep their order, unless `values_too`.

    With `merges`, each file is sorted already.
    """
    if not paths or not command and sum(map(os.path.getsize, paths)) < _SMALL:
        lines = []
        for path in paths:
            with open(path, "rb") as file:
                lines += [line.removesuffix(b"\n").partition(b"\t") for line in file]
        lines.sort(key=None if values_too else lambda parts: parts[0])
        with open(output, "wb") as file:
            file.writelines(b"".join(parts) + b"\n" for parts in lines)
        return
    keys = ["-k1,1", "-k2"] if values_too else ["-k1,1"]
    command = command or ["sort", "-S", "256M", "-s", "-t", "\t", *keys, *["-m"] * merges]
    environment = {**os.environ, "LC_ALL": "C", "TMPDIR": os.path.dirname(output)}
    for _ in range(ATTEMPTS):
        with open(output, "wb") as file:
            done = subprocess.run(
                [*command, *paths],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.PIPE,
                env=environment,
            )
        status = signed_status(done.returncode)
        if status == -signal.SIGXFSZ or b"File too large" in done.stderr:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
        if b"No space left" in done.stderr:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if status > 0:
            reason = done.stderr.decode(errors="replace").strip() or f"status {status}"
            raise UserError(f"`{command[0]}` failed: {reason}")
        if not status:
            return
    raise UserError(f"`{command[0]}` {killed_on_every_try(status)}")


@contextmanager
def sorted_stream(chunks: Iterable[bytes], values_too: bool = False) -> Iterator[BinaryIO]:
    """A temporary file of the lines in these chunks, sorted."""
    with tempfile.TemporaryDirectory(prefix="mrjobs-") as folder:
        unsorted = saved(chunks, f"{folder}/in")
        with showing_life():
            sort_files([unsorted.location], f"{folder}/out", values_too)
        with open(f"{folder}/out", "rb") as result:
            yield result


def partition_lines(file: BinaryIO, folder: str, reducers: int, sorts_values: bool) -> None:
    """Append each line to the file in the folder that is named by the number of its reducer."""
    while lines := file.readlines(_PARTITIONED_AT_ONCE):
        reducer_of = cache(lambda key: hadoop_partition(key, reducers, sorts_values))
        partitions = defaultdict[int, list[bytes]](list)
        for line in lines:
            partitions[reducer_of(key_of(line))].append(line)
        for reducer, own in partitions.items():
            with open(f"{folder}/{reducer}", "ab") as out:
                out.writelines(own)


def key_of(line: bytes) -> bytes:
    return line.partition(b"\t")[0].removesuffix(b"\n")
