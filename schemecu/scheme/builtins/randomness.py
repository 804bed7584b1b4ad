"""SRFI 27, over Python's Mersenne Twister. Every new source starts in the same state."""

from __future__ import annotations

import math
import random

from schemecu.scheme.builtins.checks import checked, natural
from schemecu.values.atoms import ABSENT, UNSPECIFIED, boolean
from schemecu.values.data import Vector
from schemecu.values.errors import wrong_type
from schemecu.values.numbers import REAL_TYPES, divide, ratio
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from schemecu.values.primitives import Procedure

primitives = Primitives()


class RandomSource(random.Random):
    def __repr__(self) -> str:
        return "#<random-source>"


def _source(who: str, value: object) -> RandomSource:
    return checked(who, RandomSource, "a random source", value)


@primitives.define("make-random-source")
def make_random_source() -> RandomSource:
    return RandomSource(0)


@primitives.define("random-source?")
def random_source_p(value: object) -> object:
    return boolean(isinstance(value, RandomSource))


@primitives.define("random-source-state-ref")
def state_ref(source: object) -> Vector:
    return Vector(list(_source("random-source-state-ref", source).getstate()[1]))


@primitives.define("random-source-state-set!")
def state_set(value: object, state: Any) -> object:
    source = _source("random-source-state-set!", value)
    try:
        source.setstate((source.VERSION, tuple(state.items), None))
    except (AttributeError, TypeError, ValueError, OverflowError):
        raise wrong_type("random-source-state-set!", "a state from random-source-state-ref", state) from None
    return UNSPECIFIED


@primitives.define("random-source-randomize!")
def randomize(source: object) -> object:
    _source("random-source-randomize!", source).seed()
    return UNSPECIFIED


@primitives.define("random-source-pseudo-randomize!")
def pseudo_randomize(source: object, first: object, second: object) -> object:
    who = "random-source-pseudo-randomize!"
    _source(who, source).seed(f"{natural(who, first):x} {natural(who, second):x}")
    return UNSPECIFIED


@primitives.define("random-source-make-integers")
def make_integers(source: object) -> Procedure:
    below = _source("random-source-make-integers", source).randrange

    def random_integer(limit: object) -> int:
        if type(limit) is not int or limit <= 0:
            raise wrong_type("random-integer", "a positive exact integer", limit)
        return below(limit)

    return random_integer


@primitives.define("random-source-make-reals")
def make_reals(value: object, unit: Any = ABSENT) -> Procedure:
    source = _source("random-source-make-reals", value)
    if unit is not ABSENT and not (type(unit) in REAL_TYPES and 0 < unit < 1):
        raise wrong_type("random-source-make-reals", "a unit between 0 and 1", unit)
    if unit is not ABSENT and type(unit) is not float:
        steps = math.ceil(divide(1, unit))
        return lambda: ratio(source.randrange(1, steps), steps)

    def random_real() -> float:
        return source.random() or random_real()

    return random_real


_default_source = primitives["default-random-source"] = make_random_source()
primitives.define("random-integer")(make_integers(_default_source))
primitives.define("random-real")(make_reals(_default_source))
