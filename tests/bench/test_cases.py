"""The six programs, their kernels in both languages, and their twins."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from schemecu.cli.bench.cases import CASES
from schemecu.cli.bench.scheme_side import SchemeSide, load_program, make_inputs
from schemecu.cli.bench.twins import build_twin
from schemecu.device.runtime import Runtime

# No size is a multiple of a tile or a block.
ODD_SIZES = {
    "vector-add": (1001,),
    "reduction": (13_001,),
    "histogram": (9001,),
    "matrix-multiply": (75,),
    "n-body": (301, 3),
    "heat": (37, 20),
    "heat-graph": (37, 20),
}


@pytest.mark.parametrize("kernels", ["cuda_c", "checked"])
@pytest.mark.parametrize("name", ODD_SIZES)
def test_kernels_agree_with_numpy(name, kernels, monkeypatch):
    loaded, load = [], Runtime.load
    monkeypatch.setattr(Runtime, "load", lambda *arguments: loaded.append(arguments[1]) or load(*arguments))
    case, numbers = CASES[name], ODD_SIZES[name]
    problem = case.problem(*numbers)
    side = SchemeSide(load_program(case, kernels), case, numbers, problem, make_inputs(problem))
    side.run()
    assert problem.mismatch(side.fetch()) is None
    assert {"scheme-kernels.scm" in source.text for source in loaded} == {kernels == "checked"}


@pytest.mark.parametrize(("kernels", "is_checked"), [("checked", True), ("unchecked", False)])
def test_only_the_unchecked_version_drops_its_checks(kernels, is_checked):
    versions = [load_program(CASES["heat"], each) for each in (kernels, "checked")]
    sources = [top.evaluate("(cuda-source heat-step!)", "<test>").text for top in versions]
    assert (sources[0] == sources[1]) == is_checked


@pytest.mark.parametrize("folder", sorted({case.folder for case in CASES.values()}))
def test_each_program_runs_alone_with_both_kinds_of_kernel(folder, command, tmp_path):
    case = CASES[folder]
    [line] = re.findall(r";; => (.*)", Path(case.path(f"{folder}.scm")).read_text())
    done = command(case.path("scheme-kernels.scm"), cwd=tmp_path)
    assert done.stdout.splitlines() == [line, line], done.stderr


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_a_twin_builds_and_says_how_to_call_it():
    done = subprocess.run([build_twin(CASES["heat"], "sm_90"), "--help"], capture_output=True, text=True)
    assert (done.returncode, "SIDE" in done.stderr) == (2, True)
