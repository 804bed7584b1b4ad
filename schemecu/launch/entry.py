"""Generates the procedure that Scheme calls: it checks the arguments and finds the geometry.

For `(saxpy! (a float) (x (in float n)) (y (inout float n)))` with `(threads n)`, in outline:

    def stub(p0, p1, p2):
        if repeat and repeat(p0, p1, p2):
            return UNSPECIFIED
        if type(p1) is not f32vector or type(p2) is not f32vector:
            return converted((p0, p1, p2), stub)
        if type(p0) is not float:
            p0 = scalar(0, p0)
        n0 = p1.length
        if p2.length != n0:
            raise wrong_length(2, n0, p2)
        launch, grid, block, shared_bytes = known_plan(n0) or new_plan(n0, (n0,))   # which sets `repeat`
        launch(grid, block, shared_bytes, p0, p1, p2, n0)
        return UNSPECIFIED

Python that runs between two calls of the driver finds its caches cold, and takes three times as long as
in a loop of its own. So a call with the sizes of the last one goes straight to `repeat`, which is C.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from schemecu.device import current
from schemecu.device.allocator import OutOfDeviceMemory
from schemecu.launch import arguments
from schemecu.launch.geometry import count
from schemecu.launch.kernel import Kernel, Prepared
from schemecu.launch.signature import Parameter, SizeExpression
from schemecu.launch.stubs import define
from schemecu.scheme.calls import bounce
from schemecu.values.atoms import ABSENT, UNSPECIFIED
from schemecu.values.data import MultipleValues
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import VECTOR_CLASSES, NumericVector

# CPython compares integers up to this one quickly. Larger ones are left to the general check.
_ONE_DIGIT = 2**30 - 1


def procedure_for(kernel: Kernel) -> Callable[..., Any]:
    """The kernel as a Scheme procedure, from which `kernel_of` gives it back."""
    stub = _Writer(kernel, placed=False).stub()
    stub.__dict__.update(
        kernel=kernel, wrong_count=partial(arguments.wrong_count, kernel.name, kernel.passed)
    )
    return stub


def kernel_of(who: str, procedure: object) -> Kernel:
    kernel = getattr(procedure, "kernel", None)
    if not isinstance(kernel, Kernel):
        raise SchemeError(
            f"{who}: expected a kernel, got",
            procedure,
            hint="kernels come from define-cuda-kernel, cuda-lambda and cuda-function",
        )
    return kernel


def placed_stub(kernel: Kernel) -> Callable[..., Any]:
    """Takes a plan, whether to use the kernel's own `shared-bytes` clause instead, and the arguments."""
    kernel.placed = _Writer(kernel, placed=True).stub()
    return kernel.placed


