"""Other libraries' arrays keep their shape, and views of one memory agree."""

import numpy as np
import pytest

import schemecu
from schemecu.device import current
from schemecu.interop.boundary import inside_scheme
from schemecu.values.scalars import F32

MATRIX = np.arange(6.0).reshape(2, 3)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(list (array-shape m) (array-rank m) (array-size m) (array-ref m 1 0))", [[2, 3], 2, 6, 3]),
        ("(array->list m)", MATRIX.tolist()),
        ("(array->list (array-transpose (vector->array m)))", MATRIX.T.tolist()),
        ("(array->list (array-fold + 0.0 m))", [3, 12]),
        ("(list (f64vector-length m) (f64vector-ref m 4) (array-shape (f64vector-copy m)))", [6, 4, [6]]),
        ("(array->list (array-generate 2 (lambda (i) (+ (array-ref m i 2) (vector-ref m 4)))))", [6, 9]),
        ("(array->list (array-generate 2 (lambda (i) (array-sum (array-row m i)))))", [3, 12]),
        ("(array->list (array-generate 2 (lambda (i) (array-filter odd? (array-row m i)))))", [[1], [3, 5]]),
    ],
)
def test_an_ndarray_keeps_its_shape(s, text, value):
    s["m"] = MATRIX.copy()
    assert s.eval(text) == value


def test_a_loop_follows_the_shape_of_what_it_captures(s):
    last_extent = s.eval("""
      (lambda (m)
        (let ((v (s64vector 0)))
          (parallel-for ((i 0 1)) (vector-set! v i (list-ref (array-shape m) (- (array-rank m) 1))))
          (s64vector-ref v 0)))""")
    assert [last_extent(np.zeros(shape)) for shape in (6, (2, 3), (3, 2), (1, 1, 6), 5)] == [6, 3, 2, 6, 5]


def test_a_saved_ndarray_keeps_its_shape(s, tmp_path):
    s.eval("(import (schemecu io)) save-npy")(str(tmp_path / "m.npy"), MATRIX.copy())
    assert np.load(tmp_path / "m.npy").tolist() == MATRIX.tolist()


@pytest.fixture(params=["host", "device", pytest.param("torch", marks=pytest.mark.gpu)])
def views(s, request):
    """Defines `whole`, which holds 0 to 4, and `low`, `high` and `last`, which are parts of it."""
    parts = {"low": slice(0, 4), "high": slice(1, 5), "last": slice(4, 5)}
    if request.param == "device":
        whole = s["whole"] = s.eval("(f32vector 0 1 2 3 4)")
        with inside_scheme():
            sharing = current.runtime().sharing
            loan = sharing.lend(whole.value)
            for name, part in parts.items():
                vector = sharing.borrow(F32, part.stop - part.start, loan.address + 4 * part.start, loan)
                s[name] = schemecu.Buffer(vector)
    else:
        is_numpy = request.param == "host"
        whole = np.arange(5, dtype="f4") if is_numpy else pytest.importorskip("torch").arange(5.0).cuda()
        for name, part in {"whole": slice(None), **parts}.items():
            s[name] = whole[part]
    s.eval("""(define-cuda-kernel (add! (x (in f32 n)) (y (inout f32 n))) (threads n)
                "if (threadIdx.x < n) y[threadIdx.x] += x[threadIdx.x];")""")
    return s


@pytest.mark.parametrize(
    "text",
    ["(add! low high)", "(parallel-for ((i 0 4)) (atomic-add! low i 1.0) (atomic-add! high i 1.0))"],
)
def test_writing_one_of_two_overlapping_views_is_refused(views, text):
    views.eval("(scale! 1.0 low) (scale! 1.0 high)")
    with pytest.raises(schemecu.SchemeError, match="views that overlap"):
        views.eval(text)
    assert views.eval("(f32vector->list whole)") == [0, 1, 2, 3, 4]


def test_views_may_be_read_together_and_disjoint_ones_written(views):
    text = """
      (define v (make-f32vector 4))
      (parallel-for ((i 0 4)) (vector-set! v i (+ (vector-ref low i) (vector-ref high i))))
      (parallel-for ((i 0 1)) (vector-set! last i (vector-ref low 2)))
      (map f32vector->list (list v whole))"""
    assert views.eval(text) == [[1, 3, 5, 7], [0, 1, 2, 3, 2]]


def test_views_see_each_others_writes(views):
    text = """
      (define seen (list (f32vector-ref high 0)))
      (f32vector-set! low 1 10.0)
      (set! seen (cons (f32vector-ref high 0) seen))
      (f32vector-set! high 1 20.0)
      (scale! 2.0 low)
      (f32vector-set! last 0 7.0)
      (scale! 2.0 high)
      (list seen (f32vector->list whole))"""
    assert views.eval(text) == [[10, 1], [0, 40, 80, 12, 14]]


def test_numpy_cannot_write_its_copy_of_a_vector_that_is_shared_on_the_device(s):
    vector = s.eval("(f32vector 1 2)")
    with inside_scheme():
        loan = current.runtime().sharing.lend(vector.value)
    assert (np.asarray(vector).flags.writeable, np.array(vector).flags.writeable) == (False, True)
    del loan
    np.asarray(vector)[0] = 5
    assert vector.tolist() == [5, 2]


@pytest.mark.parametrize(("first", "second"), [(4, 5), (5, 4)], ids=["its own", "an earlier one"])
def test_a_failure_leaves_numpy_memory_as_it_was(s, first, second):
    s["a"], s["b"] = a, b = np.full(4, 7), np.full(4, 8)
    s.eval("""
      (define (fill! first second)
        (let ((ones (make-s64vector 4)))
          (parallel-for ((i 0 first)) (s64vector-set! ones i 1))
          (parallel-for ((i 0 second))
            (s64vector-set! a i (s64vector-ref ones 0))
            (s64vector-set! b i 2))))""")
    seen = s.eval(
        f"(guard (e (#t (list (error-object-message e) (s64vector-ref b 0)))) (fill! {first} {second}))"
    )
    assert ("out of range" in seen[0], seen[1], a.tolist(), b.tolist()) == (True, 8, [7] * 4, [8] * 4)
    a[0] = 3
    assert s.eval("(s64vector-ref a 0)") == 3
    s.eval("(fill! 4 4)")
    assert (a.tolist(), b.tolist()) == ([1] * 4, [2] * 4)


def test_numpy_shares_a_mutable_array_and_a_view_of_one(s):
    whole = np.asarray(s.eval("(define m (make-mutable-array 'f32 '(2 3) 1)) m"))
    np.asarray(s.eval("(array-view m 1)"))[0, 2] = 5
    s.eval("(scale! 2.0 (array-view m 1))")
    assert whole.tolist() == [[1, 1, 1], [2, 2, 10]]
    assert s.eval("(array-view m 2 0 -1 1)").tolist() == [[1, 1], [10, 2]]
