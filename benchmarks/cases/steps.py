"""Each frame step and aggregate against DuckDB, and work on ten times the memory that it gets."""

import math
from collections.abc import Callable
from pathlib import Path

from cases import DATA, PEERS, PYTHON, Case, Command, made

_TOTALS = "select count(*), sum(units), max(text) from"
_FEW = "select id, shop, units, text from ({}) where id % 100000 = 0"
# Without the numbers, DuckDB would drop the other rows first, and sort only the few.
_NUMBERED = "select *, row_number() over () as place from (from T order by units, id)"
_QUERIES = {
    "keep_map_key": "select shop % 10, sum(units * 2 + 1) from T where units > 100 group by all",
    "count_distinct": "select shop, count(distinct units) from T group by all",
    "std": "select shop, round(stddev(units), 3) from T group by all",
    "median": "select shop, median(units) from T group by all",
    "quantile": "select shop, quantile_cont(units, 0.75) from T group by all",
    "collect": "select shop, list_sort(list(units))[4] from T group by all",
    "own_aggregate": "select shop, max(units) - min(units) from T group by all",
    "window": f"{_TOTALS} (from T qualify units > avg(units) over (partition by shop))",
    "full_join": f"{_TOTALS} T a full join (select other from T where units > 500) b"
    " on a.id = b.other",
    "union": f"{_TOTALS} (from T union all by name from T)",
    "write": f"{_TOTALS} T",
    "sort_all": _FEW.format(_NUMBERED) + " and place > 0",
}
_LARGE = {
    "group": f"{_TOTALS} (select text, sum(units) as units from T group by all)",
    "join": "select count(*), max(a.text), max(b.text) from T a join T b on a.id = b.other",
    "sort": _FEW.format("from T order by text, id"),
}
_SIZES = {"small": 100_000, "large": 20_000_000}
_BUDGET_MB = 300
_ROWS_IN_TEN_BUDGETS = 30_000_000  # of at least 100 bytes each


def _case(question: str, query: str, rows: int, *options: str) -> Case:
    table = made(steps_table, rows, ending=".parquet")
    ours: Command = [PYTHON, PEERS / "steps.py", f"--question={question}", "-r", "local", table]
    ours += options
    ours += [f"--more={table}"] if "join" in question or question == "union" else []
    script = f"copy ({query}) to '/dev/stdout' (header false, delimiter '\t')"
    if question == "write":
        ours += [f"--rare={DATA}/rare", "--overwrite"]
        script = f"copy (from T where units < 10) to '{DATA}/rare.tsv'; {script}"
    script = f"set enable_progress_bar = false; create view T as from '{table}'; {script}"
    peer: Command = [PYTHON, "-c", "import duckdb, sys; duckdb.sql(sys.argv[1])", script]
    return Case(ours, {"DuckDB": peer}, same_order=False, megabytes=math.inf)


def _timed(question: str, rows: int) -> Callable[[int], Case]:
    def case(scale: int) -> Case:
        made_case = _case(question, _QUERIES[question], rows * scale)
        made_case.target = 1.5
        return made_case

    return case


def _within_budget(question: str, query: str, rows: int) -> Callable[[int], Case]:
    """DuckDB has no limit, and only checks the answer."""

    def case(scale: int) -> Case:
        made_case = _case(f"large_{question}", query, rows * scale, f"--memory={_BUDGET_MB}M")
        made_case.megabytes = 2 * _BUDGET_MB * 2**20 / 1e6
        return made_case

    return case


for _question in _QUERIES:
    for _size, _rows in _SIZES.items():
        globals()[f"case_{_question}_{_size}"] = _timed(_question, _rows)
for _question, _query in _LARGE.items():
    for _name, _share in (_question, 1), (f"{_question}_half", 2):  # to show how the time grows
        _rows = _ROWS_IN_TEN_BUDGETS // _share
        globals()[f"case_memory_{_name}"] = _within_budget(_question, _query, _rows)
case_memory_median = _within_budget("median", "select median(id) from T", 100_000_000)


def steps_table(path: Path, count: int) -> None:
    import polars as pl

    def chance(seed: int, choices: int) -> pl.Expr:
        return (pl.col("id").hash(seed) % choices).cast(pl.Int64)

    other = pl.col("id") * 982_451_653 % count  # every id once, in no order
    text = pl.format("{} is the number of this made-up row, which has {}", other, "id")
    blocks = (
        pl.LazyFrame().select(id=pl.int_range(start, min(start + 1_000_000, count)))
        for start in range(0, count, 1_000_000)
    )
    rows = pl.concat(blocks).with_columns(
        other=other, shop=chance(1, 1000), units=chance(2, 1000), text=text.str.pad_end(80, ".")
    )
    rows.sink_parquet(path)
