"""`array-compile`, and the choice of a way to run each call.

A call's *signature* is all that its launches can depend on, except for the contents of its vectors. The first
call with a signature is run speculatively, the second is recorded too, and later ones are replayed.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from schemecu.arrays import speculation
from schemecu.arrays.array import Rule
from schemecu.arrays.compiled import results
from schemecu.arrays.compiled.recorder import Recorder
from schemecu.arrays.compiled.schedule import Schedule, Untrodden
from schemecu.arrays.compiled.survey import WHO, survey
from schemecu.arrays.ops import scalars
from schemecu.arrays.run.evaluation import is_own
from schemecu.arrays.speculation import Speculation
from schemecu.caches import Cache
from schemecu.device import current
from schemecu.device.protocol import DeviceLost
from schemecu.device.runtime import Runtime
from schemecu.offload import shapes
from schemecu.offload.capture import capture
from schemecu.offload.failures import failures_of
from schemecu.offload.shape_finder import STANDS_FOR
from schemecu.offload.types import FLONUM, flonum_type
from schemecu.scheme.calls import call_isolated
from schemecu.values.data import Vector
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.primitives import Primitives

primitives = Primitives()

_MOST_SIGNATURES = 32
# A call that leaves the recorded paths is run twice. This many may, beyond two for each one that does not.
_MOST_STRAYS = 8
# So is a call whose numbers leave the range of f32. After this many in a row, numbers go to the host.
_MOST_MISSES = 3


@dataclass
class _History:
    """The calls with one signature. Without a `schedule`, they cannot be replayed."""

    schedule: Schedule | None = field(default_factory=Schedule)
    credit: int = _MOST_STRAYS


@dataclass
class _Code:
    """The calls with one shape of the procedure and its arguments."""

    may_speculate: bool
    defers_numbers: bool
    may_replay: bool
    histories: dict[Hashable, _History] = field(default_factory=dict)
    # The first flonum given at each position, and the positions that have since had another.
    flonums: dict[int, float] = field(default_factory=dict)
    varying: set[int] = field(default_factory=set)
    # How many of the last calls failed when speculated, and not in the ordinary way.
    misses: int = 0


@dataclass(slots=True)
class _Call:
    arguments: list[Any]
    # The distinct vectors that it can reach. It has no signature if the host can read or write them unseen.
    inputs: list[NumericVector]
    signature: Hashable | None
    # A call that is replayed has none.
    run: Speculation | None = None


def _holds_work(shape: shapes.CaptureShape) -> bool:
    """Whether it has an array that could not be stored, and that a failed speculation would spoil."""
    keys = [
        node.key for node in shape.nodes if isinstance(node, shapes.Extension) and type(node.key) is tuple
    ]
    rules = [part[0] for key in keys for part in key if type(part) is tuple and part]
    return any(isinstance(rule, Rule) and (rule.cost or rule.skeleton) for rule in rules)


def _call_of(code: _Code, arguments: Sequence[Any], captured: list[Sequence[Any]]) -> _Call:
    """`captured` has the procedure's values, and then each argument's."""
    given = list(arguments)
    for position, value in enumerate(arguments if code.defers_numbers else ()):
        if type(value) is float and flonum_type(value) is FLONUM:
            if code.flonums.setdefault(position, value) != value:
                code.varying.add(position)
            if position in code.varying:
                given[position] = number = scalars.uploaded(value)
                captured[1 + position] = (number.vector(),)
    numbers: dict[NumericVector, int] = {}
    signature: list[Hashable] = []
    for values in captured:
        for value in values:
            if isinstance(value, NumericVector) and not value.shared:
                signature.append((numbers.setdefault(value, len(numbers)), value.length))
            elif isinstance(value, NumericVector | Vector):
                return _Call(given, [], None)
            else:
                signature.append(value.hex() if type(value) is float else value)
    return _Call(given, list(numbers), tuple(signature))


class _Compiled:
    def __init__(self, procedure: Callable[..., Any]) -> None:
        self._procedure = procedure
        self._codes: Cache[Hashable, _Code] = Cache()

    def call(self, arguments: Sequence[Any]) -> object:
        runtime, plain_call = current.runtime(), (self._procedure, *arguments)
        if speculation.active:
            return plain_call
        try:
            found, captured = zip(*map(capture, plain_call), strict=True)
        except SchemeError as error:
            # A ragged array has an element that fails, and that may never be read.
            if is_own(error, lambda: list(map(capture, plain_call))):
                return plain_call
            raise
        code = self._codes.get(found) or self._new_code(found)
        if not code.may_speculate or runtime.careful or runtime.recording:
            return plain_call
        ticket, failed, call = runtime.tickets, failures_of(runtime).count, None
        try:
            call = _call_of(code, arguments, list(captured))
            result = self._speculate(runtime, code, call)
        except SchemeError as error:
            _forget_failures(runtime, error, ticket)
        else:
            code.misses = 0
            return result
        is_due_to_data = failures_of(runtime).count != failed
        result = call_isolated(*plain_call)
        # The procedure itself is sound, so it needs some number on the host: always, or for these contents.
        code.misses += 1
        has_deferred = code.varying or (call and call.run and call.run.has_deferred)
        if code.defers_numbers and (code.misses >= _MOST_MISSES if is_due_to_data else has_deferred):
            code.defers_numbers = False
            code.histories.clear()
        return result

    def _new_code(self, found: Sequence[shapes.CaptureShape]) -> _Code:
        seen = survey(*found)
        may_speculate = seen.is_pure and not any(map(_holds_work, found))
        code = self._codes[found] = _Code(may_speculate, seen.may_defer, seen.may_replay)
        return code

    def _speculate(self, runtime: Runtime, code: _Code, call: _Call) -> object:
        history = code.histories.get(call.signature)
        if history is None and call.signature is not None and code.may_replay:
            if len(code.histories) == _MOST_SIGNATURES:
                del code.histories[next(iter(code.histories))]
            code.histories[call.signature] = _History()
        if not (history and history.schedule):
            return self._run(runtime, code, call, None)
        if history.schedule.root:
            try:
                result = history.schedule.run(runtime, call.inputs)
            except Untrodden:
                history.credit -= 1
            else:
                history.credit += 2
                return result
        recorder = Recorder(runtime, history.schedule, call.inputs)
        result = self._run(runtime, code, call, recorder)
        if not (recorder.is_replayable and history.credit):
            history.schedule = None
        return result

    def _run(self, runtime: Runtime, code: _Code, call: _Call, recorder: Recorder | None) -> object:
        failures = failures_of(runtime)
        failed, run = failures.count, Speculation(code.defers_numbers)
        call.run = run
        if recorder:
            run.fetch, run.wait = recorder.fetch, recorder.wait
        with recorder.following() if recorder else nullcontext():
            try:
                speculation.active.append(run)
                result = call_isolated(self._procedure, *call.arguments)
                results.compute(result)
                scalars.launch_waiting(run)
            finally:
                speculation.active.clear()
        if run.is_unchecked:
            runtime.wait()
        if failures.count != failed:
            raise SchemeError(f"{WHO}: a launch failed, and an operation took the error for its own")
        if recorder:
            is_sound = not run.has_recalled and results.is_new(result, (self._procedure, *call.arguments))
            recorder.finish(results.assembly(result, recorder.slot_of_result) if is_sound else None)
        return results.fetched(result, {})


def _forget_failures(runtime: Runtime, error: SchemeError, ticket: int) -> None:
    """Ends a speculation that began after that ticket. Only the errors of earlier launches are raised."""
    failures = failures_of(runtime)
    if isinstance(error, DeviceLost) or failures.is_from_before(error, ticket):
        raise error
    try:
        runtime.synchronize()
    except SchemeError as later:
        if isinstance(later, DeviceLost) or failures.is_from_before(later, ticket):
            raise later from None


@primitives.define(WHO)
def array_compile(procedure: Any) -> object:
    if not callable(procedure):
        raise wrong_type(WHO, "a procedure", procedure)
    compiled = _Compiled(procedure)

    def call(*arguments: Any) -> object:
        return compiled.call(arguments)

    call.__name__ = call.__qualname__ = procedure.__name__
    setattr(call, STANDS_FOR, procedure)
    return call
