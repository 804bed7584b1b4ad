"""An inner array is a value: nothing that is done after it was made changes its elements."""

import pytest

VECTORS = "(define v (s64vector 1 2 3)) (define w (s64vector 0 0 0)) (define alias v)"


def in_loop(array, body):
    """The array comes after a write, so a copy from before the launch is of no use to it."""
    return f"{VECTORS} (parallel-for ((i 0 1)) (vector-set! v 0 1)\n (let ((a {array}))\n {body}))"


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
        (when (zero? (global-index))
          (vector-set! to 0 1)
          (let ((a (array-reverse from)))
            (do ((k 0 (+ k 1))) ((= k 3)) (vector-set! to k (array-ref a k))))))
      (turn! v w)""")
    assert "from is also to" in failure("(turn! v v)").message
    assert scheme("(list v w)") == "(#s64(1 2 3) #s64(3 2 1))"


@pytest.mark.parametrize("target", ["v", "alias"])
def test_an_array_made_before_all_writes_keeps_its_elements(scheme, failure, target):
    scheme(f"""(define v (s64vector 1 2 3 4 5 6)) (define alias v)
      (define (turn-rows!)
        (parallel-for ((i 0 2))
          (let ((row (array-reverse (array-row (vector->array v '(2 3)) i))))
            (do ((k 0 (+ k 1))) ((= k 3))
              (vector-set! {target} (+ (* 3 i) k) (+ (array-ref row k) (array-sum row)))))))""")
    assert scheme("(turn-rows!) v") == "#s64(9 8 7 21 20 19)"
    assert "takes a copy" in failure("(cuda-graph (turn-rows!))").message
    assert scheme("(turn-rows!) v") == "#s64(31 32 33 79 80 81)"


def test_a_vector_given_twice_is_one_buffer_but_its_array_stays(scheme):
    scheme(f"""{VECTORS}
      (define-cuda-kernel (turn! (from (in s64)) (to (inout s64))) (threads 1)
        (when (zero? (global-index))
          (let ((a (array-reverse from)))
            (do ((k 0 (+ k 1))) ((= k 3)) (vector-set! to k (array-ref a k)))
            (vector-set! to 1 (vector-ref from 0)))))""")
    assert scheme("(turn! v w) w") == "#s64(3 1 1)"
    assert scheme("(turn! v v) v") == "#s64(3 3 1)"


@pytest.mark.parametrize(
    "use",
    [
        "(array-sum (array-map (lambda (x) (atomic-add! w 0 x)) v))",
        "(array-force (array-generate 3 (lambda (k) (vector-set! w k 1) k)))",
        "(map (lambda (x) (vector-set! w 0 x)) (array->list v))",
    ],
)
def test_its_procedure_cannot_write_a_vector(failure, use):
    assert "cannot write the s64vector w" in failure(f"{VECTORS} (parallel-for ((i 0 1)) {use})").message


@pytest.mark.parametrize(
    "forced",
    [
        "(array-generate '(2 2) (lambda (j k) (quotient 1 (+ i j k))))",
        "(array-generate 100 (lambda (k) (quotient 1 (+ i k))))",
        "(array-generate (+ i 1) (lambda (k) (quotient 1 (+ i k))))",
        "(array-rows (array-generate '(2 2) (lambda (j k) (quotient 1 (+ i j k)))))",
    ],
)
def test_forcing_it_raises_the_errors_of_its_elements(scheme, failure, forced):
    scheme(f"""(define (sizes indices)
                 (array-map (lambda (i) (min 2 (array-size (array-force {forced})))) indices))""")
    assert scheme("(array->list (sizes (s64vector 1 2)))") == "(2 2)"
    assert "by zero" in failure("(array->list (sizes (s64vector 1 0)))").message


def test_it_folds_large_unsigned_numbers_as_an_outer_array_does(scheme):
    text = """(define large (u64vector 18446744073709551615 1))
      (array-generate 1 (lambda (i) (min (array-fold max 0 large)
                                         (array-fold-all max 0 (array-replicate large 0 2)))))"""
    assert scheme(text) == "#<array u64 (1) (18446744073709551615)>"


def test_its_vector_is_no_array(scheme):
    text = """(define (kinds v) (list (array? v) (s64vector? v) (f32vector? v) (array? (array-force v))))
      (array-generate 4 (lambda (i) (list-ref (kinds (array->vector (array-iota 3))) i)))"""
    assert scheme(text) == "#<array bool (4) (#f #t #f #t)>"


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


@pytest.mark.parametrize(
    "body",
    [
        "(let ((found #f)) (when (odd? i) (set! found i)) (or found 7))",
        "(let ((found #f)) (when (odd? i) (set! found i)) (if found found 7))",
        "(let ((found #f)) (when (odd? i) (set! found (> i 2))) (if (= i 2) (set! found 5)) (if found 1 0))",
        "(do ((k 0 (+ k 1)) (best #f (if (or (not best) (> (* k i) best)) (* k i) best))) ((= k 3) best))",
    ],
)
def test_false_may_stand_for_none_yet(scheme, body):
    scheme(f"(define (f i) {body})")
    assert scheme("(array->list (array-generate 4 f))") == scheme("(map f '(0 1 2 3))")


def test_false_in_place_of_a_number_is_an_error_of_its_element(scheme, failure):
    scheme("(define a (array-generate 4 (lambda (i)\n(and (odd? i) i))))")
    assert scheme("(array-ref a 3)") == "3"
    error = failure("(array-ref a 2)")
    assert ("the result is #f" in error.message, error.position.line) == (True, 2)
