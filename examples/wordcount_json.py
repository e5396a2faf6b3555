"""Word count with JSON keys and values: python examples/wordcount_json.py FILE"""

from collections.abc import Iterator

from mrjobs import Job


class JSONWordCount(Job):
    """Count words, and print "word"<TAB>count."""

    def mapper(self, _: None, line: str) -> Iterator[tuple[str, int]]:
        words = line.split()
        self.count("words", len(words))
        for word in words:
            yield word, 1

    def combiner(self, word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
        yield word, sum(counts)

    def reducer(self, word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
        yield word, sum(counts)


if __name__ == "__main__":
    JSONWordCount.run()
