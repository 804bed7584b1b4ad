"""Making delayed arrays, and computing them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, TypeVar
from weakref import ref

from schemecu.arrays.array import Array, Rule, Shape, computed, never_staged, stored
from schemecu.arrays.elements import pack
from schemecu.arrays.kernels.job import LaunchPlan, Vectors
from schemecu.arrays.passes import fusion
from schemecu.arrays.passes.cuts import next_cut
from schemecu.arrays.run.schedules import schedule_of
from schemecu.caches import Cache
from schemecu.device import current
from schemecu.device.allocator import OutOfDeviceMemory
from schemecu.offload.types import Type
from schemecu.values.errors import SchemeError

T = TypeVar("T")

# A longer chain is cut. A loop that grows one is then cut at the same step each time, and reuses its kernel.
_MOST_FUSED = 32
# By a graph's signature, the nodes of its outline at which it was cut.
_cuts: Cache[tuple[Any, ...], list[int]] = Cache()


def delayed(rule: Rule, shape: Shape, values: tuple[Any, ...], operands: Sequence[Array]) -> Array:
    if 0 in shape:
        return stored(rule.type, shape, pack(rule.who, rule.type, ()))
    array = Array(rule, shape, values, operands)
    if rule.prints:
        force(array)  # Fusion could repeat its output, or drop it.
    elif array.weight > _MOST_FUSED:
        _cut(array)
    return array


@cache
def _host_rule(who: str, type_: Type, work: Callable[..., Vectors]) -> Rule:
    return Rule(who, type_, (), (), never_staged, skeleton="host", details=work)


def postponed(
    who: str,
    type_: Type,
    shape: Shape,
    work: Callable[..., Vectors],
    values: tuple[Any, ...],
    *operands: Array,
) -> Array:
    """An array that takes launches of its own. When it is read, `work(*values, *operands)` makes them."""
    return delayed(_host_rule(who, type_, work), shape, values, operands)


def has_room(array: Array) -> bool:
    """Whether it may be stored when nobody asked for that."""
    return array.nbytes <= fusion.usual_room()


def _cut(array: Array) -> None:
    """Stores some of what an array is made from, before anybody reads it. An error waits for a reader."""
    array.weight = len(fusion.delayed_behind(array))
    if array.weight <= _MOST_FUSED:
        return
    outline = fusion.Outline(array)
    # The references are weak, so that a producer is freed as soon as its consumers are stored.
    signature, nodes = tuple(outline.signature), list(map(ref, outline.indices))
    del outline
    if signature in _cuts:
        for number in _cuts[signature]:
            _store_or_fail(nodes[number]())
        array.weight = len(fusion.delayed_behind(array))
        return
    numbers, spares_expansions = [], array.weight <= 2 * _MOST_FUSED
    while array.weight > _MOST_FUSED // 2 and (chosen := next_cut(array, spares_expansions)):
        numbers.append(nodes.index(ref(chosen)))
        _store_or_fail(chosen)
        array.weight = len(fusion.delayed_behind(array))
    _cuts[signature] = numbers


def _store_or_fail(array: Array | None) -> None:
    if array and (error := attempt(array)):
        array.fail(error)


def force(array: Array) -> Vectors:
    """Stores an array. If an element fails, the array stays as it was, and will fail again."""
    vectors = array.vectors
    if vectors is None:
        vectors = _compute_unrecorded(array) if current.runtime().recording else compute(array)
        array.store(vectors)
    return vectors


computed.register(Array, force)


def attempt(array: Array) -> SchemeError | None:
    """Stores an array, or gives the error of one of its elements. Errors of earlier launches are raised."""
    try:
        force(array)
    except SchemeError as error:
        if not is_own(error, partial(force, array)):
            raise
        return error
    return None


def is_own(error: SchemeError, work: Callable[[], object]) -> bool:
    """Whether an error that came from some work was not an earlier launch's. It does the work again."""
    runtime = current.runtime()
    if runtime.recording or type(error) is not SchemeError:
        return False
    runtime.synchronize()
    try:
        work()
    except SchemeError as own:
        return (own.position, own.backtrace) == (error.position, error.backtrace)
    return False


def _compute_unrecorded(array: Array) -> Vectors:
    """An array never changes, so there is nothing in it for a graph to replay."""
    with current.runtime().not_recording():
        return compute(array)


def compute(array: Array, room: int | None = None, tries_again: bool = True) -> Vectors:
    """New vectors with its elements. A shared producer of more than `room` bytes is not stored."""
    if array.rule.skeleton == "host":
        vectors: Vectors = array.rule.details(*array.values, *array.operands)
        return vectors
    return execute(array, LaunchPlan.run, room, tries_again)


def execute(
    array: Array,
    way: Callable[[LaunchPlan, Sequence[Any]], T | None],
    room: int | None = None,
    tries_again: bool = True,
) -> T:
    """Stores the array's producers, and runs its own plan in some way.

    A producer may fail for an element that is not needed. Then it `tries_again`, computing them where read.
    """
    while True:
        try:
            for schedule in array.rule.schedules if room is None else ():
                result: T | None = schedule(array, way)
                if result is not None:
                    return result
            made: T | None = schedule_of(array, room, force)(array, way)
            if made is not None:
                return made
        except OutOfDeviceMemory:
            if not _store_a_part(array, room):
                raise
        except SchemeError as error:
            may_skip = tries_again and fusion.may_skip_failure(array)
            if not (may_skip and is_own(error, partial(_store_once, _apart(array, room)))):
                raise
            for each in fusion.delayed_behind(array):
                each.unlift()
            room, tries_again = 0, False


def _apart(array: Array, room: int | None) -> list[Array]:
    """The producers that its schedule would store next."""
    return fusion.to_store_first(array, fusion.usual_room() if room is None else room, by_rows=room != 0)


def _store_once(producers: list[Array]) -> None:
    """If each had a second try, the tries would multiply along a chain."""
    while producers:
        if (producer := producers.pop()).vectors is None:
            producer.store(compute(producer, tries_again=False))


def _store_a_part(array: Array, room: int | None) -> bool:
    """So that the rest needs less memory at once, if there is such a part."""
    parts = _apart(array, room)
    part = parts[-1] if parts else fusion.part_that_fits(array, current.runtime().memory.pool.limit)
    if part:
        force(part)
    return part is not None
