"""Kernels whose bodies are Scheme."""

import pytest

from schemecu.values.scalars import ELEMENT_TYPES


def test_thread_indices_along_every_axis(scheme):
    scheme("""
      (define-cuda-kernel (probe (out (result s32 18)))
        (grid 2 3 4) (block 5 6 7)
        (when (and (= (global-index) 8) (= (global-index 1) 16) (= (global-index 2) 22))
          (do ((axis 0 (+ axis 1))) ((= axis 3))
            (vector-set! out axis (thread-index axis))
            (vector-set! out (+ axis 3) (block-index axis))
            (vector-set! out (+ axis 6) (block-size axis))
            (vector-set! out (+ axis 9) (grid-size axis))
            (vector-set! out (+ axis 12) (global-size axis))
            (vector-set! out (+ axis 15) (global-index axis)))))""")
    assert scheme("(probe)") == "#s32(3 4 1 1 2 3 5 6 7 2 3 4 10 18 28 8 16 22)"


def test_a_shared_vector_of_captured_size(scheme, sources):
    scheme("""
      (define width 8)
      (define (scratch size) (shared-vector 's64 size))
      (define-cuda-kernel (block-sums (x (in s32 n)) (sums (result s64 (quotient n width))))
        (threads n) (block width)
        (let ((partial (scratch (+ width 1))) (thread (thread-index)))
          (vector-set! partial thread (vector-ref x (global-index)))
          (do ((half (quotient width 2) (quotient half 2))) ((= half 0))
            (sync-threads)
            (when (< thread half)
              (vector-set! partial thread
                           (+ (vector-ref partial thread) (vector-ref partial (+ thread half))))))
          (when (= thread 0)
            (vector-set! sums (block-index) (vector-ref partial 0)))))
      (define x (make-s32vector 32 3))""")
    assert scheme("(block-sums x)") == "#s64(24 24 24 24)"
    assert scheme("(set! width 16) (block-sums x)") == "#s64(48 48)"
    assert scheme("(set! width 8) (block-sums x)") == "#s64(24 24 24 24)"
    assert len(sources) == 2


def test_warp_operations(scheme):
    scheme("""
      (define-record-type point (make-point x y) point? (x x) (y y))
      (define-cuda-kernel (probe (out (result f64 6)))
        (grid 1) (block 32)
        (let* ((lane (thread-index))
               (from (warp-shuffle (* lane (expt 2 40)) 3))
               (down (warp-shuffle-down (->f32 lane) 2))
               (up (warp-shuffle-up lane 4))
               (across (warp-shuffle-xor (make-point (odd? lane) (* 0.5 lane)) 1))
               (votes (warp-ballot (> lane 29))))
          (when (= lane 10)
            (vector-set! out 0 (quotient from (expt 2 40)))
            (vector-set! out 1 down)
            (vector-set! out 2 up)
            (vector-set! out 3 (if (x across) 1 0))
            (vector-set! out 4 (y across))
            (vector-set! out 5 votes))))""")
    assert scheme("(probe)") == f"#f64(3.0 12.0 6.0 1.0 5.5 {3 << 30}.0)"


def test_atomics_on_every_element_type(scheme):
    tags = [each.tag for each in ELEMENT_TYPES if each.kind != "complex"]
    scheme(f"""
      (define (hammer! v i)
        (atomic-add! v 0 2)
        (atomic-add! v 0 -1)
        (atomic-min! v 1 (+ i 3))
        (atomic-max! v 2 i)
        (atomic-add! v 4 (atomic-exchange! v 3 0))
        (when (= (atomic-compare-and-swap! v 5 0 9) 0)
          (atomic-add! v 6 1)))
      (define-cuda-kernel (hammer-all! {" ".join(f"({tag}s (inout {tag}))" for tag in tags)})
        (grid 2) (block 30)
        (begin {" ".join(f"(hammer! {tag}s (global-index))" for tag in tags)}))
      (define vectors (list {" ".join(f"({tag}vector 0 99 0 7 0 0 0)" for tag in tags)}))
      (apply hammer-all! vectors)""")
    for place, tag in enumerate(tags):
        assert scheme(f"(map exact ({tag}vector->list (list-ref vectors {place})))") == "(60 3 59 0 7 9 1)"


def test_one_vector_passed_twice_and_captured(scheme):
    scheme("""
      (define shared (s32vector 1))
      (define-cuda-kernel (bump! (from (in s32)) (to (inout s32)))
        (grid 1) (block 1)
        (begin (vector-set! to 0 (+ (vector-ref from 0) 1))
               (vector-set! shared 0 (* (vector-ref shared 0) 10))
               (vector-set! to 0 (+ (vector-ref to 0) (vector-ref from 0)))))""")
    assert (
        scheme("(let ((to (s32vector 0))) (bump! (s32vector 5) to) (list to shared))")
        == "(#s32(11) #s32(10))"
    )
    assert scheme("(bump! shared shared) shared") == "#s32(220)"


