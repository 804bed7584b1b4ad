"""Runs the programs in programs/, which check themselves."""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
NAMES = ["scalars", "strings", "foreign", "vectors", "residency", "callbacks", "wills", "objects"]


@pytest.mark.parametrize("name", [*NAMES, pytest.param("device-vectors", marks=pytest.mark.gpu)])
def test_program(command, name):
    done = command(PROGRAMS / f"{name}.scm")
    assert (done.returncode, done.stderr) == (0, "")
