"""Word count on bare streams: python examples/wordcount_raw.py FILE"""

from itertools import groupby
from typing import BinaryIO

from mrjobs import RawJob


class RawWordCount(RawJob):
    """Count words in any encoding, and print word<TAB>count."""

    def mapper(self, lines: BinaryIO, output: BinaryIO) -> None:
        for line in lines:
            words = line.split()
            self.count("words", len(words))
            output.writelines(word + b"\t1\n" for word in words)

    def reducer(self, lines: BinaryIO, output: BinaryIO) -> None:
        rows = (line.split(b"\t") for line in lines)
        for word, group in groupby(rows, key=lambda row: row[0]):
            output.write(b"%s\t%d\n" % (word, sum(int(row[1]) for row in group)))

    combiner = reducer


if __name__ == "__main__":
    RawWordCount.run()
