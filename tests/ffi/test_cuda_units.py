"""CUDA host code compiles and links without a GPU."""

import shutil
from pathlib import Path

import pytest

from schemecu.ffi import building, cuda_building, units
from schemecu.ffi.forms import parse_form
from schemecu.ffi.generate import UnitText
from schemecu.ffi.notation import TypeNames
from schemecu.scheme.reader import read_source
from schemecu.values.errors import SchemeError

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")


@pytest.fixture
def build(monkeypatch):
    monkeypatch.setattr(cuda_building, "architecture", lambda: "sm_90")

    def build_text(text):
        types = TypeNames()
        forms = [parse_form(datum, position, types) for datum, position in read_source(text, "user.scm")]
        return building.build(UnitText(forms, cuda=True))

    return build_text


def test_every_kind_of_type_is_valid_cpp(build):
    path = build("""
        (c-declare "#include <string>\\nstruct point { int x; }; __global__ void nothing(const float *) {}")
        (c-initialize "(void) 0;")
        (c-define ((struct "point") bool char) char-string "callback" "static")
        (cuda-c-lambda ((device (const f32vector))) void "nothing<<<1, 1, 0, ___stream>>>(___arg1);")
        (c-lambda (int) "std::string" "if (___arg1) ___return(\\"\\"); std::string s; ___return(s);")
        (c-lambda () (struct "point") "___result.x = 1;")
        (c-lambda () char-string "___return(std::string().c_str());\\n#define ___AT_END")
        (c-lambda (size_t) (pointer int memory "free") "malloc")
        (c-lambda ((function (int) (struct "point"))) (function (double) bool) "___result_voidstar = 0;")
        (c-lambda (scheme-object nonnull-wchar_t-string-list) bool "___return(___BODY(___arg1));")""")
    assert b"___this_unit" in Path(path).read_bytes()


def test_code_that_is_only_valid_as_c_gets_a_unit_of_its_own(monkeypatch, scheme, tmp_path, capfd):
    monkeypatch.setattr(cuda_building, "architecture", lambda: "sm_90")
    monkeypatch.setattr(units, "_device_is_cuda", lambda: True)
    (tmp_path / "mixed.scm").write_text("""
        (c-declare "static int first(void *p) { int *numbers = p; return *numbers; }")
        (c-declare "__global__ void nothing() {}")
        (define launch (cuda-c-lambda () void "nothing<<<1, 1>>>();"))
        (define first (c-lambda (s32vector) int "first"))""")
    assert scheme(f'(load "{tmp_path / "mixed.scm"}") (first (s32vector 7))') == "7"
    assert "not valid C++" in capfd.readouterr().err


def test_an_error_names_the_line(build):
    with pytest.raises(SchemeError, match="missing") as raised:
        build('(cuda-c-lambda () int "int a = 1;\n___return(a + missing);")')
    assert (raised.value.position.file, raised.value.position.line) == ("user.scm", 2)


def test_a_call_by_name_in_cpp_narrows_no_argument(monkeypatch, scheme, failure, tmp_path):
    monkeypatch.setattr(cuda_building, "architecture", lambda: "sm_90")
    monkeypatch.setattr(units, "_device_is_cuda", lambda: True)
    (tmp_path / "narrow.scm").write_text("""
        (c-declare "static int second(long, short x) { return x; }")
        (define unused (cuda-c-lambda () void ";"))
        (define second (c-lambda (long long) int "second"))""")
    assert scheme(f'(load "{tmp_path / "narrow.scm"}") (second 70000 -3)') == "-3"
    assert "argument 2" in failure("(second 0 70000)").message
