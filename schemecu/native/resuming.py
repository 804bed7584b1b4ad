"""Goes on in Python with the frames that native code has left.

They are rebuilt as real frames, the outermost first, each making its interrupted call to the next. So errors,
backtraces and continuations find what they would have found had the code been Python all along.
"""

from __future__ import annotations

from types import FunctionType

from schemecu.native.loading import cache_key
from schemecu.scheme.runtime.continuations import resumable
from schemecu.scheme.runtime.unit import FILE_PREFIX, Unit
from schemecu.toolchain import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from schemecu.native.loading import Version
    from schemecu.scheme.runtime.namespace import Namespace

# As in calls.c: the frames that only give a value, raise an error, or make a tail call.
GIVE, RAISE, BOUNCE = -1, -2, -3


def remainder(
    namespace: Namespace, file: str, number: int, where: int | str, is_calling: bool = False
) -> Any:
    """See `remainders.compile_remainder`."""
    own_file = f"{FILE_PREFIX}{number}.{where}{'c' * is_calling} of {file}>"
    if own_file not in namespace.variables:
        if (stored := cache.load(key := cache_key("remainder", own_file))) is None:
            from schemecu.native.remainders import compile_remainder

            stored = compile_remainder(namespace.units[file].trees[number][2], own_file, where, is_calling)
            cache.store(key, stored)
        Unit(stored[0], {}, [], {}, stored[1], {}, [], {}).declare(namespace)
        namespace.variables[own_file] = FunctionType(stored[0], namespace.variables)
    return namespace.variables[own_file]


def _given(box: list[Any]) -> Any:
    return box.pop()


def continuation_of(version: Version, frames: list[Any]) -> list[Any]:
    """A function, and the argument on which it does what the frames would have done."""
    callee: Any = None
    argument: Any = None
    for number, values in frames:
        if number == GIVE:
            callee, argument = _given, values
        elif number == RAISE:
            callee, argument = version.runtime.reraise, values[0]
        elif number == BOUNCE:
            callee, argument = _given, [(1, values[0], callee, argument)]
        else:
            (home, file, function), index, is_calling, has_gates = version.stored["exits"][number]
            namespace = version.homes.get(home)
            assert namespace is not None
            if (resume := version.remainders.get(number)) is None:
                resume = version.remainders[number] = remainder(namespace, file, function, index, is_calling)
            values += (callee, argument, resume) if has_gates else (callee, argument)
            callee, argument = finish if has_gates else resume, values
    return [callee, argument]


@resumable
def finish(rest: list[Any]) -> Any:
    """Runs the remainder at the end of a list. At a gate that returns here, or the stack would grow."""
    while True:
        result = rest.pop()(rest)
        if type(result) is not list:
            return result
        gate = result.pop(0).__self__
        rest = gate.attempt(result)
        if rest is result:
            rest += None, None, gate.remainder()
        elif type(rest) is not list:
            return rest
        elif rest[0] is finish:
            rest = rest.pop()
        else:
            return rest[0](rest.pop())
