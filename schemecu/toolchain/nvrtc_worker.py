"""The process that NVRTC runs in: `python nvrtc_worker.py LIBRARY PATIENCE`.

It writes NVRTC's version and targets, then answers each request on its standard input until that is
closed, or until none has come for PATIENCE seconds, if that is not 0. A process can be killed at Ctrl-C,
which a call into NVRTC cannot. The first kernel waits for it to start, so it uses ctypes, which loads in a
tenth of the time that cuda-bindings takes.
"""

import _thread
import ctypes
import marshal
import os
import select
import sys

Answer = tuple[bytes, bytes, bytes, list[bytes | None]]

# glibc's M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD. With its defaults, a tenth of each compilation
# goes on giving pages back to the system and getting them again.
_MALLOC_SETTINGS = {-1: 128 << 20, -2: 16 << 20, -3: 32 << 20}
# A process's first compilation is slower, so a worker that has nothing to do for so long makes one up.
_WARM_UP_AFTER_SECONDS = 0.02
_WARM_UP = b"warm-up.cu", b"__global__ void k(int *x, int n) { while (n--) x[n] *= n; }", [b"-arch=sm_90"]


def _load(path: str) -> ctypes.CDLL:
    # NVRTC opens its built-ins by name alone, which finds nothing in a Python package's folder.
    folder = os.path.dirname(path)
    for name in os.listdir(folder):
        if name.startswith("libnvrtc-builtins.so."):
            ctypes.CDLL(os.path.join(folder, name))
    return ctypes.CDLL(path)


def _describe(nvrtc: ctypes.CDLL) -> tuple[str, list[int]]:
    major, minor, count = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    nvrtc.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    nvrtc.nvrtcGetNumSupportedArchs(ctypes.byref(count))
    capabilities = (ctypes.c_int * count.value)()
    nvrtc.nvrtcGetSupportedArchs(capabilities)
    return f"{major.value}.{minor.value}", list(capabilities)


def _fetch(nvrtc: ctypes.CDLL, program: ctypes.c_void_p, what: str) -> bytes:
    size = ctypes.c_size_t()
    nvrtc[f"nvrtcGet{what}Size"](program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    nvrtc[f"nvrtcGet{what}"](program, buffer)
    return buffer.raw


def _compile(
    nvrtc: ctypes.CDLL, file: bytes, text: bytes, options: list[bytes], entries: list[bytes]
) -> Answer:
    """The log, the PTX, the cubin and the entries' mangled names. A failure has an empty cubin."""
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, file, 0, None, None)
    for entry in entries:
        nvrtc.nvrtcAddNameExpression(program, entry)
    failed = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    log = _fetch(nvrtc, program, "ProgramLog").rstrip(b"\0")
    ptx, image, symbols = b"", b"", []
    if not failed:
        ptx, image = _fetch(nvrtc, program, "PTX").rstrip(b"\0"), _fetch(nvrtc, program, "CUBIN")
        for entry in entries:
            symbol = ctypes.c_char_p()
            nvrtc.nvrtcGetLoweredName(program, entry, ctypes.byref(symbol))
            symbols.append(symbol.value)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return log, ptx, image, symbols


def _end_with_parent() -> None:
    """However the parent ends, its end of the pipe is closed. NVRTC may be busy for ever by then."""
    watch = select.poll()
    watch.register(0, select.POLLHUP)
    watch.poll()
    os._exit(0)


def _has_request(seconds: float | None) -> bool:
    return bool(select.select([0], [], [], seconds)[0])


def main() -> None:
    _thread.start_new_thread(_end_with_parent, ())
    for setting in _MALLOC_SETTINGS.items():
        ctypes.CDLL(None).mallopt(*setting)
    # NVRTC would start the driver to reach its cache, and ours has been asked already.
    os.environ.setdefault("CUDA_CACHE_DISABLE", "1")
    # Whatever NVRTC prints must stay out of the answers.
    with open(os.dup(1), "wb") as answers:
        os.dup2(2, 1)
        nvrtc = _load(sys.argv[1])
        marshal.dump(_describe(nvrtc), answers)
        answers.flush()
        if len(os.sched_getaffinity(0)) > 1 and not _has_request(_WARM_UP_AFTER_SECONDS):
            _compile(nvrtc, *_WARM_UP, [])
        while _has_request(float(sys.argv[2]) or None):
            marshal.dump(_compile(nvrtc, *marshal.load(sys.stdin.buffer)), answers)
            answers.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
