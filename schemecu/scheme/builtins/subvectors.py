"""Gambit's procedures on parts of strings, vectors and numeric vectors, in terms of the standard ones."""

from __future__ import annotations

from schemecu.scheme.builtins import numeric_vectors, strings, vectors
from schemecu.scheme.builtins.checks import checked_range
from schemecu.values.atoms import ABSENT, UNSPECIFIED
from schemecu.values.data import String, Vector, from_list
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import HOST_ONLY, NumericVector
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from schemecu.values.primitives import Procedure

primitives = Primitives()
STANDARD: dict[str, Any] = {**strings.primitives, **vectors.primitives, **numeric_vectors.primitives}
_TAGS = ("", "s8", "u8", "s16", "u16", "s32", "u32", "s64", "u64", "f32", "f64")


def _shrink(who: str, sequence: String | Vector | NumericVector, length: int) -> None:
    """To a length that is known to be no greater than it has."""
    if isinstance(sequence, Vector):
        del sequence.items[length:]
    elif isinstance(sequence, String):
        sequence.chars = sequence.chars[:length]
    elif sequence.residency is not HOST_ONLY or sequence.shared:
        message = f"{who}: the vector cannot shrink, since a device or another library has had it"
        raise SchemeError(message, hint="copy the part that you want, as subu8vector does")
    else:
        sequence.read = sequence.write = sequence.read[:length]
        sequence.length = length


def _define_family(kind: str) -> None:
    def standard(who: str, suffix: str) -> Procedure:
        """The standard procedure, whose errors name the one that the program called."""
        procedure = STANDARD[kind + suffix]

        def call(*arguments: Any) -> Any:
            try:
                return procedure(*arguments)
            except SchemeError as error:
                error.message = who + error.message.removeprefix(kind + suffix)
                raise

        return call

    part, copy_into = standard(f"sub{kind}", "-copy"), standard(f"sub{kind}-move!", "-copy!")
    fill, append = standard(f"sub{kind}-fill!", "-fill!"), standard(f"append-{kind}s", "-append")
    copy, store = standard(f"{kind}-set", "-copy"), standard(f"{kind}-set", "-set!")
    length_of = standard(f"{kind}-shrink!", "-length")

    if kind != "string":
        primitives.define(f"sub{kind}")(lambda sequence, start, end: part(sequence, start, end))

    @primitives.define(f"append-{kind}s")
    def join(sequences: object, separator: object = ABSENT) -> Any:
        items = from_list(f"append-{kind}s", sequences)
        return append(
            *(items if separator is ABSENT else [x for each in items for x in (separator, each)][1:])
        )

    @primitives.define(f"sub{kind}-move!")
    def move(source: object, start: object, end: object, target: object, at: object) -> Any:
        return copy_into(target, at, source, start, end)

    @primitives.define(f"sub{kind}-fill!")
    def fill_part(sequence: object, start: object, end: object, element: object) -> Any:
        return fill(sequence, element, start, end)

    @primitives.define(f"{kind}-set")
    def with_element(sequence: object, index: object, element: object) -> Any:
        store(made := copy(sequence), index, element)
        return made

    @primitives.define(f"{kind}-shrink!")
    def shrink_to(sequence: Any, length: object) -> object:
        who = f"{kind}-shrink!"
        _shrink(who, sequence, checked_range(who, 0, length, length_of(sequence))[1])
        return UNSPECIFIED


for _kind in ("string", *[f"{tag}vector" for tag in _TAGS]):
    _define_family(_kind)
