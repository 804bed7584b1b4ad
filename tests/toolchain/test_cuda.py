import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from schemecu.toolchain import nvcc, nvrtc, process, toolkit
from schemecu.toolchain.background import Background
from schemecu.toolchain.cuda import compile_cubin
from schemecu.toolchain.diagnostics import CompileError
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.toolchain.source import Source, line_directive
from schemecu.values.errors import SchemeError

pytestmark = pytest.mark.usefixtures("fresh_cache")

EMPTY_KERNEL = "__global__ void k() {}\n"
# Each level doubles the number of instances, so no compiler finishes this in a test's time.
ENDLESS = """
template <int N, long K> struct T { enum { v = T<N - 1, 2 * K>::v ^ T<N - 1, 2 * K + 1>::v }; };
template <long K> struct T<0, K> { enum { v = 1 }; };
__global__ void k(int *x) { *x = T<22, 1>::v; }
"""


def compiled(text, entries=("k",), options=(), folder=None, probe=False):
    return compile_cubin(Source("the test", text, entries, options, folder and str(folder), probe))


@pytest.fixture
def nvcc_runs(monkeypatch):
    runs, real = [], nvcc.compile_text
    monkeypatch.setattr(nvcc, "compile_text", lambda *arguments: runs.append(1) or real(*arguments))
    return runs


def test_names_signatures_and_variables(compiler):
    text = """
    struct Pair { double a; char b; };
    enum class Mode : short { slow };
    namespace n {
    __constant__ float scale[4];
    static __device__ int hidden;
    template <class T, int N> __global__ void t(const T *__restrict__, Pair, Mode, size_t) { hidden += N; }
    }
    static __global__ void s(volatile float4 *, void *, char *, bool) {}
    extern "C" __global__ void c() {}
    """
    cubin = compiled(text, ("n::t<long, 2>", "s", "c"), probe=True)
    assert list(cubin.symbols.values()) == ["_ZN1n1tIlLi2EEEvPKT_4Pair4Modem", "_Z1sPV6float4PvPcb", "c"]
    assert set(cubin.variables) == {"n::scale", "n::hidden"}
    shown = [[f"{p.kind} {p.scalar}x{p.lanes} {p.size}" for p in each] for each in cubin.parameters.values()]
    assert sorted(shown) == [
        [],
        ["const pointer s64x1 8", "value Nonex1 16", "value s16x1 2", "value u64x1 8"],
        ["pointer f32x4 8", "pointer Nonex1 8", "pointer s8x1 8", "value boolx1 1"],
    ]


def test_headers_and_options_in_an_odd_folder(compiler, odd_folder):
    def size():
        text = '#include "outer.h"\nstruct S { char bytes[SIZE + ADD]; };\n__global__ void k(S) {}'
        options = ("-Inear", "-Ifar", "-O3", '-DADD=sizeof("a, $(b)")')
        cubin = compiled(text, options=options, folder=odd_folder, probe=True)
        return cubin.parameters["k"][0].size - 8, cubin.compiled

    (odd_folder / "far").mkdir()
    (odd_folder / "outer.h").write_text("#include <inner.h>")
    (odd_folder / "far" / "inner.h").write_text("#define SIZE 1")
    assert [size(), size()] == [(1, True), (1, False)]
    (odd_folder / "far" / "inner.h").write_text("#define SIZE 2")
    assert size() == (2, True)
    (odd_folder / "near").mkdir()
    (odd_folder / "near" / "inner.h").write_text("#define SIZE 3")
    assert size() == (3, True)


def test_macro_options_and_integer_arguments_to_math_functions(compiler):
    text = """#ifndef GONE
    constexpr int twice(int n) { return 2 * n; }
    __global__ void k(float *x, int n) {
      static_assert(twice(F(T)) == 8 && sizeof(sqrt(n)) == 8 && sizeof(sqrt(*x)) == 4);
      *x = pow(*x, 2.0) + fabs(n);
    }
    #endif"""
    options = ("-DT=3", "-D", "F(x)=x+1", "--define-macro=GONE", "-UGONE", "-DNDEBUG")
    assert compiled(text, options=options).symbols == {"k": "_Z1kPfi"}


def test_an_error_in_a_header_has_its_line_and_column(compiler, odd_folder):
    (odd_folder / "a.h").write_text("\n__device__   int f() { /* comment */ return  missing; }")
    with pytest.raises(CompileError, match='cannot compile the test: identifier "missing"') as raised:
        compiled('#include "a.h"\n' + EMPTY_KERNEL, folder=odd_folder)
    assert str(raised.value.position) == f"{odd_folder}/a.h:2:46"


