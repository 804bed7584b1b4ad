"""Runs the kernels that check themselves, in the .cu files of this folder."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest

GEOMETRY = {"scalars.cu": (1, 1), "libraries.cu": (1, 1), "warps.cu": (3, 128), "groups.cu": (3, 128)}
TEXTS = {file: (Path(__file__).parent / file).read_text() for file in GEOMETRY}
KERNELS = [(file, name) for file, text in TEXTS.items() for name in re.findall(r"KERNEL (\w+)\(", text)]


@pytest.fixture(scope="module")
def loaded(load_file):
    return functools.cache(load_file)


@pytest.mark.parametrize(("file", "kernel"), KERNELS)
def test_expectations_hold(loaded, file, kernel):
    report = np.zeros(2, np.int32)
    loaded(file).run(kernel, *GEOMETRY[file], report)
    failed_line, checks = report
    assert not failed_line, f"{file}:{failed_line}: {TEXTS[file].splitlines()[failed_line - 1].strip()}"
    assert checks > 0
