"""Writes the rows of a job's last frame step, as `kit/output.py` describes."""

import base64
import io
from collections.abc import Iterable
from typing import IO

import polars as pl

from mrjobs.formats.table.result import RESULT_HOLDS
from mrjobs.formats.table.writers import Writer, in_slices
from mrjobs.inputs.threads import overlapped
from mrjobs.kit.frames.batches import slices
from mrjobs.kit.output import BATCH, TSV, different_columns
from mrjobs.kit.task import tasklog
from mrjobs.kit.task.task import Task

_LINE_BYTES = 1 << 20
_BATCH_BYTES = 4 << 20
_MOST_THREADS = 4


def write_frames(frames: Iterable[pl.DataFrame], task: Task) -> int:
    """Writes frames as the task's part of the job's result. Gives the number of rows."""
    writer, rows = Writer(TSV), 0
    columns: dict[str, str] = {}

    def noted(frame: pl.DataFrame) -> pl.DataFrame:
        nonlocal rows, columns
        if not rows:
            columns = {name: str(dtype) for name, dtype in frame.schema.items()}
        elif frame.height and frame.columns != list(columns):
            raise different_columns(list(columns), frame.columns)
        rows += frame.height
        return frame

    if task.settings.batches:
        for frame in map(noted, frames):
            write_batches(frame, task.output, as_lines=task.settings.batches == "lines")
    else:
        threads = min(pl.thread_pool_size(), _MOST_THREADS)  # Polars alone keeps few of them busy
        task.output.writelines(overlapped(writer.lines, in_slices(map(noted, frames)), threads))
    if not task.by_hand:
        for kind in writer.holds:
            task.count((RESULT_HOLDS, kind), 1)
        key = "columns" if rows else "columns_without_rows"
        note = tasklog.note_line(stage=task.stage, **{key: columns})
        task.job.stderr.write(f"\n{note}\n".encode())
    return rows


def write_batches(frame: pl.DataFrame, sink: IO[bytes], as_lines: bool) -> None:
    """Writes a frame as Arrow batches, in the form that `output.read_batches` reads."""
    for rows in slices(frame, _LINE_BYTES if as_lines else _BATCH_BYTES):
        data = io.BytesIO()
        rows.write_ipc_stream(data, compression="lz4" if as_lines else "uncompressed")
        if as_lines:
            sink.write(BATCH + base64.b64encode(data.getbuffer()) + b"\n")
        else:
            sink.write(BATCH + b"#%d\n" % data.tell())
            sink.write(data.getbuffer())
