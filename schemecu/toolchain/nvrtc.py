"""Compiling with NVRTC, which runs in a worker process for each thread that compiles at the same time."""

from __future__ import annotations

import atexit
import contextlib
import io
import marshal
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import Any, cast

from schemecu.settings import settings
from schemecu.toolchain import cache, diagnostics, headers, miscompiles, process, toolkit
from schemecu.toolchain.extras import how_to_install
from schemecu.toolchain.host import CompilerMissing
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.toolchain.source import Source
from schemecu.values.errors import SchemeError

STAND_INS = os.path.join(CUDA_KERNELS, "nvrtc")
# nvcc gives these to the host's compiler, so they mean nothing for device code.
_HOST_OPTION = re.compile(r"-O[0-3s]?$|-g$|-m64$|-W(all|extra)$|-[lL](?!ineinfo)|-Xcompiler=")
_RELAXED_CONSTEXPR = re.compile("--?expt-relaxed-constexpr$|--?(expt-)?extended-lambda$")
# Mended PTX has its table of lines already, and NVRTC must not add a second.
_LINE_TABLE_OPTIONS = ("-lineinfo", "--generate-line-info", "-G", "--device-debug")
_PTX_HEADER = re.compile(r"^\.(version|target|address_size) .*", re.MULTILINE)
_BLACKWELL_OR_LATER = re.compile(r"^-arch=sm_\d{3}$")
# A user's header might test for what `--minimal` leaves out, and so compile to something else.
_BEYOND_MINIMAL = re.compile(r'\b(cuda|CUDA|tex|surf)|#\s*(if|include(?! "(offload|skeletons|launcher)/))')
_CRASHED = "NVRTC crashed"
# A worker other than the first ends after so long without a request.
_SPARE_SECONDS = 30


class _Worker:
    """With `patience`, it ends after so many seconds without a request."""

    def __init__(self, library: str, patience: float) -> None:
        script = os.path.join(os.path.dirname(__file__), "nvrtc_worker.py")
        self.owner = os.getpid()
        self.library = library
        self.description: tuple[str, list[int]] | None = None
        try:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-S", script, library, str(patience)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
        except OSError as error:
            raise SchemeError(f"cannot start a process for NVRTC: {error.strerror}") from None
        _workers.add(self)

    @property
    def usable(self) -> bool:
        return self.owner == os.getpid() and self._child.poll() is None

    @property
    def has_retired(self) -> bool:
        return self._child.returncode == 0

    def exchange(self, request: Any = None) -> Any:
        """Sends a request, if there is one, and reads an answer; None if the worker died."""
        assert self._child.stdin and self._child.stdout
        try:
            with process.waiting_for(self._child):
                try:
                    if request is not None:
                        marshal.dump(request, self._child.stdin)
                        self._child.stdin.flush()
                    # The wait is outside `marshal.load`, which in Python 3.11.2 makes a Ctrl-C an EOFError.
                    cast(io.BufferedReader, self._child.stdout).peek(1)
                    return marshal.load(self._child.stdout)
                except (EOFError, OSError):
                    self.stop()
                    return None
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        _workers.discard(self)
        if self.owner == os.getpid():
            with contextlib.suppress(OSError), self._child:
                self._child.kill()


_workers: set[_Worker] = set()
_idle: list[_Worker] = []


@atexit.register
def _stop_idle_workers() -> None:
    """A busy one ends by itself when this process does."""
    while _idle:
        _idle.pop().stop()


def _take_worker() -> _Worker:
    library = toolkit.find_nvrtc()
    with contextlib.suppress(IndexError):
        while worker := _idle.pop():
            if worker.usable and worker.library == library:
                return worker
            worker.stop()
    return _Worker(library, _SPARE_SECONDS if _workers else 0)


@contextlib.contextmanager
def _running_worker() -> Iterator[_Worker]:
    """One that is this thread's alone for the time."""
    worker = _take_worker()
    worker.description = worker.description or worker.exchange()
    if worker.description is None:
        raise CompilerMissing(
            f"NVRTC cannot be loaded from {toolkit.find_nvrtc()}",
            hint=f"remove that copy, then {how_to_install('nvrtc')}",
        )
    try:
        yield worker
    finally:
        _idle.append(worker)


def start_early() -> None:
    """Lets a worker load NVRTC while the caller does something slow. A compilation reports any failure."""
    with contextlib.suppress(SchemeError):
        if settings.compiler != "nvcc":
            _idle.append(_take_worker())


def describe() -> tuple[str, list[int]]:
    """NVRTC's version, and the compute capabilities that it compiles for."""
    name = cache.key("nvrtc", cache.stamp(toolkit.find_nvrtc()))
    description: tuple[str, list[int]] | None = cache.load(name)
    if description is None:
        with _running_worker() as worker:
            description = worker.description
        assert description
        cache.store(name, description)
    return description


