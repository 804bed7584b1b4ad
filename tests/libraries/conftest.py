from functools import cache

import numpy as np
import pytest


@pytest.fixture(scope="session")
def run():
    """Evaluates an expression whose free variables are given. Its values come back as a list, or alone."""
    from schemecu.arrays.array import Array
    from schemecu.arrays.ops import make
    from schemecu.interop.host_arrays import element_type_of, elements_of
    from schemecu.scheme.calls import call
    from schemecu.scheme.toplevel import TopLevel
    from schemecu.values.data import MultipleValues
    from schemecu.values.numeric_vectors import vector_from_bytes

    top = TopLevel()

    def to_scheme(value):
        if not isinstance(value, np.ndarray):
            return value
        return make.from_vector(vector_from_bytes(element_type_of(value.dtype), value.tobytes()), value.shape)

    def to_numpy(value):
        if isinstance(value, MultipleValues):
            return list(map(to_numpy, value.values))
        return elements_of(value).copy() if isinstance(value, Array) else value

    @cache
    def procedure(text, names):
        return top.evaluate(f"(lambda ({' '.join(names)}) {text})", "<test>")

    return lambda text, **given: to_numpy(
        call(procedure(text, tuple(given)), *map(to_scheme, given.values()))
    )


@pytest.fixture
def normal():
    """Seeded deviates of a shape and type."""
    random = np.random.default_rng(16)

    def draw(shape, dtype):
        imaginary = 1j * random.normal(size=shape) if np.dtype(dtype).kind == "c" else 0
        return (random.normal(size=shape) + imaginary).astype(dtype)

    return draw


@pytest.fixture
def assert_close():
    """In type and shape, and in value to a few digits short of the type's."""

    def check(found, wanted):
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
        scale = np.abs(wanted).max(initial=1)
        np.testing.assert_allclose(found, wanted, rtol=0, atol=1000 * np.finfo(wanted.dtype).eps * scale)

    return check
