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