def identity() -> tuple[object, ...]:
    """For cache keys; known without loading NVRTC."""
    return cache.stamp(toolkit.find_nvrtc()), toolkit.include_folders()


def _translated(options: Sequence[str]) -> list[str]:
    """Anchored options, as nvcc takes them, in NVRTC's spelling. Include folders are left out."""
    result: list[str] = []
    words = iter(options)
    for word in words:
        if word in ("-Xcompiler", "--compiler-options"):
            next(words, None)
        elif word in ("-Xptxas", "--ptxas-options"):
            result.append(f"{word}={next(words, '')}")
        elif _RELAXED_CONSTEXPR.match(word):
            result.append("-default-device")
        elif not (_HOST_OPTION.match(word) or headers.include_folders([word])):
            if result and not word.startswith("-"):
                result[-1] += f"={word}"
            else:
                result.append(word)
    return list(dict.fromkeys(result))


def compile_text(source: Source, text: str, inputs: cache.Inputs) -> tuple[bytes, list[str]]:
    """The cubin for `text`, and the mangled names of the source's entries. The options are anchored."""
    search = [*headers.include_folders(source.options), STAND_INS, *toolkit.include_folders()]
    search += [*filter(None, [source.folder]), CUDA_KERNELS]
    implicit = os.path.join(STAND_INS, "implicit.h")
    directives, options = headers.as_directives(source.options)
    text = f"{directives}#line 1\n{text}"
    headers.scan(inputs, f"{headers.include_directive(implicit)}\n{text}", source.folder, search)
    options = ["-w", *_translated(options)]
    includes = [f"--pre-include={implicit}", *(f"-I{folder}" for folder in search)]
    try:
        ptx, image, symbols = _compile_minimal_first(source, text, [*options, *includes])
    except diagnostics.CompileError as error:
        older = [_BLACKWELL_OR_LATER.sub("-arch=sm_90", each) for each in options]
        if _CRASHED not in error.output or older == options:
            raise
        # NVRTC 13.5 crashes on some sound code for those GPUs alone, and they run sm_90's PTX too.
        ptx, _, symbols = _compile(source, text, [*older, *includes], source.entries)
        image = _assembled(source, ptx, options)
    if mended := miscompiles.mended(ptx, image):
        image = _assembled(source, mended, options)
    return image, symbols


def _compile_minimal_first(source: Source, text: str, options: Sequence[str]) -> tuple[str, bytes, list[str]]:
    """NVRTC is quicker without its declarations of textures and of the runtime API, which few kernels use."""
    if not _BEYOND_MINIMAL.search(text):
        try:
            return _compile(source, text, [*options, "--minimal"], source.entries)
        except diagnostics.CompileError as error:
            if _CRASHED in error.output:
                raise
    return _compile(source, text, options, source.entries)


def _assembled(source: Source, ptx: str, options: Sequence[str]) -> bytes:
    options = ["-Xptxas=-lineinfo" if each in _LINE_TABLE_OPTIONS else each for each in options]
    return _compile(source, _as_inline_assembly(ptx), options, ())[1]


def _compile(
    source: Source, text: str, options: Sequence[str], entries: Sequence[str]
) -> tuple[str, bytes, list[str]]:
    """The PTX, the cubin, and the entries' mangled names."""
    request = (
        os.fsencode(os.path.join(source.folder or CUDA_KERNELS, "schemecu-unit.cu")),
        text.replace("\0", " ").encode(errors="surrogateescape"),
        [os.fsencode(option) for option in options],
        [entry.encode() for entry in entries],
    )
    while True:
        with _running_worker() as worker:
            answer = worker.exchange(request)
        if answer or not worker.has_retired:
            break
    log, ptx, image, symbols = answer or (_CRASHED.encode(), b"", b"", [])
    if not image:
        raise diagnostics.compile_error(source.name, log.decode(errors="replace"), text)
    return ptx.decode(errors="surrogateescape"), image, [symbol.decode() for symbol in symbols]


def _as_inline_assembly(ptx: str) -> str:
    """CUDA-C that compiles to a PTX module, since NVRTC has an assembler but takes no PTX.

    It drops `asm` at file scope, so the module is put in an empty kernel, whose braces it closes and reopens.
    """
    module = _PTX_HEADER.sub("", ptx)
    assembly = f"ret; }}\n{module}\n.func schemecu_end() {{"
    return f'extern "C" __global__ void schemecu_start() {{ asm volatile(R"ptx({assembly})ptx"); }}'