def test_names_that_c_reserves(scheme):
    scheme("""
      (define-cuda-kernel (main (int s32) (status bool) (sqrtf f32) (out (result f64 1)))
        (threads 1)
        (let* ((NAN (+ int 1)) (a-b (* NAN 2)) (a_b (+ a-b 1)) (|2| (sqrt sqrtf)) (λ (+ a-b a_b |2|)))
          (when (and status (= (global-index) 0))
            (vector-set! out 0 λ))))""")
    assert scheme("(main 1 #t 4)") == "#f64(11.0)"


STENCIL = """
(define-cuda-kernel (smooth (w s64) (h s64) (in (in f32 (* w h))) (out (result f32 (* w h))))
  (threads w h) CLAUSE
  (let* ((x (global-index 0)) (y (global-index 1)) (i (+ (* y w) x)))
    (when (and (< x w) (< y h))
      (vector-set! out i (* 0.5 (+ (if (= x 0) 0.0 (vector-ref in (- i 1)))
                                   (if (< (+ y 1) h) (vector-ref in (+ i w)) 0.0)))))))
"""


def test_the_fast_variant_has_no_checks_no_wide_integers_and_doubles_only_in_a_retry(scheme, sources):
    assert (
        scheme(STENCIL.replace("CLAUSE", "") + "(smooth 2 2 (f32vector 1 2 3 4))") == "#f32(1.5 2.5 0.0 1.5)"
    )
    assert [each.entries for each in sources] == [("smooth_fast",)]
    fast, general = sources[0].text, scheme("(cuda-source smooth)").partition("smooth_general")[2]
    body = fast.partition(") {")[2]
    assert "scm::fail" in general
    assert "__restrict__" in fast
    assert not any(word in body for word in ("scm::fail", "long long"))
    assert "double" not in body.partition("break;")[0]
    assert '#line 4 "<test>"' in body


@pytest.mark.parametrize(("clause", "is_checked"), [("", True), ("(unchecked)", False)])
def test_cuda_source_needs_no_launch(scheme, clause, is_checked):
    text = scheme(STENCIL.replace("CLAUSE", clause) + "(cuda-source smooth)")
    assert "__global__ void smooth_general" in text
    assert ("scm::fail" in text) == is_checked


def test_a_cuda_lambda_made_again_is_not_loaded_again(scheme, sources):
    scheme("""
      (define (filled x)
        ((cuda-lambda ((out (result s32 1))) (grid 1) (block 1) (vector-set! out 0 x))))""")
    assert scheme("(map filled '(1 2 3))") == "(#s32(1) #s32(2) #s32(3))"
    assert len(sources) == 1


def test_shared_vectors_above_48_kib(scheme):
    scheme("""
      (define-cuda-kernel (relay (out (result f64 2)))
        (grid 1) (block 2)
        (let ((bytes (shared-vector 'u8 3)) (large (shared-vector 'f64 12000)) (own (thread-index)))
          (vector-set! bytes own (+ own 1))
          (vector-set! large (* own 11999) (+ own 0.5))
          (sync-threads)
          (vector-set! out own (+ (vector-ref bytes (- 1 own)) (vector-ref large (* (- 1 own) 11999))))))""")
    assert scheme("(relay)") == "#f64(3.5 1.5)"


def test_a_negation_under_two_maxima(scheme):
    """The ptxas of CUDA 13.0 gets this wrong unless it is kept from seeing the negation."""
    scheme("""
      (define-cuda-kernel (largest (k s16) (x (in s16)) (out (result s32 3)))
        (grid 1) (block 1)
        (let ((a (vector-ref x 0)) (b (vector-ref x 1)))
          (vector-set! out 0 (max (- k) a b))
          (vector-set! out 1 (min (* -1 a) (- 0 b) k))
          (vector-set! out 2 (max (- a) (- b) k))))""")
    assert scheme("(largest 9 (s16vector 1 -20))") == "#s32(1 -1 20)"


def test_a_thread_may_poll_for_a_later_one_of_its_block(scheme):
    scheme("""
      (define-cuda-kernel (relay (flag (result s32 1)))
        (grid 1) (block 64)
        (cond ((= (thread-index) 63) (atomic-exchange! flag 0 7))
              ((= (thread-index) 0) (let poll () (when (zero? (atomic-add! flag 0 0)) (poll))))))""")
    assert scheme("(relay)") == "#s32(7)"


