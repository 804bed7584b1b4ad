"""A gate's versions: how they are kept in the cache, and linked to the objects of this process.

A warm start comes through here, so this module imports nothing slow, not even `ctypes`.
"""

from __future__ import annotations

import _imp
import os
import sys
from _frozen_importlib import ModuleSpec
from types import CellType, CodeType, FunctionType

from schemecu.native.sampling import array_objects, is_callable, role_of, slots_in_order
from schemecu.scheme.runtime.registers import registers
from schemecu.scheme.runtime.support import spread
from schemecu.scheme.runtime.unit import code_by_number
from schemecu.toolchain import cache
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.values.atoms import CHARS, NIL, TRUE, UNSPECIFIED, Char, Symbol
from schemecu.values.data import MultipleValues, Pair, String, Vector
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import Ratio
from schemecu.values.numeric_vectors import VECTOR_CLASSES
from schemecu.values.precision import DECLARED
from schemecu.values.scalars import BY_SPELLING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from schemecu.native.sampling import Homes
    from schemecu.native.types import FunctionKey

# In the order of runtime.h.
ELEMENT_TYPES = [
    BY_SPELLING[tag] for tag in ("s8", "s16", "s32", "s64", "u8", "u16", "u32", "u64", "f32", "f64")
]
_MOST_STORED = 20

_runtimes: dict[str, Any] = {}
_fingerprint: list[str] = []


def cache_key(*parts: object) -> str:
    """A key that also changes whenever the tier does."""
    if not _fingerprint:
        own = os.path.dirname(__file__)
        folders = own, os.path.join(own, "target"), os.path.join(CUDA_KERNELS, "native")
        files = [entry.path for folder in folders for entry in os.scandir(folder) if entry.is_file()]
        _fingerprint.append(cache.key(sorted([cache.stamp(path) or () for path in files])))
    return cache.key(_fingerprint[0], *parts)


def stored_versions(key: str) -> list[dict[str, Any]]:
    """The newest first. One that could not be made has a `refusal`."""
    return [each for each in cache.load(key) or [] if not cache.changed_files(each["files"])]


def store_version(key: str, version: dict[str, Any]) -> None:
    """Its libraries' stamps go with it, since loading a damaged one would crash."""
    products = cache.Inputs()
    for path in version.get("paths", ()):
        products.add_product(path)
    cache.store(key, [version | {"files": products.files}, *stored_versions(key)][:_MOST_STORED])


def _must_leave() -> bool:
    """Running it handles signals and lets other threads run. Wills wait for a traced Scheme frame."""
    return sys.gettrace() is not None


def _shared_objects() -> tuple[Any, ...]:
    from schemecu.scheme.builtins import arithmetic, bitwise, inexact, integers, lists
    from schemecu.scheme.runtime.control import apply

    classes = Pair, Vector, String, Char, Symbol, Ratio, MultipleValues
    services = registers, DECLARED, CHARS, SchemeError, _must_leave, is_callable
    numeric = [VECTOR_CLASSES[each] for each in ELEMENT_TYPES]
    passed = [arithmetic.primitives[name] for name in (*"+-*/<>=", "<=", ">=", "abs", "max", "min")]
    passed += [lists.primitives[name] for name in ("car", "cdr", "cons", "null?", "pair?")]
    passed += [integers.primitives[name] for name in ("modulo", "remainder", "quotient", "floor")]
    passed.append(inexact.primitives["expt"])
    passed += [
        bitwise.primitives[name] for name in ("bitwise-and", "bitwise-ior", "bitwise-xor", "arithmetic-shift")
    ]
    return TRUE, NIL, UNSPECIFIED, *classes, *services, *numeric, apply, spread, *passed


def _samples() -> tuple[Any, ...]:
    items = [-7, 3 << 40, 0.5]
    closure = (lambda: items,)[0]
    return (
        closure,
        closure.__code__,
        memoryview(b"abc"),
        "text",
        items,
        closure.__closure__,
        "\xe9",
        {1: 2, 3: 4},
    )


def _runtime(path: str) -> Any:
    if path not in _runtimes:
        runtime = _imp.create_dynamic(ModuleSpec("schemecu_native", None, origin=path))
        if not runtime.start(_shared_objects(), _samples()):
            raise ImportError(
                "this Python lays out its objects in an unknown way, or the processor is too old"
            )
        _runtimes[path] = runtime
    return _runtimes[path]


class Version:
    """Raises LookupError if a library or unit is not there yet, and ImportError if it is no use here."""

    def __init__(self, stored: dict[str, Any], homes: Homes) -> None:
        self.stored = stored
        self.homes = homes
        self._codes: dict[str, dict[int, CodeType]] = {}
        self.links = tuple([self._linked(*each) for each in stored["links"]])
        self.runtime = _runtime(stored["paths"][0])
        try:
            self.module = self.runtime.open(os.fsencode(stored["paths"][1]))
        except OSError as error:
            raise ImportError(str(error)) from None
        self.remainders: dict[int, Any] = {}
        # For a gate that borrows the version: the code of its function, which the version can call.
        self.code: CodeType | None = None
        # What `enter` in runtime.c counts, and what the gate has counted since it last looked.
        self.counts = memoryview(bytearray(24)).cast("q")
        self.entries = self.exits = self.frames = 0
        self.misses: dict[int, int] = {}

    def borrowed_for(self, function: FunctionKey, homes: Homes) -> Version:
        version = Version(self.stored, homes)
        version.code = version._linked("code", *function)
        return version

    def enter(self, state: list[Any]) -> Any:
        """See runtime.c. A function's gate has its parameters, and then what it has captured."""
        if self.code is None:
            return self.runtime.enter(self.module, self.links, self.counts, state)
        count = self.code.co_argcount
        cells = tuple(map(CellType, state[count:]))
        closure = FunctionType(self.code, self.homes.own.variables, None, None, cells)
        return self.runtime.enter(self.module, self.links, self.counts, state, closure, count)

    def _linked(self, kind: str, first: Any, *rest: Any) -> Any:
        if kind in ("datum", "text"):
            return sys.intern(first) if kind == "text" else first
        if kind == "arrays":
            objects = array_objects()
            if slots_in_order(objects["class"]) != rest[0]:
                raise LookupError(first)
            return objects[first]
        if (namespace := self.homes.get(first)) is None:
            raise LookupError(first)
        if kind in ("record", "class"):
            procedure = namespace.variables[rest[0]]
            if role_of(procedure) != rest[1]:
                raise LookupError(rest[0])
            return procedure if kind == "record" else procedure.record_role.record_type.instance_class
        if kind != "code":
            return namespace.lookup(*rest) if kind == "name" else namespace.variables
        file, number = rest
        if file not in self._codes:
            self._codes[file] = code_by_number(namespace.units[file].code)
        return self._codes[file][number]
