"""The search for races: a loop's body with its accesses noted, and the shadow that it notes them in.

The device's side is cuda_kernels/offload/races.cuh.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from schemecu.device import current
from schemecu.device.allocator import OutOfDeviceMemory
from schemecu.device.graphs import Recording
from schemecu.offload import ir
from schemecu.offload.failures import WORD
from schemecu.offload.indexing.accesses import Access, Accesses
from schemecu.offload.ir import Buffer, Const, Scalar, Var
from schemecu.offload.loop_bodies import LoopBody
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import BOOL, S32, S64, U64, ScalarType

HEADER = '#include "offload/races.cuh"\n'
_FLAG_BITS = 4
_MOST_AXES_SHOWN = 8
_HINT = (
    "write to a separate vector, combine values with reduce or an atomic operation such as atomic-add!, "
    "or run dependent steps in a do loop; the clause (unchecked) lets a race stand"
)


class _Fields(NamedTuple):
    """Where a vector's fields are in the shadow, and their width. With `slots` they are in a hash table."""

    start: int = 0
    bits: int = 0
    slots: int = 0


class Search:
    """Makes a body note its accesses. Its unit gains inputs, which `inputs_for` gives."""

    def __init__(self, body: LoopBody) -> None:
        self._body = body
        self._accesses = accesses = Accesses(body.unit, body.iteration)
        self._watched = [
            buffer
            for buffer in accesses.of
            if any(accesses.has(each, "write") for each in (buffer, *accesses.possible_aliases(buffer)))
        ]
        self._recorded: WeakKeyDictionary[Recording, NumericVector] = WeakKeyDictionary()
        self._instrument()

    def _instrument(self) -> None:
        body, unit = self._body, self._body.unit
        prologue: ir.Body = []

        def emit(op: str, type_: ScalarType, *operands: Scalar, buffer: Buffer | None = None) -> Var:
            target = Var(type_, op.removeprefix("scm::"))
            target.definition = ir.Let(body.position, target, op, operands, "reads", buffer)
            prologue.append(target.definition)
            return target

        address = emit("scm::address_of", U64, Const(S64, 0), buffer=unit.vector("shadow", U64, "inout"))
        iteration, *others = (counter for (counter,) in body.iteration.parameters)
        for counter, axis in zip(others, body.axes[1:], strict=True):
            iteration = emit("scm::row_major", S64, iteration, axis.extent, counter)
        body.iteration.body[:0] = prologue
        for buffer in self._watched:
            parts = zip(_Fields._fields, (S64, S32, S64), strict=True)
            fields = [unit.scalar(f"{buffer.name}-{name}", type_) for name, type_ in parts]
            for access in self._accesses.of[buffer]:
                self._note(access, (address, *fields, iteration, Const(BOOL, access.revisits)))

    def _note(self, access: Access, operands: Sequence[Scalar]) -> None:
        let, is_alone, place = access.let, Var(BOOL), access.body.index(access.let)
        if access.kind == "write":
            note = ir.Let(let.position, is_alone, "scm::note_and_store", (*let.operands, *operands), "acts")
            note.buffer = let.buffer
            del access.body[place]
        else:
            note = ir.Let(let.position, is_alone, "scm::note_use", (access.index, *operands), "acts")
        is_alone.definition = note
        steps: ir.Body = [note]
        steps.append(self._check(access, is_alone, _coordinates(access, steps)))
        access.body[place:place] = steps

    def _check(self, access: Access, is_alone: Var, at: Sequence[Scalar]) -> ir.Check:
        body, position = self._body, access.let.position
        where = " and ".join(f"{name} is {{}}" for name in body.names)
        clash = {
            "read": "reads it, and another writes it",
            "atomic": "updates it atomically, and another writes it without an atomic operation",
            "write": "writes it, and another uses it or writes a different value",
        }
        name = self._accesses.name_of(access.buffer)
        element = f"({' '.join(['{}'] * len(at))})" if len(at) > 1 else "{}"
        message = f"parallel-for: iterations race on element {element} of {name}: the one where {where} "
        values = (*at, *body.indices)
        calls = (("parallel-for", body.position),)
        site = ir.Site(message + clash[access.kind], tuple(x.type for x in values), _HINT, position, calls)
        return ir.Check(position, is_alone, site, values)

    def inputs_for(self, doubtful: Collection[int], inputs: Sequence[Any], iterations: int) -> list[Any]:
        """The shadow comes first. `doubtful` has the numbers of the inputs to watch."""
        accesses = self._accesses
        # Buffers that are given one vector share its fields.
        groups: dict[object, list[Buffer]] = defaultdict(list)
        for buffer in self._watched:
            if (number := accesses.input_of[buffer]) in doubtful:
                groups[inputs[number] if accesses.is_numeric(buffer) else buffer].append(buffer)
        words, placed = 1, {}
        for group in groups.values():
            if any(accesses.has(buffer, "write") for buffer in group):
                vector = inputs[accesses.input_of[group[0]]]
                length = vector.length if isinstance(vector, NumericVector) else len(vector.items)
                visits = [each for buffer in group for each in accesses.of[buffer] if not each.revisits]
                size, bits, slots = _cheapest_fields(visits, iterations, length)
                placed.update(dict.fromkeys(group, _Fields(words, bits, slots)))
                words += size
        return [self._shadow(words), *(n for each in self._watched for n in placed.get(each, _Fields()))]

    def _shadow(self, words: int) -> NumericVector:
        """A recording keeps its vectors, so the launches in one take turns with the same shadow."""
        runtime = current.runtime()
        recording = runtime.recording
        if recording and (kept := self._recorded.get(recording)) and kept.length >= words:
            kept.fill(0, 0, kept.length)
            return kept
        try:
            shadow = runtime.memory.new_vector(U64, words, zeroed=True)
        except OutOfDeviceMemory as error:
            error.hint = f"{error.hint}; the clause (unchecked) does without the search"
            raise error.of("parallel-for: the search for races") from None
        if recording:
            self._recorded[recording] = shadow
        return shadow


def _coordinates(access: Access, steps: ir.Body) -> list[Scalar]:
    """Of the element in its vector's shape, with the statements that compute them."""

    def emit(op: str, *operands: Scalar) -> Var:
        target = Var(S64)
        target.definition = ir.Let(access.let.position, target, op, operands)
        steps.append(target.definition)
        return target

    extents = access.buffer.extents
    if not 1 < len(extents) <= _MOST_AXES_SHOWN:
        return [access.index]
    return [
        emit("remainder", reduce(partial(emit, "quotient"), extents[axis + 1 :], access.index), extent)
        for axis, extent in enumerate(extents)
    ]


def _cheapest_fields(visits: Sequence[Access], iterations: int, length: int) -> tuple[int, int, int]:
    """The words, the bits of each field and the slots, for a vector that each iteration visits so."""
    repeats = any(each.path.loops for each in visits)
    if len(visits) == 1 and not repeats:
        bits = _FLAG_BITS
    else:
        bits = 32 if iterations <= 1 << (32 - _FLAG_BITS) else 64
    words = -(-length * bits // (8 * WORD))
    slots = 2 << (iterations * len(visits)).bit_length()
    return (words, bits, 0) if repeats or words <= 2 * slots else (2 * slots, bits, slots)


def met_equal_writes(shadow: NumericVector) -> bool:
    """Waits for the search just launched, and raises no launch's error."""
    runtime = current.runtime()
    runtime.drain_all()
    return any(runtime.read(shadow.residency.address, WORD))
