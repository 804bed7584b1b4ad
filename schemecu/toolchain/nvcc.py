"""Compiling with nvcc: cubins, shared libraries and programs.

nvcc splits its options at commas and runs its own steps through a shell. So no text of the user's goes
on its command line: folders are reached through links with plain names, macros are defined in the
text, and the host's compiler does the linking.
"""

from __future__ import annotations

import importlib.util
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from schemecu.toolchain import cache, diagnostics, headers, host, miscompiles, process, toolkit
from schemecu.toolchain.host import Built
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.toolchain.source import Source
from schemecu.values.errors import SchemeError

_PLAIN_OPTION = re.compile(r"[\w.,:=+/@%-]*", re.ASCII)
_LINKED_PATH = re.compile(r"(?:\.\./)+(?:work/\.\./)?folder-(\d+)(?=/)")
_UNIT = "../schemecu-unit.cu"
_PRODUCT = "../product"
_LISTING = ("-MD", "-MF", "../unit.d")
# What `nvcc --dryrun` lists: the folders of its tools, and then its steps.
_TOOL_PATH = re.compile(r"^#\$ (PATH|LD_LIBRARY_PATH)=(.*)", re.MULTILINE)
_STEP = re.compile(r"^#\$ (?!\w+=)(.*)", re.MULTILINE)


def identity() -> tuple[object, ...]:
    return toolkit.nvcc_identity(), host.find_compiler("c++").identity


def describe() -> tuple[str, list[int]]:
    """nvcc's version, and the compute capabilities that it compiles for."""
    nvcc = toolkit.find_nvcc()
    return toolkit.release_of(nvcc), list(map(int, re.findall(r"sm_(\d+)", nvcc.ask("--list-gpu-code"))))


class _Run:
    """One run of nvcc in a scratch folder, from a working folder just below it."""

    def __init__(self, name: str, text: str, options: Sequence[str], folder: str | None, scratch: str):
        self.name = name
        self.text = text
        self.scratch = scratch
        self.folders: list[str] = []
        self.arguments = ["-w", "--keep", "--keep-dir=../kept"]
        directives, options = headers.as_directives(options)
        for option in options:
            self._add(option)
        if folder:
            self.arguments.append(f"-Xcompiler=-iquote{self._link(folder)}")
        self.arguments.append(f"-Xcompiler=-idirafter{self._link(CUDA_KERNELS)}")
        os.mkdir(os.path.join(scratch, "work"))
        os.mkdir(os.path.join(scratch, "kept"))
        process.write_text(os.path.join(scratch, "schemecu-unit.cu"), f"{directives}#line 1\n{text}")

    def _link(self, folder: str) -> str:
        name = f"folder-{len(self.folders)}"
        os.symlink(folder, os.path.join(self.scratch, name))
        self.folders.append(folder)
        return f"../{name}"

    def _add(self, option: str) -> None:
        if folders := headers.include_folders([option]):
            self.arguments.append(f"-I{self._link(folders[0])}")
        elif _PLAIN_OPTION.fullmatch(option):
            self.arguments.append(option)
        else:
            raise SchemeError(
                f"cannot compile {self.name}: nvcc cannot be given the option {option!r}",
                kind="compile",
                hint="give each option a string of its own",
            )

    def _unlinked(self, text: str) -> str:
        return _LINKED_PATH.sub(lambda match: self.folders[int(match[1])], text)

    def execute(self, command: Sequence[str], environment: Mapping[str, str] | None = None) -> str:
        """Runs a command that makes the product or follows it, and gives its output."""
        # nvcc hands TMPDIR to a shell too, so it gets a plain, relative one.
        environment = {"TMPDIR": "..", **(environment or {})}
        finished = process.run(command, os.path.join(self.scratch, "work"), environment)
        if finished.status != 0 or not os.path.exists(os.path.join(self.scratch, "product")):
            raise diagnostics.compile_error(self.name, self._unlinked(finished.output), self.text)
        return finished.output

    def mend_ptx(self, cubins: str) -> list[str]:
        """Rewrites the PTX files that ptxas may have miscompiled, and gives their paths.

        `cubins` is a pattern for the files that ptxas made.
        """
        images = [cubin.read_bytes() for cubin in Path(self.scratch).glob(cubins)]
        rewritten = []
        for ptx in Path(self.scratch).glob("kept/*.ptx"):
            text = headers.read_text(str(ptx))
            if mended := next(filter(None, (miscompiles.mended(text, image) for image in images)), None):
                process.write_text(str(ptx), mended)
                rewritten.append(f"../kept/{ptx.name}")
        return rewritten

    def repeat_from_ptx(self, command: Sequence[str]) -> None:
        """nvcc cannot be resumed, so this takes its last steps as nvcc does: through a shell."""
        listing = self.execute([*command, "--dryrun"])
        steps = _STEP.findall(listing)
        packing = next(index for index, step in enumerate(steps) if step.startswith("fatbinary "))
        steps = [*(step for step in steps if step.startswith("ptxas ")), *steps[packing:]]
        self.execute(["sh", "-ec", "\n".join(steps)], dict(_TOOL_PATH.findall(listing)))

    def finish(self, command: Sequence[str], inputs: cache.Inputs, linked: Sequence[str] = ()) -> str:
        output = self.execute(command)
        listed = headers.read_dependency_file(os.path.join(self.scratch, "unit.d"))
        options = [*(f"-I{folder}" for folder in self.folders), *linked]
        host.record_inputs(inputs, self.text, [self._unlinked(path) for path in listed], options)
        return output


