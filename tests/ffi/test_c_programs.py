"""Runs the programs in programs/, which check themselves."""

import re
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
NAMES = ["scalars", "strings", "foreign", "vectors", "residency", "callbacks", "wills"]


@pytest.mark.parametrize("name", [*NAMES, pytest.param("device-vectors", marks=pytest.mark.gpu)])
def test_program(command, name):
    done = command(PROGRAMS / f"{name}.scm")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["thrust-sort", "cublas-product"])
def test_library_example_moves_only_what_it_says(command, name):
    path = PROGRAMS.parents[2] / "examples" / f"{name}.scm"
    done = command(path)
    assert done.stderr == ""
    assert done.stdout.splitlines() == re.findall(r"^;; => (.*)", path.read_text(), re.MULTILINE)
