"""A per-line word count, on stock mrjob or, with PLAIN_BASE=mrjobs, on mrjobs.Job."""

import os

if os.environ.get("PLAIN_BASE") == "mrjobs":
    from mrjobs import Job
else:
    from mrjob.job import MRJob as Job


class PlainWordCount(Job):
    def mapper(self, _, line):
        for word in line.split():
            yield word, 1

    def combiner(self, word, counts):
        yield word, sum(counts)

    def reducer(self, word, counts):
        yield word, sum(counts)


if __name__ == "__main__":
    PlainWordCount.run()
