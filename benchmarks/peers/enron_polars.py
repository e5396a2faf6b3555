"""The Enron question as one Polars query: enron_polars.py ROWS START END"""

import sys

import polars as pl

INSIDE = r"[@.](enron\.com|enron\.net|enron\.co\.uk|enrononline\.com)$"

rows, start, end = sys.argv[1:]
schema = dict.fromkeys(["sent", "sender", "recipient"], pl.String)
result = (
    pl.scan_csv(rows, separator="\t", has_header=False, quote_char=None, schema=schema)
    .filter(pl.col("sent") >= start, pl.col("sent") < end + "~")
    .with_columns(pl.col("sender", "recipient").str.to_lowercase())
    .filter(pl.col("sender").str.contains(INSIDE), ~pl.col("recipient").str.contains(INSIDE))
    .with_columns(pl.col("sent").str.to_datetime("%Y-%m-%dT%H:%M:%S%:z"))
    .unique()
    .group_by("sender")
    .len()
    .filter(pl.col("len") >= 2)
    .sort("len", "sender", descending=[True, False])
    .collect(engine="streaming")
)
sys.stdout.write(result.write_csv(separator="\t", include_header=False))
