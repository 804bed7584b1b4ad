"""The seeds of the random tests. SCHEMECU_TEST_SEEDS asks for others: a number of them, or FIRST:END."""

import os

ASKED = os.environ.get("SCHEMECU_TEST_SEEDS")


def seeds(usual):
    return range(*map(int, ASKED.split(":"))) if ASKED else range(usual)
