"""The procedures that `define-cuda-kernel`, `cuda-lambda` and `<<<` expand into."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from schemecu.launch.cuda_body import CudaBody
from schemecu.launch.entry import kernel_of, placed_stub, procedure_for
from schemecu.launch.kernel import Kernel
from schemecu.launch.signature import Body, Parameter, SizeExpression
from schemecu.launch.sources import FileBody
from schemecu.toolchain.source import located
from schemecu.values.atoms import NIL, UNSPECIFIED, Symbol
from schemecu.values.data import Pair, String, from_list, text_of
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.position import Position
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import BOOL, BY_SPELLING, ELEMENT_TYPES

primitives = Primitives()


@primitives.define("make-kernel")
def make_kernel(
    name: Symbol, position: Position, parameters: Any, clauses: Any, body: Any
) -> Callable[..., Any]:
    """Each parameter is `(NAME MODE TYPE [LEN])`, and each clause `(WORD VALUE ...)`."""
    who = name.name
    declared = [from_list(who, each) for each in from_list(who, parameters)]
    given: dict[str, list[Any]] = {}
    for clause in from_list(who, clauses):
        given.setdefault(clause.car.name, []).extend(from_list(who, clause.cdr))
    prelude = "".join(
        located(text_of(f"{who}: prelude", text), text.origin, f"<prelude of {who}>")
        for text in given.pop("prelude", ())
    )
    options = tuple(text_of(f"{who}: options", option) for option in given.pop("options", ()))
    checked = given.pop("unchecked", None) is None
    kernel = Kernel(
        who,
        tuple(_parameter(who, *(word.name for word in each[:3])) for each in declared),
        _body(who, body, position),
        lengths={index: _expression(each[3]) for index, each in enumerate(declared) if len(each) == 4},
        clauses={word: tuple(map(_expression, values)) for word, values in given.items()},
        prelude=prelude,
        options=options,
        checked=checked,
    )
    return procedure_for(kernel)


def _parameter(kernel: str, name: str, mode: str, spelling: str) -> Parameter:
    declared = BY_SPELLING.get(spelling)
    if declared is None or (declared is BOOL and mode != "scalar"):
        kind = "scalar" if mode == "scalar" else "vector"
        is_vector_type = mode == "scalar" and spelling.endswith(("*", "vector"))
        tags = " ".join(each.tag for each in ELEMENT_TYPES) + (" bool" if mode == "scalar" else "")
        raise SchemeError(
            f"{kernel}: parameter {name}: there is no {kind} type {spelling}",
            hint=f"declare a vector as ({name} (in f32)), or with inout, out or result"
            if is_vector_type
            else f"use one of {tags}, or a C spelling such as float or int",
        )
    return Parameter(name, mode, declared)


def _expression(value: Any) -> SizeExpression:
    if isinstance(value, Pair):
        return tuple(map(_expression, from_list("make-kernel", value)))
    expression: SizeExpression = value.name if isinstance(value, Symbol) else value
    return expression


def _body(kernel: str, body: Any, position: Position) -> Body:
    """A string, the pair of a file and an entry, or the body that a Scheme kernel made."""
    if isinstance(body, String):
        return CudaBody(body, position)
    if isinstance(body, Pair):
        who = f"{kernel}: source"
        return FileBody(text_of(who, body.car), text_of(who, body.cdr), position)
    made: Body = body
    return made


@primitives.define("computed-body")
def computed_body(name: Symbol, body: Any) -> String:
    if not isinstance(body, String):
        raise wrong_type(name.name, "a string of CUDA-C as the body", body)
    return body


@primitives.define("launch-placed")
def launch_placed(
    procedure: Any, gx: Any, gy: Any, gz: Any, bx: Any, by: Any, bz: Any, shared_bytes: Any, *arguments: Any
) -> Any:
    """`shared_bytes` is the empty list if the call leaves it to the kernel."""
    own_shared = shared_bytes is NIL
    if own_shared:
        shared_bytes = 0
    kernel = getattr(procedure, "kernel", None)
    if type(kernel) is not Kernel:
        kernel = kernel_of("<<<", procedure)
    if kernel.repeat_at and kernel.repeat_at(gx, gy, gz, bx, by, bz, shared_bytes, *arguments):
        return UNSPECIFIED
    try:
        # Only exact integers can be or-ed; 32.0 would otherwise find the entry for 32.
        gx | gy | gz | bx | by | bz | shared_bytes
        plan = kernel.placements[gx, gy, gz, bx, by, bz, shared_bytes]
    except (TypeError, KeyError):
        plan = None
    if plan is None:
        plan = kernel.place((gx, gy, gz), (bx, by, bz), shared_bytes)
    return (kernel.placed or placed_stub(kernel))(plan, own_shared, *arguments)


@primitives.define("cuda-launch")
def cuda_launch(procedure: Any, grid: Any, block: Any, shared_bytes: Any, *arguments: Any) -> Any:
    kernel = kernel_of("cuda-launch", procedure)
    grid, block = (
        from_list(kernel.name, each) if isinstance(each, Pair) or each is NIL else [each]
        for each in (grid, block)
    )
    return (kernel.placed or placed_stub(kernel))(kernel.place(grid, block, shared_bytes), False, *arguments)


@primitives.define("cuda-source")
def cuda_source(procedure: Any) -> String:
    kernel = kernel_of("cuda-source", procedure)
    return String(kernel.source())
