"""The job behind `mrjobs stream`, whose stages are the user's own programs."""

import argparse
import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from mrjobs.commands.key_fields import KeyFields
from mrjobs.inputs.decoding import newlines
from mrjobs.kit.job import Job
from mrjobs.kit.stages.first_mapper import announced
from mrjobs.kit.steps import StreamStep
from mrjobs.kit.stock import BytesValueProtocol
from mrjobs.kit.task import streams
from mrjobs.kit.task.commands import piped
from mrjobs.kit.task.task import Task

_MANY_FILES = 1000


class Stream(Job):
    """Run programs that read standard input as a MapReduce job, as Hadoop Streaming does.

      mrjobs stream --mapper 'python mapper.py' --reducer 'python reducer.py' INPUT

    commands:
      --mapper CMD          gets the lines of one file, and prints key<TAB>value lines
      --combiner CMD        gets one map task's lines, sorted by key
      --reducer CMD         gets lines sorted by key. With none, they are the result;
                            with NONE, the mappers' lines are, unsorted
      --files A,B           more files for the commands' folder; those they name go anyway
      --cmdenv NAME=VALUE   set a variable for the commands
      -D NAME=VALUE         a Hadoop setting, such as stream.num.map.output.key.fields=2

    Hadoop's spellings work too: -mapper, -combiner, -reducer, -input, -output, -file,
    -files, -archives, -numReduceTasks, -partitioner and -cmdenv.
    """

    INPUT_PROTOCOL = BytesValueProtocol

    def configure_args(self) -> None:
        super().configure_args()
        self.add_passthru_arg(
            "--join-files",
            action="store_true",
            help="start one mapper for many files, which is far quicker for small ones",
        )
        # `mrjobs stream` writes these. In a job, --mapper already means a task's stage.
        hidden = argparse.SUPPRESS
        for stage in ("mapper", "combiner", "reducer"):
            self.add_passthru_arg(f"--command-of-{stage}", help=hidden)
        self.add_passthru_arg("--map-only", action="store_true", help=hidden)
        self.add_passthru_arg("--any-status", action="store_true", help=hidden)
        self.add_passthru_arg("--key-setting", action="append", default=[], help=hidden)
        self.add_passthru_arg("--link", action="append", default=[], help=hidden)
        self.arg_parser.add_argument("--ship", action="append", default=[], help=hidden)

    def files(self) -> list[str]:
        return [path for path in self.options.ship if not os.path.isdir(path.rpartition("#")[0])]

    def dirs(self) -> list[str]:
        return [path for path in self.options.ship if os.path.isdir(path.rpartition("#")[0])]

    def sort_values(self) -> bool:
        return bool(self.options.key_setting)

    def steps(self) -> list[Any]:
        return [CommandStep(self.options, self._kit_settings.reducers or 1)]


class CommandStep(StreamStep):
    def __init__(self, options: argparse.Namespace, reducers: int) -> None:
        has_reducer = not options.map_only
        super().__init__(
            mapper=self.run,
            combiner=has_reducer and options.command_of_combiner and self.run,
            reducer=has_reducer and self.run,
        )
        self._options = options
        settings = dict(setting.split("=", 1) for setting in options.key_setting)
        self._keys = KeyFields(settings, reducers) if settings else None

    def run(self, task: Task) -> None:
        # Hadoop gives each shipped file a folder of its own, so a script would miss its modules.
        search_path = [os.getcwd(), *filter(None, [os.environ.get("PYTHONPATH")])]
        os.environ["PYTHONPATH"] = os.pathsep.join(search_path)
        for path in self._options.link:  # files are shipped without their folders
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with suppress(FileExistsError):
                os.symlink(os.path.abspath(os.path.basename(path)), path)
        keys, is_mapper = self._keys, task.stage == "mapper"
        # Key fields give a lone key a tab, which no command is left to remove.
        is_last = task.stage == "reducer" or self._options.map_only
        trims = keys and is_last and (is_mapper or not self._options.command_of_reducer)
        for chunks in _inputs(task) if is_mapper else self._shuffled(task):
            for lines in self._through_command(task, chunks):
                task.records_out += lines.count(b"\n")
                if keys and self._options.map_only:
                    lines = b"".join(b"%s\t%s\n" % pair for pair in keys.pairs(lines))
                elif keys and task.stage != "reducer":
                    lines = keys.for_shuffle(lines, is_mapper)
                task.output.write(lines.replace(b"\t\n", b"\n") if trims else lines)

    def _shuffled(self, task: Task) -> Iterator[Iterator[bytes]]:
        """The lines for the one start of a reducer. Hadoop keeps nothing from an idle one."""
        chunks = filter(None, task.counted(streams.whole_lines(task.input)))
        if first := next(chunks, None):
            lines = chain([first], chunks)
            yield map(self._keys.from_shuffle, lines) if self._keys else lines

    def _through_command(self, task: Task, chunks: Iterator[bytes]) -> Iterator[bytes]:
        command = getattr(self._options, f"command_of_{task.stage}")
        if not command:
            return chunks
        program, *arguments = shlex.split(command)
        if program in ("python", "python3") and not shutil.which(program):
            program = sys.executable
        given = chunks if task.stage == "mapper" else map(streams.with_tabs, chunks)
        return map(newlines, piped(task, [program, *arguments], given, self._options.any_status))


def _inputs(task: Task) -> Iterator[Iterator[bytes]]:
    """The lines for each start of the mapper."""
    if not task.reads_files:  # Hadoop has opened the input
        yield streams.whole_lines(task.input)
        return
    joins = task.job.options.join_files
    sources = task.sources() if joins else announced(task.sources())
    files = (map(newlines, streams.byte_chunks(source)) for source in sources)
    if joins:
        yield chain.from_iterable(files)
        task.context.source = None
        return
    for number, chunks in enumerate(files):
        for first in chunks:  # an empty file starts no mapper
            yield chain([first], chunks)
        if number == _MANY_FILES and os.environ.get("mapreduce_task_partition") == "0":  # noqa: SIM112
            print("The mapper starts once for each file. If it need not, add --join-files.")
