"""Programs at the edges of the tier, which must end as they do without it."""

import pytest

PARAMETERS = " ".join(f"p{number}" for number in range(30))
PROGRAMS = {
    "a box of Gambit's is not that of a shared variable": """
        (import (gambit))
        (do ((i 0 (+ i 1)) (made '() (cons (box i) made))) ((= i 3) (write (map unbox made))))""",
    "escapes from the middle of nested loops, to two depths": """
        (define (find x)
          (list (call/cc (lambda (outer)
                  (* 2 (call/cc (lambda (inner)
                         (do ((i 0 (+ i 1))) ((= i 4) 0.5)
                           (do ((j 0 (+ j 1))) ((= j 4))
                             (if (= (* i j) x) (outer (cons i j)))
                             (if (= (+ i j) (- x)) (inner j)))))))))))
        (do ((x -8 (+ x 1))) ((= x 8)) (write (find x)))""",
    "a turn writes, and then sometimes runs Python or ends the loop": """
        (define v (make-f64vector 9 1.0))
        (define (fill! stop)
          (let loop ((i 0))
            (f64vector-set! v i (+ (f64vector-ref v i) i))
            (when (= (modulo i 4) 1) (set! v (f64vector-copy v)))
            (f64vector-set! v 0 (* 2 (f64vector-ref v i)))
            (cond ((= i 2) (write v) (loop (+ i 1))) ((< i stop) (loop (+ i 1))))))
        (fill! 8) (fill! 5) (write v)""",
    "elements of narrow types are computed with in full": """
        (define f (f32vector 0.1 0.7)) (define u (u32vector 1 4000000000)) (define b (u8vector 200 201))
        (define-syntax both (syntax-rules () ((_ op ref v) (op (ref v 0) (ref v 1)))))
        (do ((i 0 (+ i 1))) ((= i 2))
          (write (list (both + f32vector-ref f) (both * f32vector-ref f) (both - u32vector-ref u)
                       (both - u8vector-ref b) (< (u32vector-ref u i) -1) (- (u32vector-ref u i)))))""",
    "an invariant division with a slow path stays behind its test": """
        (define (f a b) (do ((i 0 (+ i 1)) (s 0 (+ s (if (= b 0) 1 (quotient a b))))) ((= i 5) s)))
        (write (list (f (expt 10 30) 3) (f (expt 10 30) 0) (f 7 0)))""",
    "a stored procedure has more parameters than an unknown call can pass": f"""
        (define (wide n {PARAMETERS})
          (if (= n 0) (list p0 p29) (cons n ((vector-ref table 0) (- n 1) {PARAMETERS}))))
        (define table (vector wide (lambda (x) x)))
        (do ((i 0 (+ i 1))) ((= i 3)) ((vector-ref table 1) i))
        (write (apply wide 2 (make-list 30 7)))""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_same_output(name, command):
    native, python = (
        command("-e", PROGRAMS[name], env={"SCHEMECU_NATIVE": mode}) for mode in ("eager", "off")
    )
    assert (native.returncode, native.stdout, native.stderr) == (0, python.stdout, "")
