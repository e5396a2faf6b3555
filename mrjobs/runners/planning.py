"""A run's input: what the user named, the files that it stands for, and who reads which."""

import math
import os
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from mrjobs.errors import UserError
from mrjobs.inputs import plan
from mrjobs.inputs.listing import STDIN_NAME, find_files, read_url_list
from mrjobs.inputs.plan import Split
from mrjobs.inputs.selection import Selection
from mrjobs.inputs.source import HEAD_SIZE, MAX_RECORD_SIZE
from mrjobs.inputs.tally import Tally
from mrjobs.kit.base import BaseJob
from mrjobs.kit.joined_inputs import joined_paths
from mrjobs.kit.steps import joined_inputs, reads_a_plan
from mrjobs.kit.summary import Summary
from mrjobs.storage.locations import shown
from mrjobs.storage.store import reader_of

_BYTES_FOR_A_RECORD = 8 << 10
_FILES_WITHOUT_RECORDS = 1000  # that a trial allows for


class Input:
    def __init__(self, job: BaseJob) -> None:
        if joined_inputs(job) and not reads_a_plan(job):
            raise UserError(
                "a second input cannot be used where Hadoop or Spark itself opens the input. "
                "Run the first step as a job of its own, and join its result."
            )
        self._job, self._settings = job, job._kit_settings
        self.locations = self._given()  # and, once found, those in --url-list
        self.files: list[Split] = []
        self.joined: dict[str, list[Split]] = {}  # the second input of each join
        self._groups: list[str] = []
        self.tally = Tally()  # of the files that the listing leaves out

    def _given(self) -> list[str]:
        return list(self._job.options.args or ([] if self._settings.url_list else ["-"]))

    def names(self) -> list[str]:
        given = [*self._given(), *(self._settings.url_list or ())]
        return [STDIN_NAME if name == "-" else shown(name) for name in given]

    def find(self, stdin: BinaryIO, scratch: str, reads_in_place: bool) -> None:
        """List the files of the input and of each second input. Pipes are saved in `scratch`."""
        job, settings, locations = self._job, self._settings, self.locations
        if locations == ["-"] and not job.options.args and stdin.isatty():
            raise UserError("no input. Name files or folders, or pipe the data in. See --help.")
        if "-" in locations and not reads_a_plan(job):
            raise UserError("--checkpoint cannot check piped input to this job. Name a file.")
        for url_list in settings.url_list or ():
            locations += read_url_list(url_list, settings.encoding)
        if settings.limit and "-" in locations:
            stdin = reader_of(_start_of(stdin, settings.limit))
        reader = job._kit_reader() if reads_in_place else None
        limit = None if job._kit_reader().NEEDS_EVERY_FILE else settings.limit
        enough = limit and limit + _FILES_WITHOUT_RECORDS
        selection = Selection(settings.exclude, settings.include, self.tally)
        self.files = find_files(
            locations, stdin, scratch, self._groups, reader, selection, enough, settings.allow_empty
        )
        selection = Selection(settings.exclude, tally=self.tally)
        for name in joined_inputs(job):
            os.mkdir(folder := f"{scratch}/join-{name}")
            paths = joined_paths(job, name)
            self.joined[name] = find_files(paths, stdin, folder, selection=selection)

    def every_file(self) -> list[Split]:
        return [*self.files, *(file for files in self.joined.values() for file in files)]

    def to_read(self) -> list[Split]:
        return list(self._job._kit_reader().plan(self.files, self._job._kit_context(Tally())))

    def judge(self, summary: Summary) -> None:
        names = self.names()
        listed = ", ".join(names[:3]) + (" and others" if names[3:] else "")
        groups = [] if self._settings.limit else self._groups  # a trial may not reach them all
        summary.check_input(listed, groups, self._settings.max_bad, self._settings.allow_empty)


def _start_of(pipe: BinaryIO, records: int) -> Iterator[bytes]:
    """For a trial on a pipe that may never end. What is not text is needed whole."""
    head = pipe.read(HEAD_SIZE)
    yield head
    room = MAX_RECORD_SIZE + records * _BYTES_FOR_A_RECORD if b"\0" not in head else math.inf
    while room > 0 and (chunk := pipe.read(1 << 20)):
        room -= len(chunk)
        yield chunk
    yield pipe.readline(MAX_RECORD_SIZE)


def write_plan(mapper_splits: Iterable[list[Split]], stem: str, mark: bytes = b"") -> list[str]:
    """A file for each map task, which mrjob takes for input. Each line starts with `mark`."""
    os.makedirs(os.path.dirname(stem), exist_ok=True)
    paths: list[str] = []
    for splits in mapper_splits:
        paths.append(f"{stem}-{len(paths):05}")
        with open(paths[-1], "wb") as file:
            file.writelines(mark + line for line in plan.encode(splits).splitlines(keepends=True))
    return paths
