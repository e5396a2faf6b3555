"""Jobs for tests that run them in another process."""

import os
import time
from contextlib import suppress
from pathlib import Path

from mrjob.compat import jobconf_from_env

from mrjobs import Job, MRStep


class Lengths(Job):
    """How many different words have each length."""

    def steps(self):
        return [MRStep(mapper=self.words, reducer=self.length), MRStep(reducer=self.total)]

    def words(self, _, line):
        for word in line.split():
            self.count("words")
            yield word, None

    def length(self, word, _):
        yield len(word), 1

    def total(self, length, ones):
        self.count("lengths")
        self.log.info("length %d", length)
        yield length, sum(ones)


class Surroundings(Job):
    NEEDS_CONFIG = True

    def mapper(self, _, line):
        yield "config in mapper", self.config
        yield "variable", os.environ["GREETING"]
        yield "properties", [jobconf_from_env(n) for n in ("my.flag", "mapreduce.job.name")]
        yield "file", Path(line).read_text()

    def reducer(self, key, values):
        yield key, next(values)

    def reducer_final(self):
        yield "config in reducer", self.config


class Flaky(Job):
    """Fails until it has left config["tries"] marks in the folder config["marks"]."""

    def mapper(self, _, line):
        marks = Path(self.config["marks"])
        number = len(list(marks.iterdir())) + 1
        (marks / str(number)).touch()
        self.log.info("try %d with %s", number, os.environ.get("LOGIN"))
        if number < self.config["tries"]:
            raise RuntimeError(f"try {number} is too early")
        yield line, number


class Sleeper(Job):
    """Writes its process id to the file that the line names, and sleeps."""

    def mapper(self, _, line):
        self.log.info("going to sleep")
        Path(f"{line}.new").write_text(str(os.getpid()))
        os.rename(f"{line}.new", line)
        with suppress(BaseException if self.config == "stubborn" else ()):
            time.sleep(600)
        time.sleep(600)
