"""The features that `cond-expand` tests."""

import sys

_SRFIS = (
    *(0, 1, 2, 4, 6, 8, 9, 11, 13, 14, 16, 23, 26, 27, 28, 30, 34, 39, 41, 48, 62, 64, 69, 87, 98),
    *(111, 125, 128, 132, 133, 143, 144, 145, 151, 158),
)

FEATURES = (
    *("r7rs", "schemecu", "exact-closed", "exact-complex", "ieee-float", "full-unicode", "ratios"),
    *("posix", "unix", "gnu-linux", f"{sys.byteorder}-endian"),
    *[f"srfi-{number}" for number in _SRFIS],
)
