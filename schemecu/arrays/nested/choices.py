"""Values that are of one kind in some lanes and of another in the rest, such as an array or #f."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from schemecu.arrays.nested import thread_code
from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.tasks import Lanes
from schemecu.arrays.nested.values import (
    EITHER,
    Bundle,
    Lifted,
    Makers,
    put_together,
    taken_apart,
)
from schemecu.arrays.staging.places import calculate
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value


def is_choice(value: Lifted) -> bool:
    return type(value) is Bundle and value.tag == EITHER


def _is_numbered(builder: Builder, which: Value, number: int) -> Value:
    return calculate(builder, "=", which, number)


def divided(values: Sequence[Lifted], choice: Bundle, lanes: Lanes) -> tuple[Column, list[list[Lifted]]]:
    """The test for a choice's last option; and the values as they are where it holds, and elsewhere."""
    which, count = choice.fields[0], len(choice.fields)
    parts = taken_apart(values, opaque={box: box for box in taken_apart(values).boxes})

    def way(is_last: bool) -> list[Lifted]:
        def bundle(tag: Any, fields: list[Lifted]) -> Lifted:
            if tag != EITHER or fields[0] is not which or len(fields) != count:
                return Bundle(tag, fields)
            return fields[-1] if is_last else fields[1] if count == 3 else Bundle(tag, fields[:-1])

        return put_together(parts.nodes, parts.leaves, Makers(bundle=bundle))[0]

    return thread_code.call(lanes, _is_numbered, which, count - 2), [way(True), way(False)]
