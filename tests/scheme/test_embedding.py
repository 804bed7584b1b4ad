"""What Python sees of the evaluator: top levels, calls, reflection, and what stays alive."""

import gc
import sys
import weakref

import pytest

from schemecu.scheme import core
from schemecu.scheme.calls import call
from schemecu.scheme.core_walk import variables_used
from schemecu.scheme.reflect import core_of, reader_of
from schemecu.scheme.toplevel import TopLevel
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import primitive_name


def test_get_set_and_names():
    top = TopLevel()
    top.set("limit", 4)
    top.evaluate("(define (twice) (* 2 limit))")
    assert call(top.get("twice")) == 8
    assert {"limit", "twice", "car", "define"} <= set(top.names())
    with pytest.raises(SchemeError, match="unbound"):
        top.get("missing")


def test_interpreter_settings_are_restored():
    before = sys.getrecursionlimit(), gc.get_threshold()
    with pytest.raises(SchemeError):
        TopLevel().evaluate("(car 1)")
    assert (sys.getrecursionlimit(), gc.get_threshold()) == before


def test_a_callback_can_be_left_but_not_entered_again():
    top = TopLevel()
    top.set("through-python", call)
    assert top.evaluate("(call/cc (lambda (k) (through-python (lambda () (k 1) 2))))") == 1
    assert top.evaluate("(guard (e (#t e)) (through-python (lambda () (raise 7))))") == 7
    top.evaluate("(define k #f) (through-python (lambda () (call/cc (lambda (c) (set! k c)))))")
    with pytest.raises(SchemeError, match="cannot re-enter"):
        top.evaluate("(k 1)")


def test_an_uncaught_error_restores_parameters():
    top = TopLevel()
    with pytest.raises(SchemeError):
        top.evaluate("(define p (make-parameter 1)) (parameterize ((p 2)) (car 1))")
    assert top.evaluate("(p)") == 1


def test_reflection_reads_every_free_variable():
    top = TopLevel()
    procedure = top.evaluate("""
      (define scale 3)
      (let ((fixed 1) (changing 0) (unused 9) (helper (lambda (x) x)))
        (set! changing 2)
        (lambda () unused (helper (+ fixed changing scale))))""")
    code = core_of(procedure)
    assert isinstance(code, core.Lambda)
    values = {each.name: reader_of(procedure, each)(procedure) for each in variables_used(code)}
    assert primitive_name(values.pop("+")) == "+"
    assert core_of(values.pop("helper")).name == "helper"
    assert values == {"fixed": 1, "changing": 2, "unused": 9, "scale": 3}
    assert core_of(len) is None


class Big:
    pass


@pytest.mark.parametrize(
    "body",
    [
        "(let ((v (make))) (use v)) (alive)",
        "(make) (alive)",
        "(let ((v (make))) ((lambda (f) (f)) (lambda () (use v)))) (alive)",
        "(do ((i 0 (+ i 1)) (most 0 (max most (alive)))) ((= i 3) most) (let ((v (make))) (use v)))",
        "(define (deep v n) (if (= n 0) (alive) (+ 0 (deep (make) (- n (use v)))))) (deep (make) 5)",
    ],
)
def test_dead_values_are_not_kept_alive(body):
    top, living = TopLevel(), weakref.WeakSet()

    def make():
        living.add(made := Big())
        return made

    top.set("make", make)
    top.set("use", lambda value: 1)
    top.set("alive", lambda: len(living))
    assert top.evaluate(f"(let () (+ 0 (let () {body})))") == 0


@pytest.mark.parametrize(
    "step",
    [
        "(apply loop (list (- n 1)))",
        "(call/cc (lambda (k) (use k) (loop (- n 1))))",
        "(call-with-values (lambda () (- n 1)) loop)",
        "(other (- n 1))",
        "(eval (list 'loop (- n 1)) (interaction-environment))",
    ],
)
def test_tail_calls_do_not_grow_the_stack(step):
    def depth():
        frame, count = sys._getframe(), 0
        while frame := frame.f_back:
            count += 1
        return count

    top = TopLevel()
    top.set("depth", depth)
    top.evaluate(
        f"(define (use k) k) (define (other n) (loop n)) (define (loop n) (if (= n 0) (depth) {step}))"
    )
    assert top.evaluate("(loop 200)") == top.evaluate("(loop 2)")


def test_evaluating_expressions_leaves_nothing_behind():
    top = TopLevel()
    for number in range(20):
        top.evaluate(f"(cons {number} '(1 2))")
    gc.collect()
    assert not top.namespace.units
