"""Finds the value of a given rank among more values than fit in memory, without sorting them."""

import polars as pl

from mrjobs.kit.frames.batches import collected

FEW_ENOUGH = 1_000_000  # to sort
_SAMPLE, _MARGIN = 40_000, 300  # three standard errors of a rank in such a sample
_ROW = "mrjobs row"


def nth_least(values: pl.LazyFrame, rank: int, count: int) -> float:
    """`values` is one column of `count` floats. The least has the rank 0.

    A sample gives two borders close around the rank, and the search goes on in the range that has
    it. The borders' own values drop out each time, so it ends whatever the sample is like.
    """
    value = pl.first()
    while count > FEW_ENOUGH:
        # Not `gather_every`, for which Polars would hold all the values.
        chosen = values.with_row_index(_ROW).filter(pl.col(_ROW) % (count // _SAMPLE + 1) == 0)
        sample = collected(chosen.drop(_ROW)).to_series().sort()
        place = rank * len(sample) // count
        low, high = sample[max(0, place - _MARGIN)], sample[min(len(sample) - 1, place + _MARGIN)]
        ranges = [value < low, value == low, (value > low) & (value < high)]
        ranges += [(value > low) & (value == high), value > high]
        sizes = collected(values.select(r.sum().alias(str(n)) for n, r in enumerate(ranges))).row(0)
        at = 0
        while rank >= sizes[at]:
            rank, at = rank - sizes[at], at + 1
        if at in (1, 3):
            return float(low if at == 1 else high)
        values, count = values.filter(ranges[at]), sizes[at]
    return float(collected(values).to_series().sort()[rank])
