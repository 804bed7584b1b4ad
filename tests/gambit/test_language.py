"""Keywords, parameters, records, and which programs see them."""

import pytest

from schemecu.scheme.printer import written
from schemecu.scheme.report import error_message
from schemecu.scheme.toplevel import TopLevel
from schemecu.values.errors import SchemeError

PARAMETERS = """
  (define (optional a #!optional (b (+ a 1)) c) (list a b c))
  (define (keyed #!key (x 1) (y (* 2 x))) (list x y))
  (define (keys-first #!key x . rest) (list x rest))
  (define (rest-first #!rest rest #!key x) (list x rest))"""
RECORDS = """
  (define-type shape extender: define-shape (name read-only:) (seen init: '(no) equality-skip: unprintable:))
  (define-shape circle extender: define-circle radius)
  (define-circle ring constructor: (ring-of hole name) predicate: is-ring? (hole hole-of))
  (define-structure secret opaque: prefix: my- code)"""


def output_of(text, capsys):
    TopLevel().run_program(text.encode(), "<program>")
    return capsys.readouterr().out


def test_optional_and_keyword_parameters(scheme):
    scheme(PARAMETERS)
    for text, expected in [
        ("(list (optional 1) (optional 1 5) (optional 1 #f 3))", "((1 2 #f) (1 5 #f) (1 #f 3))"),
        ("(list (keyed) (keyed x: 3) (keyed y: 0 x: 3 y: 9))", "((1 2) (3 6) (3 0))"),
        ("(list (keys-first x: 1 2 3) (keys-first 1 x: 2))", "((1 (2 3)) (#f (1 x: 2)))"),
        ("(rest-first y: 1 x: 3)", "(3 (y: 1 x: 3))"),
        ("(let () (define-macro (m a #!key (by 2)) `(* ,a ,by)) (list (m 1) (m 1 by: 3)))", "(2 3)"),
        ("(receive (a #!optional (b 7)) (values 1) (+ a b))", "8"),
    ]:
        assert scheme(text) == expected


def test_wrong_arguments_and_definitions(scheme, failure):
    scheme(PARAMETERS + RECORDS)
    for text, expected in [
        ("(optional 1 2 3 4)", "optional: expected 1 to 3 arguments, got 4"),
        ("(keyed z: 1)", "keyed: unknown keyword z:"),
        ("(keyed 1 2)", "keyed: expected a keyword, got 1"),
        ("(keyed x:)", "keyed: expected a keyword and a value, got only x:"),
        ("(lambda (#!key a #!optional b) a)", "lambda: expected #!optional first"),
        ("(lambda (#!rest a b) a)", "lambda: expected one name after #!rest"),
        ("(define-type t (a colour:))", "define-type: unknown attribute colour:"),
        ("(define-type t a a)", "define-type: a field is declared twice"),
        ("(circle-radius (make-shape 'a))", "circle-radius: expected a record of type circle"),
        ("shape-name-set!", "unbound variable: shape-name-set!"),
        ('(##namespace ("my#"))', "##namespace: Gambit's namespaces are not supported"),
    ]:
        assert error_message(failure(text)).startswith(expected)


def test_records(scheme):
    scheme(RECORDS + "(define c (make-circle 'c 2)) (define r (ring-of 1 'r)) (shape-seen-set! r 'yes)")
    for text, expected in [
        (
            "(list c r (shape-seen c))",
            "(#<circle name: c radius: 2> #<ring name: r radius: #f hole: 1> (no))",
        ),
        ("(list (shape? r) (circle? r) (is-ring? c) (shape-name r) (hole-of r))", "(#t #t #f r 1)"),
        ("(list (circle-radius-set r 5) (circle-radius r))", "(#<ring name: r radius: 5 hole: 1> #f)"),
        (
            "(list (equal? r (ring-of 1 'r)) (equal? c (shape-copy c)) (equal? c (make-shape 'c)))",
            "(#t #t #f)",
        ),
        ("(let ((s (my-make-secret 1))) (list (equal? s s) (equal? s (my-secret-copy s))))", "(#t #f)"),
        ("(let ((a (box 1)) (b (box 1))) (set-box! a a) (set-box! b b) (equal? a b))", "#t"),
    ]:
        assert scheme(text) == expected


def test_records_and_keywords_on_the_device(scheme, failure):
    scheme(PARAMETERS + "(define-type a extender: define-a x) (define-a b (y init: 2))")
    test = "(and (a? r) (equal? r (make-b n)))"
    body = f"(let ((r (a-x-set (make-b 0) n))) (if {test} (apply + (a-x r) (b-y r) (keyed x: n)) 0))"
    assert scheme(f"(array->list (array-map (lambda (n) {body}) (array-iota 2)))") == "(2 6)"
    error = failure("(array->list (array-map (lambda (n) (car (keyed z: n))) (array-iota 2)))")
    assert "keyed: unknown keyword z:" in error.message


