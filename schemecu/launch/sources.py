"""A kernel whose body is a `__global__` function in a file."""

from __future__ import annotations

import os

from schemecu.device import current
from schemecu.launch.launcher import launcher
from schemecu.launch.signature import Launcher, Parameter
from schemecu.scheme.reader import load_text
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.toolchain.source import CParameter, Source, located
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


class FileBody:
    def __init__(self, kernel: str, file: str, entry: str, position: Position) -> None:
        self._kernel = kernel
        self._file = file
        self._entry = entry
        self._position = position
        self._folder = folder_of(position)
        self._source = ""

    def bind(
        self,
        name: str,
        parameters: tuple[Parameter, ...],
        prelude: str,
        options: tuple[str, ...],
        checked: bool,
    ) -> Launcher:
        path = find_file(name, self._file, self._position)
        self._source = prelude + located(load_text(path), None, path)
        options = (*options, f"-I{os.path.dirname(path)}")
        source = Source(f"kernel {name}", self._source, (self._entry,), options, self._folder, probe=True)
        function = current.runtime().load(source).functions[self._entry]
        real = function.parameters or ()
        if len(real) != len(parameters) or not all(map(_agree, parameters, real)):
            raise SchemeError(f"{name}: the declaration disagrees with {self._entry} in {self._file}")
        function.name = name
        return launcher(function, parameters)

    def source(self) -> str:
        return self._source


def _agree(declared: Parameter, real: CParameter) -> bool:
    return declared.type is real.scalar and declared.is_vector == (real.kind != "value")
