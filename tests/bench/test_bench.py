"""The suite as a whole, and the checks that keep it honest."""

import dataclasses
import json
import shutil

import numpy as np
import pytest

from schemecu.cli.bench import main, plot, report, timing
from schemecu.cli.bench.cases import CASES
from schemecu.cli.bench.measure import Trial, require_no_less, scheme_start_seconds
from schemecu.cli.bench.problems import Problem
from schemecu.cli.bench.scheme_side import SchemeSide, load_program
from schemecu.cli.bench.suite import Results
from schemecu.cli.bench.timing import Turn, Work
from schemecu.values.errors import SchemeError


def short(name, *numbers, **changes):
    return dataclasses.replace(CASES[name], sizes=(numbers,), **changes)


@pytest.mark.cpu
def test_the_cpu_device_gives_times_but_no_overhead_figure(command, tmp_path):
    done = command("bench", "vector-add", "launch", "--json", "b.json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "no overhead figure" in done.stdout
    assert "[1/2] vector-add small" in done.stderr
    rows = json.loads((tmp_path / "b.json").read_text())["rows"]
    assert [(row["case"], row["tuned_s"]) for row in rows] == [("vector-add", None), ("launch", None)]
    assert rows[0]["scheme_work"] == {
        "launches": 1,
        "uploaded_bytes": 2_880_000,
        "downloaded_bytes": 1_440_000,
    }


@pytest.mark.gpu
@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_a_gpu_gives_all_three_sides_the_same_work(command, tmp_path):
    done = command("bench", "--quick", "reduction", "--json", "b.json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    [row] = json.loads((tmp_path / "b.json").read_text())["rows"]
    assert min(row["scheme_s"], row["tuned_s"], row["textbook_s"]) > 0
    assert row["scheme_work"] == row["tuned_work"]


@pytest.mark.cpu
def test_a_wrong_result_fails_its_case_alone(monkeypatch, capsys):
    swapped = CASES["vector-add"].setup.replace("a b c", "a a c")
    monkeypatch.setitem(CASES, "vector-add", short("vector-add", 100, setup=swapped, compares_kernels=False))
    assert main(["vector-add", "launch"]) == 1
    shown = capsys.readouterr()
    assert "FAILED vector-add small: wrong result from Scheme: element 0" in shown.err
    assert "one bare launch" in shown.out
    assert "agrees with NumPy" not in shown.out


def test_inputs_left_on_the_device_fail_the_case(monkeypatch):
    monkeypatch.setattr(SchemeSide, "_write_inputs", lambda self: None)
    case = short("vector-add", 100)
    with pytest.raises(SchemeError, match="0 uploaded bytes a run, not 800"):
        Trial(case, "small", rounds=2).whole_runs(load_program(case), twin=None)


def test_fewer_launches_than_the_twin_fail_the_case():
    with pytest.raises(SchemeError, match="2 launches a run, not 3"):
        require_no_less(Work(2, 8, 8), Work(3, 8, 8))


@pytest.mark.parametrize("got", [[1, 2.1], [1, np.nan], [1]])
def test_the_comparison_finds_differences(got):
    problem = Problem((), (np.array([1.0, 2.0]),), tolerance=1e-3)
    assert problem.mismatch([np.array(got, np.float32)])
    assert not problem.mismatch([np.array([1.001, 2.0], np.float32)])


def test_sides_rotate_and_the_first_run_of_each_turn_is_dropped():
    turns = []

    def side(name):
        def take_turn(runs):
            turns.append(name)
            return Turn([9.0] + [1.0] * (runs - 1), Work(3 * runs, 0, 0))

        return take_turn

    timings = timing.interleave({"a": side("a"), "b": side("b")}, rounds=3)
    assert "".join(turns) == "ab" + "abbaab"
    assert (timings["a"].seconds, timings["a"].spread, timings["a"].work.launches) == ([1.0] * 3, 0, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["hest"], "there is no case 'hest'; the cases are vector-add, "),
        (["--json", "nowhere/b.json"], "there is no folder nowhere"),
        (["--plot", "b.doc"], "should end in .png"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_runs(arguments, message, capsys):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err


def test_results_from_a_gpu_are_shown_as_ratios(tmp_path):
    def row(case, **seconds):
        times = {f"{side}_s": value for side, value in seconds.items()}
        spreads = {f"{side}_spread": 0.01 for side in seconds}
        return {"case": case, "size": "large", "scheme_compiled": False} | times | spreads

    first_calls = {"scheme_first": 1, "scheme_second": 1, "tuned_first": 1}
    rows = [
        row("heat", scheme=0.025, tuned=0.02, textbook=0.1, **first_calls),
        row("launch", scheme=3, tuned=2),
    ]
    results = Results("A GPU", "cuda", rows, [row("heat-graph", cuda_c=2, checked=3, unchecked=2)])
    words = " ".join(report.report(results).split())
    assert "heat large 25.0 ms (1%) 20.0 ms (1%) 100 ms (1%) 1.25 0.25" in words
    assert "Scheme 3.00 s (1%) 1.50" in words
    plot.draw(results, str(tmp_path / "b.png"))
    assert (tmp_path / "b.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.cpu
def test_start_up_is_that_of_this_package_wherever_it_runs(tmp_path, monkeypatch):
    (tmp_path / "schemecu.py").write_text("raise SystemExit('another schemecu')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH")
    assert scheme_start_seconds() > 0
