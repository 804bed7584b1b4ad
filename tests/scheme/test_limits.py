"""Very large, very deep and endless programs."""

import pytest

from schemecu.values.errors import SchemeError

CLAUSES = " ".join(f"((= x {number}) {number})" for number in range(5000))
LOOPS = "".join(f"(do ((i{level} 0 (+ i{level} 1))) ((= i{level} {1 + (level < 3)}))" for level in range(30))
LARGE = {
    "cond": (f"(define (f x) (+ 1 (cond {CLAUSES}))) (f 4999)", "5000"),
    "literal": (f"(length '({'1 ' * 100_000}))", "100000"),
    "loops": (f"(let ((n 0)) {LOOPS} (set! n (+ n 1 i29)){')' * 30} n)", "8"),
    "operands": (f"(let ((x 1)) {'(+ x ' * 10_000}0{')' * 10_000})", "10000"),
    "closures": (f"(procedure? {'(lambda (x) ' * 2000}x{')' * 2000})", "#t"),
    "recursion": ("(let deep ((n 1000000)) (if (= n 0) 0 (+ 1 (deep (- n 1)))))", "1000000"),
}


@pytest.mark.parametrize("name", LARGE)
def test_large_programs_compile(name, scheme):
    text, value = LARGE[name]
    assert scheme(text) == value


@pytest.mark.parametrize(
    "rule", ["((_ x) (m x))", "((_ x ...) (m x ... x ...))", "((_ x) (list x (m (+ x x))))"]
)
def test_endless_expansion_is_an_error(rule, scheme):
    with pytest.raises(SchemeError, match="does not end"):
        scheme(f"(define-syntax m (syntax-rules () {rule})) (m 1)")


def test_many_written_uses_are_not_an_endless_expansion(scheme, monkeypatch):
    monkeypatch.setattr("schemecu.scheme.expander.expander._MOST_STEPS", 200)
    scheme("(define-syntax size (syntax-rules () ((_) 0) ((_ x y ...) (+ 1 (size y ...)))))")
    assert scheme(f"(+ {'(size a b c d e) ' * 100})") == "500"


def test_runaway_recursion_is_an_error_each_time(scheme, monkeypatch):
    monkeypatch.setattr("schemecu.scheme.runtime.stack.FRAME_LIMIT", 50_000)
    scheme("(define (plain) (+ 1 (plain))) (define (guarded) (+ 1 (guard (e (#f 0)) (guarded))))")
    scheme("(define (try f) (guard (e (#t (error-object-message e))) (f)))")
    for name in ("plain", "guarded", "plain"):
        assert "stack overflow" in scheme(f"(try {name})")


def test_a_long_quasiquotation(scheme):
    text = f"(let* ((n 'x) (made `(,n {'1 ' * 50_000} 2 ,n 3))) (list (car made) (list-tail made 50000)))"
    assert scheme(text) == "(x (1 2 x 3))"


def test_a_guard_takes_four_frames_and_its_clauses_none(scheme, monkeypatch):
    monkeypatch.setattr("schemecu.scheme.runtime.stack.FRAME_LIMIT", 42_000)
    assert scheme("(let deep ((n 10000)) (if (= n 0) 0 (+ 1 (guard (e (#f 0)) (deep (- n 1))))))") == "10000"
    assert scheme("(let retry ((n 45000)) (guard (e ((> e 0) (retry (- e 1))) (else e)) (raise n)))") == "0"