def test_procedures_of_integers_take_whole_floats_and_atomics_keep_a_nan(scheme):
    scheme("""
      (define (compute! x) (f64vector-set! x 0 (gcd (f64vector-ref x 0) 18)) (atomic-min! x 1 +nan.0))
      (define-cuda-kernel (on-device! (x (inout f64))) (grid 1) (block 1) (compute! x))""")
    for side in ("compute!", "on-device!"):
        assert scheme(f"(let ((x (f64vector -12 1))) ({side} x) x)") == "#f64(6.0 +nan.0)"


def test_an_out_vector_that_the_body_reads_has_its_contents(scheme):
    scheme("""
      (define-cuda-kernel (bump! (x (out s32 n)) (count (out s32 1)) (y (out s32 n))) (threads n)
        (let ((i (global-index)))
          (when (< i n)
            (vector-set! x i (+ (vector-ref x i) 1))
            (atomic-add! count 0 1)
            (vector-set! y i i))))
      (define x (s32vector 7 8))
      (define count (s32vector 10))
      (define y (make-s32vector 2 9))
      (define before (device-stat 'uploaded-bytes))
      (bump! x count y)""")
    assert (
        scheme("(list x count y (- (device-stat 'uploaded-bytes) before))")
        == "(#s32(8 9) #s32(12) #s32(0 1) 12)"
    )


def _each(name, start, end, step, body):
    return f"(do (({name} {start} (+ {name} {step}))) ((>= {name} {end})) {body})"


_TILE = _each("a", 0, 2, 1, "(do ((b 0 (+ b 1))) ((= b 3)) (at (+ (* 2 y) a) (+ (* 3 x) b)))")
# The clauses and the body of a kernel, and whether it is seen to write all of a vector of w * h elements.
WRITERS = {
    "line": ("(threads n)", "(when (< x n) (put x))", True),
    "backwards": ("(threads n)", "(unless (>= x n) (put (- n x 1)))", True),
    "plane": ("(threads w h) (block 4 2)", "(at y x)", True),
    "strides": ("(grid 2) (block 4)", _each("i", "x", "n", "(global-size)", "(put i)"), True),
    "rows": ("(threads h)", f"(when (< x h) {_each('k', 0, 'w', 1, '(put (+ (* x w) k))')})", True),
    "tiles": ("(threads (quotient (+ w 2) 3) (quotient (+ h 1) 2)) (block 2 2)", _TILE, True),
    "leaders": ("(grid n) (block 2)", "(when (zero? (thread-index)) (put (block-index)))", True),
    "both arms": ("(threads n)", "(when (< x n) (if (odd? x) (put x) (put x)))", True),
    "after a loop": (
        "(threads n)",
        "(when (< x n) (let go ((k 0)) (if (< k x) (go (+ k 1)) (put x))))",
        True,
    ),
    "one arm": ("(threads n)", "(when (and (< x n) (odd? x)) (put x))", False),
    "no first": ("(threads n)", "(when (< 0 x n) (put x))", False),
    "no last": ("(threads n)", "(when (< x (- n 1)) (put x))", False),
    "few threads": ("(grid 1) (block 4)", "(when (< x n) (put x))", False),
    "gaps": ("(grid 2) (block 4)", _each("i", "x", "n", "(+ (global-size) 1)", "(put i)"), False),
    "triangle": ("(threads w h) (block 4 2)", "(when (<= x y) (at y x))", False),
    "early exit": (
        "(grid 1) (block 1)",
        "(let go ((k 0)) (when (< k n) (put k) (when (< k 5) (go (+ k 1)))))",
        False,
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_an_out_vector_keeps_what_is_not_written(scheme, name):
    clauses, body, is_whole = WRITERS[name]
    for mode in ("out", "inout"):
        scheme(f"""
          (define-cuda-kernel ({mode}! (w int) (h int) (v ({mode} s32 n))) {clauses}
            (let ((x (global-index)) (y (global-index 1)))
              (define (put i) (vector-set! v i 1))
              (define (at row column) (when (and (< row h) (< column w)) (put (+ (* row w) column))))
              {body}))""")
    scheme("(define (after write! w h n) (let ((v (make-s32vector n 7))) (write! w h v) v))")
    # The first sizes are those that the proof is made for.
    for sizes in ("7 5 35", "9 4 36", "7 5 40", "1 1 1"):
        before = int(scheme("(device-stat 'uploaded-bytes)"))
        found = scheme(f"(after out! {sizes})")
        if not sizes.endswith(("40", "1")):
            assert (int(scheme("(device-stat 'uploaded-bytes)")) == before) == is_whole
        assert found == scheme(f"(after inout! {sizes})")
