"""Parses queries."""

import itertools
from functools import partial

from mrjobs.errors import UserError
from mrjobs.sql.hive.refusals import Unsupported
from mrjobs.sql.hive.syntax.expressions import ExpressionParser, unpacked
from mrjobs.sql.hive.syntax.tree import (
    Expression,
    Item,
    Join,
    LateralView,
    Named,
    Ordered,
    Query,
    Select,
    SetOperation,
    Source,
    TableName,
)

_JOINS = {",": "inner", "join": "inner", "inner join": "inner", "cross join": "inner"}
_JOINS |= {f"{s}{o} join": s for s in ("left", "right", "full") for o in ("", " outer")}
_JOINS["left semi join"] = "semi"
_MAX_CUBE_KEYS = 10


class QueryParser(ExpressionParser):
    def query(self) -> Query:
        return self.query_after(self.with_clause(), self.after("from", self.source))

    def with_clause(self) -> dict[str, Query]:
        query = partial(self.bracketed, self.query)
        return self.pairs(self.name, "as", query) if self.take("with") else {}

    def query_after(self, named: dict[str, Query], source: Source | None) -> Query:
        """The rest of a query, given its WITH clause, and its FROM if that came before SELECT."""
        body: Select | SetOperation | Query = self._term(source)
        while word := self.take("union", "intersect", "except", "minus"):
            operator = word.replace("minus", "except") + f" {self.take('all', 'distinct')}"
            right = self._term(self.after("from", self.source))
            body = SetOperation(operator.upper().removesuffix("DISTINCT").strip(), body, right)
        query = Query(body, named)
        if self.take("order by"):
            query.order = self.several(self.ordered)
        elif self.take("cluster by"):
            query.order, query.by_reducer = [Ordered(key) for key in self.keys()], True
        else:
            query.distribute = self.keys() if self.take("distribute by") else []
            query.order = self.several(self.ordered) if self.take("sort by") else []
            query.by_reducer = bool(query.distribute or query.order)
        if self.take("limit"):
            query.limit = self.whole_number()
            if self.take(","):
                query.offset, query.limit = query.limit, self.whole_number()
            elif self.take("offset"):
                query.offset = self.whole_number()
        return query

    def _term(self, source: Source | None) -> Select | Query:
        if self.sees("(") and not source:
            return self.bracketed(self.query)
        self.refuse("map", "reduce")
        self.expect("select")
        distinct = self.take("distinct", "all") == "distinct"
        select = Select(self.several(self._item), distinct, source)
        if self.take("from") if not source else self.sees("lateral view"):
            select.source = self._lateral_views(source) if source else self.source()
        select.where = self.after("where", self.expression)
        if self.take("group by"):
            self._group(select)
        select.having = self.after("having", self.expression)
        if self.take("window"):
            select.windows = self.pairs(self.name, "as", self.window)
        return select

    def _item(self) -> Item:
        if star := self.star():
            return Item(star, [])
        expression = self.expression()
        if self.sees("as (") and self.take("as"):
            return Item(expression, self.bracketed_list(self.name))
        alias = self._alias()
        return Item(expression, [alias] if alias else [])

    def _alias(self) -> str:
        if self.take("as"):
            return self.name()
        starts_limit = self.sees("limit") and self.peek(1).kind == "number"
        starts_clause = starts_limit or self.sees("by", ahead=1) or self.sees("except", "minus")
        if self.sees_name() and not starts_clause:
            return self.name()
        # A reserved word that ends an item was meant as its name.
        return self.name() if self.peek().kind == "word" and self.sees(",", ahead=1) else ""

    def _group(self, select: Select) -> None:
        kind = self.take("rollup", "cube")
        if self.take("( )"):
            select.sets = [[]]
            return
        keys = select.group = self.bracketed_list(self.expression) if kind else self.keys()
        kind = kind or self.take("with rollup", "with cube").removeprefix("with ")
        if kind == "rollup":
            select.sets = [keys[:count] for count in range(len(keys) + 1)]
        elif kind == "cube":
            if len(keys) > _MAX_CUBE_KEYS:
                raise Unsupported(f"a CUBE of over {_MAX_CUBE_KEYS} keys")
            choices = itertools.product((True, False), repeat=len(keys))
            select.sets = [list(itertools.compress(keys, choice)) for choice in choices]
        elif self.take("grouping sets"):
            select.sets = self.bracketed_list(self._grouping_set)

    def _grouping_set(self) -> list[Expression]:
        return [] if self.take("( )") else unpacked(self.expression())

    def source(self) -> Source:
        self.refuse("uniquejoin")
        source = self._lateral_views(self._table())
        while words := self.take(*_JOINS):
            source = Join(source, self._lateral_views(self._table()), _JOINS[words])
            source.on = self.after("on", self.expression)
            if not source.on and self.take("using"):
                source.using = self.bracketed_list(self.name)
        return source

    def _table(self) -> Source:
        self.refuse("table (", "( values")
        if not self.sees("("):
            name = self.table_name()
            sample = self.bracketed(self._sample) if self.take("tablesample") else None
            if self.sees("("):
                raise Unsupported(f"`{name}(...)` in FROM")
            return Named(name, self._table_alias() or name.table, sample)
        if self._opens_a_join():
            return self.bracketed(self.source)
        query = self.bracketed(self.query)
        if alias := self._table_alias():
            return Named(query, alias)
        raise UserError("Hive needs a name after a subquery in FROM: (select ...) t.")

    def _opens_a_join(self) -> bool:
        """Whether a bracket holds tables, as in `((select ...) a join b)`, and not one query."""
        start = self.position
        if self.sees_query():
            return False
        try:
            self.bracketed(self.query)
            return False
        except UserError:
            return True
        finally:
            self.position = start

    def _sample(self) -> int:
        if not self.sees("rows", ahead=1):
            raise Unsupported("TABLESAMPLE of buckets, bytes or a percentage", "Use (100 ROWS).")
        count = self.whole_number()
        self.expect("rows")
        return count

    def _table_alias(self) -> str:
        # Hive would take the first word as the table's alias, and make an inner join.
        if words := self.sees("natural join", "anti join", "semi join", "left anti join"):
            raise Unsupported(words.upper(), "Hive 3 has none. Use ON or NOT EXISTS.")
        return self._alias()

    def _lateral_views(self, source: Source) -> Source:
        while self.take("lateral view"):
            outer, call, alias = bool(self.take("outer")), self.call(), self.name()
            columns = self.several(self.name) if self.take("as") else []
            source = LateralView(source, call, outer, alias, columns)
        return source

    def table_name(self) -> TableName:
        first = self.name()
        return TableName(first, self.name()) if self.take(".") else TableName("", first)
