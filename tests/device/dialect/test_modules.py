"""Variables, options, headers and limits."""

import numpy as np
import pytest

from schemecu.values.errors import SchemeError

VARIABLES = """
__constant__ int scale = 2;
static __device__ int calls;
__device__ __align__(16) float unused[3];
namespace outer { __device__ int offset[2] = {10, 20}; }
struct Pair { int a; __device__ int operator[](int) const { return a; } };
__device__ int twice(int x) { return 2 * x; }
__device__ int (*chosen)(int) = twice;
__global__ void k(int *out) { out[0] = scale * Pair{1}[0] + outer::offset[1]; out[1] = chosen(++calls); }
"""


def first_two(kernels):
    out = np.zeros(2, np.int32)
    kernels.k(1, 1, out)
    return out.tolist()


def test_variables_are_listed_and_reach_the_kernel(load):
    kernels = load(VARIABLES)
    variables = kernels.module.variables()
    sizes = {name: size for name, (_, size) in variables.items()}
    assert sizes == {"scale": 4, "calls": 4, "unused": 12, "outer::offset": 8, "chosen": 8}
    assert first_two(kernels) == [22, 2]
    device = kernels.device
    device.fill(variables["scale"][0], np.int32(5).tobytes(), 1, device.default_queue)
    device.fill(variables["outer::offset"][0], np.int32(300).tobytes(), 2, device.default_queue)
    assert first_two(kernels) == [305, 4]


def test_each_load_has_its_own_variables(load):
    first = load(VARIABLES)
    first_two(first)
    second = load(VARIABLES)
    assert not second.module.compiled
    assert (first_two(second), first_two(first)) == ([22, 2], [22, 4])


def test_a_variable_declared_through_a_macro(load):
    kernels = load("#define DEVICE __device__\nDEVICE int n;\n__global__ void k(int *out) { *out = n; }")
    device = kernels.device
    device.fill(kernels.module.variables()["n"][0], np.int32(7).tobytes(), 1, device.default_queue)
    assert first_two(kernels) == [7, 0]


def test_options(load):
    options = ["-DT=3", "-D", "F(x)=x+1", "--define-macro=GONE", "-UGONE", "-DNDEBUG", "-std=c++20"]
    options += ["--use_fast_math", "-lineinfo", "-maxrregcount=64", "--fmad=false"]
    text = """#include <assert.h>
    #ifndef GONE
    __global__ void k(int *out) { assert(!out); out[0] = F(T); out[1] = __cplusplus / 100; }
    #endif"""
    assert first_two(load(text, options=options)) == [4, 2020]


def test_an_unknown_option_is_refused(load):
    with pytest.raises(SchemeError, match="--no-such-option"):
        load("__global__ void k() {}", options=["--no-such-option"])


def test_standard_headers_follow_the_dialect(load):
    names = "cuda_runtime.h stdio.h stdlib.h string.h math.h assert.h cmath cstdint cuda/std/limits"
    text = "".join(f"#include <{name}>\n" for name in names.split())
    text += """using namespace std;
    __global__ void k(int *out) {
        assert(out);
        out[0] = sqrt(16.f) + std::sqrt(9.) + abs(-2) + isnan(1.f) + pow(2.f, 2.f) + rsqrtf(0.24f);
        out[1] = cuda::std::numeric_limits<int16_t>::max();
    }"""
    assert first_two(load(text)) == [15, 32767]


def test_kernels_in_templates_and_unnamed_namespaces(load):
    text = """namespace {
    template <class T, int N> __global__ void k(T *out) {
        extern __shared__ T staged[];
        static __shared__ T extra;
        staged[threadIdx.x] = N, extra = 1;
        __syncthreads();
        out[threadIdx.x] = staged[1 - threadIdx.x] + extra;
    }}"""
    out = np.zeros(2, np.int32)
    load(text, "k<int, 4>").run("k<int, 4>", 1, 2, out, shared_bytes=8)
    assert out.tolist() == [5, 5]


def with_static_shared(name, nbytes):
    return f"""__global__ void {name}(int *out) {{
        __shared__ char bytes[{nbytes}];
        bytes[out[0]] = 1; __syncthreads(); out[0] = bytes[out[1]]; }}"""


def test_static_shared_memory_counts_for_each_kernel(load):
    functions = load(
        with_static_shared("a", 49152) + with_static_shared("b", 1024), "a", "b"
    ).module.functions
    assert functions["b"].max_shared_bytes - functions["a"].max_shared_bytes == 49152 - 1024


def test_too_much_static_shared_memory_is_refused(load):
    with pytest.raises(SchemeError, match="too much shared data"):
        load(with_static_shared("k", 49153))


def test_launch_bounds_limit_the_block(load):
    text = """#define MOST 64
    __global__ void __launch_bounds__(128, 2) a(int *out) { *out = 1; }
    __launch_bounds__(MOST) __global__ void bounded(int *out) { *out = 2; }
    __global__ void d(int *out) { *out = 3; }"""
    functions = load(text, "a", "bounded", "d").module.functions
    assert [functions[name].max_threads for name in ("a", "bounded", "d")] == [128, 64, 1024]


def test_a_const_variable_can_be_written(load):
    kernels = load(
        "__constant__ const int t[2] = {1, 2};\n__global__ void k(int *out) { out[1] = t[out[0]]; }"
    )
    address, _ = kernels.module.variables()["t"]
    kernels.device.fill(address, np.int32(9).tobytes(), 2, kernels.device.default_queue)
    stored = np.zeros(2, np.int32)
    kernels.device.download(memoryview(stored), address, kernels.device.default_queue)
    kernels.device.wait(kernels.device.default_queue)
    assert stored.tolist() == [9, 9]
