"""Existing CUDA with no declarations: modules, their kernels and their variables."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from schemecu.device import current
from schemecu.device.protocol import BeyondDevice, Function, Module
from schemecu.launch.c_signatures import element_type_of, parameters_for
from schemecu.launch.entry import procedure_for
from schemecu.launch.kernel import Kernel
from schemecu.launch.signature import Declaration
from schemecu.launch.sources import existing_source, file_source, find_file, folder_of, load_existing
from schemecu.launch.variables import Variables
from schemecu.scheme.runtime.backtrace import calling_position
from schemecu.toolchain import host_code
from schemecu.toolchain.headers import read_text
from schemecu.toolchain.probe import EntryError
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.toolchain.source import Source, located
from schemecu.values.atoms import UNSPECIFIED, Symbol, boolean
from schemecu.values.data import String, text_of
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.position import Position
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import BY_SPELLING, ELEMENT_TYPES, S64, U64, ScalarType

primitives = Primitives()

_KERNEL_NAME = re.compile(r"(?:::)?(?P<base>\w+(?:::\w+)*)\s*(?:<[^;{}#\n\"]*>)?")
_VARIABLE_PROBE = os.path.join(CUDA_KERNELS, "variable_probe.cuh")


class CudaModule:
    """A source that is built again when a kernel is wanted that no build has, such as a template instance.

    Builds without variables are independent. Once one has variables, each new build holds its kernels too
    and takes over from it, so that every kernel and graph works on the same variables.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._declared = host_code.declared_kernels(source)
        self._functions: dict[str, Function] = {}
        self._sharing: tuple[str, ...] = ()
        # Earlier builds stay loaded: their kernels may be running, and variables may point into them.
        self._builds: list[Module] = []
        self.variables = Variables(current.runtime(), source.name, cache(partial(_element_of, source)))
        plain = tuple(name for name, (is_plain, _) in self._declared.items() if is_plain)
        try:
            self._build(plain)
        except EntryError:
            # The preprocessor left one of them out.
            self._build(())
        except BeyondDevice:
            if len(plain) < 2:
                raise
            # The others can run, so the refusal waits until that kernel is asked for.
            self._build(())

    def __repr__(self) -> str:
        return f"#<cuda-module {self._source.name}>"

    def kernel(self, name: str) -> Kernel:
        match = _KERNEL_NAME.fullmatch(name.strip())
        if not match:
            raise wrong_type(
                "cuda-function", 'a C++ name such as "step" or "ns::sum<float, 256>"', String(name)
            )
        entry = match[0].removeprefix("::")
        if entry not in self._functions:
            try:
                self._build((entry,))
            except EntryError as error:
                known = f"; it has {', '.join(self._declared)}" if self._declared else ""
                raise SchemeError(f"cuda-function: {error.message}", hint=f"{error.hint}{known}") from None
        function = self._functions[entry]
        _, names = self._declared.get(match["base"], (False, []))
        return Kernel(
            entry, parameters_for(function.parameters or (), names), _LoadedBody(function, self._source)
        )

    def _build(self, wanted: tuple[str, ...]) -> None:
        entries = (*self._sharing, *wanted)
        build = load_existing(replace(self._source, entries=entries), self.variables.history)
        self._builds.append(build)
        if build.variables():
            self.variables.move_to(build.variables(), self._address_holders())
            self._sharing = entries
        for entry, function in build.functions.items():
            self._functions.setdefault(entry, function).launch = function.launch

    def _address_holders(self) -> Collection[ScalarType]:
        """The types of vector in which its kernels could have stored an address."""
        parameters = [each for function in self._functions.values() for each in function.parameters or ()]
        written = {element_type_of(each) for each in parameters if each.kind == "pointer"}
        return ELEMENT_TYPES if None in written else (S64, U64) if written & {S64, U64} else ()


def _element_of(source: Source, variable: str) -> ScalarType | None:
    """Only the compiler can see through typedefs and macros, so this takes a build of its own."""
    entry = f"schemecu_variable<decltype((::{variable}))>"
    text = source.text + located(read_text(_VARIABLE_PROBE), None, _VARIABLE_PROBE)
    try:
        build = load_existing(replace(source, text=text, entries=(entry,)))
    except EntryError:
        return None  # It has no name at file scope, like a function's static variable.
    [pointer] = build.functions[entry].parameters or ()
    return element_type_of(pointer)


@dataclass(frozen=True)
class _LoadedBody:
    function: Function
    unit: Source

    def bind(self, declaration: Declaration) -> Function:
        self.function.name = declaration.name
        return self.function

    def source(self) -> str:
        return self.unit.text


def _caller(argument: String) -> Position:
    """Where a literal argument stands, since a helper in another file may be making the call."""
    return argument.origin.start if argument.origin else calling_position()


def _options(who: str, options: Sequence[object]) -> tuple[str, ...]:
    return tuple(text_of(f"{who}: option", option) for option in options)


def _variable(who: str, name: object) -> str:
    return text_of(who, name).removeprefix("::")


def _module(who: str, value: object) -> CudaModule:
    if not isinstance(value, CudaModule):
        raise wrong_type(who, "a module from cuda-load or cuda-module", value)
    return value


@primitives.define("cuda-load")
def cuda_load(file: Any, *options: Any) -> CudaModule:
    name = text_of("cuda-load", file)
    position = _caller(file)
    path = find_file("cuda-load", name, position)
    return CudaModule(file_source(name, path, _options("cuda-load", options), folder_of(position)))


@primitives.define("cuda-module")
def cuda_module(text: Any, *options: Any) -> CudaModule:
    code = located(text_of("cuda-module", text), text.origin, "<cuda-module>")
    folder = folder_of(_caller(text))
    return CudaModule(existing_source("the module", code, _options("cuda-module", options), folder))


@primitives.define("cuda-module?")
def is_cuda_module(value: object) -> object:
    return boolean(isinstance(value, CudaModule))


@primitives.define("cuda-function")
def cuda_function(module: Any, name: Any) -> Callable[..., Any]:
    return procedure_for(_module("cuda-function", module).kernel(text_of("cuda-function", name)))


@primitives.define("cuda-global-set!")
def cuda_global_set(module: Any, name: Any, vector: Any) -> object:
    who = "cuda-global-set!"
    if not isinstance(vector, NumericVector):
        raise wrong_type(who, "a numeric vector", vector)
    _module(who, module).variables.write(_variable(who, name), vector)
    return UNSPECIFIED


@primitives.define("cuda-global-ref")
def cuda_global_ref(module: Any, name: Any, tag: Any) -> NumericVector:
    who = "cuda-global-ref"
    element_type = BY_SPELLING.get(tag.name) if isinstance(tag, Symbol) else None
    if element_type is None or element_type not in ELEMENT_TYPES:
        raise wrong_type(who, "an element type such as 'f32 or 's32", tag)
    return _module(who, module).variables.read(_variable(who, name), element_type)
