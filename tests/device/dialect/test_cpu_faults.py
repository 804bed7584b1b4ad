"""What only the CPU device does: it survives faults, checks accesses, and refuses what needs a GPU."""

import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from schemecu.device.protocol import KernelFault
from schemecu.settings import settings
from schemecu.toolchain.host import find_compiler
from schemecu.values.errors import SchemeError

pytestmark = pytest.mark.cpu

FAULTS = """__device__ int deep(int n) { volatile int a[64]; a[0] = n; return n ? deep(n - 1) + a[0] : 0; }
__global__ void k(int *out, int *null, int which, int barrier) {
    if (barrier) __syncthreads();
    if (blockIdx.x != 5 || threadIdx.x != 3) return;
    if (which == 1) *null = 1;
    if (which == 2) out[-(1 << 30)] = 1;
    if (which == 3) assert(out[0] == 99);
    if (which == 4) out[1] = which / out[0];
    if (which == 5) out[1] = deep(1 << 30);
    if (which == 6) __trap();
    if (which == 7) { void *volatile p = malloc(4000); free(p); free(p); out[1] = 1; }
    if (which == 8) __builtin_abort();
    out[0] = 42;
}"""


@pytest.mark.parametrize("barrier", [0, 1])
@pytest.mark.parametrize(
    ("which", "words"),
    [
        (1, "null pointer at test.cu:5"),
        (2, "illegal memory access at address 0x.* at test.cu:6"),
        (3, r"assertion `out\[0\] == 99` failed at test.cu:7"),
        (4, "division by zero.* at test.cu:8"),
        (5, "stack overflow at test.cu:1"),
        (6, "trap at test.cu:10"),
        (7, "free already at test.cu:11"),
        (8, "abort, or an exception"),
    ],
)
def test_a_fault_says_where_and_leaves_the_device_usable(load, which, words, barrier):
    kernels, out = load(FAULTS), np.zeros(2, np.int32)
    with pytest.raises(KernelFault, match=rf"^k: .*{words}, in block \(5, 0, 0\), thread \(3, 0, 0\)"):
        kernels.k(64, 32, out, None, which, barrier)
    kernels.k(64, 32, out, None, 0, barrier)
    assert out[0] == 42


def test_a_fault_stops_the_blocks_that_wait_for_it(load):
    text = """__global__ void k(volatile int *flag) {
        for (long long start = clock64(); clock64() < start + 5000000;) continue;
        assert(blockIdx.x != 0);
        while (!*flag) continue; }"""
    with pytest.raises(KernelFault, match="assertion"):
        load(text).k(8, 1, np.zeros(1, np.int32))


def test_deadlock_is_an_error(load):
    text = "__global__ void k() {\n if (threadIdx.x < 16) __syncwarp();\n __syncthreads(); }"
    with pytest.raises(KernelFault, match=r"deadlock .* mask 0xffffffff at test\.cu:2"):
        load(text).k(1, 64)


CARELESS = """__global__ void k(int *v, int which, int i) {
    __shared__ int fixed[8];
    extern __shared__ int dynamic[];
    int local[4] = {};
    if (which == 5) v[0] = v[i];
    if (which == 6) v[i] = 1;
    if (which == 7) atomicAdd(v + i, 1);
    if (which == 8) fixed[i] = 1;
    if (which == 9) v[0] = dynamic[i];
    if (which == 10) v[0] = local[i];
    if (which == 11) v[0] = reinterpret_cast<int2 *>(v + i)->y;
    if (which == 12) memset(v, 0, 4 * i);
    if (which == 13) __syncwarp(i);
}"""


@pytest.mark.parametrize(
    ("line", "good", "bad", "words"),
    [
        (5, 4, 5, r"read of 4 bytes past the end of a vector \(byte 20 of 20\)"),
        (5, 0, -1, "read of 4 bytes before the start"),
        (6, 4, 100000, "write of 4 bytes past the end"),
        (7, 4, 5, "write of 4 bytes past the end"),
        (8, 7, 8, r"index 8 is out of range .*\[8\]"),
        (9, 2, 3, "read at byte 12 of dynamic shared memory"),
        (10, 3, -1, "index -1 is out of range"),
        (11, 2, 1, "misaligned"),
        (12, 5, 6, "write of 24 bytes"),
        (13, 1, 2, "leaves out the calling lane"),
    ],
)
def test_careful_runs_find_the_line(load, monkeypatch, line, good, bad, words):
    monkeypatch.setattr(settings, "check", True)
    kernels, values = load(CARELESS), np.zeros(5, np.int32)
    kernels.k(1, 1, values, line, good, shared_bytes=12)
    with pytest.raises(KernelFault, match=rf"{words}.* at test\.cu:{line},"):
        kernels.k(1, 1, values, line, bad, shared_bytes=12)


