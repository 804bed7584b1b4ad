"""Lays out the operands of `array-einsum` and its kin, so that a map and a sum give the product."""

from __future__ import annotations

from functools import lru_cache

from schemecu.arrays.array import Axes, Shape, spelled
from schemecu.arrays.elements import tag_name
from schemecu.arrays.numeric.subscripts import EinsumStep, steps_of
from schemecu.arrays.ops.arguments import as_array, shape_of
from schemecu.arrays.ops.broadcasting import is_element, spread
from schemecu.arrays.primitives.broadcasting import broadcast
from schemecu.arrays.primitives.checks import check_shapes, checked_array, equality, refusing
from schemecu.arrays.procedures import is_array
from schemecu.arrays.run.evaluation import check_size
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ONE, Staged
from schemecu.caches import MOST_ENTRIES
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Datum
from schemecu.values.data import String, text_of, to_list
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives

primitives = Primitives()


def _shape(who: str, operand: object) -> Shape:
    return () if is_element(operand) else shape_of(who, operand)


def _step(value: Value) -> EinsumStep:
    assert isinstance(value, Datum) and isinstance(value.value, EinsumStep)
    return value.value


def _hint(step: EinsumStep, label: str | int) -> str:
    if isinstance(label, int):
        return "the axes of a batch are matched from their last, and each extent must be the other's or 1"
    if step.who == "array-einsum":
        return f"every axis with the letter {label} must have one extent"
    return "the last extent of the first must be the last but one of the second, or its only one"


@primitives.define("einsum-steps")
def einsum_steps(who: object, subscripts: object, *operands: object) -> object:
    name = tag_name(who)
    ranks = tuple([len(_shape(name, each)) for each in operands])
    return to_list(steps_of(name, text_of(name, subscripts), ranks))


@lowering("einsum-steps")
def _einsum_steps(builder: Builder, who: Value, subscripts: Value, *operands: Value) -> Value:
    name = who.describe()
    if not (isinstance(subscripts, Datum) and isinstance(subscripts.value, String)):
        raise builder.wrong_type(name, "a string", subscripts)
    ranks = tuple(len(checked_array(builder, name, x).extents) if is_array(x) else 0 for x in operands)
    with refusing(builder):
        return builder.list(list(map(Datum, steps_of(name, subscripts.value.text, ranks))))


@primitives.define("summed-axes")
def summed_axes(step: EinsumStep) -> object:
    return to_list(range(len(step.kept), len(step.joint)))


@lowering("summed-axes")
def _summed_axes(builder: Builder, step: Value) -> Value:
    return Datum(summed_axes(_step(step)))


@lru_cache(MOST_ENTRIES)
def _layout(step: EinsumStep, *shapes: Shape) -> tuple[Shape, list[Axes]]:
    """The product's shape, and which of its axes each operand's run along."""
    found: dict[str | int, tuple[int, Shape]] = {}
    for labels, shape in zip(step.operands, shapes, strict=True):
        for label, extent in zip(labels, shape, strict=True):
            if extent == 1 and isinstance(label, int):
                continue
            known, source = found.setdefault(label, (extent, shape))
            if known != extent:
                message = f"{step.who}: the shapes {spelled(source)} and {spelled(shape)} disagree"
                letter = f": {label} is {known} and {extent}" * (
                    step.who == "array-einsum" and type(label) is str
                )
                raise SchemeError(message + letter, hint=_hint(step, label))
    joint = tuple(found[label][0] if label in found else 1 for label in step.joint)
    check_size(step.who, joint)

    def axis(label: str | int, extent: int) -> int | None:
        return at if joint[at := step.joint.index(label)] == extent else None

    return joint, [tuple(map(axis, *pair)) for pair in zip(step.operands, shapes, strict=True)]


@primitives.define("einsum-factors")
def einsum_factors(step: EinsumStep, *operands: object) -> object:
    """The operands of a step, as views that have the product's shape. Numbers stay as they are."""
    joint, axes = _layout(step, *[_shape(step.who, each) for each in operands])
    pairs = zip(operands, axes, strict=True)
    return to_list([x if is_element(x) else spread(as_array(step.who, x), joint, own) for x, own in pairs])


@lowering("einsum-factors")
def _einsum_factors(builder: Builder, given: Value, *operands: Value) -> Value:
    step = _step(given)
    pairs = zip(step.operands, operands, strict=True)
    arrays = [(labels, checked_array(builder, step.who, each)) for labels, each in pairs if is_array(each)]
    letters: dict[str | int, tuple[Scalar, Staged]] = {}
    for labels, array in arrays:
        for label, extent in zip(labels, array.extents, strict=True):
            if isinstance(label, str):
                known, source = letters.setdefault(label, (extent, array))
                tests = equality(builder, known, extent)
                check_shapes(builder, step.who, tests, source.extents, array.extents, _hint(step, label))

    def aligned(labels: tuple[str | int, ...], array: Staged) -> Staged:
        own = dict(zip(labels, array.extents, strict=True))
        extents = tuple(letters[x][0] if x in letters else own.get(x, ONE) for x in step.joint)
        return (
            array if labels == step.joint else views.spread(array, extents, [*map(step.joint.index, labels)])
        )

    factors = iter(broadcast(builder, step.who, [aligned(*each) for each in arrays])[1] if arrays else ())
    return builder.list([next(factors) if is_array(each) else each for each in operands])
