"""Tracing, backtraces and reloading."""

import re

import pytest


def test_a_trace_nests_calls_and_keeps_tail_calls_level(ask):
    ask("(define (down n) (if (= n 0) (values 1 2) (down (- n 1))))")
    ask("(define (sum n) (call-with-values (lambda () (down n)) +))")
    assert ask(",trace (sum\n 1)") == "(sum 1)\n| (down 1)\n| (down 0)\n| => 1 2\n=> 3\n3"
    assert ask("(sum 1)") == "3"


def test_a_name_stays_traced_until_told_otherwise(ask):
    ask("(define (f x) x)")
    assert ask(",trace f abs") == ";; tracing f, abs"
    ask("(define (f x) (list (abs x))) (define copy f)")
    assert ask("(f -1)") == "(f -1)\n| (abs -1)\n| => 1\n=> (1)\n(1)"
    ask(",untrace")
    assert ask("(list (f -1) (copy -2))") == "((1) (2))"
    assert "expected a procedure" in ask(",trace *1")
    assert "not being traced" in ask(",untrace f")


def test_a_traced_procedure_may_fail_be_reentered_and_run_on_the_device(ask):
    ask("(define k #f) (define (mark) (call/cc (lambda (c) (set! k c) 1))) (define (twice x) (* 2 x))")
    ask(",trace mark twice")
    assert ask("(guard (e (#t (twice 1))) (twice 'a))") == "(twice a)\n(twice 1)\n=> 2\n2"
    assert ask("(list (mark))") == "(mark)\n=> 1\n(1)"
    assert ask("(k 2)") == "=> 2\n(2)"
    assert ask("(array->list (array-map (lambda (i) (+ 1 (twice i))) (array-iota 2)))") == "(1 3)"


def test_a_backtrace_has_the_variables_in_scope_as_they_were(ask):
    assert "no error" in ask(",backtrace")
    ask("""(define (walk items)
             (let loop ((index 0) (rest items))
               (let ((gone (cadr (list 1 2)))) (cons gone rest))
               (loop (+ index 1) (cdr rest))))
           (define (start name . items)
             (let ((short (s32vector 7)) (long (make-f32vector 2000)) (found #f))
               (set! found (lambda () found))
               (or (walk items) 1)))""")
    ask('(start "dead" \'a)')
    ask(",frob")
    assert re.sub(r" at \S+", "", ask(",bt")).split("\n") == [
        "error: cdr: expected a pair, got ()",
        *(" 0  loop", "      items = (a)", "      index = 1", "      rest = ()"),
        *(" 1  start", '      name = "dead"', "      items = (a)", "      short = #s32(7)"),
        *("      long = #<f32vector of 2000, released>", "      found = #<procedure>"),
        " 2  top level",
    ]


@pytest.fixture
def library(tmp_path):
    def write(name, exports, body, imports=""):
        text = f"(define-library ({name}) (export {exports}) (import (scheme base) {imports}) (begin {body}))"
        (tmp_path / f"{name}.sld").write_text(text)

    return write


def test_a_backtrace_reaches_into_the_users_libraries(ask, library):
    library("low", "f", "(define (head x) (car x)) (define (f y) (list (head (+ y 1))))")
    ask("(import (low)) (f 1)")
    assert re.findall(r"\w = \d", ask(",backtrace")) == ["x = 2", "y = 1"]


def test_an_edited_library_is_noticed_and_reloaded(ask, library, capsys):
    library("low", "f gone", "(define (f) 1) (define gone 0)")
    library("high", "g", "(define (g) (list (f)))", "(low)")
    ask("(import (low) (prefix (high) high:)) (define (both) (cons (f) (high:g))) (define old f) gone")
    assert "nothing to reload" in ask(",reload")

    library("low", "f new", "(define (f) (apply + '(1 1))) (define new 3)")
    assert ask("(both)") + ask("(both)") == "(1 1)(1 1)"
    assert capsys.readouterr().err.count("(low) is older than low.sld") == 1
    ask(",reload")
    assert capsys.readouterr().err == ";; reloaded (low), (high)\n"
    assert ask("(list (both) new (old))") == "((2 2) 3 1)"
    assert "unbound variable: gone" in ask("gone")

    library("low", "f", "(define (f) 30) (car (f))")
    assert "car: expected a pair" in ask(",reload")
    assert ask("(import (only (srfi 1) last)) (cons (last '(0)) (both))") == "(0 2 2)"
    library("low", "f", "(define (f) 4)")
    library("third", "h", "(define h (f))", "(low)")
    assert ask("(import (third)) (cons h (both))") == "(4 4 4)"


def test_a_library_can_be_reloaded_by_name(ask, library, capsys):
    library("count", "next! n", "(define n 0) (define (next!) (set! n (+ n 1)) n)")
    assert "import it first" in ask(",reload (count)")
    assert ask("(import (count)) (+ (next!) (next!))") == "3"
    ask("(define (peek) n)")
    ask(",reload (count)")
    assert "earlier procedures keep the old n:" in capsys.readouterr().err
    assert ask("(list (next!) n (peek))") == "(1 1 2)"
