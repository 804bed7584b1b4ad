"""An inner array is a value: nothing that is done after it was made changes its elements."""

import pytest

VECTORS = "(define v (s64vector 1 2 3)) (define w (s64vector 0 0 0)) (define alias v)"


def in_loop(array, body):
    return f"{VECTORS} (parallel-for ((i 0 1))\n (let ((a {array}))\n {body}))"


@pytest.mark.parametrize(
    "array", ["(array-reverse v)", "(array-map - v)", "(array-generate 3 (lambda (k) (vector-ref v k)))"]
)
@pytest.mark.parametrize(
    "body",
    [
        "(vector-set! v 0 9) (vector-set! w 1 (array-sum a))",
        "(when (odd? i) (atomic-add! v 0 9)) (vector-set! w 1 (array-ref a 0))",
        "(do ((k 0 (+ k 1))) ((= k 3)) (vector-set! v k (array-ref a k)))",
        "(do ((k 0 (+ k 1))) ((= k 3) (vector-set! w 0 (array-ref a 0))) (vector-set! v k 0))",
        "(do ((k 0 (+ k 1))) ((= k 3)) (vector-set! w k (array-ref a k)) (vector-fill! v 0))",
        """(letrec ((read (lambda (k) (when (< k 3) (vector-set! w k (array-ref a k)) (spoil k))))
                    (spoil (lambda (k) (vector-set! v k 0) (read (+ k 1))))) (read 0))""".replace("\n", ""),
        "(vector-set! alias 0 9) (vector-set! w 1 (array-sum a))",
        "(do ((k 0 (+ k 1))) ((= k 3)) (vector-set! alias k (array-ref a k)))",
    ],
)
def test_a_read_that_may_follow_a_write_is_refused(scheme, failure, array, body):
    error = failure(in_loop(array, body))
    assert "has been written since array-" in error.message
    assert error.position.line in (2, 3)
    assert scheme("(list v w)") == "(#s64(1 2 3) #s64(0 0 0))"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("(do ((k 0 (+ k 1)) (s 0 (+ s (array-ref a k)))) ((= k 3) (vector-set! v 0 s)))", "#s64(6 2 3)"),
        ("(if (odd? i) (vector-set! v 0 9) (vector-set! v 1 (array-ref a 0)))", "#s64(1 3 3)"),
        ("(do ((k 0 (+ k 1))) ((= k (array-size a))) (vector-set! v k (array-sum v)))", "#s64(6 11 20)"),
        (
            """(let ((b (array-map (lambda (x) (array-ref (list->array 's8 (list x 5)) 0)) a)))
                 (do ((k 0 (+ k 1))) ((= k 3)) (vector-set! w k (array-ref b k)))
                 (vector-set! v 0 (array-sum w)))""",
            "#s64(6 2 3)",
        ),
    ],
)
def test_a_write_that_no_read_follows_is_allowed(scheme, body, expected):
    assert scheme(f"{in_loop('(array-reverse v)', body)} v") == expected


def test_a_kernel_is_refused_only_when_it_is_given_one_vector_twice(scheme, failure):
    scheme(f"""{VECTORS}
      (define-cuda-kernel (turn! (from (in s64)) (to (inout s64))) (threads 1)
        (let ((a (array-reverse from)))
          (when (zero? (global-index))
            (do ((k 0 (+ k 1))) ((= k 3)) (vector-set! to k (array-ref a k))))))
      (turn! v w)""")
    assert "from is also to" in failure("(turn! v v)").message
    assert scheme("(list v w)") == "(#s64(1 2 3) #s64(3 2 1))"


def test_a_local_vector_is_guarded_too(failure):
    error = failure("""(array-generate 1 (lambda (i)
                         (let ((scratch (local-vector 's64 3)))
                           (vector-fill! scratch 1)
                           (let ((a (array-reverse scratch)))
                             (do ((k 0 (+ k 1))) ((= k 3) 0) (vector-set! scratch k (array-sum a)))))))""")
    assert "scratch has been written since array-reverse" in error.message


@pytest.mark.parametrize("procedure", ["scale", "(apart (make-line scale))"])
def test_it_keeps_the_values_that_its_procedure_saw(scheme, procedure):
    text = f"""(define-record-type line (make-line slope) line? (slope slope))
      (define (apart held) (lambda (k) ((slope held) k)))
      (array-generate 1 (lambda (i)
        (let* ((gain 1) (scale (lambda (k) (* gain k))) (a (array-generate 3 {procedure})))
          (set! gain 100)
          (+ gain (array-sum a)))))"""
    assert scheme(text) == "#<array s64 (1) (103)>"


def test_its_procedure_cannot_assign_a_variable(failure):
    error = failure("""(array-generate 1 (lambda (i)
                         (let ((last 0)) (array-sum (array-generate 3 (lambda (k) (set! last k) k))))))""")
    assert "set! of the outer variable last" in error.message


def test_a_local_vector_cannot_be_kept_from_one_turn_for_the_next(failure):
    error = failure("""(parallel-for ((i 0 1))
                         (let ((last (local-vector 's32 1)))
                           (do ((k 0 (+ k 1))) ((= k 3))
                             (let ((new (local-vector 's32 1))) (vector-set! new 0 k) (set! last new)))))""")
    assert "last would keep the s32vector new" in error.message
    assert error.position.line == 4
