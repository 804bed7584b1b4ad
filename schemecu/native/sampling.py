"""What a worker must know to compile a gate: the types of the values that it can reach, as they are now.

Nothing here is trusted. Native code checks each type where it takes a value from Python.
"""

from __future__ import annotations

import sys
from types import FunctionType

from schemecu.native.types import (
    ARRAY,
    CLASS,
    CLOSURE,
    EXOTIC,
    FLOAT,
    FOREIGN,
    INTEGER,
    OBJECT,
    PRIMITIVE,
    RECORD,
    Type,
)
from schemecu.scheme.libraries.world import SHIPPED
from schemecu.scheme.runtime.global_names import (
    ARRAY_ACCESSES,
    ARRAYS,
    EVALUATOR_HOME,
    PYTHON_HOME,
    TOP_HOME,
    VARIABLE,
    variable_name,
    variable_parts,
)
from schemecu.scheme.runtime.namespace import Namespace, python_primitives
from schemecu.scheme.runtime.registers import registers
from schemecu.scheme.runtime.support import arity
from schemecu.values.data import Pair, Vector
from schemecu.values.numbers import NUMBER_TYPES
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.precision import DECLARED
from schemecu.values.records import Record, record_role
from schemecu.values.scalars import BOOL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from schemecu.native.types import FunctionKey

# Their primitives look at no frame, and call Scheme only by entering it afresh.
_SELF_CONTAINED = tuple(
    f"schemecu.scheme.{name}"
    for name in ("builtins.", "runtime.conditions", "runtime.control", "runtime.records")
)
_MOST_FUNCTIONS = 120
# How many objects are searched for procedures: until one is found, and in all. Then how far into one vector.
_FIRST_SEARCHED, _MOST_SEARCHED, _MOST_ITEMS = 100, 1000, 32


def is_constant(name: str) -> bool:
    """Whether a global has one value for good."""
    return name[0] != VARIABLE or variable_parts(name)[1].startswith(PYTHON_HOME)


def is_callable(callee: Any, count: int | None = None) -> bool:
    """Whether native code may call it without leaving. No continuation can then include a C frame."""
    if type(callee) is not FunctionType:
        return False
    if hasattr(callee, "parameter_cell"):
        # Setting a parameter calls its converter.
        return not count
    is_primitive = getattr(callee, "tail_calls", True) is False and str(callee.__module__).startswith(
        _SELF_CONTAINED
    )
    if not (is_primitive or hasattr(callee, "record_role")):
        return False
    least, most = arity(callee)
    return count is None or least <= count <= (count if most is None else most)


def slots_in_order(kind: type) -> tuple[str, ...]:
    """CPython lays out those of each class by name, after those of its parent."""
    own = [sorted(set(vars(each).get("__slots__", ())) - {"__weakref__"}) for each in reversed(kind.__mro__)]
    return tuple([slot for slots in own for slot in slots])


def role_of(procedure: Any) -> Any:
    """What a record type's procedure does, the slots in order, and those that it takes; or None."""
    if (role := record_role(procedure)) is None:
        return None
    record_type = role.record_type
    return (
        role.kind,
        slots_in_order(record_type.instance_class),
        tuple([record_type.slots[index] for index in role.fields]),
    )


def _type_of_datum(value: Any) -> Type:
    if type(value) is int and -(1 << 63) <= value < 1 << 63:
        return Type(INTEGER)
    if type(value) is float:
        return Type(OBJECT if id(value) in DECLARED else FLOAT)
    if isinstance(value, type) and issubclass(value, Record):
        return Type(OBJECT, (CLASS, slots_in_order(value)))
    return Type(OBJECT | EXOTIC if type(value) in NUMBER_TYPES else OBJECT)


def primitive_named(name: str) -> Any:
    """The value of a Python module's variable, or None unless the module is the evaluator's."""
    key, home = variable_parts(name)
    return python_primitives(home)[key] if home.startswith(EVALUATOR_HOME) else None


def type_of_primitive(name: str) -> Type:
    key, value = variable_parts(name)[0], primitive_named(name)
    if is_callable(value):
        return Type(OBJECT, (PRIMITIVE, name))
    is_datum = value is not None and (key == "apply" or not callable(value))
    return _type_of_datum(value) if is_datum else Type(OBJECT, (FOREIGN, key))


