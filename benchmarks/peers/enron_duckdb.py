"""The Enron question as one DuckDB query: enron_duckdb.py ROWS START END"""

import sys

import duckdb

QUERY = r"""
select sender, count(*) as n from (
    select distinct sent::timestamptz, lower(sender) as sender, lower(recipient)
    from read_csv($rows, delim = '\t', header = false, quote = '', auto_detect = false,
                  columns = {'sent': 'varchar', 'sender': 'varchar', 'recipient': 'varchar'})
    where sent >= $start and sent < $end || '~'
      and regexp_matches(lower(sender), $inside) and not regexp_matches(lower(recipient), $inside)
) group by sender having n >= 2 order by n desc, sender
"""
INSIDE = r"[@.](enron\.com|enron\.net|enron\.co\.uk|enrononline\.com)$"

rows, start, end = sys.argv[1:]
result = duckdb.execute(QUERY, {"rows": rows, "start": start, "end": end, "inside": INSIDE})
sys.stdout.writelines(f"{sender}\t{count}\n" for sender, count in result.fetchall())
