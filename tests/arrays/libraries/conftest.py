import numpy as np
import pytest


@pytest.fixture
def normal(random):
    """Seeded deviates of a shape and type."""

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
