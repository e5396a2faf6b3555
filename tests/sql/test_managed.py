"""Managed tables, loading, partitions and the warehouse."""

import pytest

from mrjobs.sql.warehouse import open_warehouse
from mrjobs.storage.aws import client

COMMAS = "row format delimited fields terminated by ','"
DYNAMIC = "set hive.exec.dynamic.partition.mode=nonstrict;"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_text("1,a\n2,b\n")
    return tmp_path


def test_a_run_says_which_rows_end_with_it(sql):
    sql("create table a as select 1; create table e (n int); create temporary table b as select 1")
    assert "managed tables (a) end with this run" in sql.captured.err
    sql("create table a as select 1; drop table a")
    assert "note" not in sql.captured.err
    sql("create table a as select 1", "--warehouse", "w")
    assert "note" not in sql.captured.err


def test_a_warehouse_keeps_tables_views_and_partitions_in_hives_layout(sql, here, monkeypatch):
    script = f"""create database shop; use shop; {DYNAMIC}
        create table sales (n int comment 'a;b ${{x}}') partitioned by (item string) {COMMAS};
        create external table outside (n int, item string) {COMMAS} location 'data';
        load data local inpath 'rows.csv' into table outside;
        insert into sales partition (item) select * from outside;
        create temporary table passing (n int);
        create view total as select sum(n) as n from sales; create view a as select * from total"""
    sql(script, "--warehouse", "w", "-d", "x=it")
    assert [path.read_text() for path in here.glob("w/shop.db/sales/item=b/*")] == ["2\n"]
    monkeypatch.chdir(here / "data")
    script = "select * from shop.a; use shop; show tables; select count(*) from outside"
    assert sql(script, "--warehouse", "../w") == ["3", "a", "outside", "sales", "total", "2"]
    sql("drop database shop cascade", "--warehouse", "../w")
    assert [path.name for path in (here / "w").iterdir()] == ["definitions.hql"]
    assert len(list((here / "data").iterdir())) == 1


def test_a_warehouse_keeps_only_the_statements_that_ran(sql, refusal):
    script = "create table a as select 1; "
    script += "create table b as select 1 div n from (select 0 n) t; drop table a"
    assert "div by zero" in refusal(script, "--warehouse", "w")
    refusal("create table c (n int); select nope", "--warehouse", "w")
    assert sql("show tables; select * from a", "--warehouse", "w") == ["a", "1"]


def test_a_view_outlives_its_table_but_does_not_follow_a_new_shape(sql, refusal):
    script = "create table t as select 1 a, 2 b; create view v as select * from t; drop table t"
    sql(script, "--warehouse", "w")
    script = "create table t as select 2 b, 1 a; select * from v"
    assert "have changed" in refusal(script, "--warehouse", "w")


def test_one_run_at_a_time_has_a_warehouse(refusal):
    with open_warehouse("w"):
        assert "another run" in refusal("select 1", "--warehouse", "w")
    assert "local folder" in refusal("select 1", "--warehouse", "rows.csv")


def test_a_temporary_table_hides_a_lasting_one(sql):
    script = "create table t as select 1; create temporary table t as select 2; select * from t;"
    assert sql(script + "drop table t; select * from t") == ["2", "1"]


def test_a_table_made_again_starts_empty(sql):
    script = "create table t as select 1 n; drop table t; create table t (n int); select * from t"
    assert sql(script) == []


def test_a_table_that_lasts_one_run_takes_copies_and_each_file_once(sql, refusal, here):
    script = f"""create table t (n int, s string) {COMMAS};
        load data inpath 'rows.csv' into table t;
        insert overwrite directory 'rows' {COMMAS} select n * 10, s from t;
        load data inpath 'rows' into table t; select sum(n) from t;
        create external table e (n int, s string) {COMMAS} location 'rows';
        insert into e values (100, 'c'); load data inpath 'rows' into table t;
        select sum(n) from t; load data local inpath 'r*.csv' overwrite into table t;
        select sum(n) from t"""
    assert sql(script) == ["33", "133", "3"]
    assert (here / "rows.csv").read_text() == "1,a\n2,b\n"
    assert (here / "rows" / "000000_0").read_text() == "10,a\n20,b\n"
    twice = "create table t (s string);" + "load data inpath 'rows.csv' into table t;" * 2
    assert "loaded already" in refusal(twice)