@pytest.mark.parametrize(
    ("entry", "words"),
    [("absent", "no kernel named absent"), ("twice", "overloaded"), ("helper", "not a __global__")],
)
def test_an_entry_must_name_one_kernel(compiler, entry, words):
    text = "__global__ void twice(int) {} __global__ void twice(float) {} __device__ void helper() {}"
    with pytest.raises(SchemeError, match=words):
        compiled(text, (entry,), probe=True)


def test_a_generic_lambda_calls_a_function_that_a_shipped_macro_marks(compiler):
    text = """#include "offload/support.cuh"
    struct Functor { SCM_INLINE int twice(int x) const { return 2 * x; } };
    extern "C" __global__ void k(int *x) {
      const auto twice = [&](const auto &each) { return Functor().twice(each); };
      *x = twice(*x);
    }"""
    assert compiled(text).symbols == {"k": "k"}


def test_a_crash_for_blackwell_is_worked_round(use_compiler, monkeypatch):
    use_compiler("nvrtc")
    if 120 not in nvrtc.describe()[1]:
        pytest.skip("needs NVRTC 12.8")
    exchange, targets = nvrtc._Worker.exchange, []

    def crash_at_first(worker, request=None):
        if request is not None:
            targets.extend(option for option in request[2] if option.startswith(b"-arch"))
        return None if len(targets) == 1 else exchange(worker, request)

    monkeypatch.setattr(nvrtc._Worker, "exchange", crash_at_first)
    text = "__device__ int total; __global__ void k(const int *x) { total += *x; }"
    cubin = compile_cubin(Source("the test", text, ("k",), probe=True), "sm_120")
    assert targets == [b"-arch=sm_120", b"-arch=sm_90", b"-arch=sm_120"]
    assert cubin.symbols == {"k": "_Z1kPKi"} and "total" in cubin.variables
    assert [each.kind for each in cubin.parameters["k"]] == ["const pointer"]


def test_an_unclosed_brace_is_named(compiler):
    with pytest.raises(CompileError, match="ends inside a definition"):
        compile_cubin(Source("k.cu", 'extern "C" __global__ void k() { if (1) { }', ("k",)))


def test_nvrtc_has_the_standard_headers(use_compiler):
    use_compiler("nvrtc")
    names = [path.name for path in Path(nvrtc.STAND_INS).iterdir() if not path.name.startswith("implicit")]
    text = "".join(f"#include <{name}>\n" for name in names)
    text += """using namespace std;
    __global__ void k(float *x, std::uint64_t n) {
      static_assert(INFINITY > FLT_MAX && offsetof(float4, y) == 4 && INT32_MAX == INT_MAX);
      static_assert(sizeof(INFINITY) == sizeof(float) && sizeof(NAN) == sizeof(float));
      assert(n);
      printf("%f", std::sqrt(*x) + abs(*x) + std::min(1, 2) + M_PI + NAN + std::numeric_limits<float>::max());
    }"""
    assert compiled(text).symbols == {"k": "_Z1kPfy"}


@pytest.mark.parametrize(
    "more", ["", "#include <vector>\nint main() { k<<<1, 1>>>(); }", '#include "absent.h"']
)
def test_a_genuine_error_is_not_tried_again(use_compiler, nvcc_runs, more):
    use_compiler("")
    with pytest.raises(CompileError) as raised:
        compiled(line_directive("a.cu", 1) + "__global__ void k() { missing; }\n" + more)
    assert str(raised.value.position) == "a.cu:1:23"
    assert not nvcc_runs


@pytest.mark.parametrize("text", ["__global__ void k() { int a;", EMPTY_KERNEL + "struct S {}"])
def test_text_that_stops_short_says_so(use_compiler, text):
    use_compiler("nvrtc")
    with pytest.raises(CompileError, match="ends inside a definition"):
        compiled(text, probe=True)


def test_a_call_of_a_host_function_says_so(use_compiler):
    use_compiler("nvrtc")
    with pytest.raises(CompileError) as raised:
        compiled("int helper() { return 1; }\n__global__ void k(int *x) { *x = helper(); }")
    assert "helper is host code" in raised.value.hint


def test_nvcc_takes_what_nvrtc_cannot(use_compiler, nvcc_runs):
    text = "#include <ratio>\n__global__ void k(int *x) { *x = std::milli::den; }"
    use_compiler("nvrtc")
    with pytest.raises(CompileError) as raised:
        compiled(text)
    assert "SCHEMECU_COMPILER" in raised.value.hint
    use_compiler("")
    assert [compiled(text).compiled, compiled(text).compiled] == [True, False]
    assert len(nvcc_runs) == 1