def test_a_type_is_extended_from_another_library(tmp_path):
    (tmp_path / "shapes.sld").write_text(
        "(define-library (shapes) (import (gambit)) (export define-shape shape-size size-of)"
        "  (begin (define-type shape extender: define-shape (size init: 3))"
        "         (define (size-of #!key shape) (##car (list (shape-size shape) unit:)))))"
    )
    for _ in ("built", "cached"):
        text = "(import (shapes)) (define-shape square side) (size-of shape: (make-square 1))"
        assert written(TopLevel(str(tmp_path)).evaluate(text)) == "3"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(import (scheme base) (scheme write)) (write (symbol? 'a:))", "#t"),
        ("(write (list (symbol? 'a:) (eq? a: (string->symbol \"a:\"))))", "(#f #t)"),
        ("(import (scheme base) (scheme write) (scheme eval)) "
         "(write (eval '(symbol? 'a:) (environment '(gambit))))", "#f"),
        ("(define (f x) (symbol? x)) (write (list (f a:) (f 'a) (keyword? a:)))", "(#f #t #t)"),
        ("(import (scheme write) (gambit)) (write (list (symbol? a:) (cond-expand (gambit 1))))", "(#f 1)"),
        ("(define (f) (list size: (receive 1) (iota 2))) (define size: 5) (define (receive x) x)\n"
         "(define (iota n) n) (write (f))", "(5 1 2)"),
        ("(begin (define (f) (+ 1 2)) (define-macro (+ a b) a)) (write (list (f) (+ 2 5)))", "(3 2)"),
        ("(begin (define (f) (assert 1)) (define-macro (assert a) a)) (write (f))", "1"),
        ("(write (list (cond-expand (guile 1) (gambit 2)) (cond-expand (gambit 1) (else 2))))", "(2 2)"),
        ("(define-cond-expand-feature fast) (write (cond-expand (fast 1) (else 2)))", "1"),
        ("(define (namespace x) (write x)) (namespace (+ 1 2))", "3"),
        ("(write (with-output-to-u8vector (lambda () (write-u8 1) (display 'λ))))", "#u8(1 206 187)"),
        ("(define p (open-input-u8vector #u8(255 49 10 7)))"
         "(write (list (read-u8 p) (read-line p) (read-u8 p)))",
         '(255 "1" 7)'),
        ("(define a 1) (write (map (lambda (s) (##global-var-ref s)) '(a b)))", "(1 #!unbound)"),
        ("(##global-var-set! 'a 1) (write (list a (map (lambda (s) (##global-var? s)) '(a b if 1))))",
         "(1 (#t #f #f #f))"),
        ("(define-syntax m (lambda (s) (##deconstruct-call s -2 (lambda (a . more) `(quote ,more)))))"
         "(write (m 1 2))", "(2)"),
        ("(define-syntax m (lambda (s)"
         "  (##display-locat (##source-locat (cadr s)) #t (current-output-port)) 1))"
         "\n(m (a))", "<program>:2:4"),
        ("(define-syntax m (lambda (s) (##sourcify `',(##desourcify s) s))) (write (m a))", "(m a)"),
        ("(define (f) (receive 1 2 3)) (define receive list) (write (f))", "(1 2 3)"),
        ("(define-record-type box (box x) box? (x unbox)) (write (box 1))", "#<box x: 1>"),
    ],
)  # fmt: skip
def test_programs_keep_their_own_meanings(text, expected, capsys):
    assert output_of(text, capsys) == expected


def test_a_keyword_is_no_symbol_in_a_hot_loop_or_on_the_device(command):
    text = """(define (count items)
                (do ((rest items (cdr rest)) (n 0 (if (symbol? (car rest)) (+ n 1) n))) ((null? rest) n)))
              (write (count '(a b: 1 : c)))
              (define (choose n) (cond ((symbol? 'a:) 1) ((symbol? 'a) n) (else 2)))
              (write (array->list (array-map choose #s32(7))))"""
    assert command("-e", text, env={"SCHEMECU_NATIVE": "eager"}).stdout == "3(7)"


def test_a_keyword_is_an_unbound_variable_to_an_r7rs_program(capsys):
    with pytest.raises(SchemeError, match="unbound variable"):
        output_of("(import (scheme base)) (list size:)", capsys)


