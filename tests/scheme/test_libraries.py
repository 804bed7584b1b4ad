"""Runs each SRFI 64 suite in libraries/: one for each part of the report's chapter 6, and for each SRFI."""

import os
import re
from pathlib import Path

import pytest

from schemecu.scheme.expander.syntax import elements, strip
from schemecu.scheme.libraries.declarations import export_parts, head_name
from schemecu.scheme.libraries.index import exported_names, public_libraries
from schemecu.scheme.reader import load_text, read_source
from schemecu.toolchain.shipped import STDLIB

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


def test_the_index_finds_what_each_shipped_library_exports():
    def declared(file):
        for declaration, position in read_source(load_text(file), file):
            is_library = head_name(declaration) == "define-library"
            yield from elements(declaration, position) if is_library else [(declaration, position)]

    for home in public_libraries():
        file = os.path.join(STDLIB, f"{home}.sld")
        declarations, names = list(declared(file)), []
        for declaration, position in declarations:
            if head_name(declaration) == "export":
                names += [
                    export_parts(strip(spec), at)[1] for spec, at in elements(declaration.cdr, position)
                ]
            elif head_name(declaration) == "include-library-declarations":
                for name, _ in elements(declaration.cdr, position):
                    declarations += declared(os.path.join(os.path.dirname(file), name.text))
        assert exported_names(home) == names, home
