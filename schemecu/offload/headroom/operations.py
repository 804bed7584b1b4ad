"""The kinds of operation on f32, by what they do to an infinity and to a tiny error."""

from __future__ import annotations

import math
from typing import NamedTuple

from schemecu.offload.headroom.estimates import ANY, DIGITS, LARGEST, Estimate, Overflow
from schemecu.offload.lowering.numbers import TRUNCATIONS
from schemecu.offload.types import F32_UNDERFLOW

# A term below this cannot bring back a number that has overflowed.
SLIGHT = LARGEST / DIGITS
ANYTHING = Estimate(overflow=Overflow.ROUNDED, error=F32_UNDERFLOW)


class MathFunction(NamedTuple):
    """One of C's library that does not magnify a tiny operand's error. It is `flat` if it hides that.

    One that `saturates` has reached its limit long before the largest f32.
    """

    low: float = -math.inf
    high: float = math.inf
    flat: bool = False
    saturates: bool = False


FUNCTIONS = {
    "sinf": MathFunction(-1, 1),
    "cosf": MathFunction(-1, 1, flat=True),
    "tanf": MathFunction(-SLIGHT, SLIGHT),
    "asinf": MathFunction(-2, 2),
    "acosf": MathFunction(0, 4, flat=True),
    "atanf": MathFunction(-2, 2, saturates=True),
    "sinhf": MathFunction(saturates=True),
    "coshf": MathFunction(1, flat=True, saturates=True),
    "tanhf": MathFunction(-1, 1, saturates=True),
    "asinhf": MathFunction(-90, 90),
    "acoshf": MathFunction(0, 90, flat=True),
    "atanhf": MathFunction(-LARGEST, LARGEST),
    "erff": MathFunction(-1, 1, saturates=True),
    "expm1f": MathFunction(-1, saturates=True),
    "log1pf": MathFunction(-LARGEST, 90),
}
# Operations that magnify any error of their operands, with the estimates of their results.
SENSITIVE = {
    **dict.fromkeys(["powf", "tgammaf", "erfcf", "scm::float_power"], ANYTHING),
    **dict.fromkeys(["lgammaf", "quotient", "floor_quotient"], Estimate(overflow=Overflow.ROUNDED)),
    **dict.fromkeys(["hypotf", "scm::magnitude"], ANYTHING._replace(low=0.0)),
    **dict.fromkeys(["atan2f", "scm::angle"], Estimate(-4.0, 4.0, error=F32_UNDERFLOW)),
    **dict.fromkeys(["remainder", "modulo", "cbrtf", "copysignf", "normcdfinvf", "scm::excess"], ANY),
    **dict.fromkeys(["scm::refined_logarithm", "scm::has_no_minus", "scm::has_real_power"], ANY),
    **dict.fromkeys(["scm::is_whole", "scm::is_same"], ANY),
    **dict.fromkeys(["scm::complex_sqrt", "scm::complex_power"], ANYTHING),
    **dict.fromkeys(["scm::complex_exp", "scm::C64::polar"], ANYTHING._replace(overflow=Overflow.LOST)),
    **dict.fromkeys(["fmaf", "restore"], ANYTHING),
    # A sum that another kernel made in f32, with no tests.
    "doubt": ANYTHING._replace(overflow=Overflow.LOST),
}
# Tests that a tiny error cannot sway.
COARSE = {"scm::is_nan", "scm::is_finite", "scm::is_infinite", "scm::is_sine", "scm::is_at_least_one"}
# To "extend" a number is to make it a double, for a use that cannot magnify such an error.
COARSE |= {*TRUNCATIONS, "truncf", "rintf", "extend", "is_retry"}
# Operations that only move a number, its parts or its sign.
MOVES = {"copy", "neg", "abs", "scm::C64", "scm::conjugate", "scm::real_part", "scm::imag_part"}

COMPARISONS = ("lt", "le", "eq")
