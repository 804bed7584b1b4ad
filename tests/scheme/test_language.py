"""Runs the programs beside this file in each of the ways that code is compiled."""

from pathlib import Path

import pytest

from schemecu.scheme.toplevel import TopLevel

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.scm"))
PRELUDE = """
(define-syntax check
  (syntax-rules ()
    ((_ form wanted)
     (let ((got form))
       (if (equal? got wanted) (display "ok") (write (list 'form 'gave got)))
       (newline)))))
(define-syntax message
  (syntax-rules () ((_ form) (guard (e ((error-object? e) (error-object-message e))) form 'no-error))))
"""


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
@pytest.mark.parametrize("way", ["whole", "cached", "form by form"])
def test_program(program, way, command, tmp_path):
    text = PRELUDE + program.read_text()
    path = tmp_path / program.name
    path.write_text(text)
    for _ in range(2 if way == "cached" else 1):
        done = command(stdin=text) if way == "form by form" else command(path)
    assert done.stdout.splitlines() == ["ok"] * text.count("\n(check "), done.stderr


def test_redefining_a_primitive_reaches_existing_closures(scheme):
    scheme("(define (getter items) (lambda () (+ 1 (car items)))) (define get (getter '(1 2)))")
    assert scheme("(get)") == "2"
    assert scheme("(define car cadr) (list (get) ((getter '(5 6))))") == "(3 7)"


def test_a_loop_follows_the_redefinition_of_its_own_name(scheme):
    scheme("(define (down n) (if (= n 0) 'old (down (- n 1)))) (define saved down) (define (down n) 'new)")
    assert scheme("(saved 3)") == "new"


def test_an_import_reaches_earlier_definitions(scheme):
    assert scheme("(define (total items) (fold + 0 items)) (import (srfi 1)) (total '(1 2))") == "3"


def test_a_continuation_outlives_its_form(scheme):
    assert scheme("(define k #f) (+ 1 (call/cc (lambda (c) (set! k c) 1))) (k 10)") == "11"


def test_a_procedure_may_take_the_name_of_a_default_macro(command):
    assert command("-e", "(define (f) (time 2))\n(define (time x) (* x x))\n(display (f))").stdout == "4"
    assert command("-e", "(define (f) (* time 2))\n(define time 5)\n(display (f))").stdout == "10"


def test_a_transformer_sees_the_state_of_the_program(command):
    text = "(define n 1) (set! n 5) (display 'a) (define-macro (m) (display 'b) n) (display (m))"
    assert [command("-e", text).stdout for _ in range(2)] == ["ab5", "ab5"]


def test_infix_macros(scheme):
    scheme("""(import (schemecu syntax))
              (define-infix-syntax twice-on (syntax-rules () ((_ f x) (f (f x)))))""")
    assert scheme("((lambda (x) (* x x)) twice-on 3)") == "81"


def test_expanding_shows_core_forms_and_defines_nothing():
    from schemecu.scheme.printer import written

    top = TopLevel()
    assert written(top.expand("(define (novel x) (when x 1))")) == "(define novel (lambda (x) (if x 1)))"
    assert "novel" not in top.names()


def test_redefining_call_with_values_reaches_earlier_code(scheme):
    scheme("(define (f x) (call-with-values (lambda () (car x)) (lambda (y) (lambda () y))))")
    scheme("(define (call-with-values producer consumer) (consumer (- (producer)))) (define car cadr)")
    assert scheme("((f '(1 2)))") == "-2"


def test_a_redefined_auxiliary_keyword_is_a_variable(scheme):
    assert scheme("(define else #f) (define => 3) (cond (else 1) (2 => 4))") == "4"
