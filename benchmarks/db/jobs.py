"""Each question as an ordinary job: python jobs.py QUESTION [options] INPUT"""

import sys

import polars as pl

from mrjobs import (
    Count,
    GroupStep,
    Job,
    JoinStep,
    MapStep,
    Max,
    Mean,
    Median,
    Min,
    ReduceStep,
    Std,
    Sum,
    Tables,
)


class Q1(Job):
    READS = Tables("id1", v1=int)

    def steps(self):
        return [GroupStep("id1", v1=Sum("v1"))]


class Q2(Job):
    READS = Tables("id1", "id2", v1=int)

    def steps(self):
        return [GroupStep(["id1", "id2"], v1=Sum("v1"))]


class Q3(Job):
    READS = Tables("id3", v1=int, v3=float)

    def steps(self):
        return [GroupStep("id3", v1=Sum("v1"), v3=Mean("v3"))]


class Q4(Job):
    READS = Tables(id4=int, v1=int, v2=int, v3=float)

    def steps(self):
        return [GroupStep("id4", v1=Mean("v1"), v2=Mean("v2"), v3=Mean("v3"))]


class Q5(Job):
    READS = Tables(id6=int, v1=int, v2=int, v3=float)

    def steps(self):
        return [GroupStep("id6", v1=Sum("v1"), v2=Sum("v2"), v3=Sum("v3"))]


class Q6(Job):
    READS = Tables(id4=int, id5=int, v3=float)

    def steps(self):
        return [GroupStep(["id4", "id5"], median=Median("v3"), sd=Std("v3"))]


class Q7(Job):
    READS = Tables("id3", v1=int, v2=int)

    def steps(self):
        return [
            GroupStep("id3", high=Max("v1"), low=Min("v2")),
            MapStep(lambda rows: rows.select("id3", range=pl.col("high") - pl.col("low"))),
        ]


class Q8(Job):
    READS = Tables(id6=int, v3=float)

    def steps(self):
        return [ReduceStep("id6", self.largest)]

    def largest(self, rows):
        return rows.group_by("id6").agg(pl.col("v3").top_k(2)).explode("v3")


class Q9(Job):
    READS = Tables("id2", id4=int, v1=int, v2=int)

    def steps(self):
        a, b = pl.col("v1"), pl.col("v2")
        means = {
            "a": Mean(a),
            "b": Mean(b),
            "aa": Mean(a * a),
            "bb": Mean(b * b),
            "ab": Mean(a * b),
        }
        return [GroupStep(["id2", "id4"], **means), MapStep(self.fit)]

    def fit(self, rows):
        a, b, aa, bb, ab = map(pl.col, ["a", "b", "aa", "bb", "ab"])
        return rows.select("id2", "id4", r2=(ab - a * b) ** 2 / ((aa - a * a) * (bb - b * b)))


class Q10(Job):
    READS = Tables("id1", "id2", "id3", id4=int, id5=int, id6=int, v3=float)

    def steps(self):
        return [GroupStep(["id1", "id2", "id3", "id4", "id5", "id6"], v3=Sum("v3"), count=Count())]


class Small(Job):
    READS = Tables(id1=int, id2=int, id3=int, id4=str, id5=str, id6=str, v1=float)

    def steps(self):
        return [JoinStep("right", Tables(id1=int, id4=str, v2=float), on="id1")]


class Medium(Small):
    def steps(self):
        return [JoinStep("right", Tables(id1=int, id2=int, id4=str, id5=str, v2=float), on="id2")]


class Big(Small):
    def steps(self):
        right = Tables(id1=int, id2=int, id3=int, id4=str, id5=str, id6=str, v2=float)
        return [JoinStep("right", right, on="id3")]


if __name__ == "__main__":
    globals()[sys.argv.pop(1).title()].run()