def _has_pycuda() -> bool:
    return importlib.util.find_spec("pycuda") is not None


def compile_text(source: Source, text: str, inputs: cache.Inputs) -> bytes:
    """The cubin for `text`. The source's options are anchored."""
    nvcc = toolkit.find_nvcc().command
    with process.scratch_folder() as scratch:
        # Kernels may call constexpr functions, as they may with NVRTC and on the CPU device.
        options = ["--expt-relaxed-constexpr", *source.options]
        run = _Run(source.name, text, options, source.folder, scratch)
        arguments = [*run.arguments, *_LISTING, _UNIT]
        if _has_pycuda():
            worker = os.path.join(os.path.dirname(__file__), "pycuda_worker.py")
            command = [sys.executable, "-P", "-W", "ignore", worker, *nvcc, *arguments, _PRODUCT]
        else:
            command = [*nvcc, "--cubin", *arguments, "-o", _PRODUCT]
        run.finish(command, inputs)
        for ptx in run.mend_ptx("product"):
            run.execute([*nvcc, "--cubin", *run.arguments, ptx, "-o", _PRODUCT])
        with open(os.path.join(scratch, "product"), "rb") as file:
            return file.read()


def build_library(
    name: str,
    text: str,
    architecture: str,
    options: Sequence[str] = (),
    link: Sequence[str] = (),
    folder: str | None = None,
    review: Callable[[str], None] | None = None,
) -> Built:
    """A shared library of host and device code. The arguments are those of `build_program`."""
    options, link = ["-Xcompiler=-fPIC", *options], ["-shared", *link]
    return build_program(name, text, architecture, options, link, folder, ".so", review)


def build_program(
    name: str,
    text: str,
    architecture: str,
    options: Sequence[str] = (),
    link: Sequence[str] = (),
    folder: str | None = None,
    suffix: str = "",
    review: Callable[[str], None] | None = None,
) -> Built:
    """A program, from the cache if it is there. `options` are nvcc's, and `link` the host compiler's.

    Includes are looked up in `folder` and then in `cuda_kernels/`. The CUDA runtime is linked in, and
    the toolkit's other libraries are found by name, as in "-lcublas". `review` is given the warnings.
    """
    folder = folder and os.path.abspath(folder)
    options = headers.anchored([f"-arch={architecture}", "-O2", *options], folder)
    link = headers.anchored(link, folder)
    entry = cache.key("nvcc", cache.toolchain_stamp(), identity(), text, options, link, folder)
    if path := cache.load(entry):
        return Built(path, compiled=False)
    inputs = cache.Inputs()
    runtime = toolkit.runtime_folder()
    libraries = [f"-L{runtime}", "-Xlinker", f"-rpath={runtime}"] if runtime else []
    libraries += ["-lcudart_static", "-ldl", "-lrt", "-pthread"]
    with process.scratch_folder() as scratch:
        run = _Run(name, text, options, folder, scratch)
        if review:
            run.arguments.remove("-w")
        command = [*toolkit.find_nvcc().command, "-c", *run.arguments, _UNIT, "-o", _PRODUCT]
        output = run.finish([*command, *_LISTING], inputs, link)
        if review:
            review(output)
        if run.mend_ptx("kept/*.cubin"):
            run.repeat_from_ptx(command)
        linker = host.find_compiler("c++").command
        finished = process.run([*linker, "product", "-o", "linked", *link, *libraries], scratch)
        if finished.status != 0:
            raise diagnostics.compile_error(name, finished.output)
        return host.keep_product(entry, os.path.join(scratch, "linked"), suffix, inputs)
