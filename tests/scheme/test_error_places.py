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
