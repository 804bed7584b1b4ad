"""The table of what each primitive means on the device. Other packages may add to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import CO_VARARGS
from typing import TypeVar

from schemecu.offload.ir import Value

F = TypeVar("F", bound=Callable[..., Value])


@dataclass(frozen=True)
class Lowering:
    emit: Callable[..., Value]
    fewest: int
    most: int | None

    def takes(self, count: int) -> bool:
        return self.fewest <= count and (self.most is None or count <= self.most)


LOWERINGS: dict[str, Lowering] = {}
# What some of those emit instead if an argument is a complex number.
COMPLEX_LOWERINGS: dict[str, Lowering] = {}
OUTPUT_PRIMITIVES = ("display", "write", "write-string", "write-char", "newline")
# What some emit instead for arguments that pass a test, as arrays do in the place of vectors.
OVERLOADS: dict[str, tuple[Callable[..., object], Lowering]] = {}


def lowering_for(name: str, arguments: Sequence[Value]) -> Lowering:
    test, overload = OVERLOADS.get(name, (None, None))
    return (
        overload
        if test and overload and overload.takes(len(arguments)) and test(*arguments)
        else LOWERINGS[name]
    )


def lowering(
    *names: str, named: bool = False, of_complex: bool = False, when: Callable[..., object] | None = None
) -> Callable[[F], F]:
    """Enters `emit(builder, *arguments) -> Value` as the meaning of some primitives.

    With `named` it is `emit(builder, name, *arguments)`. Its signature says how many arguments it takes.
    No argument is a `Choice`: it is run once for each alternative. With `when`, it is an overload.
    """

    def enter(emit: F) -> F:
        positional = emit.__code__.co_argcount - 1 - named
        fewest = positional - len(emit.__defaults__ or ())
        most = None if emit.__code__.co_flags & CO_VARARGS else positional
        for name in names:
            made = Lowering(_with_name(emit, name) if named else emit, fewest, most)
            if when:
                OVERLOADS[name] = when, made
            else:
                (COMPLEX_LOWERINGS if of_complex else LOWERINGS)[name] = made
        return emit

    return enter


def _with_name(emit: Callable[..., Value], name: str) -> Callable[..., Value]:
    return lambda builder, *arguments: emit(builder, name, *arguments)


def arity_problem(who: str, count: int, fewest: int, most: int | None) -> str:
    if most is None:
        wanted = f"at least {fewest}"
    else:
        wanted = (
            f"{fewest} to {most}" if most > fewest + 1 else " or ".join(map(str, range(fewest, most + 1)))
        )
    return f"{who}: expected {wanted} argument{'s' * ((most or fewest) != 1)}, got {count}"
