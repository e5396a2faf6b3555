"""A job's frame steps as a tree of nodes, whose root gives the result and whose leaves read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from mrjobs.kit.frames.columns import Needed, explained
from mrjobs.kit.frames.plan import Cuts

Schemas = Mapping[int, pl.Schema | None]  # by the number of a node


@dataclass(frozen=True, eq=False)
class Node:
    """An operation at its place in a job. Its number is the same in every process."""

    number: int
    operation: Any
    inputs: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        """Every node whose rows flow into this one, sources first, and then this one."""
        for node in self.inputs:
            yield from node.walk()
        yield self


class Graph:
    """The tree of a run of frame steps with no ordinary step among them."""

    def __init__(self, root: Node) -> None:
        self.root = root
        self.nodes = {node.number: node for node in root.walk()}
        self.sources = [node for node in root.walk() if not node.inputs]  # the job's own is first
        self.consumer = {given: node for node in root.walk() for given in node.inputs}
        self.needed: dict[Node, Needed] = {root: None}  # of the columns that each node gives
        for node in reversed(self.nodes.values()):
            if node.inputs:
                reads = node.operation.reads(self.needed[node])
                self.needed.update(zip(node.inputs, reads, strict=True))

    def downstream(self, node: Node) -> Iterator[Node]:
        """The nodes that this node's rows flow through, up to the root."""
        while node is not self.root:
            yield (node := self.consumer[node])

    def is_final(self, node: Node) -> bool:
        """Whether the node's rows reach the result without being grouped or sorted again."""
        return not any(later.operation.needs_every_row for later in self.downstream(node))

    def lends_columns(self, node: Node) -> bool:
        """Whether a later join or union needs the node's columns even if it has no rows."""
        return any(
            len(later.inputs) > 1
            and (not later.operation.may_broadcast or node in later.inputs[1].walk())
            for later in self.downstream(node)
        )

    def outline(self, known: Schemas) -> dict[int, pl.Schema | None]:
        """Follows columns through the graph without any rows, and raises UserError for a mistake.

        `known` has the columns of sources, and of functions that have run. It calls the job's
        functions, so use the graph of a copy of the job.
        """
        schemas = dict(known)
        for number, node in self.nodes.items():
            given = [schemas[each.number] for each in node.inputs]
            if number in schemas or not given or None in given:
                schemas.setdefault(number, None)
                continue
            with explained(node.operation):
                query = node.operation.outline(*(pl.LazyFrame(schema=each) for each in given))
                schemas[number] = None if query is None else query.collect_schema()
        return schemas


def cuts_by_hand(graphs: Sequence[Graph]) -> Cuts:
    """The cuts for a shell pipe. Its one stream cannot carry a second input, which tasks read."""
    at, broadcast = [], []
    for graph in graphs:
        at += [n.number for n in graph.downstream(graph.sources[0]) if n.operation.needs_every_row]
        broadcast += [number for number, node in graph.nodes.items() if len(node.inputs) > 1]
    return Cuts(at, broadcast, [])
