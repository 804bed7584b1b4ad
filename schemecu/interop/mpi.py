"""`(schemecu mpi)`, on mpi4py. Numeric vectors travel as buffers, through host memory; other data as text."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemecu.device.overlaps import overlap
from schemecu.interop import mpi_vectors
from schemecu.interop.mpi_job import FAREWELL_TAG, job
from schemecu.scheme.builtins.ports import flush_all_ports
from schemecu.scheme.calls import call
from schemecu.scheme.printer import written
from schemecu.scheme.reader import Reader
from schemecu.values.atoms import UNSPECIFIED, Constant
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector, make_vector
from schemecu.values.primitives import Primitives, primitive_name
from schemecu.values.scalars import BY_SPELLING, ELEMENT_TYPES

primitives = Primitives()

_COLLECTIVES = ("mpi-barrier", "mpi-broadcast", "mpi-allreduce", "mpi-scatter", "mpi-gather")


def _rank(who: str, rank: Any) -> int:
    if type(rank) is not int or not 0 <= rank < job().size:
        raise wrong_type(who, f"a rank from 0 to {job().size - 1}", rank)
    return rank


def _peer(who: str, rank: Any) -> int | None:
    """`#f` is nobody."""
    return None if rank is None else _rank(who, rank)


def _together(who: str, root: Any = 0) -> Any:
    """The communicator, once every rank has come to this call."""
    job().meet(who, _rank(who, root) * len(_COLLECTIVES) + _COLLECTIVES.index(who))
    return job().world


def _vector(who: str, value: Any) -> NumericVector:
    if not isinstance(value, NumericVector):
        raise wrong_type(who, "a numeric vector", value)
    return value


def _elements(vector: NumericVector) -> NDArray[Any]:
    return np.asarray(vector.readable())


def _room(vector: NumericVector) -> NDArray[Any]:
    return np.asarray(vector.writable(discard=True))


def _header(value: Any) -> tuple[str, Any]:
    """A vector's type and length, or any other value's text."""
    if isinstance(value, NumericVector):
        return value.element_type.tag, value.length
    return "text", written(value)


def _offer(value: Any) -> tuple[str, Any]:
    """The header of a value for a collective call, made before the ranks meet.

    Fetching a value can raise a kernel's error, and once they have met, the others would wait for ever.
    """
    if isinstance(value, NumericVector):
        value.readable()
    return _header(value)


def _from_root(who: str, value: Any, root: Any) -> tuple[str, Any]:
    """The header of the root's value, on every rank."""
    header = _offer(value) if job().rank == _rank(who, root) else None
    kind, detail = _together(who, root).bcast(header, root)
    return kind, detail


def _described(header: tuple[str, Any]) -> str:
    return str(header[1]) if header[0] == "text" else f"{header[1]} elements of {header[0]}"


def _datum(who: str, text: str) -> Any:
    try:
        [(datum, _)] = iter(Reader(text, "<message>", source=False).read, None)
    except (SchemeError, ValueError):
        raise SchemeError(
            f"{who}: {text} cannot travel", hint="send data that write and read can carry"
        ) from None
    return datum


def _start_sending(who: str, vector: NumericVector, to: int | None) -> Callable[[], None]:
    """Gives the function that waits for it. The tag says the element type, for the receiver to check."""
    if to is None:
        return lambda: None
    here = job()
    # A rank cannot receive while it waits, so to itself it sends a copy, and does not wait.
    elements = _elements(vector).copy() if to == here.rank else _elements(vector)
    with mpi_vectors.message(elements) as message:
        request = here.keep(here.world.Isend(message, to, ELEMENT_TYPES.index(vector.element_type)))
    here.sent[to] += 1
    if to == here.rank:
        return lambda: None
    return lambda: here.wait(who, request.Test, lambda rank, end: rank == to and end.received < here.sent[to])