class _Writer:
    def __init__(self, kernel: Kernel, placed: bool) -> None:
        self._kernel = kernel
        self._placed = placed
        self._lines: list[str] = []
        self._names: dict[str, Any] = {
            **{vector_class.__name__: vector_class for vector_class in VECTOR_CLASSES.values()},
            "ABSENT": ABSENT,
            "UNSPECIFIED": UNSPECIFIED,
            "MultipleValues": MultipleValues,
            "NumericVector": NumericVector,
            "OutOfDeviceMemory": OutOfDeviceMemory,
            "bounce": bounce,
            "current": current,
            "kernel": kernel,
            "converted": partial(arguments.call_converted, kernel.name, kernel.passed, kernel.body),
            "count": partial(count, kernel.name),
            "scalar": lambda index, value: arguments.scalar(kernel.name, kernel.parameters[index], value),
            "wrong_length": partial(_wrong_length, kernel),
            "with_shared": partial(_with_shared, kernel),
            "partial": partial,
        }
        # The Python variable for each name that expressions can see, in the order that they take them.
        self._scope = {p.name: f"p{i}" for i, p in enumerate(kernel.parameters) if p.mode == "scalar"}
        self._scope |= {name: f"n{number}" for number, name in enumerate(kernel.sizes)}
        # The variable for each expression that has been evaluated.
        inexact = {
            p.name for p in kernel.parameters if p.mode == "scalar" and not (p.type and p.type.is_integer)
        }
        self._known: dict[SizeExpression, str] = {
            name: self._scope[name] for name in self._scope.keys() - inexact
        }

    def stub(self) -> Callable[..., Any]:
        kernel = self._kernel
        self._check_vectors()
        packed = [self._check_scalar(index, parameter) for index, parameter in enumerate(kernel.parameters)]
        result_lengths = self._check_lengths()
        self._find_geometry()
        for index, parameter in enumerate(kernel.parameters):
            if result_lengths and parameter.mode in ("in", "inout"):
                # The upload goes on while the results are made.
                self._emit(
                    f"if p{index}.residency.readable_on is None: p{index}.residency.get_ready(True, False)"
                )
        for index, length in result_lengths.items():
            self._make_result(index, length)
        sizes = (self._scope[name] for name in kernel.sizes)
        self._emit(f"launch({', '.join(['grid, block, shared_bytes', *packed, *sizes])})")
        results = [f"p{index}" for index in result_lengths] or ["UNSPECIFIED"]
        self._emit(
            f"return {results[0]}" if len(results) == 1 else f"return MultipleValues(({', '.join(results)}))"
        )
        stub = self._names["again"] = define(kernel.name, self._lines, self._names)
        return stub

    def _emit(self, *lines: str) -> None:
        self._lines += (f"    {line}" for line in lines)

    def _make_result(self, index: int, length: str) -> None:
        name = self._kernel.parameters[index].name
        self._names[f"type{index}"] = self._kernel.parameters[index].type
        self._emit(
            f"if {length} < 0: count({f'the length of {name}'!r}, {length})",
            "memory = (current.opened or current.runtime()).memory",
            f"try: p{index} = memory.new_vector(type{index}, {length}, True)",
            "except OutOfDeviceMemory as error:",
            f"    raise error.of({f'{self._kernel.name}: parameter {name}'!r}) from None",
        )

    def _check_vectors(self) -> None:
        passed = {f"p{i}": each for i, each in enumerate(self._kernel.parameters) if each.mode != "result"}
        if self._placed:
            optional = "".join(f"{name}=ABSENT, " for name in passed)
            self._lines.append(f"def stub(plan, own_shared, {optional}*surplus):")
            tests = ["surplus", *(f"{name} is ABSENT" for name in list(passed)[-1:])]
            given, again = [*passed, "*surplus"], "partial(again, plan, own_shared)"
        else:
            self._lines.append(f"def stub({', '.join(passed)}):")
            self._emit(f"if repeat and repeat({', '.join(passed)}):", "    return UNSPECIFIED")
            tests, given, again = [], list(passed), "again"
        for name, parameter in passed.items():
            if parameter.is_vector and parameter.type:
                types = (parameter.type, *parameter.also)
                tests.append(" and ".join(f"type({name}) is not {each.tag}vector" for each in types))
            elif parameter.is_vector:
                tests.append(f"not isinstance({name}, NumericVector)")
        if tests:
            self._emit(f"if {' or '.join(tests)}:", f"    return converted(({', '.join(given)},), {again})")

    def _check_scalar(self, index: int, parameter: Parameter) -> str:
        """Gives the variable to pass on. Expressions see a boolean as Scheme has it, and C as Python does."""
        name, wanted = f"p{index}", parameter.type
        if parameter.is_vector:
            return name
        if parameter.mode == "struct" or wanted is None or wanted.kind == "bool" or wanted.is_packed:
            self._emit(f"c{index} = scalar({index}, {name})")
            return f"c{index}"
        if wanted.is_integer:
            low, high = max(wanted.low, -_ONE_DIGIT), min(wanted.high, _ONE_DIGIT)
            self._emit(f"if type({name}) is not int or {name} < {low} or {name} > {high}:")
        else:
            self._emit(f"if type({name}) is not float:")
        self._emit(f"    {name} = scalar({index}, {name})")
        return name

    def _check_lengths(self) -> dict[int, str]:
        """Gives the length of each result."""
        kernel, results = self._kernel, {}
        for name, index in kernel.sizes.items():
            self._emit(f"{self._scope[name]} = p{index}.length")
        for index, expression in kernel.lengths.items():
            if index in kernel.sizes.values():
                continue
            parameter = kernel.parameters[index]
            length = self._integer(expression, f"the length of {parameter.name}")
            if parameter.mode == "result":
                results[index] = length
            else:
                self._emit(
                    f"if p{index}.length != {length}:", f"    raise wrong_length({index}, {length}, p{index})"
                )
        return results

    def _find_geometry(self) -> None:
        clauses = self._kernel.clauses
        if not self._placed:
            values = [
                self._integer(each, clause) for clause, expressions in clauses.items() for each in expressions
            ]
            # Constants and repeats tell no plans apart.
            varying = [value for value in dict.fromkeys(values) if not value.lstrip("-").isdecimal()]
            key = varying[0] if len(varying) == 1 else _tuple(varying)
            new_plan = partial(_new_plan, self._kernel, self._names)
            self._names |= {"repeat": None, "known_plan": self._kernel.plans.get, "new_plan": new_plan}
            found = f"known_plan({key}) or new_plan({key}, {_tuple(values)})"
            self._emit(f"launch, grid, block, shared_bytes = {found}")
            return
        if "shared-bytes" in clauses:
            self._emit("if own_shared:")
            start = len(self._lines)
            shared_bytes = self._integer(clauses["shared-bytes"][0], "shared-bytes")
            self._emit(f"plan = with_shared(plan, {shared_bytes})")
            self._lines[start:] = (f"    {line}" for line in self._lines[start:])
        self._emit("launch, grid, block, shared_bytes = plan")

    def _integer(self, expression: SizeExpression, what: str) -> str:
        """Evaluates an expression, and gives a variable or constant that holds its exact integer value."""
        if isinstance(expression, int):
            return str(expression)
        if isinstance(expression, str | tuple):
            if expression not in self._known:
                self._known[expression] = value = f"e{len(self._known)}"
                self._emit(f"{value} = {self._arithmetic(expression, what)}")
            return self._known[expression]
        self._known[expression] = value = f"e{len(self._known)}"
        compute = f"compute_{value}"
        self._names[compute] = partial(_first_computation, self._names, compute, expression)
        self._emit(f"{value} = {compute}({', '.join(self._scope.values())})")
        self._emit(
            f"if type({value}) is not int:",
            f"    {value} = count({what!r}, bounce({value}) if type({value}) is tuple else {value})",
        )
        return value

    def _arithmetic(self, expression: Any, what: str) -> str:
        if isinstance(expression, str):
            # Any scalar that gets here is not of an integer type.
            return f"count({what!r}, {self._scope[expression]})"
        operator, *operands = expression
        return f" {operator} ".join(self._integer(operand, what) for operand in operands)


