"""Word count with keys and values of bytes: python examples/wordcount_bytes.py FILE"""

from collections.abc import Iterator

from mrjobs import BytesJob


class BytesWordCount(BytesJob):
    """Count words in any encoding, and print word<TAB>count."""

    def mapper(self, _: None, line: bytes) -> Iterator[tuple[bytes, None]]:
        words = line.split()
        self.count("words", len(words))
        for word in words:
            yield word, None

    def reducer(self, word: bytes, marks: Iterator[None]) -> Iterator[tuple[bytes, bytes]]:
        yield word, b"%d" % sum(1 for _ in marks)


if __name__ == "__main__":
    BytesWordCount.run()
