"""Translates what an INSERT stores into rows of its table's own types."""

from sqlglot import exp

from mrjobs.errors import UserError
from mrjobs.sql.hive.casts import cast
from mrjobs.sql.hive.queries import Translator
from mrjobs.sql.hive.syntax import only, table_name
from mrjobs.sql.hive.values import NULL, Column, Relation, Unsupported, Value, select_list


def target(node: exp.Insert) -> str:
    only(node, "this", "expression", "overwrite", "with_")
    if isinstance(node.this, exp.Directory):
        raise Unsupported("INSERT OVERWRITE DIRECTORY", "Insert into a table with that LOCATION.")
    return table_name(node.this.this if isinstance(node.this, exp.Schema) else node.this)


def rows(node: exp.Insert, columns: list[Column], translator: Translator) -> Relation:
    names = [column.name for column in columns]
    listed = [name.name.lower() for name in node.this.expressions] or names
    for name in listed:
        if name not in names or listed.count(name) > 1:
            raise UserError(f"{name} is repeated, or is not among the columns: {', '.join(names)}.")

    def stored(values: list[Value]) -> list[str]:
        if len(values) != len(listed):
            raise UserError(f"the insert has {len(values)} value(s) for {len(listed)} column(s).")
        given = dict(zip(listed, values, strict=True))
        return [cast(given.get(column.name, NULL), column.type).sql for column in columns]

    translator = translator.including(node.args.get("with_"))
    source = node.expression
    if not source:
        raise UserError("INSERT needs a SELECT or VALUES.")
    if not isinstance(source, exp.Values):
        query = translator.query(source)
        return Relation(f"SELECT {select_list(stored(query.values()))} FROM ({query.sql})", columns)
    only(source, "expressions")
    scope = translator.scope([])
    tuples = [stored([scope.value(v) for v in row.expressions]) for row in source.expressions]
    values = ", ".join(f"({', '.join(row)})" for row in tuples)
    header = ", ".join(f"c{i}" for i in range(len(columns)))
    return Relation(f"SELECT * FROM (VALUES {values}) given({header})", columns)
