"""A kernel whose body is a `__global__` function in a file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace

from schemecu.device import current
from schemecu.device.protocol import Function, Module
from schemecu.device.streams import History
from schemecu.launch.c_signatures import check_declaration
from schemecu.launch.signature import Declaration
from schemecu.toolchain import cache, headers, host_code
from schemecu.toolchain.diagnostics import CompileError
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.toolchain.source import Source, located
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position


def folder_of(position: Position) -> str:
    """The folder of the Scheme file at a position; the working folder for text that has no file."""
    return os.getcwd() if position.file.startswith("<") else os.path.dirname(os.path.abspath(position.file))


def find_file(who: str, name: str, position: Position) -> str:
    folders = (folder_of(position), CUDA_KERNELS)
    for folder in folders:
        if os.path.isfile(path := os.path.join(folder, name)):
            return path
    raise SchemeError(
        f"{who}: cannot find {name}",
        kind="file",
        hint=f"it was looked for in {' and in '.join(folders)}",
        position=position,
    )


def existing_source(name: str, text: str, options: Sequence[str], folder: str) -> Source:
    """Forced includes become text, so that their host code is set aside with the rest."""
    options = headers.anchored(options, folder)
    forced = "".join(f"{headers.include_directive(path)}\n" for path in headers.forced_includes(options))
    others = tuple(each for each in options if not headers.forced_includes([each]))
    return Source(name, forced + text, (), others, folder, probe=True)


def file_source(name: str, path: str, options: Sequence[str], scheme_folder: str) -> Source:
    """Paths in the options start beside the Scheme file. Includes are sought beside `path` first."""
    try:
        text = located(headers.read_text(path), None, path)
    except OSError as error:
        raise SchemeError(f"cannot read {path}: {error.strerror}", kind="file") from None
    folder = os.path.dirname(path)
    options = headers.anchored([*options, *(["-I."] if folder != scheme_folder else [])], scheme_folder)
    return existing_source(name, text, options, folder)


def load_existing(source: Source, globals_history: History | None = None) -> Module:
    """Loads a source that may have host code in it. Only a GPU's compilers can be left to cope with that."""
    runtime = current.runtime()
    if runtime.device.kind != "cpu":
        return runtime.load(source, globals_history)
    try:
        return runtime.load(host_code.device_only(source), globals_history)
    except CompileError as error:
        host_code.strip_host_code(source, cache.Inputs()).explains(error)
        raise


class FileBody:
    def __init__(self, file: str, entry: str, position: Position) -> None:
        self._file = file
        self._entry = entry
        self._position = position
        self._folder = folder_of(position)
        self._source = ""

    def bind(self, declaration: Declaration) -> Function:
        name, parameters = declaration.name, declaration.parameters
        path = find_file(name, self._file, self._position)
        source = file_source(self._file, path, declaration.options, self._folder)
        self._source = declaration.prelude + source.text
        module = load_existing(replace(source, text=self._source, entries=(self._entry,)))
        function = module.functions[self._entry]
        check_declaration(name, parameters, self._entry, self._file, function.parameters or ())
        function.name = name
        return function

    def source(self) -> str:
        return self._source
