"""Word count as one DuckDB query: wordcount_duckdb.py TEXT

It splits at spaces alone, which is all that the generated text needs, and quicker than a pattern.
"""

import sys

import duckdb

QUERY = r"""
copy (
    select word, count(*) as n from (
        select unnest(string_split(line, ' ')) as word
        from read_csv($text, delim = '\t', header = false, quote = '', auto_detect = false,
                      columns = {'line': 'varchar'})
    ) where word <> '' group by word order by n desc, word
) to '/dev/stdout' (format csv, delimiter '\t', header false, quote '', use_tmp_file false)
"""

duckdb.execute(QUERY, {"text": sys.argv[1]})
