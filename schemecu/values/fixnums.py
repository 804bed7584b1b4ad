"""The range of fixnums, which is that of Gambit on a 64-bit machine."""

WIDTH = 62
LEAST = -(1 << WIDTH - 1)
GREATEST = ~LEAST
OVERFLOW_HINT = (
    f"a fixnum has {WIDTH} bits; write the generic operation for more, or fxwrap+ and its kin to wrap"
)