def _receive(who: str, vector: NumericVector, source: int | None) -> NumericVector:
    if source is None:
        return vector
    here = job()
    if source == here.rank and here.sent[source] == here.received[source]:
        raise SchemeError(f"{who}: rank {source} is waiting for itself", hint="send the message first")
    status = here.mpi.Status()
    here.wait(
        who,
        lambda: here.world.Iprobe(source, here.mpi.ANY_TAG, status) and status.tag != FAREWELL_TAG,
        lambda rank, end: rank == source and end.sent == here.received[source],
    )
    sent = ELEMENT_TYPES[status.tag]
    header = (sent.tag, status.Get_elements(here.mpi.BYTE) // sent.size)
    if header != _header(vector):
        raise SchemeError(
            f"{who}: expected {_described(_header(vector))}, but rank {source} sent {_described(header)}",
            hint="the message is still there: receive it into a vector of that type and length",
        )
    with mpi_vectors.message(_room(vector)) as message:
        here.world.Recv(message, source, status.tag)
    here.received[source] += 1
    return vector


@primitives.define("mpi-rank")
def mpi_rank() -> int:
    return job().rank


@primitives.define("mpi-size")
def mpi_size() -> int:
    return job().size


@primitives.define("mpi-barrier")
def mpi_barrier() -> Constant:
    # What was printed before a barrier should come out before what is printed after it.
    flush_all_ports()
    _together("mpi-barrier")
    return UNSPECIFIED


@primitives.define("mpi-send")
def mpi_send(vector: Any, to: Any) -> Constant:
    who = "mpi-send"
    _start_sending(who, _vector(who, vector), _peer(who, to))()
    return UNSPECIFIED


@primitives.define("mpi-receive!")
def mpi_receive(vector: Any, source: Any) -> NumericVector:
    who = "mpi-receive!"
    return _receive(who, _vector(who, vector), _peer(who, source))


@primitives.define("mpi-exchange!")
def mpi_exchange(outgoing: Any, to: Any, incoming: Any, source: Any) -> NumericVector:
    who = "mpi-exchange!"
    target, rank = _vector(who, incoming), _peer(who, source)
    message = _vector(who, outgoing)
    if message is target or overlap(message, target):
        message = message.copy(0, message.length)
    finish_sending = _start_sending(who, message, _peer(who, to))
    _receive(who, target, rank)
    finish_sending()
    return target


@primitives.define("mpi-broadcast")
def mpi_broadcast(value: Any, root: Any) -> Any:
    kind, detail = _from_root("mpi-broadcast", value, root)
    is_root = job().rank == root
    if kind == "text":
        datum = _datum("mpi-broadcast", detail)
        return value if is_root else datum
    vector = value if is_root else make_vector(BY_SPELLING[kind], detail)
    mpi_vectors.broadcast(_elements(vector) if is_root else _room(vector), root)
    return vector


@primitives.define("mpi-allreduce")
def mpi_allreduce(operation: Any, value: Any) -> Any:
    who = "mpi-allreduce"
    if not callable(operation):
        raise wrong_type(who, "a procedure", operation)
    offer = _offer(value), primitive_name(operation)
    headers, names = zip(*_together(who).allgather(offer), strict=True)
    if all(kind == "text" for kind, _ in headers):
        data = [_datum(who, text) for _, text in headers]
        return functools.reduce(lambda a, b: call(operation, a, b), data)
    if len(set(names)) > 1:
        raise SchemeError(f"{who}: the ranks disagree on the operation", hint="give each the same one")
    if len(set(headers)) > 1:
        raise SchemeError(f"{who}: the ranks disagree: they gave {', '.join(map(_described, headers))}")
    known = mpi_vectors.INTEGER_OPERATIONS if value.element_type.is_integer else mpi_vectors.OPERATIONS
    if value.element_type.is_half:
        raise wrong_type(who, "a vector of a type wider than a half, such as an f32vector", value)
    if value.element_type.kind == "complex":
        known = {name: known[name] for name in "+*"}
    if names[0] not in known:
        raise wrong_type(who, f"one of {' '.join(known)} for this vector", operation)
    result = make_vector(value.element_type, value.length)
    if overflow := mpi_vectors.allreduce(known[names[0]], _elements(value), _room(result)):
        raise SchemeError(
            f"{who}: element {overflow.element} of the result does not fit {value.element_type.tag}:",
            overflow.value,
            hint="use a vector of a wider type, or reduce that element as a number",
        )
    return result


@primitives.define("mpi-scatter")
def mpi_scatter(vector: Any, root: Any) -> NumericVector:
    kind, length = _from_root("mpi-scatter", vector, root)
    if kind == "text":
        raise SchemeError(f"mpi-scatter: expected a numeric vector at rank {root}, got {length}")
    part = make_vector(BY_SPELLING[kind], mpi_vectors.shares(length)[job().rank])
    mpi_vectors.scatter(_elements(vector) if job().rank == root else None, _room(part), root)
    return part


@primitives.define("mpi-gather")
def mpi_gather(vector: Any, root: Any) -> NumericVector | None:
    header = _offer(vector)
    world = _together("mpi-gather", root)
    headers = world.allgather(header)
    if any(kind == "text" or kind != headers[0][0] for kind, _ in headers):
        raise SchemeError(
            f"mpi-gather: expected numeric vectors of one type, got {', '.join(map(_described, headers))}"
        )
    counts = [length for _, length in headers]
    whole = make_vector(vector.element_type, sum(counts)) if world.rank == root else None
    mpi_vectors.gather(_elements(vector), _room(whole) if whole else None, counts, root)
    return whole