def array_objects() -> dict[str, Any]:
    """What cuda_kernels/native/arrays.h needs of the arrays package; nothing until that has been loaded."""
    mutable, speculation = [sys.modules.get(ARRAYS + each) for each in ("mutable", "speculation")]
    if not (mutable and speculation):
        return {}
    return {"class": mutable.MutableArray, "speculations": speculation.active, "bool": BOOL}


def _array_access(procedure: Any, name: str) -> str | None:
    """The global that holds one of `ARRAY_ACCESSES`."""
    for module in sorted([each for each in sys.modules if each.startswith(ARRAYS)]):
        table = getattr(sys.modules[module], "primitives", None)
        if isinstance(table, dict) and table.get(name) is procedure:
            return variable_name(name, PYTHON_HOME + module)
    return None


def function_key(value: Any) -> FunctionKey | None:
    """None unless it is a procedure that was written in Scheme."""
    if not isinstance(namespace := getattr(value, "__builtins__", None), Namespace):
        return None
    return namespace.home, value.__code__.co_filename, value.__code__.co_firstlineno


class Homes:
    """The namespaces that a gate's code may reach. No library is loaded for it."""

    def __init__(self, namespace: Namespace) -> None:
        self.own = namespace
        # A library's code may call the procedures of the program that is running, if it is that program's.
        top = registers.toplevel.namespace if registers.toplevel else namespace
        is_imported = namespace.home != TOP_HOME and namespace.world in (SHIPPED, top.world)
        self.top: Namespace = top if is_imported else namespace

    def get(self, home: str) -> Namespace | None:
        if home in (self.own.home, self.top.home):
            return self.own if home == self.own.home else self.top
        library = self.top.world.libraries.get(home) or SHIPPED.libraries.get(home)
        return library.namespace if library else None


