"""Kernels that make several folds and scans of each row, and use their totals, as `fusion` describes."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from math import gcd, prod
from typing import NamedTuple

from schemecu.arrays.array import Reach, Shape
from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels.glue import flag
from schemecu.arrays.kernels.job import THREADS, WARP, Job, Kernel, pieces, power_of_two_within
from schemecu.arrays.kernels.program import Program, width_for
from schemecu.arrays.kernels.sites import ReadSite, RowSites, row_count, row_length
from schemecu.arrays.staging.places import Place, Staged
from schemecu.arrays.staging.slicing import stand_in
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.types import Type, leaf_types
from schemecu.traversal import breadth_first

_CHUNKS = 4
_MOST_CHUNKS = 16
# Up to so many lanes share even a short row, for their accesses to be close, if each gets a few elements.
_CLOSE_LANES = 4
_FEWEST_ELEMENTS = 5
_MOST_WARPS = 32


class _Team(NamedTuple):
    """A struct of rows.cuh. A thread takes `width` neighbours at once, and `chunks` such runs."""

    name: str
    warps: int
    lanes: int
    width: int
    chunks: int


class _Layout(NamedTuple):
    """What the code needs to know of the shapes.

    The nodes that are `per_row` are computed once for each row and spread along it, and those that are `held`
    are kept from pass to pass. `row_ranks` has how many of the axes of each node's elements or terms number
    the rows, or None if they do not divide so.
    """

    per_row: frozenset[int]
    held: frozenset[int]
    row_ranks: tuple[int | None, ...]
    is_root_per_row: bool


def _shape_of_terms(job: Job, node: int) -> Shape:
    array = job.arrays[node]
    if not job.expression.rules[node].skeleton:
        return array.shape
    return (*array.shape, *array.operands[-1].shape) if _is_lifted(job, node) else array.operands[0].shape


def _is_lifted(job: Job, node: int) -> bool:
    rule = job.expression.rules[node]
    return rule.skeleton == "fold" and rule.details.lifted


def _layout(job: Job, count: int, length: int, may_hold: bool) -> _Layout:
    sites, root = RowSites(job.arrays[::-1], count, length), job.expression.root
    read_at: defaultdict[int, set[ReadSite]] = defaultdict(set, {root: {sites.of_root(job.root)}})
    # For each node, those whose statements need it.
    users: defaultdict[int, set[int]] = defaultdict(set, {root: {root}})
    per_row, held = set(), set()
    for node in range(root, -1, -1):
        array, (rule, operands) = job.arrays[node], job.expression.key[node]
        is_work = array.vectors is not None or (rule.cost and not rule.skeleton)
        if may_hold and is_work and len(users[node]) > 1 and read_at[node] == {sites.top} != {sites.row}:
            held.add(node)
        for position, operand in enumerate(operands):
            found = {sites.of_operand(array, position, site) for site in read_at[node]}
            read_at[operand] |= found
            users[operand] |= {node} if rule.skeleton or node in held else users[node]
            if found == {sites.row} and rule.reach[position] in (Reach.MOVED, Reach.REPEATED):
                per_row.add(operand)
    ranks = tuple(
        next((rank for rank in range(len(shape)) if prod(shape[rank:]) == length), None)
        for shape in (_shape_of_terms(job, node) for node in range(len(job.arrays)))
    )
    return _Layout(frozenset(per_row), frozenset(held), ranks, job.root.size == count)


def _unknown(type_: Type, builder: Builder, place: Place) -> Value:
    """A total, on the way to a lifted fold's operator and initial value, which do not depend on it."""
    return builder.assemble(
        type_, [builder.cast(stand_in(builder, "call"), leaf) for leaf in leaf_types(type_)]
    )