def _first_computation(names: dict[str, Any], name: str, compute: Callable[..., Any], *scope: object) -> Any:
    """Stands in for `compute` among a stub's names until it has worked once, to explain its scope."""
    try:
        value = compute(*scope)
    except SchemeError as error:
        if error.kind == "unbound":
            error.hint = (
                "lengths and geometry see scalar parameters and size names, but no vectors; "
                "a size name must stand alone as some passed vector's length, as in (x (in f32 n))"
            )
        raise
    names[name] = compute
    return value


def _tuple(items: list[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"


def _new_plan(kernel: Kernel, names: dict[str, Any], key: object, values: tuple[int, ...]) -> Prepared:
    plan = kernel.plan(key, values)
    names["repeat"] = kernel.repeat
    return plan


def _wrong_length(kernel: Kernel, index: int, wanted: int, vector: NumericVector) -> SchemeError:
    length = kernel.lengths[index]
    reason = ""
    if isinstance(length, str):
        giver = kernel.sizes.get(length)
        reason = (
            f" ({length})" if giver is None else f" ({length}, the length of {kernel.parameters[giver].name})"
        )
    name = kernel.parameters[index].name
    return SchemeError(
        f"{kernel.name}: parameter {name}: expected length {wanted}{reason}, got {vector.length}"
    )


def _with_shared(kernel: Kernel, plan: Prepared, shared_bytes: int) -> Prepared:
    _, grid, block, _ = plan
    return kernel.placements.get((*grid, *block, shared_bytes)) or kernel.place(grid, block, shared_bytes)