def test_a_lasting_table_moves_files_in_unless_they_are_local(sql, here):
    (here / "in").mkdir()
    (here / "in/monday").write_text("1\n")
    load = "create table if not exists t (n int); load data {} into table t; select sum(n) from t"
    assert sql(load.format("inpath 'in'"), "--warehouse", "w") == ["1"]
    (here / "in/tuesday").write_text("10\n")
    assert sql(load.format("inpath 'in'"), "--warehouse", "w") == ["11"]
    assert list((here / "in").iterdir()) == []
    (here / "in/wednesday").write_text("100\n")
    assert sql(load.format("local inpath 'in'"), "--warehouse", "w") == ["111"]
    (here / "in/wednesday").write_text("0\n")
    assert sql("select sum(n) from t", "--warehouse", "w") == ["111"]


def test_describe_formatted_gives_the_place_and_the_format(sql, here):
    script = """create external table t (n int comment 'how many') partitioned by (day date)
        row format delimited fields terminated by '\\t' location 'e'; describe formatted t"""
    rows = [line.rstrip("\t") for line in sql(script)]
    assert rows[:6] == [
        *["# col_name\tdata_type\tcomment", "n\tint\thow many", "", "# Partition Information"],
        *["# col_name\tdata_type\tcomment", "day\tdate"],
    ]
    assert {f"Location:\t{here}/e", "Table Type:\tEXTERNAL_TABLE", "\tfield.delim\t\\t"} < {*rows}
    assert "select 1 a" in sql("create view v as select 1 a; desc formatted v")[-1]


def test_inserts_of_one_statement_see_the_table_as_it_was(sql):
    script = """create table t as select 1 n; create table u like t;
        from t insert overwrite table t select n + 1 insert into u select n * 10;
        select * from t; select * from u"""
    assert sql(script) == ["2", "10"]


def test_partitions_on_s3_and_only_those_needed_are_fetched(sql, refusal, aws):
    s3 = client("s3")
    s3.create_bucket(Bucket="data")
    s3.put_object(Bucket="data", Key="t/day=2001-01-03/bad.gz", Body="not gzip")
    table = "create external table t (n int) partitioned by (day date) location 's3://data/t';"
    sql(
        f"{table} {DYNAMIC} insert into t partition (day) "
        "values (1, '2001-01-01'), (2, '2001-01-02')"
    )
    assert sql(table + "select * from t") == []
    assert "msck repair table t" in sql.captured.err
    table += "msck repair table t;"
    assert sql(table + "select sum(n) from t where day(day) < 3 and n > 0") == ["3"]
    assert "bad.gz cannot be unpacked" in refusal(
        table + "select n from t where day(day) < 3 or n > 0"
    )


def test_a_condition_on_the_side_that_a_join_fills_with_nulls_skips_no_partition(sql):
    script = """create table t (n int) partitioned by (p string);
        insert into t partition (p = 'x') values (1);
        select a.n from (select 1 n union all select 2) a
        left join t on a.n = t.n where p is null"""
    assert sql(script) == ["2"]


def test_hives_two_readings_of_the_default_partition_are_refused(sql, refusal):
    script = f"""{DYNAMIC} create table t (n int) partitioned by (p string);
        insert into t partition (p) values (1, null), (2, 'x');"""
    assert sql(script + "select n from t where p = 'x'") == ["2"]
    for test in ("p is null", "p is not null"):
        assert "__HIVE_DEFAULT_PARTITION__" in refusal(script + f"select n from t where {test}")


