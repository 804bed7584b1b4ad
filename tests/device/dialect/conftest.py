"""Kernels are run through the Device protocol alone, so a GPU is held to the same expectations."""

import struct
from pathlib import Path

import numpy as np
import pytest

from schemecu.device import current
from schemecu.toolchain.source import Source, line_directive

HERE = Path(__file__).parent


class Kernels:
    """`kernels.name(grid, block, ARGUMENT...)` launches. Arrays are copied in and out; the rest are ints."""

    def __init__(self, text, entries, options=(), file="test.cu"):
        self.device = current.runtime().device
        source = Source(file, line_directive(file, 1) + text, tuple(entries), tuple(options), str(HERE))
        self.module = self.device.load(source)

    def __getattr__(self, entry):
        return lambda *arguments, **keywords: self.run(entry, *arguments, **keywords)

    def run(self, entry, grid, block, *arguments, shared_bytes=0):
        device, queue = self.device, self.device.default_queue
        arrays = [each for each in arguments if isinstance(each, np.ndarray)]
        addresses = {id(array): device.allocate(array.nbytes + 512) for array in arrays}
        try:
            for array in arrays:
                device.upload(addresses[id(array)] + 256, memoryview(array).cast("B"), queue)
                device.guard(addresses[id(array)] + 256, array.nbytes)
            layout = "".join("i" if isinstance(each, int) else "P" for each in arguments)
            values = [addresses[id(each)] + 256 if id(each) in addresses else each or 0 for each in arguments]
            launch = self.module.functions[entry].launch
            launch(_dim3(grid), _dim3(block), struct.pack(layout, *values), shared_bytes, queue)
            for array in arrays:
                device.download(memoryview(array).cast("B"), addresses[id(array)] + 256, queue)
            device.wait(queue)
        finally:
            for address in addresses.values():
                device.free(address)


def _dim3(size):
    return (size, 1, 1) if isinstance(size, int) else (*size, 1, 1)[:3]


@pytest.fixture(scope="session")
def load():
    """`load(text, ENTRY...)`; the entry is `k` unless others are given."""
    return lambda text, *entries, options=(): Kernels(text, entries or ["k"], options)


@pytest.fixture(scope="session")
def load_file():
    """Loads a file of this folder, with every `KERNEL name(` in it as an entry."""
    import re

    def load(name):
        text = (HERE / name).read_text()
        entries = re.findall(r"^KERNEL (\w+)\(", text, re.MULTILINE)
        return Kernels(text, entries, [f"-I{HERE}"], name)

    return load
