"""`(schemecu mpi)`, on mpi4py. Numeric vectors travel as buffers, through host memory; other data as text."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemecu.interop.extras import require
from schemecu.scheme.calls import call
from schemecu.scheme.printer import written
from schemecu.scheme.reader import read_source
from schemecu.values.atoms import UNSPECIFIED, Constant
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector, make_vector
from schemecu.values.primitives import Primitives, primitive_name
from schemecu.values.scalars import BY_SPELLING, ELEMENT_TYPES

primitives = Primitives()

_OPERATIONS = {"+": "SUM", "*": "PROD", "min": "MIN", "max": "MAX"}
_INTEGER_OPERATIONS = {"bitwise-and": "BAND", "bitwise-ior": "BOR", "bitwise-xor": "BXOR"}


@functools.cache
def _mpi() -> Any:
    try:
        return require("(schemecu mpi)", "mpi4py.MPI", "mpi")
    except RuntimeError as error:
        raise SchemeError(
            "(schemecu mpi) finds no MPI library",
            hint="install Open MPI or MPICH, for example by pip install mpich",
        ) from error


def end_job_at_exit(status: int) -> None:
    """The orderly end of MPI waits for the other ranks, which may be waiting for this one."""
    if _mpi.cache_info().currsize and _mpi().COMM_WORLD.size > 1:
        require("(schemecu mpi)", "mpi4py.run", "mpi").set_abort_status(status)


def _rank(who: str, rank: Any, may_be_nobody: bool = False) -> int:
    size = _mpi().COMM_WORLD.size
    if rank is None and may_be_nobody:
        return int(_mpi().PROC_NULL)
    if type(rank) is not int or not 0 <= rank < size:
        raise wrong_type(who, f"a rank from 0 to {size - 1}", rank)
    return rank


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
    return (
        (value.element_type.tag, value.length)
        if isinstance(value, NumericVector)
        else ("text", written(value))
    )


def _described(header: tuple[str, Any]) -> str:
    return str(header[1]) if header[0] == "text" else f"{header[1]} elements of {header[0]}"


def _datum(who: str, text: str) -> Any:
    try:
        [(datum, _)] = read_source(text, "<message>")
    except SchemeError:
        raise SchemeError(
            f"{who}: {text} cannot travel", hint="send data that write and read can carry"
        ) from None
    return datum


def _start_sending(who: str, vector: Any, to: Any) -> Any:
    """The tag says the element type, so that the receiver can check it."""
    tag = ELEMENT_TYPES.index(_vector(who, vector).element_type)
    return _mpi().COMM_WORLD.Isend(_elements(vector), _rank(who, to, may_be_nobody=True), tag)


def _receive(who: str, vector: NumericVector, source: int) -> None:
    mpi = _mpi()
    if source == mpi.PROC_NULL:
        return
    status = mpi.Status()
    mpi.COMM_WORLD.Probe(source, mpi.ANY_TAG, status)
    sent = ELEMENT_TYPES[status.tag]
    header = (sent.tag, status.Get_count(mpi.Datatype.fromcode(sent.code)))
    if header != _header(vector):
        raise SchemeError(
            f"{who}: expected {_described(_header(vector))}, but rank {source} sent {_described(header)}",
            hint="the message is still there: receive it into a vector of that type and length",
        )
    mpi.COMM_WORLD.Recv(_room(vector), source, status.tag)


@primitives.define("mpi-rank")
def mpi_rank() -> int:
    return int(_mpi().COMM_WORLD.rank)


@primitives.define("mpi-size")
def mpi_size() -> int:
    return int(_mpi().COMM_WORLD.size)


@primitives.define("mpi-barrier")
def mpi_barrier() -> Constant:
    _mpi().COMM_WORLD.Barrier()
    return UNSPECIFIED


@primitives.define("mpi-send")
def mpi_send(vector: Any, to: Any) -> Constant:
    _start_sending("mpi-send", vector, to).Wait()
    return UNSPECIFIED


@primitives.define("mpi-receive!")
def mpi_receive(vector: Any, source: Any) -> NumericVector:
    who = "mpi-receive!"
    _receive(who, _vector(who, vector), _rank(who, source, may_be_nobody=True))
    return _vector(who, vector)


@primitives.define("mpi-exchange!")
def mpi_exchange(outgoing: Any, to: Any, incoming: Any, source: Any) -> NumericVector:
    who = "mpi-exchange!"
    target, rank = _vector(who, incoming), _rank(who, source, may_be_nobody=True)
    request = _start_sending(who, target.copy(0, target.length) if outgoing is target else outgoing, to)
    _receive(who, target, rank)
    request.Wait()
    return target


@primitives.define("mpi-broadcast")
def mpi_broadcast(value: Any, root: Any) -> Any:
    world, root = _mpi().COMM_WORLD, _rank("mpi-broadcast", root)
    is_root = world.rank == root
    kind, detail = world.bcast(_header(value) if is_root else None, root)
    if kind == "text":
        return _datum("mpi-broadcast", detail)
    vector = value if is_root else make_vector(BY_SPELLING[kind], detail)
    world.Bcast(_elements(vector) if is_root else _room(vector), root)
    return vector


@primitives.define("mpi-allreduce")
def mpi_allreduce(operation: Any, value: Any) -> Any:
    who, mpi = "mpi-allreduce", _mpi()
    if not callable(operation):
        raise wrong_type(who, "a procedure", operation)
    headers = mpi.COMM_WORLD.allgather(_header(value))
    if all(kind == "text" for kind, _ in headers):
        return functools.reduce(
            lambda a, b: call(operation, a, b), [_datum(who, text) for _, text in headers]
        )
    if len(set(headers)) > 1:
        raise SchemeError(f"{who}: the ranks disagree: they gave {', '.join(map(_described, headers))}")
    known = _OPERATIONS | (_INTEGER_OPERATIONS if value.element_type.is_integer else {})
    name = known.get(primitive_name(operation) or "")
    if name is None:
        raise wrong_type(who, f"one of {' '.join(known)} for this vector", operation)
    result = make_vector(value.element_type, value.length)
    mpi.COMM_WORLD.Allreduce(_elements(value), _room(result), getattr(mpi, name))
    return result


@primitives.define("mpi-scatter")
def mpi_scatter(vector: Any, root: Any) -> NumericVector:
    world, root = _mpi().COMM_WORLD, _rank("mpi-scatter", root)
    is_root = world.rank == root
    kind, length = world.bcast(_header(vector) if is_root else None, root)
    if kind == "text":
        raise SchemeError(f"mpi-scatter: expected a numeric vector at rank {root}, got {length}")
    counts = [length // world.size + (rank < length % world.size) for rank in range(world.size)]
    part = make_vector(BY_SPELLING[kind], counts[world.rank])
    world.Scatterv([_elements(vector), counts] if is_root else None, _room(part), root)
    return part


@primitives.define("mpi-gather")
def mpi_gather(vector: Any, root: Any) -> NumericVector | None:
    world, root = _mpi().COMM_WORLD, _rank("mpi-gather", root)
    headers = world.allgather(_header(vector))
    if any(kind == "text" or kind != headers[0][0] for kind, _ in headers):
        raise SchemeError(
            f"mpi-gather: expected numeric vectors of one type, got {', '.join(map(_described, headers))}"
        )
    counts = [length for _, length in headers]
    whole = make_vector(vector.element_type, sum(counts)) if world.rank == root else None
    world.Gatherv(_elements(vector), whole and [_room(whole), counts], root)
    return whole
