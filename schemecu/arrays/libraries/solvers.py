"""Solvers and factorisations under their Scheme names. Axes before a matrix's last two make a stack."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from schemecu.arrays.array import Array, Shape, spelled
from schemecu.arrays.contexts import host
from schemecu.arrays.libraries import linalg
from schemecu.arrays.libraries.operations import library_operation, working_type
from schemecu.arrays.ops.arguments import as_array
from schemecu.arrays.ops.cast import cast
from schemecu.arrays.run.routines import layout_of, run_routine
from schemecu.device.routines import Frame, Layout
from schemecu.values.atoms import Symbol, symbol
from schemecu.values.data import MultipleValues
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import F64

primitives = Primitives()

_REDUCED, _COMPLETE = symbol("reduced"), symbol("complete")
# What a `LinAlgError` means, and what to do about it.
_FAILURES: dict[object, tuple[str, str]] = {
    linalg.solve: (
        "is singular, to the precision of {}",
        "array-least-squares gives the shortest of the best solutions",
    ),
    linalg.cholesky: ("is not positive definite, to the precision of {}", "array-eigh shows its eigenvalues"),
}
# NumPy and LAPACK take up to this many times the memory of the operands and results, in double precision.
_MOST_COPIES = 3
_NO_CONVERGENCE = "defeats the iteration in {}", "scale its elements towards 1"


def _routine(frame: Frame, work: Callable[..., Sequence[Any]], operands: int, *options: object) -> None:
    # The host needs the verdict on the matrix, so it will wait. An earlier launch's error must come first.
    frame.runtime.wait()
    type_, shape = frame.layouts[0]
    subject = f"{frame.who}: {'a matrix of the stack' if len(shape) > 2 else 'the matrix'}"
    in_double = sum(each.nbytes * F64.size // each.type.part.size for each in frame.layouts)
    with frame.arrays(_MOST_COPIES * in_double) as (xp, arrays):
        try:
            results = work(xp, *arrays[:operands], *options)
        except linalg.NotFinite:
            raise SchemeError(f"{subject} has an element that is NaN or infinite") from None
        except np.linalg.LinAlgError:
            fault, hint = _FAILURES.get(work, _NO_CONVERGENCE)
            raise SchemeError(f"{subject} {fault.format(type_)}", hint=hint) from None
        for target, result in zip(arrays[operands:], results, strict=True):
            target[...] = result


def _run(
    who: str,
    work: Callable[..., Sequence[Any]],
    operands: Sequence[Array],
    results: Sequence[Layout],
    *options: bool,
) -> object:
    made = run_routine(who, _routine, operands, results, work, len(operands), *options)
    return made[0] if len(made) == 1 else MultipleValues(tuple(made))


def _operands(who: str, *given: object, is_square: bool = False) -> list[Array]:
    """All of one type. The first is a matrix."""
    arrays = [as_array(who, each) for each in given]
    shape = arrays[0].shape
    if len(shape) < 2 or (is_square and shape[-2] != shape[-1]):
        raise SchemeError(f"{who}: expected a {'square ' * is_square}matrix, got the shape {spelled(shape)}")
    type_ = working_type(who, *(each.type for each in arrays))
    return [cast(host(who), each, type_) for each in arrays]


def _disagreement(who: str, matrix: Array, right: Array, hint: str) -> SchemeError:
    return SchemeError(
        f"{who}: the shapes {spelled(matrix.shape)} and {spelled(right.shape)} disagree", hint=hint
    )


def _solution_shape(who: str, matrix: Array, right: Array) -> Shape:
    rows, columns = matrix.shape[-2:]
    if right.shape == (rows,):
        return (*matrix.shape[:-2], columns)
    if right.shape[-2:-1] != (rows,):
        raise _disagreement(who, matrix, right, f"the right-hand side needs the shape ({rows}) or ({rows} K)")
    try:
        return (*np.broadcast_shapes(matrix.shape[:-2], right.shape[:-2]), columns, right.shape[-1])
    except ValueError:
        raise _disagreement(who, matrix, right, "the axes before the last two must broadcast") from None


def _is_complete(who: str, mode: object) -> bool:
    if not isinstance(mode, Symbol) or mode not in (_REDUCED, _COMPLETE):
        raise wrong_type(who, "the symbol reduced or complete", mode)
    return mode is _COMPLETE


@library_operation(primitives, "array-solve")
def array_solve(matrix: object, right: object) -> object:
    who = "array-solve"
    a, b = _operands(who, matrix, right, is_square=True)
    return _run(who, linalg.solve, (a, b), [Layout(layout_of(a).type, _solution_shape(who, a, b))])


@library_operation(primitives, "array-least-squares")
def array_least_squares(matrix: object, right: object) -> object:
    who = "array-least-squares"
    a, b = _operands(who, matrix, right)
    if len(a.shape) > 2 or len(b.shape) > 2:
        raise SchemeError(
            f"{who}: expected one system, got the shapes {spelled(a.shape)} and {spelled(b.shape)}",
            hint="take each matrix of a stack with array-row",
        )
    return _run(who, linalg.least_squares, (a, b), [Layout(layout_of(a).type, _solution_shape(who, a, b))])


@library_operation(primitives, "array-cholesky")
def array_cholesky(matrix: object) -> object:
    [a] = _operands("array-cholesky", matrix, is_square=True)
    return _run("array-cholesky", linalg.cholesky, [a], [layout_of(a)])


@library_operation(primitives, "array-qr")
def array_qr(matrix: object, mode: object = _REDUCED) -> object:
    who = "array-qr"
    [a], is_complete = _operands(who, matrix), _is_complete(who, mode)
    type_, (*stack, rows, columns) = layout_of(a)
    inner = rows if is_complete else min(rows, columns)
    results = Layout(type_, (*stack, rows, inner)), Layout(type_, (*stack, inner, columns))
    return _run(who, linalg.qr, [a], results, is_complete)


@library_operation(primitives, "array-eigh")
def array_eigh(matrix: object) -> object:
    [a] = _operands("array-eigh", matrix, is_square=True)
    vectors = layout_of(a)
    return _run("array-eigh", linalg.eigh, [a], (Layout(vectors.type.part, a.shape[:-1]), vectors))


@library_operation(primitives, "array-svd")
def array_svd(matrix: object, mode: object = _COMPLETE) -> object:
    who = "array-svd"
    [a], is_complete = _operands(who, matrix), _is_complete(who, mode)
    type_, (*stack, rows, columns) = layout_of(a)
    rank = min(rows, columns)
    results = (
        Layout(type_, (*stack, rows, rows if is_complete else rank)),
        Layout(type_.part, (*stack, rank)),
        Layout(type_, (*stack, columns if is_complete else rank, columns)),
    )
    return _run(who, linalg.svd, [a], results, is_complete)