class Sample:
    def __init__(self, homes: Homes) -> None:
        self._homes = homes
        self.trees: dict[FunctionKey, bytes] = {}
        self.globals: dict[str, Type] = {}
        self.integers: dict[str, int] = {}
        self.captured: dict[tuple[FunctionKey, str], Type] = {}
        self.escaped: dict[FunctionKey, None] = {}
        self._array_class = array_objects().get("class")
        # The element types of the mutable arrays that have been met, and of the numeric vectors.
        self._of_arrays: set[str] = set()
        self._of_vectors: set[str] = set()
        # Compounds and closures that have been met, and those of them that have not been searched.
        self._seen: set[int] = set()
        self._unsearched: list[Any] = []
        # The functions that have been met as values.
        self.referenced: set[FunctionKey] = set()
        self._unread: list[tuple[Namespace, FunctionKey]] = []

    def add_function(self, namespace: Namespace, file: str, number: int) -> FunctionKey | None:
        key = namespace.home, file, number
        if key not in self.trees:
            unit = namespace.units.get(file)
            is_reachable = unit is not None and self._homes.get(namespace.home) is namespace
            if not is_reachable or len(self.trees) >= _MOST_FUNCTIONS or number not in unit.trees:  # type: ignore[union-attr]
                return None
            self.trees[key] = namespace.units[file].trees[number][2]
            self._unread.append((namespace, key))
        return key

    def type_of(self, value: Any) -> Type:
        kind = type(value)
        is_compound = kind in (Pair, Vector, FunctionType, list) or isinstance(value, Record)
        most = _MOST_SEARCHED if self.escaped or kind is FunctionType else _FIRST_SEARCHED
        if is_compound and id(value) not in self._seen and len(self._seen) < most:
            self._seen.add(id(value))
            self._unsearched.append(value)
        if not callable(value) or isinstance(value, type):
            return (self._array_class and self._type_of_array(value)) or _type_of_datum(value)
        if kind is FunctionType and isinstance(namespace := value.__builtins__, Namespace):
            key = self.add_function(namespace, value.__code__.co_filename, value.__code__.co_firstlineno)
            self.referenced.update([key] if key else ())
            return Type(OBJECT, key and (CLOSURE, key))
        name = getattr(value, "primitive_name", None)
        if name in ARRAY_ACCESSES and (access := _array_access(value, name)):
            return Type(OBJECT, (PRIMITIVE, access))
        if (
            name
            and is_callable(value)
            and python_primitives(home := PYTHON_HOME + value.__module__).get(name) is value
        ):
            return Type(OBJECT, (PRIMITIVE, variable_name(name, home)))
        is_foreign = not is_callable(value) and name != "apply"
        return Type(OBJECT, (FOREIGN, str(getattr(value, "__name__", "a procedure"))) if is_foreign else None)

    def _type_of_array(self, value: Any) -> Type | None:
        if isinstance(value, NumericVector) and not value.element_type.is_packed:
            self._of_vectors.add(value.element_type.tag)
        if not str(type(value).__module__).startswith(ARRAYS):
            return None
        if type(value) is not self._array_class or getattr(value.type, "is_packed", True):
            return Type(OBJECT, (ARRAY, ""))
        self._of_arrays.add(value.type.tag)
        return Type(OBJECT, (ARRAY, value.type.tag))

    def _arrays(self) -> tuple[tuple[str, ...], str | None] | None:
        """The slots of a mutable array, and the likely element type of one that has not been met."""
        tags = self._of_arrays or self._of_vectors
        return self._array_class and (
            slots_in_order(self._array_class),
            min(tags) if len(tags) == 1 else None,
        )

    def add_escaped(self, value: Any) -> None:
        if key := self.type_of(value).known_as(CLOSURE):
            self.escaped[key] = None

    def add_callee(self, key: FunctionKey) -> None:
        if (namespace := self._homes.get(key[0])) is not None and self.add_function(namespace, *key[1:]):
            self.escaped[key] = None

    def complete(self) -> None:
        searched = 0
        while self._unread or searched < len(self._unsearched):
            if self._unread:
                self._read(*self._unread.pop(0))
            else:
                self._search(self._unsearched[searched])
                searched += 1
                if searched == len(self._unsearched):
                    self._add_siblings()

    def _add_siblings(self) -> None:
        """A procedure that has put several kinds of closure in data will put its others there too."""
        for home, file in {key[:2] for key in self.escaped}:
            namespace = self._homes.get(home)
            assert namespace is not None
            for _, made, _ in namespace.units[file].trees.values():
                if sum([(home, file, number) in self.escaped for number in made]) > 1:
                    keys = [self.add_function(namespace, file, number) for number in made]
                    self.escaped.update(dict.fromkeys(filter(None, keys)))

    def _read(self, namespace: Namespace, key: FunctionKey) -> None:
        names, closures, _ = namespace.units[key[1]].trees[key[2]]
        for number in closures:
            self.add_function(namespace, key[1], number)
        for name in names:
            holder = self._homes.get(variable_parts(name)[1]) if name[0] == VARIABLE else namespace
            if (
                name not in self.globals
                and holder is not None
                and name in holder.variables
                and name[0] in "=."
            ):
                value = holder.variables[name]
                self.globals[name] = self.type_of(value)
                if type(value) is FunctionType and (role := role_of(value)):
                    self.globals[name] = Type(OBJECT, (RECORD, (holder.home, name, role)))
                if self.globals[name].kinds == INTEGER and value > 0:
                    self.integers[name] = value

    def _search(self, value: Any) -> None:
        if type(value) is FunctionType:
            if key := self.type_of(value).known_as(CLOSURE):
                for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
                    self._add_captured(key, name, self.type_of(cell.cell_contents))
            return
        if isinstance(value, Record):
            parts = value.record_type.values_of(value)
        else:
            parts = (
                [value.car, value.cdr]
                if type(value) is Pair
                else value.items
                if type(value) is Vector
                else value
            )
        for part in parts[:_MOST_ITEMS]:
            self.add_escaped(part)

    def _add_captured(self, key: FunctionKey, name: str, type_: Type) -> None:
        old = self.captured.get((key, name), type_)
        self.captured[key, name] = old.join(type_)
        if old != type_:
            self.escaped.update(
                {each.known_as(CLOSURE): None for each in (old, type_) if each.known_as(CLOSURE)}
            )

    def as_request(self, state: list[Type]) -> dict[str, Any]:
        """Something that `marshal` takes."""
        return {
            "state": [tuple(each) for each in state],
            "arrays": self._arrays(),
            "trees": self.trees,
            "globals": {name: tuple(each) for name, each in self.globals.items()},
            "integers": self.integers,
            "captured": {key: tuple(each) for key, each in self.captured.items()},
            "escaped": list(self.escaped),
            "referenced": self.referenced | set(self.escaped),
        }
