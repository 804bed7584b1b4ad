from functools import cache

import numpy as np
import pytest

from tests.seeds import ASKED, seeds

# The skeletons that have been compiled for a GPU.
COMPILED_FOR_GPU = set()
RECORDS = """
(define-record-type line (make-line slope offset) line? (slope slope) (offset offset))
;; Composing maps x -> ax + b is associative, and not commutative.
(define (then f g)
  (make-line (modulo (* (slope f) (slope g)) 65521) (modulo (+ (* (offset f) (slope g)) (offset g)) 65521)))
(define (rows a) (car (array-shape a)))
(define (columns a) (cadr (array-shape a)))
"""


@pytest.fixture(scope="session")
def top_level():
    # Importing it reads the settings, which must wait until the options have been applied.
    from schemecu.scheme.toplevel import TopLevel

    top = TopLevel()
    top.evaluate(RECORDS, "<records>")
    return top


@pytest.fixture
def run(top_level):
    """Evaluates an expression whose free variables are given, with arrays to and from NumPy.

    Within a test one text is one procedure, so its kernels are compiled once for all sizes. The next test
    gets another, since it may plan for other limits.
    """
    from schemecu.arrays.array import Array
    from schemecu.arrays.ops import make
    from schemecu.interop.host_arrays import element_type_of, elements_of
    from schemecu.scheme.calls import call
    from schemecu.values.data import MultipleValues, Pair, from_list
    from schemecu.values.numeric_vectors import vector_from_bytes

    def to_scheme(value):
        if not isinstance(value, np.ndarray):
            return value
        return make.from_vector(vector_from_bytes(element_type_of(value.dtype), value.tobytes()), value.shape)

    def to_numpy(value):
        if isinstance(value, Pair):
            return [to_numpy(item) for item in from_list("test", value)]
        if isinstance(value, MultipleValues):
            return list(map(to_numpy, value.values))
        if not isinstance(value, Array):
            return value
        return np.array(elements_of(value))

    @cache
    def procedure(text, names):
        return top_level.evaluate(f"(lambda ({' '.join(names)}) {text})", "<test>")

    return lambda text, **given: to_numpy(
        call(procedure(text, tuple(given)), *map(to_scheme, given.values()))
    )


# How an expression is put in each place where it can stand. Over ragged rows, the row is its variable `a`.
CONTEXTS = {
    "host": "{}",
    "compiled": "(let ((f (array-compile (lambda () {})))) (f) (f) (f))",
    "inside": "(array-ref (array-generate 1 (lambda (i) {})) 0)",
    "rows": "(array-ref (array-map (lambda (a) {}) (ragged-array a a)) 1)",
}


@pytest.fixture
def agrees(run):
    """Asserts that an expression has NumPy's value, shape and type.

    It is tried on the host and in the context `also`. With SCHEMECU_TEST_SEEDS set, it is tried in all.
    """

    def check(text, expected, also=None, **given):
        expected = np.asarray(expected)
        tolerance = 2e-5 if expected.dtype in (np.float32, np.complex64) else 1e-12
        for context in CONTEXTS if ASKED else {"host", also or "host"}:
            if context == "rows" and "a" not in given:
                continue
            wrapped = f"(let ((x {CONTEXTS[context].format(text)})) (if (boolean? x) (if x 1 0) x))"
            found = run(wrapped, **given)
            assert np.shape(found) == expected.shape, (context, given)
            if isinstance(found, np.ndarray):
                assert found.dtype == expected.dtype, context
            if expected.dtype.kind in "fc":
                np.testing.assert_allclose(
                    found, expected, tolerance, tolerance, err_msg=f"{context} {given}"
                )
            else:
                assert np.array_equal(found, expected), (context, given)

    return check


@pytest.fixture
def samples(random):
    """Makes arrays of a type and rank, whose extents are at least `least`. Some floats are NaN."""

    def make(dtype, rank, least=0, nans=True):
        for nth in seeds(6):
            shape = random.integers(2, 6 if nth % 2 else 2 + 200 ** (1 / rank), rank)
            if nth % 6 == 5:
                shape[random.integers(rank)] = least
            array = random.integers(0 if np.dtype(dtype).kind == "u" else -9, 10, shape).astype(dtype)
            if array.dtype.kind == "c":
                array += 1j * random.integers(-9, 10, shape)
            if array.dtype.kind in "fc":
                array /= 4
                array[random.random(shape) < 0.1 * (nans and nth % 3 == 1)] = np.nan
            yield array

    return make


@pytest.fixture
def random():
    return np.random.default_rng(6)


@pytest.fixture
def launched(monkeypatch, loaded_skeletons):
    """The skeleton of each launch from now on, such as "fold_long"."""
    from schemecu.device import current
    from schemecu.device.runtime import NO_QUEUE

    runtime, names = current.runtime(), []
    launch = runtime.launch

    def note(call):
        names.append(loaded_skeletons[id(call.function)])
        launch(call)

    monkeypatch.setattr(runtime, "fast_queue", NO_QUEUE)
    monkeypatch.setattr(runtime, "_choose_path", lambda: None)
    monkeypatch.setattr(runtime, "launch", note)
    return names


@pytest.fixture
def tiled(monkeypatch):
    """Even a small contraction with a long inner axis runs in tiles."""
    monkeypatch.setattr("schemecu.arrays.kernels.folds._MOST_UNTILED", 0)


@pytest.fixture(autouse=True)
def compile_each_skeleton(monkeypatch, loaded_skeletons):
    """The first kernel of each skeleton must also compile for a GPU."""
    from schemecu.device.runtime import Runtime
    from schemecu.toolchain.cuda import compile_cubin

    load = Runtime.load

    def load_and_compile(runtime, source, *others):
        module = load(runtime, source, *others)
        names = {loaded_skeletons[id(function)] for function in module.functions.values()}
        if runtime.device.kind == "cpu" and not names <= COMPILED_FOR_GPU:
            assert set(compile_cubin(source).symbols) == set(source.entries)
            COMPILED_FOR_GPU.update(names)
        return module

    monkeypatch.setattr(Runtime, "load", load_and_compile)