class _Writer:
    """Each `valueN` has the totals of fold or scan N, or the row's element or elements of node N."""

    def __init__(self, job: Job, layout: _Layout) -> None:
        self.program = Program(job, "rows", "length", "shapes")
        self._job, self._expression, self._layout = job, job.expression, layout
        self._valued: set[int] = set()
        self.statements: list[str] = []
        for node, rule in enumerate(self._expression.rules):
            if rule.skeleton:
                self._define(node, self._pass(node))
            elif node in layout.per_row:
                self._define(node, f"team.own({self.source(f'spread{node}', node, is_per_row=True)})")
            elif node in layout.held:
                self._define(node, f"team.hold({self.source(f'held{node}', node)})")

    def _pass(self, node: int) -> str:
        rule, combiner = self._expression.rules[node], self._expression.combiner_of(node)
        way = rule.details.inclusive if rule.skeleton == "scan" else combiner.algebra.is_separable
        terms = self.source(f"terms{node}", node, self.program.reduction_at(node).source, combiner.term_type)
        operator = self.program.operator(node)
        return f"team.{rule.skeleton}<{flag(way)}>({', '.join([terms, *operator])})"

    def _define(self, node: int, expression: str) -> None:
        self.statements.append(f"const auto value{node} = {expression};")
        self._valued.add(node)
        self.program.staged[node].element = partial(_unknown, self._expression.rules[node].type)

    def _handed_to(self, node: int) -> list[int]:
        key = self._expression.key
        found = breadth_first([node], lambda each: () if each in self._valued else key[each][1])
        return [each for each in found if each in self._valued]

    def source(
        self,
        name: str,
        node: int,
        terms: Staged | None = None,
        type_: Type | None = None,
        is_per_row: bool = False,
    ) -> str:
        """For a node's elements, or for its terms of some type."""
        (rule, operands), handed = self._expression.key[node], self._handed_to(node)
        streamed = node if terms is None else None if _is_lifted(self._job, node) else operands[0]
        staged, rank = terms or self.program.staged[node], 0 if is_per_row else self._layout.row_ranks[node]
        shape = f"shapes[{2 * node + (terms is not None)}]"
        self.program.source(name, staged, streamed, type_ or rule.type, rank or 0, True, shape, handed)
        self.program.makers.setdefault(node, name)
        pitch = "length" if rank is None else "0"
        return f"bound({', '.join([name, pitch, *(f'value{each}' for each in handed)])})"


def _compile(job: Job, team: _Team, layout: _Layout) -> Kernel:
    writer = _Writer(job, layout)
    program, result = (
        writer.program,
        writer.source("result", job.expression.root, is_per_row=layout.is_root_per_row),
    )
    sizes = ", ".join(map(program.scalar, ("rows", "length")))
    statements = [
        f"const {team.name}<{team.warps}, {team.lanes}, {team.width}, {team.chunks}> team({sizes});",
        *writer.statements,
        f"team.store_{'own' if layout.is_root_per_row else 'row'}({result}, {program.sink()});",
    ]
    return program.compile("rows", *statements, threads=team.warps * WARP if team.warps > 1 else THREADS)


def _tile(job: Job) -> tuple[int, int]:
    """The most neighbours that a thread takes at once, and how many such runs it would like to have."""
    totals = [job.expression.combiner_of(node).accumulator for node in job.expression.row_folds]
    return width_for(job, job.root.type, *totals), _CHUNKS if max(map(size_of, totals)) <= 16 else 1


def _rounded_up(number: int) -> int:
    """To a power of two, or three quarters of one, so that few kernels serve all lengths."""
    power = 1 << (number - 1).bit_length()
    return 3 * power // 4 if 4 * number <= 3 * power else power


def _team(job: Job, length: int) -> _Team:
    widest, chunks = job.once(_tile)
    width = gcd(widest, length)
    runs, usual = length // width, min(chunks * widest // width, _MOST_CHUNKS)
    fewest = power_of_two_within(length // _FEWEST_ELEMENTS, 1, _CLOSE_LANES)
    lanes = power_of_two_within(2 * pieces(runs, usual) - 1, fewest, WARP)
    warps = min(_rounded_up(pieces(runs, lanes * usual)), _MOST_WARPS)
    # Large blocks wait longer at their barriers, and leave fewer to load in the meantime.
    warps //= 2 if warps >= _MOST_WARPS // 2 and runs <= warps * lanes * usual else 1
    held = _rounded_up(pieces(runs, warps * lanes))
    if held > 2 * usual and all(rule.skeleton != "scan" for rule in job.expression.rules):
        return _Team("LongRowTeam", warps, lanes, width, usual)
    return _Team("RowTeam", warps, lanes, width, held)


def plan(job: Job) -> None:
    first = job.arrays[job.expression.row_folds[0]]
    count, length = row_count(first), row_length(first)
    team = _team(job, length)
    shapes = [x for node, array in enumerate(job.arrays) for x in (array.shape, _shape_of_terms(job, node))]
    blocks = count if team.warps > 1 else pieces(count * team.lanes, THREADS)
    variant = _compile, team, _layout(job, count, length, team.name == "RowTeam")
    job.launch(variant, blocks, job.root.shape, count, length, shapes)