CASTS = """__global__ void k(int *out, float *x) {
    out[0] = x[0], out[1] = unsigned(-x[0]), out[2] = x[1];
}"""


def test_a_cast_that_does_not_fit_saturates_or_is_reported(load, monkeypatch):
    monkeypatch.setattr(settings, "check", True)
    out, x = np.ones(3, np.int32), np.array([1e20, np.nan], np.float32)
    if "clang" in find_compiler("c++").version:
        load(CASTS).k(1, 1, out, x)
        assert out.tolist() == [2**31 - 1, 0, 0]
    else:
        with pytest.raises(KernelFault, match=r"does not fit in 'int', .* at test\.cu:2,"):
            load(CASTS).k(1, 1, out, x)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ('asm volatile("mov.u32 %0, %%laneid;" : "=r"(*out));', "inline PTX"),
        ('asm("ex2.approx.f32 %0, %0;" : "+f"(*(float *)out));', "inline PTX"),
        ("*out = tex2D<int>(cudaTextureObject_t(), 0.f, 0.f);", r"textures \(tex2D\)"),
        ("k<<<1, 1>>>(out);", "launches from CUDA code"),
        ("cudaDeviceSynchronize();", "cudaDeviceSynchronize"),
        ("cooperative_groups::this_grid().sync();", "grid-wide barriers"),
        ("*out = __vimax3_s32(1, 2, 3);", "__vimax3_s32"),
        ("#include <cub/cub.cuh>", "<cub/cub.cuh>"),
    ],
)
def test_what_needs_a_gpu_is_refused_by_name(load, statement, words):
    with pytest.raises(SchemeError, match=f"the CPU device cannot run .*{words}") as caught:
        load(f"#include <cooperative_groups.h>\n__global__ void k(int *out) {{\n{statement}\n}}")
    assert (caught.value.position.file, caught.value.position.line) == ("test.cu", 3)


def test_other_kernels_of_such_a_file_still_run(load):
    text = '__global__ void ptx() { asm("exit;"); }\n__global__ void k(int *out) { *out = 1; }'
    out = np.zeros(1, np.int32)
    load(text).k(1, 1, out)
    assert out[0] == 1


def test_a_module_refuses_only_the_kernels_that_need_a_gpu(scheme):
    scheme("""(define unit (cuda-module "__global__ void ptx() { asm(\\"exit;\\"); }
                                         __global__ void k(int *out) { *out = 1; }"))
              (define out (s32vector 0))""")
    assert scheme('((cuda-function unit "k") <<< (1) (1) >>> out) out') == "#s32(1)"
    with pytest.raises(SchemeError, match="cannot run inline PTX"):
        scheme('(cuda-function unit "ptx")')


def test_an_undefined_function_is_named(load):
    with pytest.raises(SchemeError, match=r"absent\(int\) is used but never defined"):
        load("__device__ int absent(int);\n__global__ void k(int *out) { *out = absent(1); }")


def test_a_missing_compiler_says_how_to_get_one(load, monkeypatch):
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SchemeError, match=r"no C\+\+ compiler") as caught:
        load("__global__ void k() {}")
    assert "install" in caught.value.hint


ENDLESS = """
import ctypes, faulthandler, signal, struct, threading, time
from schemecu.device.cpu.device import CpuDevice
from schemecu.toolchain.source import Source

def handlers():
    actions = [ctypes.create_string_buffer(256) for _ in range(32)]
    query = ctypes.CDLL(None).sigaction
    return [query(number, None, action) or action.raw[:8] for number, action in enumerate(actions)]

def announce():
    while not started[0]:
        time.sleep(0.001)
    print("running", flush=True)

faulthandler.enable()
before, device = handlers(), CpuDevice()
text = '''__global__ void k(volatile char *n, int endless) {
    if (endless && blockIdx.x + threadIdx.x == 0) printf("so far ");
    if (!endless || blockIdx.x == 0) *n += 1;
    while (endless) __syncwarp();
}'''
launch = device.load(Source("k", text, ("k",))).functions["k"].launch
started, address = device.allocate_mapped(1)
threading.Thread(target=announce).start()
try:
    launch((8, 1, 1), (3, 1, 1), struct.pack("Pi", address, 1), 0, None)
except KeyboardInterrupt:
    started[0] = 0
    launch((1, 1, 1), (7, 1, 1), struct.pack("Pi", address, 0), 0, None)
    print(started[0], handlers() == before)
"""


def test_ctrl_c_stops_an_endless_kernel_and_handlers_are_put_back(monkeypatch):
    monkeypatch.setenv("SCHEMECU_NUM_THREADS", "3")
    with subprocess.Popen([sys.executable, "-c", ENDLESS], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            time.sleep(0.05)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=20)[0] == "so far 7 True\n"
        finally:
            child.kill()
