"""The host's graph as IR, for the printer and the verifier that procedures have.

Each array is a statement that makes its vectors, and each rule's code is a function over stored operands:

    graph() -> ():
      %0 = stored f32 (2 3)
      %1 = array-transpose f32 (3 2) %0
      %2 = array-fold f32 (3) %1

    array-transpose.element(%0: s64, %1: s64) -> f32:
      ...

What a rule says of itself, on which fusion relies, is checked against that code and against its operands.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from schemecu.arrays.array import Array, Reach, spelled, stored_rule
from schemecu.arrays.elements import storage_types
from schemecu.arrays.kernels.compaction import Selection
from schemecu.arrays.kernels.expression import count_of, declare
from schemecu.arrays.kernels.scatters import Scatter
from schemecu.arrays.passes.fusion import Outline
from schemecu.arrays.staging.folds import StagedFold
from schemecu.arrays.staging.neighbours import FixedStencil
from schemecu.arrays.staging.places import Staged
from schemecu.caches import Cache
from schemecu.offload import ir
from schemecu.offload.ir import Buffer, Const, Value
from schemecu.offload.printing import printed
from schemecu.offload.types import NOTHING, Type, join
from schemecu.offload.unit import Unit
from schemecu.offload.verify import MalformedIR, after_pass, is_inspected
from schemecu.values.scalars import BOOL, S64


class _RuleCode(NamedTuple):
    """Of a rule. `shape(*inputs)` gives the extents that it stages, with None for any that must be read."""

    has_its_types: bool
    shape: Callable[..., tuple[int | None, ...]]


# By a rule, and its operands' types and ranks.
_codes: Cache[Hashable, _RuleCode] = Cache()


def inspect(name: str, root: Array) -> None:
    """Follows the pass of that name."""
    if not is_inspected():
        return
    arrays = list(Outline(root).indices)
    buffers = {
        x: tuple(Buffer("", leaf, Const(S64, x.size)) for leaf in storage_types(x.type)) for x in arrays
    }
    graph = ir.Function("graph", (), (), [], NOTHING, ())
    for array in arrays:
        op = (
            f"{'stored' if array.vectors is not None else array.rule.who} {array.type} {spelled(array.shape)}"
        )
        operands = tuple(buffer for operand in array.operands for buffer in buffers[operand])
        graph.body.append(ir.Collective(None, op=op, operands=operands, results=buffers[array]))
    after_pass(name, graph)
    for array, statement in zip(arrays, graph.body, strict=True):
        if array.vectors is None and array.rule.skeleton != "host":
            for complaint in _faults(array):
                raise MalformedIR(f"after {name}, {complaint}\n{printed(graph, statement)}")


def _faults(array: Array) -> Iterator[str]:
    rule, operands = array.rule, array.operands
    if len(operands) != len(rule.reach) or len(array.values) != sum(map(count_of, rule.inputs)):
        yield "an array has other operands or values than its rule takes"
    for operand, reach in zip(operands, rule.reach, strict=True):
        if reach is Reach.SAME and operand.size != array.size:
            yield "an operand that is read in step has another size"
    for operand, axes in zip(operands, rule.axes, strict=False):
        if axes is not None and len(axes) != len(operand.shape):
            yield "an operand is read along other axes than it has"
    inputs = [
        *array.values,
        *(x for each in operands for x in (*each.shape, *[None] * len(storage_types(each.type)))),
    ]
    key = rule, *((each.type, len(each.shape)) for each in operands)
    code = _codes[key] = _codes.get(key) or _code(array, inputs)
    if not code.has_its_types:
        yield "an array's code gives another type than its rule says"
    shape = code.shape(*inputs)
    if len(shape) != len(array.shape) or any(
        x not in (None, y) for x, y in zip(shape, array.shape, strict=True)
    ):
        yield f"an array's code has the shape {spelled(shape)}"


def _code(array: Array, inputs: Sequence[Any]) -> _RuleCode:
    rule, unit = array.rule, Unit(array.rule.who)
    given = [declare(unit, inputs, kind) for kind in rule.inputs]
    for operand in array.operands:
        stored = stored_rule(operand.type, len(operand.shape))
        given.append(stored.stage(*(declare(unit, inputs, kind) for kind in stored.inputs)))
    staged, has_its_types = rule.stage(*given), True
    for part, parameters, build, result in _parts(array, staged):
        function = unit.specialised(f"{rule.who}.{part}", parameters, build)
        after_pass("staging", function, unit.spelled)
        # A kernel widens the result. Code that always fails gives constants, of any type.
        is_held = join(function.result_type, result) == result
        has_its_types &= is_held or all(isinstance(each, Const) for each in function.results)
    return _RuleCode(
        has_its_types, unit.of_inputs(f"({''.join(f'{unit.spelling(x)}, ' for x in staged.extents)})")
    )


def _parts(array: Array, staged: Staged) -> list[tuple[str, Sequence[Type], Callable[..., Value], Type]]:
    """The functions that a kernel takes from it: the name, parameters, code and result of each."""

    def at(name: str, source: Staged, type_: Type) -> Any:
        return name, (S64,) * len(source.extents), source.at, type_

    match staged:
        case StagedFold():
            combiner = array.rule.details.combiner
            total, term = combiner.accumulator, combiner.term_type
            ends = ("combine", (total, term), staged.combine, total), ("initial", (), staged.initial, total)
            return [at("term", staged.source, term), *ends]
        case Scatter():
            combine = "combine", (array.type,) * 2, staged.combine, array.type
            return [at("target", staged.targets, S64), at("term", staged.terms, array.type), combine]
        case Selection():
            return [("test", (array.type,), lambda b, x: b.truth(b.call(staged.test, x)), BOOL)]
        case FixedStencil():
            return [
                ("element", (array.operands[0].type,) * len(staged.offsets), staged.of_neighbours, array.type)
            ]
    return [at("element", staged, array.type)]
