"""An example with a twin in NumPy prints what that prints, in at most twice its lines."""

import re
import runpy
from pathlib import Path

import pytest

TWINS = sorted((Path(__file__).parent.parent / "examples" / "numpy").glob("*.py"))


def code_lines(file):
    return len(re.findall(r'(?m)^ *(?!;|#|""")\S', file.read_text("utf-8")))


@pytest.mark.parametrize("twin", TWINS, ids=lambda twin: twin.stem)
def test_an_example_matches_its_twin(twin, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    example = twin.parent.parent / f"{twin.stem}.scm"
    runpy.run_path(str(twin))
    assert capsys.readouterr().out.splitlines() == re.findall(r";; => (.*)", example.read_text("utf-8"))
    assert code_lines(example) <= 2 * code_lines(twin)
