"""The CPU device as other machines build it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.cpu


@pytest.mark.parametrize("compiler", ["clang++", "c++ -DSCHEMECU_PORTABLE_FIBERS"])
def test_warps_and_grids(compiler):
    if not shutil.which(compiler.split()[0]):
        pytest.skip(f"needs {compiler}")
    selection = [
        str(Path(__file__).parent),
        "-k",
        "warps.cu or test_grids.py or saturates",
        "-p",
        "no:cacheprovider",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *selection],
        env=os.environ | {"CXX": compiler, "SCHEMECU_NUM_THREADS": "5"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang++")
def test_a_static_variable_that_clang_splits_is_still_its_kernels_own(command):
    program = """
      (define (make)
        (cuda-lambda ((y (result s32 1))) (grid 1) (block 1)
          "static struct { int a, b; } s; s.b += ++s.a; y[0] = s.b;"))
      ((make))
      (write ((make)))"""
    done = command("-e", program, env={"CXX": "clang++", "SCHEMECU_NUM_THREADS": "5"})
    assert done.stdout == "#s32(1)"
