import random
from statistics import mean

import pytest

from examples.wordcount_bytes import BytesWordCount
from examples.wordcount_json import JSONWordCount
from examples.wordcount_raw import RawWordCount
from mrjobs import Job
from mrjobs.enron import EnronContacts
from mrjobs.macbeth import Macbeth
from mrjobs.testing import ClusterDifference, check_job
from mrjobs.unique_columns import UniqueColumns
from mrjobs.wordcount import WordCount

READINGS = ["a 1", "b 4", "a 2", "c 7", "a 6", "b 5"]


class Readings(Job):
    def mapper(self, _, line):
        name, number = line.split()
        yield name, int(number)

    def reducer(self, name, numbers):
        yield name, sum(numbers)


def complaint(job, inputs=READINGS, **options):
    with pytest.raises(ClusterDifference) as raised:
        check_job(job, inputs, **options)
    return str(raised.value)


def test_it_catches_a_combiner_that_averages():
    class Averages(Readings):
        def reducer(self, name, numbers):
            yield name, mean(numbers)

        combiner = reducer

    assert complaint(Averages).startswith(
        "The result changes when the combiner runs several times: "
        'the line `"a"<TAB>3` becomes `"a"<TAB>2.5`.\nA combiner may run any number of times'
    )


def test_it_catches_a_combiner_that_changes_keys():
    class Renames(Readings):
        def combiner(self, name, numbers):
            yield name.upper(), sum(numbers)

    assert complaint(Renames).startswith(
        'The combiner of step 1 changes keys: it gave "A", which it did not get.'
    )


def test_it_catches_a_reducer_that_needs_the_combiner():
    class Wraps(Readings):
        def combiner(self, name, numbers):
            yield name, list(numbers)

        def reducer(self, name, lists):
            yield name, sum(map(sum, lists))

    text = complaint(Wraps)
    assert "fails when the combiner does not run" in text and "TypeError" in text


class First(Readings):
    def reducer(self, name, numbers):
        yield name, next(numbers)


def test_it_catches_a_reducer_that_depends_on_value_order():
    assert complaint(First).startswith(
        "The result changes when values arrive in reverse order: "
        'the line `"a"<TAB>1` becomes `"a"<TAB>6`.\nValues arrive in no order.'
    )


def test_sort_values_is_the_cure():
    class Lowest(First):
        SORT_VALUES = True

    assert check_job(Lowest, READINGS[::-1]).pairs == [("a", 1), ("b", 4), ("c", 7)]


def test_it_catches_a_mapper_that_numbers_lines():
    class Numbers(Job):
        line = 0

        def mapper(self, _, line):
            self.line += 1
            yield line, self.line

    assert "when each file is split in 2" in complaint(Numbers)


def test_it_catches_a_total_in_reducer_final_unless_the_step_has_one_reducer():
    class Total(Readings):
        total = 0

        def reducer(self, name, numbers):
            self.total += sum(numbers)

        def reducer_final(self):
            yield "total", self.total

    assert "when there are 2 reducers" in complaint(Total)
    Total.JOBCONF = {"mapreduce.job.reduces": 1}
    assert check_job(Total, READINGS).pairs == [("total", 25)]


def test_it_catches_state_shared_between_tasks():
    class Shares(Job):
        lengths = {}

        def mapper(self, _, line):
            self.lengths[line] = len(line)
            yield line, None

        def reducer(self, line, _):
            yield line, self.lengths.get(line)

    assert "when each task has a process of its own" in complaint(Shares)


def test_it_catches_chance_and_too_many_counters():
    class Gambles(Job):
        def mapper(self, _, line):
            yield line, random.random()

    class CountsData(Job):
        def mapper(self, _, line):
            self.count(line)

    assert "when the job is run again" in complaint(Gambles)
    assert "Step 1 has 202 counters" in complaint(CountsData, map(str, range(200)))


def test_the_order_of_lines_counts_only_when_asked():
    class Repeats(Readings):
        def reducer(self, name, numbers):
            yield from ((name, number) for number in numbers)

    assert len(check_job(Repeats, READINGS).pairs) == 6
    assert 'line 1 is `"a"<TAB>6`, where it was `"a"<TAB>1`' in complaint(Repeats, ordered=True)


def test_rounding_is_tolerated_unless_told_otherwise():
    class Adds(Job):
        def mapper(self, _, line):
            yield "sum", float(line)

        def reducer(self, key, numbers):
            total = 0.0
            for number in numbers:
                total += number
            yield key, total

    assert check_job(Adds, "0.1\n0.2\n0.3").pairs == [("sum", 0.1 + 0.2 + 0.3)]
    assert 'becomes `"sum"<TAB>0.6`' in complaint(Adds, "0.1\n0.2\n0.3", tolerance=0)


@pytest.mark.parametrize("job", [RawWordCount, BytesWordCount, JSONWordCount])
def test_the_examples_pass(job):
    result = check_job(job, {"one": "b a\nb\nc b\n", "two": "a\n"}, ordered=True)
    assert result.text.replace('"', "") == "a\t2\nb\t3\nc\t1\n"


PLAY = "Macbeth MACBETH. the\nthe Macbeth\nThe end, macbeth\n"
ROWS = [
    f"2001-09-0{day}T10:00:00-07:00\t{sender}@enron.com\t{recipient}@example.com"
    for day, sender, recipient in ["5ax", "5ax", "6ax", "7ay", "6bx", "7by", "9bz", "8cx"]
]
TABLE = {
    "first": ["insert r1 fam1 qual1 v", "insert r2 fam2 qual2 v", "delete r2 fam2 qual2"],
    "second": ["insert r3 fam3 qual1 v"],
}


@pytest.mark.parametrize(
    ("job", "inputs", "args", "expected"),
    [
        (EnronContacts, ROWS, [], "a@enron.com\t3\nb@enron.com\t2\n"),
        (WordCount, PLAY, ["--normalize", "--top", 2], "macbeth\t4\nthe\t3\n"),
        (Macbeth, PLAY, [], "exact\t2\nnormalized\t4\n"),
        (UniqueColumns, TABLE, [], "cf:fam1\ncf:fam3\ncq:qual1\n"),
    ],
)
def test_the_four_jobs_pass(job, inputs, args, expected):
    assert check_job(job, inputs, args=args, ordered=True).text == expected
