import re
from pathlib import Path

import pytest

from schemecu.toolchain.cuda import compile_cubin
from schemecu.toolchain.host_code import declared_kernels, device_only
from schemecu.toolchain.source import Source

pytestmark = pytest.mark.usefixtures("fresh_cache")

PROGRAM = (Path(__file__).parent / "program_with_host_code.cu").read_text()
ENTRIES = ("triple", "plain", "outer::inner::weigh", "apply<Negate>")


def test_host_code_goes_and_device_code_keeps_its_place():
    text = device_only(Source("a program", PROGRAM, ENTRIES)).text
    assert re.findall(r"\bhost_\w+", text) == []
    for before, after in zip(PROGRAM.split("\n"), text.split("\n"), strict=True):
        if before.startswith("__global__"):
            assert after == before


def test_nvrtc_compiles_what_is_left(use_compiler):
    use_compiler("nvrtc")
    assert tuple(compile_cubin(Source("a program", PROGRAM, ENTRIES)).symbols) == ENTRIES


def test_host_code_in_headers_that_include_each_other(use_compiler, odd_folder):
    use_compiler("nvrtc")
    host_code = "#include <string>\ninline std::string name() { return {}; }\n"
    (odd_folder / "a.h").write_text(f'#pragma once\n#include "b.h"\n{host_code}struct A {{ B b[2]; }};')
    source = Source(
        "a program",
        '#include "a.h"\n#include "b.h"\n__global__ void k(A) {}',
        ("k",),
        (),
        str(odd_folder),
        True,
    )
    for size in (3, 5):
        (odd_folder / "b.h").write_text(f'#pragma once\n#include "a.h"\nstruct B {{ char c[{size}]; }};')
        assert compile_cubin(source).parameters["k"][0].size == 2 * size


def test_types_come_through_the_headers_of_host_libraries(use_compiler):
    use_compiler("nvrtc")
    text = """#include <cublas_v2.h>
    #include <cufft.h>
    typedef struct { cublasHandle_t handle; } Host;
    struct Scale { half factor; };
    __global__ void k(cufftComplex z, Scale s) {}"""
    parameters = compile_cubin(Source("a program", text, ("k",), probe=True)).parameters["k"]
    assert [each.size for each in parameters] == [8, 2]


def test_kernels_are_listed():
    text = """
    namespace a { namespace { static __global__ void b(); static __global__ void b() {} } }
    extern "C" __global__ void __launch_bounds__(32) c(const float *x, Pair<int, int> y, unsigned int) {}
    template <class T> __global__ void generic(T) {}
    __global__ void twice(int) {} __global__ void twice(float) {}
    // __global__ void gone() {}
    """
    assert declared_kernels(Source("a program", text, ())) == {
        "a::b": (True, []),
        "c": (True, ["x", "y", ""]),
        "generic": (False, [""]),
        "twice": (False, [""]),
    }