def test_files_keep_their_private_names(tmp_path, capsys):
    for name in "ab":
        (tmp_path / f"{name}#.scm").write_text(f'(##namespace ("{name}#" get-{name} (also-{name} level)))')
        (tmp_path / f"{name}.scm").write_text(
            f'(##namespace ("{name}#")) (##include "~~lib/gambit#.scm") (##include "{name}#.scm")\n'
            f"(define-macro (twice x) `(list ,x ,x)) (define-type cell v) (define level '{name})\n"
            f"(define (get-{name} #!key by) (cond (by => sort) (else (eval 'level))))\n"
            f"(define (sort by) (twice (cell-v (make-cell level))))"
        )
    text = f"""(define level 'top) (load "{tmp_path}/a.scm")
        (begin (define (mine) level) (include "{tmp_path}/b.scm") (##namespace ("")))
        (include "{tmp_path}/a#.scm")
        (write (list (get-a by: 1) (b#get-b by: 1) (get-a) (mine) also-a (sort '(2 1) <)))"""
    assert output_of(text, capsys) == "((a a) (b b) top top a (1 2))"


@pytest.mark.parametrize(
    "text",
    ['(##namespace ("p#")) (define x 1)', '(define (f) (##namespace ("" car)) 1) (f)', "(namespace (p))"],
)
def test_other_uses_of_namespaces_are_refused_by_name(command, text):
    done = command("-e", text)
    assert done.returncode == 70
    assert "namespaces are not supported" in done.stderr or "##namespace: expected" in done.stderr


def test_device_code_under_a_prefix(capsys):
    text = """(##namespace ("p#")) (##include "~~lib/gambit#.scm")
        (define-cuda-kernel (count! (n int) (v (inout s32 n))) (threads n)
          (when (< (global-index) n) (vector-set! v (global-index) (global-index))))
        (define v (make-s32vector 3)) (count! 3 v)
        (define total 0)
        (parallel-for ((i 0 3)) (reduce (+ total)) (set! total (+ total (vector-ref v i))))
        (write p#total)
        (define-library (l) (export m) (import (scheme base))
          (begin (define-syntax m (syntax-rules (by) ((_ by) 'word) ((_ x) 'other)))))
        (import (l)) (write (m by))"""
    assert output_of(text, capsys) == "3word"


@pytest.mark.parametrize("name", ["compile-file", "with-output-to-vector", "type-exception-arg-num"])
def test_what_is_missing_is_not_taken_for_a_slip(command, name):
    assert "this part of Gambit is not supported" in command("-e", f"({name} 1)").stderr


def test_threads_are_refused_by_name_under_a_prefix(command):
    done = command("-e", '(##namespace ("p#")) (##include "~~lib/gambit#.scm") (thread-send 1 2)')
    assert "Gambit's threads are not supported" in done.stderr


def test_a_library_in_a_folder_of_its_own(tmp_path):
    (tmp_path / "my" / "tools").mkdir(parents=True)
    (tmp_path / "my" / "tools" / "tools.sld").write_text("(define-library (my tools) (re-export (srfi 1)))")
    assert written(TopLevel(str(tmp_path)).evaluate("(import (my tools)) (reduce + 0 '(1 2))")) == "3"


def test_load_needs_no_extension(scheme, tmp_path):
    (tmp_path / "part").mkdir()
    (tmp_path / "part.scm").write_text("'loaded")
    assert scheme(f'(load "{tmp_path}/part")') == "loaded"


def test_a_script_has_its_main_called(command, tmp_path):
    for first, printed in ("gsi-script", '("a" "b")'), ("/home/gsi/schemecu", ""):
        (tmp_path / "script").write_text(f"#!/usr/bin/env {first}\n(define (main . given) (write given) 3)")
        done = command(tmp_path / "script", "a", "b")
        assert (done.returncode, done.stdout) == (0, printed)


def test_a_handler_for_what_is_left_uncaught(command):
    done = command("-e", "(current-exception-handler (lambda (e) (write e) (exit 3))) (raise 'lost)")
    assert (done.returncode, done.stdout) == (3, "lost")


def test_a_tilde_is_the_home_folder(scheme, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    scheme("""(write-file-string-list "~/a.scm" '("(list" "1)")) (save-npy "~/b" (u8vector 7))""")
    assert (tmp_path / "a.scm").read_text() == "(list\n1)\n"
    assert scheme('(list (file-exists? "~/b") (load "~/a") (array->list (load-npy "~/b")))') == "(#t (1) (7))"
    scheme('(delete-file "~/b")')
    assert scheme('(list (directory-files "~") (path-expand "c" "~"))') == f'(("a.scm") "{tmp_path}/c")'
