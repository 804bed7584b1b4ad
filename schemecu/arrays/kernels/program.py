"""Puts a kernel together: the unit's functions, a source and a sink over them, and a skeleton's call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from schemecu.arrays.array import Reach, Shape
from schemecu.arrays.elements import size_of, storage_types
from schemecu.arrays.kernels import glue
from schemecu.arrays.kernels.expression import declare, stage
from schemecu.arrays.kernels.job import Job, power_of_two_within
from schemecu.arrays.kernels.signs import Origin
from schemecu.arrays.kernels.writer import KernelWriter
from schemecu.arrays.staging.folds import StagedFold
from schemecu.arrays.staging.measures import HEAVY
from schemecu.arrays.staging.places import Place, Staged, from_storage, standing_for
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.render.names import c_type
from schemecu.offload.types import Type
from schemecu.values.scalars import S32, S64, ScalarType

ACCESS_BYTES = 16
_SMALL = Const(S64, S32.high)
_OPERATIONS = {"+": "add", "min": "min", "max": "max"}


def width_for(job: Job, *types: Type) -> int:
    """How many neighbours a thread takes, so that its narrowest access is 16 bytes, and its widest 32."""
    if job.expression.cost >= HEAVY:
        return 1
    stored = [array.type for array in job.arrays if array.vectors is not None]
    sizes = [leaf.size for type_ in (*stored, *types) for leaf in storage_types(type_)] or [1]
    most = power_of_two_within(4 * ACCESS_BYTES // max(map(size_of, types)), 1, ACCESS_BYTES)
    return min(ACCESS_BYTES // min(sizes), 2 * ACCESS_BYTES // max(sizes), most)


def stays_in_line(job: Job, shape: Shape, width: int) -> bool:
    """Whether so many neighbours differ only in the last coordinate, and the code has a use for that."""
    is_indexed = any(
        (rule.cost and S64 in rule.inputs)
        or rule.skeleton == "stencil"
        or {*rule.reach} - {Reach.SAME, Reach.SOURCE}
        for rule in job.expression.rules
    )
    return is_indexed and len(shape) > 1 and shape[-1] % width == 0


class Program(KernelWriter):
    def __init__(self, job: Job, *names: str) -> None:
        super().__init__(job.expression.who, job.inputs, names)
        self.job = job
        self.expression = job.expression
        self.staged = stage(self.expression.key, partial(declare, self.unit, job.inputs))
        # Whether what the kernel writes is given as addresses, and not as vectors.
        self.takes_addresses = False
        # Whether the neighbours that a thread takes at once always lie along the last axis.
        self.stays = False
        # For a node, the function that gives its elements or, if it is a fold or a scan, its terms.
        self.makers: dict[int, str] = {}
        # For a function, the nodes that it is handed, and where their parameters start.
        self._handed: dict[str, tuple[Sequence[int], int]] = {}

    @property
    def anchored(self) -> Staged:
        assert self.expression.anchor is not None
        return self.staged[self.expression.anchor]

    @property
    def reduction(self) -> StagedFold:
        assert self.expression.anchor is not None
        return self.reduction_at(self.expression.anchor)

    def reduction_at(self, node: int) -> StagedFold:
        reduction = self.staged[node]
        assert isinstance(reduction, StagedFold)
        return reduction

    def _handed_type(self, node: int) -> Type:
        """A skeleton hands over accumulators, which may not yet be the node's elements."""
        if isinstance(self.staged[node], StagedFold):
            return self.expression.combiner_of(node).accumulator
        return self.expression.rules[node].type

    def _is_unfinished(self, node: int) -> bool:
        is_checked = (
            isinstance(self.staged[node], StagedFold) and self.expression.combiner_of(node).must_be_finite
        )
        return is_checked or self._handed_type(node) != self.expression.rules[node].type

    @property
    def operands(self) -> tuple[int, ...]:
        """The anchor's operands."""
        assert self.expression.anchor is not None
        return self.expression.key[self.expression.anchor][1]

    def vector(self, name: str, element: ScalarType, mode: str, spelling: str | None = None) -> str:
        if self.takes_addresses and mode != "in":
            return f"reinterpret_cast<{element.c_name} *>({self.scalar(name, spelling)})"
        return super().vector(name, element, mode, spelling)

    def outputs(self, mode: str = "out") -> list[str]:
        leaves = storage_types(self.job.root.type)
        return [self.vector(f"out{k}", leaf, mode, f"outputs[{k}]") for k, leaf in enumerate(leaves)]

    def function(
        self,
        name: str,
        types: Sequence[Type],
        build: Callable[..., Value],
        result: Type | None,
        extents: Sequence[Scalar | None] = (),
    ) -> str:
        """Like `define`, and gives the name of a C++ callable for it."""
        self.define(name, types, build, result, extents)
        parameters = ", ".join(f"{c_type(type_)} a{k}" for k, type_ in enumerate(types))
        arguments = ", ".join(f"a{k}" for k in range(len(types)))
        return self.bind(name, f"[&]({parameters}) {{ return functor.{name}({arguments}); }}")

    def operator(self, node: int | None = None) -> tuple[str, str]:
        """The operator of a node, or of the anchor, and an expression for its initial value."""
        node = self.expression.anchors[0] if node is None else node
        reduction, combiner = self.reduction_at(node), self.expression.combiner_of(node)
        type_ = combiner.accumulator
        op = self.function(f"op{node}", (type_, combiner.term_type), reduction.combine, type_)
        if any(combiner.sums):
            settle = self.function(f"settle{node}", (type_, type_), combiner.settle, type_)
            residue = self.function(f"residue{node}", (type_, type_), combiner.residue, type_)
            nothing = self.function(f"nothing{node}", (), combiner.nothing, type_)
            op = f"summing({op}, {settle}, {residue}, {nothing}())"
        return op, self.function(f"initial{node}", (), reduction.initial, type_) + "()"

    def source(
        self,
        name: str,
        staged: Staged,
        node: int | None,
        type_: Type,
        row_rank: int = 0,
        aligned: bool = True,
        shape: str = "source_shape",
        handed: Sequence[int] = (),
    ) -> str:
        """A source for a staged array, which is `node` if it is one. Its first `row_rank` axes make the rows.

        Stored arrays that it reads in step are fetched with wide loads. Its functor also takes the elements
        of the `handed` nodes.
        """
        expression, rank = self.expression, len(staged.extents)
        in_step = [] if node is None else expression.aligned_with(node, handed)
        streamed = {
            each: found for each in in_step if each not in handed and (found := expression.vectors_of(each))
        }
        streams = [
            (self.vector(f"in{at}", leaf, "in", f"i{at}"), leaf)
            for each, found in streamed.items()
            for at, leaf in zip(found, storage_types(expression.rules[each].type), strict=True)
        ]
        handed_types = [self._handed_type(each) for each in handed]

        def element(builder: Builder, *parameters: Value) -> Value:
            flat, *coordinates = map(builder.scalar, parameters[: rank + 1])
            place, rest = (
                Place(tuple(coordinates), flat, is_small=self.job.is_small),
                iter(parameters[rank + 1 :]),
            )
            for each, found in streamed.items():
                leaves = [next(rest) for _ in found]
                place.known[self.staged[each]] = from_storage(builder, expression.rules[each].type, leaves)
            values: dict[Staged, Value] = {}
            for each, given in zip(handed, rest, strict=True):
                if self._is_unfinished(each):
                    given = expression.combiner_of(each).result(builder, given)
                # A transpose may be read at other places too, where the tile's element cannot stand for it.
                is_tiled = each in expression.anchors and not expression.rules[each].skeleton
                (place.known if is_tiled else values)[self.staged[each]] = given
            with standing_for(values):
                return staged.read(builder, place)

        types = [*[S64] * (rank + 1), *(leaf for _, leaf in streams), *handed_types]
        self.define(
            name,
            types,
            element,
            type_,
            (_SMALL if self.job.is_small and node is not None else None, *staged.extents),
        )
        self._handed[name] = handed, len(types) - len(handed)
        stem = shape.replace("[", "_").replace("]", "_")
        extents = [self.scalar(f"{stem}{axis}", f"{shape}[{axis}]") for axis in range(rank)]
        is_folded = expression.anchor is not None and expression.rules[expression.anchor].skeleton == "fold"
        is_hasty = is_folded and not handed and self.hastens(name)
        # A lifted fold's terms are no array, so they may be many though all arrays are small.
        index = "unsigned" if self.job.is_small and (node is not None or row_rank) else "Index"
        self._structs.append(
            glue.source(
                name, type_, rank, row_rank, aligned, streams, handed_types, self.stays, index, is_hasty
            )
        )
        members = ["functor", f"{{{{{', '.join(extents)}}}}}", *(stream for stream, _ in streams)]
        self._lines.append(f"const {name.title()} {name} = {{{', '.join(members)}}};")
        return name

    def _origins_of(self, node: int) -> list[Origin | None]:
        """For each leaf of what a node hands over."""
        made = self.unit.functions[self.makers[node]].results
        if not self.expression.rules[node].skeleton:
            return [Origin("min", (each,)) for each in made]
        monoids, initial = (
            self.expression.combiner_of(node).algebra.monoids,
            self.unit.functions[f"initial{node}"],
        )
        if self.expression.rules[node].skeleton != "fold" or self._is_unfinished(node) or not all(monoids):
            return []
        ops = [_OPERATIONS.get(monoid.name) for monoid in monoids if monoid]
        return [
            Origin(op, pair) if op else None for op, *pair in zip(ops, initial.results, made, strict=True)
        ]

    def _origins(self) -> dict[Var, Origin]:
        return {
            leaf: origin
            for name, (nodes, start) in self._handed.items()
            for node, leaves in zip(nodes, self.unit.functions[name].parameters[start:], strict=True)
            if node in self.makers
            for leaf, origin in zip(leaves, self._origins_of(node), strict=False)
            if origin and leaf.type.kind == "float"
        }

    def sink(self, aligned: bool = True, mode: str = "out") -> str:
        """A sink for the elements of the anchors, which stores those of the root."""
        expression, root = self.expression, self.job.root
        top, anchors, finish = expression.root, expression.anchors, None
        if anchors and (anchors != [top] or self._is_unfinished(top)):
            finish = self.source("finish", self.staged[top], top, root.type, 0, aligned, "shape", anchors)
        outputs = self.outputs(mode)
        self._structs.append(glue.sink(root.type, aligned, finish))
        self._lines.append(f"const Sink sink = {{{', '.join(outputs + ([finish] if finish else []))}}};")
        return "sink"
