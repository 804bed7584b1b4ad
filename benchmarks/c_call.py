"""The cost of calling a c-lambda, beside that of calling an empty Python function.

    python benchmarks/c_call.py

Both are called from the same loop, in turns, and the best round of each counts. The loop's own time is
taken off both.
"""

import sys
import time
import timeit

from schemecu.scheme.toplevel import TopLevel

TARGET = 3.0
CALLS = 200_000
ROUNDS = 15
CASES = {
    "(int int int) int": ("___return(___arg1 + ___arg2 + ___arg3);", (1000, 2000, 3000)),
    "(double double double) double": ("___return(___arg1 * ___arg2 + ___arg3);", (1.5, 2.5, 3.5)),
    "(int double bool) void": ("", (1, 2.5, None)),
}


def empty(a, b, c):
    pass


def timer(statement, function, arguments):
    scope = {"given": (function, *arguments)}
    return timeit.Timer(statement, "f, a, b, c = given", timer=time.process_time, globals=scope)


def main():
    top = TopLevel()
    worst = 0.0
    for types, (body, arguments) in CASES.items():
        procedure = top.evaluate(f'(c-lambda {types} "{body}")', "<benchmark>")
        procedure(*arguments)
        timers = [timer("pass", empty, arguments)]
        timers += [timer("f(a, b, c)", each, arguments) for each in (empty, procedure)]
        rounds = [[each.timeit(CALLS) * 1e9 / CALLS for each in timers] for _ in range(ROUNDS)]
        loop, python, c = map(min, zip(*rounds, strict=True))
        ratio = (c - loop) / (python - loop)
        worst = max(worst, ratio)
        print(f"{types:32}{c - loop:6.1f} ns   empty function {python - loop:6.1f} ns   ratio {ratio:.2f}")
    print(f"target: at most {TARGET}")
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
