"""Where an uncaught error says that it happened."""

import pytest

from schemecu.scheme.report import error_report
from schemecu.scheme.toplevel import TopLevel
from schemecu.values.errors import SchemeError


def failure(text):
    with pytest.raises(SchemeError) as caught:
        TopLevel().run_program(text.encode(), "<program>")
    return caught.value


@pytest.mark.parametrize("failing", ["(raise 'lost)", '(error "lost")', "(car x)"])
@pytest.mark.parametrize(
    "passing",
    [
        "(guard (e ((string? e) 0)) (guard (e (#f 0)) (list (inner 1))))",
        "(with-exception-handler raise (lambda () (list (inner 1))))",
        "(with-exception-handler list (lambda () (list (inner 1))))",
        "(with-exception-handler (lambda () 0) (lambda () (list (inner 1))))",
    ],
)
def test_an_error_that_passes_through_handlers_keeps_its_place(failing, passing):
    error = failure(f"(define (inner x) {failing})\n(define (outer) (list {passing}))\n(outer)")
    calls = [(name, at.line) for name, at in error.backtrace if name != "lambda"]
    assert calls == [("inner", 1), ("outer", 2), ("top level", 3)]


def test_an_error_object_that_is_raised_again_keeps_its_place():
    error = failure("(define (inner x) (car x))\n(guard (e (#t\n(raise e))) (list (inner 1)))")
    assert str(error.position) == "<program>:1:19"
    assert 3 in [at.line for _, at in error.backtrace]


def test_a_variable_used_too_early_has_a_place():
    assert str(failure("(letrec ((a b) (b 1)) a)").position) == "<program>:1:13"


def test_a_backtrace_that_adds_nothing_is_left_out():
    assert "in top level" not in error_report(failure("(sort '(2 a) <)"))


@pytest.mark.parametrize(
    ("use", "advice"),
    [
        ("(receive (q r) (floor/ 7 2) q)", "(import (srfi 8))"),
        ("(receive (q . r) (floor/ 7 2) q)", "(import (srfi 8))"),
        ("(and-let* () 1)", "(import (srfi 2))"),
        ("(fluid-let ((x 2)) x)", "parameterize"),
        ("(later (a b) (else 1))", "above its first use"),
        ("(thread-join! (spawn f))", "threads are not supported"),
    ],
)
def test_an_unknown_macro_is_blamed_and_not_its_operands(use, advice):
    later = "(define-syntax later (syntax-rules () ((_ . all) 0)))"
    error = failure(f"(import (scheme base)) (define x 1) (define (f)\n{use})\n(f) {later}")
    first, *_ = lines = error_report(error).split("\n")
    assert first == f"<program>:2:2: error: unbound variable: {use[1:].split()[0]}"
    assert advice in lines[3]
