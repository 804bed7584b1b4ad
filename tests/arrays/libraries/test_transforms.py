"""Fourier transforms, against NumPy."""

import numpy as np
import pytest

# Shapes and axes: prime and trivial lengths, leading and unordered axes, and more than one call takes.
CASES = [
    ((1,), [0]), ((2,), [0]), ((97,), [-1]), ((8192,), [0]), ((0, 4), [1]), ((5, 12), [1]),
    ((64, 64), [0, 1]), ((6, 5), [0]), ((6, 5), [1, 0]), ((1, 7), [0, 1]), ((3, 5, 4), [1, 2]),
    ((4, 5, 6), [0, 1, 2]), ((2, 3, 4, 5), [0, 1, 2, 3]),
]  # fmt: skip


def quoted(axes):
    return f"'({' '.join(map(str, axes))})"


@pytest.mark.parametrize(("dtype", "cases"), [("c8", CASES), ("c16", CASES[:7])])
def test_transforms(run, normal, assert_close, dtype, cases):
    for shape, axes in cases:
        a = normal(shape, dtype)
        assert_close(run(f"(array-fft a {quoted(axes)})", a=a), np.fft.fftn(a, axes=axes))
        assert_close(run(f"(array-ifft a {quoted(axes)})", a=a), np.fft.ifftn(a, axes=axes))
        half = np.fft.rfftn(a.real, axes=axes)
        assert_close(run(f"(array-rfft a {quoted(axes)})", a=a.real.copy()), half)
        # No real signal has this spectrum, and the operand must survive.
        spectrum, lengths = normal(half.shape, dtype), [shape[axis] for axis in axes]
        found, kept = run(f"(list (array-irfft a {quoted(axes)} n) a)", a=spectrum, n=lengths[-1])
        assert_close(found, np.fft.irfftn(spectrum, lengths, axes))
        np.testing.assert_array_equal(kept, spectrum)


@pytest.mark.parametrize("dtype", ["i4", "f2", "f4"])
def test_the_defaults_and_types_are_numpys(run, assert_close, dtype):
    a = np.arange(12).reshape(2, 6).astype(dtype)
    wide = a.astype("f8" if dtype == "i4" else "f4")
    assert_close(run("(array-fft a)", a=a), np.fft.fft(wide))
    assert_close(run("(array-irfft (array-rfft a))", a=a), wide)


def test_a_nan_spreads_along_its_own_row(run):
    found = run("(array-fft a)", a=np.array([[1, np.nan, 2], [1, 2, 3]]))
    assert np.isnan(found).tolist() == [[True] * 3, [False] * 3]


def test_frequencies(run, assert_close):
    for n in (1, 4, 5):
        assert_close(run("(array-fft-frequencies n)", n=n), np.fft.fftfreq(n))
        assert_close(run("(array-fft-frequencies n 1/10)", n=n), np.fft.fftfreq(n, 0.1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(array-fft (f32vector 1) 1)", "there is no axis 1 in the shape (1)"),
        ("(array-fft (f32vector 1) '(0 -1))", "twice"),
        ("(array-ifft (f32vector))", "axis -1 of the shape (0) is empty"),
        ("(array-rfft (c64vector 1))", "expected real numbers, got c64"),
        ("(array-rfft (f32vector 1) '())", "at least one axis"),
        ("(array-irfft (c64vector 1))", "is no spectrum of length 0"),
        ("(array-irfft (c64vector 1 2) 0 4)", "is no spectrum of length 4"),
        (
            "(array-map (lambda (row) (array-fft row)) (ragged-array (f32vector 1)))",
            "array-fft cannot run inside",
        ),
    ],
)
def test_bad_operands_are_named(failure, text, message):
    assert message in failure(text).message