def test_a_cached_kernel_starts_no_compiler(use_compiler, monkeypatch):
    use_compiler("nvrtc")
    image = compiled(EMPTY_KERNEL).image
    monkeypatch.delattr(nvrtc, "compile_text")
    assert compiled(EMPTY_KERNEL).image == image


def test_ctrl_c_stops_the_compiler_and_the_next_kernel_compiles(compiler):
    threading.Timer(0.4, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        compiled(ENDLESS)
    assert compiled(EMPTY_KERNEL).symbols == {"k": "_Z1kv"}


def test_nvcc_builds_a_program(use_compiler, odd_folder):
    use_compiler("nvcc")
    (odd_folder / "a.h").write_text("int main() { return STATUS; }")
    arguments = "a program", EMPTY_KERNEL + '#include "a.h"', "sm_90", ["-DSTATUS=3"], [], str(odd_folder)
    assert subprocess.run([nvcc.build_program(*arguments).path]).returncode == 3
    assert not nvcc.build_program(*arguments).compiled


def test_a_folder_of_the_users_is_not_taken_for_nvidias(use_compiler, tmp_path):
    use_compiler("nvrtc")
    folder = tmp_path / "nvidia" / "cuda_work"
    folder.mkdir(parents=True)
    (folder / "outer.h").write_text('#include "inner.h"')
    text = '#include "outer.h"\nstruct S { char bytes[SIZE]; };\n__global__ void k(S) {}'
    for size in (1, 2):
        (folder / "inner.h").write_text(f"#define SIZE {size}")
        assert compiled(text, folder=folder, probe=True).parameters["k"][0].size == size


@pytest.mark.parametrize("path", sorted(Path(CUDA_KERNELS).rglob("*.cu")), ids=lambda path: path.name)
def test_every_shipped_kernel_file_compiles_for_a_gpu(use_compiler, path):
    use_compiler("nvrtc")
    cubin = compiled(line_directive(str(path), 1) + path.read_text(), (), folder=path.parent)
    assert cubin.image.startswith(b"\x7fELF")


def test_a_worker_that_was_started_early_compiles(use_compiler):
    use_compiler("nvrtc")
    nvrtc._stop_idle_workers()
    nvrtc.start_early()
    [early] = nvrtc._idle
    assert compiled(EMPTY_KERNEL).compiled
    assert nvrtc._idle == [early]


def test_a_worker_that_retires_as_a_request_comes_is_replaced(use_compiler, monkeypatch):
    use_compiler("nvrtc")
    spare = nvrtc._Worker(toolkit.find_nvrtc(), 0.001)
    spare._child.wait()
    workers = [nvrtc._take_worker(), spare]
    monkeypatch.setattr(nvrtc, "_take_worker", workers.pop)
    assert compiled(EMPTY_KERNEL).compiled
    assert not workers


def test_cancelling_stops_the_compilers_of_other_threads(compiler):
    background, source = Background(), Source("the test", ENDLESS, ("k",))
    for number in range(40):
        background.start(number, lambda: compile_cubin(source).compiled)
    while not (children := list(process._awaited.values())):
        time.sleep(0.01)
    assert len(background._threads) <= len(os.sched_getaffinity(0))
    threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        background.finish(0)
    assert not background._threads
    assert all(child.poll() is not None for child in children)
    assert not background.finish(39)


def test_a_busy_worker_ends_with_a_process_that_is_terminated(use_compiler):
    use_compiler("nvrtc")
    program = f"""if True:
        import os, signal, threading
        from schemecu.toolchain import cuda, nvrtc, source
        cuda.compile_cubin(source.Source("first", {EMPTY_KERNEL!r}, ("k",)))
        print(nvrtc._idle[0]._child.pid, flush=True)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGTERM)).start()
        cuda.compile_cubin(source.Source("second", {ENDLESS!r}, ("k",)))"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert done.returncode == -signal.SIGTERM
    status, deadline = Path(f"/proc/{int(done.stdout)}/status"), time.monotonic() + 10
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        while "zombie" not in status.read_text():
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.mark.parametrize(
    "text",
    [
        "__global__ void k(cudaTextureObject_t t, float *x) { *x = tex1Dfetch<float>(t, 0); }",
        "#define JOINED(a, b) a##b\n__global__ void k(JOINED(cu, daError_t) *x) { *x = {}; }",
    ],
)
def test_textures_and_the_runtimes_types_are_declared(use_compiler, text):
    use_compiler("nvrtc")
    assert compiled(text).image.startswith(b"\x7fELF")