def test_group_by_position_is_a_setting(sql):
    script = "set hive.groupby.position.alias=true;"
    assert sql(script + "select a + 1, count(*) from (select 1 a) t group by 1") == ["2\t1"]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("insert into p values (1, 'a', 1)", "mode=nonstrict"),
        ("insert into p partition (a, b = 1) values (1, 'a')", "must come before"),
        ("insert into p partition (a = 'a', b = 'x') values (1)", "no value for b"),
        ("insert into t partition (a = 1) values (1)", "not partitioned by a"),
        ("load data inpath 'rows.csv' into table p", "PARTITION (a=..., b=...)"),
        ("load data inpath 'typo.csv' into table t", "no file at typo.csv"),
        (
            "create table q (n int) stored as parquet; load data inpath 'rows.csv' into table q",
            "suit",
        ),
        ("alter table p add partition (a = 1, b = 1); " * 2, "IF NOT EXISTS"),
        ("alter table p drop partition (a)", "needs a value"),
        ("alter table p add columns (x int)", "altering a partitioned table"),
        ("insert overwrite directory 'o' values (1)", "expected `select`"),
        ("insert into t (n, n) values (1, 2)", "names a column twice"),
        ("show partitions t", "not partitioned"),
        ("create view v as select 1; insert into v values (1)", "is a view"),
        ("create view v as select 1; drop table v", "DROP VIEW"),
        ("create view v as select 1 a, 2 a", "a name of its own"),
        (
            "create view v as select 1 a; create or replace view v as select * from v; "
            "select * from v",
            "itself",
        ),
        ("create database d; create table d.t (n int); drop database d", "CASCADE"),
        ("use nowhere", "no database nowhere"),
        ("create external table e (n int) location 'e'; truncate table e", "only managed"),
        (
            "set hive.exec.compress.output=true; insert overwrite directory 'o' select 1",
            "GzipCodec",
        ),
    ],
)
def test_a_mistake_is_explained(refusal, statement, cause):
    tables = "create table t (n int); create table p (n int) partitioned by (a string, b int);"
    assert cause in refusal(tables + statement)


def test_a_load_never_replaces_its_own_source(refusal, here):
    (here / "src").mkdir()
    (here / "src/000000_0").write_text("1\n")
    placed = f"""create table t (n int) partitioned by (p int);
        alter table t add partition (p=1) location '{here}/src';
        load data local inpath 'src/000000_0' overwrite into table t partition (p=1)"""
    assert "overlaps the folder of t" in refusal(placed)
    (here / "links").mkdir()
    (here / "links/a").symlink_to(here / "src/000000_0")
    linked = """create table t (n int) location 'src';
        load data local inpath 'links' overwrite into table t"""
    assert "is a link to a file of t" in refusal(linked)
    assert (here / "src/000000_0").read_text() == "1\n"


@pytest.mark.parametrize("name", ["part-20240101.csv", "part-202401", "012024_1.csv"])
def test_a_file_that_is_named_by_its_date_is_no_earlier_result(refusal, here, name):
    (here / "out").mkdir()
    (here / "out" / name).write_text("mine")
    assert "no part of an earlier result" in refusal("insert overwrite directory 'out' select 1")
    assert (here / "out" / name).read_text() == "mine"


@pytest.mark.parametrize("pattern", [".*s", "PO*", "x|p.kes"])
def test_a_pattern_of_names_is_a_regular_expression(sql, pattern):
    tables = "create table pokes (n int); create table other (n int)"
    assert sql(f"{tables}; show tables '{pattern}'") == ["pokes"]


def test_a_stand_in_for_orc_is_written_to_no_lasting_place(refusal, here):
    script = f"""create table t (n int) partitioned by (p int) stored as orc;
        alter table t add partition (p=1) location '{here}/orc'"""
    assert "LOCATION in a table stored as orc" in refusal(script)
