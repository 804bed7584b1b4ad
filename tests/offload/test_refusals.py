"""What cannot run on the device is refused at its own line, with a hint."""

import pytest

DEFINITIONS = """(define plain (vector 1 2 3 4)) (define rows (vector plain plain)) \
(define v (make-s64vector 4)) (define count 0) (define names '(a b)) (define half 1/2)
(define-record-type box (make-box x) box? (x unbox set-box!)) (define port (current-output-port))
(define (factorial n) (if (= n 0) 1 (* n (factorial (- n 1)))))
"""


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("(cons i i)", "cons cannot run on the device: lists"),
        ("(list i i)", "list cannot run on the device"),
        ("(car (list i))", "car cannot run on the device"),
        ("(for-each abs '(1 2))", "for-each cannot run on the device"),
        ("(make-vector 3 0)", "make-vector cannot run on the device: it allocates"),
        ("(f32vector 1 2)", "f32vector cannot run on the device: it allocates"),
        ("(number->string i)", "number->string cannot run on the device: the device has no strings"),
        ("(read-line)", "read-line cannot run on the device: the device has no input, ports or files"),
        ("(display v)", "display: expected a number, a boolean, a constant, or a record or list of them"),
        ("(call/cc (lambda (k) (k i)))", "the device has no continuations"),
        ("(dynamic-wind + + +)", "the device has no continuations"),
        ("(guard (e (#t 0)) i)", "cannot run on the device"),
        ("(raise 'oops)", "the device has no exception handlers"),
        ("(current-jiffy)", "current-jiffy cannot run on the device: it exists only on the host"),
        ("(set! count (+ count 1))", "set! of the outer variable count"),
        ("(/ i 2)", "the result would be a ratio"),
        ("(do ((n i (/ n 2))) ((< n 1)))", "the result would be a ratio"),
        ("(let ((x i)) (set! x (/ x 2)))", "the result would be a ratio"),
        ("(vector-set! plain i (/ (vector-ref plain i) 2))", "the result would be a ratio"),
        ("(vector-ref (vector-ref rows 0) i)", "rows holds no numbers"),
        ("(s64vector-set! v i (* i half))", "expected an exact integer, got an exact ratio"),
        ("(do ((x 0 (+ x half))) ((> x i)))", "passes itself a new ratio"),
        ("(+ i 100000000000000000000)", "beyond 64 bits"),
        ("(length names)", "names is a list"),
        ("(begin port)", "port is an object of the host"),
        ("(undefined i)", "undefined is unbound"),
        ("(set-box! (make-box 1) 2)", "set-box! cannot run on the device"),
        ("(unbox i)", "unbox: expected a box record, got an integer"),
        ("(+ i #t)", "+: expected a number, got a boolean"),
        ("(i 1)", "expected a procedure, got an integer"),
        ("(abs i i)", "abs: expected 1 argument, got 2"),
        ("(factorial)", "factorial: expected 1 argument, got 0"),
        ("(f32vector-ref v i)", "expected a f32vector, got the s64vector v"),
        ("(s64vector-ref v 1.0)", "expected an exact integer, got a float"),
        ("(s64vector-set! v i 0.5)", "expected an exact integer, got a float"),
        ("(s64vector-set! v i (when (odd? i) 1))", "got no value"),
        ("(local-vector 'f32 i)", "the size must be known"),
        ("(local-vector 'bool 2)", "a quoted element type"),
        ("(local-vector 'f64 1000000)", "over the limit"),
        ("(sync-threads)", "only in a kernel's body"),
        ("(global-index)", "only in a kernel's body"),
        ("(parallel-for ((j 0 2)) j)", "cannot launch more"),
        (
            "(let loop ((f abs) (k i)) (if (= k 0) (f 1) (loop (lambda (x) (f x)) (- k 1))))",
            "a new procedure",
        ),
        ("(let ((f abs)) (set! f (lambda (x) i)) (f 1))", "f is assigned with set!"),
    ],
)
def test_refused_at_its_line(failure, form, message):
    error = failure(f"{DEFINITIONS}(parallel-for ((i 0 4))\n  {form}\n  (s64vector-set! v i 1))")
    assert message in error.message
    assert (error.position.file, error.position.line) == ("<test>", 5)


def test_a_refusal_has_the_chain_of_calls_and_changes_nothing(scheme, failure):
    error = failure(f"""{DEFINITIONS}(define (middle n)
        (+ 1 (factorial n)))
      (parallel-for ((i 0 4))
        (s64vector-set! v i 7)
        (s64vector-set! v i (middle i)))""")
    assert "factorial calls itself outside tail position" in error.message
    assert "as an argument" in error.hint
    assert [(name, at.line) for name, at in error.backtrace] == [
        ("factorial", 3),
        ("middle", 5),
        ("parallel-for", 8),
    ]
    assert scheme("v") == "#s64(0 0 0 0)"


def test_a_loop_with_no_iterations_is_refused_too(failure):
    assert "(reduce (+ sum))" in failure("(let ((sum 0)) (parallel-for ((i 0 0)) (set! sum i)))").hint


def test_code_that_inlines_without_bound_is_refused(failure):
    doubling = "".join(f"(define (f{n + 1} x) (f{n} (f{n} x)))" for n in range(30))
    assert "too large" in failure(f"(define (f0 x) x) {doubling} (parallel-for ((i 0 1)) (f30 i))").message


def test_a_kernel_cannot_write_what_it_declared_as_in(failure):
    error = failure("((cuda-lambda ((x (in s32))) (threads 1) (vector-set! x 0 1)) (s32vector 0))")
    assert "x cannot be written" in error.message
    assert "inout" in error.hint


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("(parallel-for (i 0 4) i)", "expected (VARIABLE START END [STEP])"),
        ("(parallel-for () 1)", "one, two or three variables"),
        ("(parallel-for ((a 0 1) (b 0 1) (c 0 1) (d 0 1)) 1)", "one, two or three variables"),
        ("(parallel-for ((i 0 1) (i 0 1)) 1)", "named twice"),
        ("(parallel-for ((i 0 1)))", "expected (parallel-for"),
        ("(let ((s 0)) (parallel-for ((i 0 1)) (reduce (+ s))))", "a body after the clauses"),
        ("(let ((s 0)) (parallel-for ((i 0 1)) (reduce + s) 1))", "(reduce (OPERATOR VARIABLE) ...)"),
        ("(let ((s 0)) (parallel-for ((i 0 1)) (reduce (- s)) 1))", "cannot reduce s with"),
        ("(let ((s 'none)) (parallel-for ((i 0 1)) (reduce (+ s)) 1))", "reduce s: expected a real number"),
        ("(let ((s 0)) (parallel-for ((i 0 1)) (reduce (+ s)) (set! s #t)))", "reduce s: expected a number"),
        ("(let ((s 0)) (parallel-for ((i 0 1)) (reduce (bitwise-ior s)) (set! s 0.5)))", "given a float"),
        ("(parallel-for ((i 0 2.5)) 1)", "the end: expected an exact integer"),
        ("(parallel-for ((i 0 2 0)) 1)", "the step is zero"),
    ],
)
def test_malformed_loops(failure, form, message):
    assert message in failure(form).message
