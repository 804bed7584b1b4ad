import ctypes
import os
from pathlib import Path

import pytest

from schemecu.toolchain import host
from schemecu.toolchain.diagnostics import CompileError
from schemecu.toolchain.source import line_directive

pytestmark = pytest.mark.usefixtures("fresh_cache")


def answer(folder, header, *options):
    text = f"#include {header}\nint answer(void) {{ return ANSWER; }}"
    built = host.build_library("a test", text, "c", options, folder=str(folder))
    return ctypes.CDLL(built.path).answer(), built.compiled


def test_a_header_of_a_header_is_tracked(odd_folder):
    (odd_folder / "outer.h").write_text('#include "inner.h"')
    (odd_folder / "inner.h").write_text("#define ANSWER 1")
    assert answer(odd_folder, '"outer.h"') == (1, True)
    assert answer(odd_folder, '"outer.h"') == (1, False)
    (odd_folder / "inner.h").write_text("#define ANSWER 2")
    assert answer(odd_folder, '"outer.h"') == (2, True)


def test_a_new_header_shadows_an_old_one(tmp_path):
    def define(folder, value):
        (tmp_path / folder / "lib").mkdir(parents=True)
        (tmp_path / folder / "lib" / "a.h").write_text(f"#define ANSWER {value}")
        return answer(tmp_path, '"lib/a.h"', "-Inear", "-I", "far")

    assert [define("far", 1), define("near", 2), define(".", 3)] == [(1, True), (2, True), (3, True)]


def test_a_header_that_was_only_asked_for_is_tracked(tmp_path):
    (tmp_path / "a.h").write_text(
        '#if __has_include("b.h")\n#define ANSWER 2\n#else\n#define ANSWER 1\n#endif'
    )
    assert answer(tmp_path, '"a.h"') == (1, True)
    (tmp_path / "b.h").touch()
    assert answer(tmp_path, '"a.h"') == (2, True)


def test_a_truncated_library_is_rebuilt():
    path = Path(host.build_library("a test", "int x = 7;", "c").path)
    path.write_bytes(path.read_bytes()[:100])
    built = host.build_library("a test", "int x = 7;", "c")
    assert built.compiled
    assert ctypes.c_int.in_dll(ctypes.CDLL(built.path), "x").value == 7


def test_an_error_is_at_the_users_line(odd_folder):
    file = str(odd_folder / "a.scm")
    with pytest.raises(CompileError, match=r"cannot compile my code: .*missing") as raised:
        host.build_library("my code", line_directive(file, 7) + "int f(void) {\n  return missing; }", "c")
    assert str(raised.value.position) == f"{file}:8:10"


def test_an_error_inside_a_system_template_is_at_its_use():
    text = "#include <utility>\n" + line_directive("a.scm", 3) + "auto x = std::declval<int>();"
    with pytest.raises(CompileError) as raised:
        host.build_library("my code", text, "c++")
    assert (raised.value.position.file, raised.value.position.line) == ("a.scm", 3)


def test_a_link_error_has_the_linkers_words():
    with pytest.raises(CompileError, match="no_such_library"):
        host.build_library("my code", "int x;", "c", link=["-lno_such_library"])


def test_cc_may_carry_arguments(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", f"{host.find_compiler('c').command[0]} -DANSWER=5")
    assert answer(tmp_path, "<stddef.h>") == (5, True)


@pytest.mark.parametrize("variables", [{"CXX": "no-such-compiler"}, {"CXX": "", "PATH": os.devnull}])
def test_a_missing_compiler_says_how_to_get_one(variables, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(host.CompilerMissing, match=r"no C\+\+ compiler") as raised:
        host.find_compiler("c++")
    assert "apt install g++" in raised.value.hint
