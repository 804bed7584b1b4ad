"""Lays out the operands of `array-einsum` and its kin, so that a map and a sum give the product."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from schemecu.arrays.contexts import Context, Host, Sizes, host
from schemecu.arrays.elements import tag_name
from schemecu.arrays.numeric.subscripts import EinsumStep, steps_of
from schemecu.arrays.ops.broadcasting import Stretching, common_extent, is_element, stretch
from schemecu.arrays.primitives.checks import checked_array, refusing
from schemecu.arrays.primitives.operation import Conversion, Operation
from schemecu.arrays.primitives.parameters import ANY, ARRAY, SHAPE_OF
from schemecu.arrays.procedures import is_array
from schemecu.arrays.staging.places import Extent
from schemecu.caches import MOST_ENTRIES
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Datum
from schemecu.values.data import String, text_of, to_list
from schemecu.values.primitives import Primitives

primitives = Primitives()


_STEP = Conversion(None, lambda builder, who, step: step.value)


def _shape(on: Context, operand: object) -> Sizes:
    return () if is_element(operand) else SHAPE_OF.of(on, operand)


def _hint(step: EinsumStep, label: str) -> str:
    if step.who == "array-einsum":
        return f"every axis with the letter {label} must have one extent"
    return "the last extent of the first must be the last but one of the second, or its only one"


@primitives.define("einsum-steps")
def einsum_steps(who: object, subscripts: object, *operands: object) -> object:
    name = tag_name(who)
    ranks = tuple([len(_shape(host(name), each)) for each in operands])
    return to_list(steps_of(name, text_of(name, subscripts), ranks))


@lowering("einsum-steps")
def _einsum_steps(builder: Builder, who: Value, subscripts: Value, *operands: Value) -> Value:
    name = who.describe()
    if not (isinstance(subscripts, Datum) and isinstance(subscripts.value, String)):
        raise builder.wrong_type(name, "a string", subscripts)
    ranks = tuple(len(checked_array(builder, name, x).extents) if is_array(x) else 0 for x in operands)
    with refusing(builder):
        return builder.list(list(map(Datum, steps_of(name, subscripts.value.text, ranks))))


@Operation("summed-axes", _STEP, table=primitives)
def _summed_axes(on: Context, step: EinsumStep) -> object:
    return on.listed(range(len(step.kept), len(step.joint)))


def _layout(on: Context, step: EinsumStep, *shapes: Sizes) -> tuple[Sizes, list[Stretching]]:
    """The product's shape, and how each operand is read in it. The axes under the dots are broadcast."""
    letters: dict[str | int, tuple[Extent, Sizes]] = {}
    for labels, shape in zip(step.operands, shapes, strict=True):
        for label, extent in zip(labels, shape, strict=True):
            if isinstance(label, str):
                known, source = letters.setdefault(label, (extent, shape))
                detail = f": {label} is {{}} and {{}}" if step.who == "array-einsum" else ""
                for test in on.equal(known, extent):
                    message = f"the shapes {{}} and {{}} disagree{detail}"
                    on.check(test, message, source, shape, known, extent, hint=_hint(step, label))
    extents = {label: extent for label, (extent, _) in letters.items()}
    for label in (each for each in step.joint if isinstance(each, int)):
        pairs = zip(step.operands, shapes, strict=True)
        extents[label] = common_extent(on, [(x, own.index(label)) for own, x in pairs if label in own])
    on.check_size(joint := tuple(extents[label] for label in step.joint))
    pairs = zip(step.operands, shapes, strict=True)
    return joint, [stretch(on, shape, joint, map(step.joint.index, labels)) for labels, shape in pairs]


_known_layout = lru_cache(MOST_ENTRIES)(_layout)


@Operation("einsum-factors", _STEP, ANY, table=primitives)
def _einsum_factors(on: Context, step: EinsumStep, *operands: Any) -> object:
    """The operands of a step, as views that have the product's shape. Numbers stay as they are."""
    on = on.named(step.who)
    layout = _known_layout if type(on) is Host else _layout
    joint, stretches = layout(on, step, *[_shape(on, each) for each in operands])
    pairs = zip(operands, stretches, strict=True)
    return on.listed([x if is_element(x) else how.applied(ARRAY.of(on, x), joint) for x, how in pairs])
