"""One function for each kind of statement. It reads the rest of the text, and plans the work."""

from mrjobs.sql.hive.syntax.statements import StatementParser
from mrjobs.sql.planner import Planner
from mrjobs.sql.statements import altering, definitions, listings, writes

_KINDS = {
    ("create database", "create schema"): definitions.create_database,
    ("drop database", "drop schema"): definitions.drop_database,
    ("use",): definitions.use,
    ("create table", "create external table"): definitions.create_table,
    ("create temporary table", "create temporary external table"): definitions.create_table,
    ("create view", "create or replace view"): definitions.create_view,
    ("drop table", "drop view"): definitions.drop,
    ("alter table",): altering.alter_table,
    ("msck repair table",): altering.repair,
    ("analyze table",): altering.analyze,
    ("load data",): writes.load,
    ("truncate table",): writes.truncate,
    ("update", "delete from"): writes.update_or_delete,
    ("show databases", "show schemas", "show tables", "show views"): listings.show_names,
    ("show partitions",): listings.show_partitions,
    ("show columns in", "show columns from"): listings.show_columns,
    ("describe", "desc"): listings.describe,
    ("!",): listings.echo,
}
_OTHERS = """add alter analyze commit create delete dfs drop explain export grant import list lock
    merge msck reload reset revoke rollback set show source start unlock"""


def plan(planner: Planner, text: str) -> None:
    """Check one statement, and give the planner the actions that carry it out."""
    parser = StatementParser(text)
    for verbs, plan_the_rest in _KINDS.items():
        if verb := parser.take(*verbs):
            planner.verb = verb
            plan_the_rest(planner, parser)
            return parser.finish()
    if parser.sees(*_OTHERS.split()):
        raise parser.unsupported()
    parsed = parser.query_or_inserts()
    parser.finish()
    if isinstance(parsed, list):
        return writes.insert(planner, parsed)
    return listings.select(planner, parsed)
