"""Runs each SRFI 64 suite in libraries/: one for each part of the report's chapter 6, and for each SRFI."""

import re
from pathlib import Path

import pytest

SUITES = sorted((Path(__file__).parent / "libraries").glob("*.scm"))


@pytest.mark.parametrize("suite", SUITES, ids=lambda path: path.stem)
def test_suite_passes(command, suite, tmp_path):
    done = command(suite, cwd=tmp_path, env={"SUITE_VARIABLE": "λ"})
    assert done.returncode == 0, done.stderr
    assert re.fullmatch(r"%%%% Starting test .*\n# of expected passes +\d+\n", done.stdout), done.stdout


def test_each_srfi_among_the_features_can_be_imported(scheme):
    reader_syntax = {"30", "62"}
    for number in set(re.findall(r"srfi-(\d+)", scheme("(features)"))) - reader_syntax:
        assert scheme(f"(environment '(srfi {number}))") == "#<environment>"
