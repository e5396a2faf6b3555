"""Chooses where a graph of frame steps is cut into MapReduce steps.

A cluster cuts at each exchange whose rows are in several tasks. One machine cuts only around
work that Python does, which needs a process for each core. Polars spreads all other work over the
cores itself.
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from mrjobs.kit.frames.graph import Graph, Node
from mrjobs.kit.frames.joining import TwoInputs
from mrjobs.kit.frames.operations import Exchange
from mrjobs.kit.frames.plan import Cuts
from mrjobs.kit.frames.routing import Ranges
from mrjobs.kit.frames.sorting import KeyOrder, Sort
from mrjobs.runners.sizing import Sizing

LARGEST_BROADCAST = 8 << 20  # by `plan.weight`


@dataclass
class Facts:
    """What the choice of cuts rests on. Nodes are given by their numbers."""

    weights: Mapping[int, int]  # of the files of each source that has any
    divided: Set[int]  # sources whose rows are in several tasks in any case
    in_python: Set[int]  # nodes whose work is done by Python, and is worth several processes
    cuts_everywhere: bool
    has_part_files: bool  # --reducers asks for a number of them
    sizing: Sizing | None = None  # on a cluster, if any rows are in several tasks


def choose_cuts(graphs: Sequence[Graph], facts: Facts) -> Cuts:
    """Decides which exchanges shuffle, which inputs are broadcast, and what runs in one task."""
    cuts = Cuts([], [], [])
    for graph in graphs:
        _Cutter(graph, facts, cuts, facts.has_part_files and graph is graphs[-1]).visit(graph.root)
    return cuts


@dataclass
class _Cutter:
    graph: Graph
    facts: Facts
    cuts: Cuts
    makes_parts: bool

    def visit(self, node: Node) -> Node:
        """Decides on the node and its inputs. Gives the source or cut at which its task starts."""
        operation = node.operation
        if not node.inputs:
            return self._start_at(node)
        start = self.visit(node.inputs[0])
        is_divided = start.number not in self.cuts.alone
        if not isinstance(operation, Exchange):
            return start
        if self.facts.sizing and isinstance(operation, Ranges | KeyOrder):
            joins = (n for n in self.graph.downstream(node) if isinstance(n.operation, TwoInputs))
            if not all(n.operation.may_broadcast and self._is_small(n.inputs[1]) for n in joins):
                return start  # a later shuffle would undo the order
        if isinstance(operation, Ranges):
            if not (is_divided and self._is_large(node)):
                return start
        elif isinstance(operation, KeyOrder):
            is_in_parts = self.makes_parts or (
                self.facts.cuts_everywhere and not self._is_large(start)
            )
            if not is_divided or (is_in_parts and not isinstance(start.operation, Ranges)):
                return start
        elif isinstance(operation, TwoInputs):
            if self._is_small(node.inputs[1]) and (operation.may_broadcast or not is_divided):
                inner = (n for n in node.inputs[1].walk() if isinstance(n.operation, TwoInputs))
                self.cuts.broadcast.extend(each.number for each in (*inner, node))
                return start
            other = self.visit(node.inputs[1])
            is_divided |= other.number in self.cuts.at or other.number not in self.cuts.alone
        if not (is_divided or self._wants_many_tasks(node)):
            return start
        self.cuts.at.append(node.number)
        return self._start_at(node)

    def _start_at(self, node: Node) -> Node:
        if not self._wants_many_tasks(node):
            self.cuts.alone.append(node.number)
        return node

    def _wants_many_tasks(self, start: Node) -> bool:
        """Whether the work from this source or cut up to the next cut should be divided."""
        if self.facts.sizing and isinstance(start.operation, Sort | KeyOrder):
            if not self.makes_parts:  # only ranges keep several part files in order
                before = start.inputs[0]
                return isinstance(before.operation, Ranges) and before.number in self.cuts.at
        elif self._is_large(start):
            return True
        if self.facts.cuts_everywhere or start.number in self.facts.divided:
            return True
        if self.makes_parts and start.operation.needs_every_row and self.graph.is_final(start):
            return True
        if isinstance(start.operation, Sort) or (start.inputs and not start.operation.keys):
            return False
        for node in [start, *self.graph.downstream(start)]:
            if node is not start and isinstance(node.operation, Exchange):
                is_passed = isinstance(node.operation, TwoInputs) and self._is_small(node.inputs[1])
                if not is_passed:
                    break
            if node.number in self.facts.in_python:
                return True
        return False

    def _is_small(self, branch: Node) -> bool:
        weights = (self.facts.weights.get(node.number, 0) for node in branch.walk())
        sizing = self.facts.sizing
        return sum(weights) <= LARGEST_BROADCAST or bool(sizing and sizing.may_broadcast(branch))

    def _is_large(self, node: Node) -> bool:
        """Whether it is an exchange whose rows are too many for one reducer, and can be parted."""
        operation, sizing = node.operation, self.facts.sizing
        can_part = node.inputs and (operation.keys or isinstance(operation, Ranges | TwoInputs))
        return bool(sizing and can_part and sizing.reducers(node) > 1)
