"""Forms and commands, with no terminal."""

import re

import pytest

from schemecu.cli.repl import manual
from schemecu.cli.repl.commands import is_complete
from schemecu.cli.repl.completion import complete
from schemecu.device.protocol import DeviceLost
from schemecu.scheme.libraries.index import exported_names, public_libraries


@pytest.mark.parametrize("home", [home for home in public_libraries() if home.startswith("schemecu/")])
def test_the_manual_has_a_row_for_every_name_that_schemecu_adds(home):
    assert [name for name in exported_names(home) if name not in manual.entries()] == []


def test_help_comes_from_the_manual_or_from_the_value(ask):
    assert ask(",help device-name").startswith("(device-name)\n  the device's name")
    assert "(KERNEL <<<" in ask(",help <<<")
    assert ask(",h cons").endswith("From (scheme base), as R7RS defines it.")
    assert "(import (srfi 1))" in ask(",help filter-map")
    assert "did you mean cuda-graph?" in ask(",help cuda-grpah")
    ask("(define (device-name a . more) a)")
    assert ask(",help device-name").startswith("(device-name A MORE ...)\nDefined at <repl:")
    ask('(define-cuda-kernel (twice (x (in int n)) (y (result int n))) (threads n) "")')
    assert ask(",help twice") == "(twice X)"
    assert "cuda-graph" in ask(",apropos replay")


def test_help_covers_the_libraries_that_are_not_imported(ask):
    assert ask(",help vector-partition").startswith(
        "(vector-partition WANTED? VECTOR)\nTo use vector-partition, first (import (srfi 133))."
    )
    assert "(import (srfi 69)) or (import (srfi 125))" in ask(",help hash-table-walk")
    assert "(stream-cons element rest)" in ask(",help stream-cons")
    assert ask(",help (srfi 145)").endswith("\n  assume")
    assert re.search(r"^gtake-while +\(srfi 158\)$", ask(",apropos take-wh"), re.MULTILINE)
    assert "(srfi 41)" in ask(",apropos streams")
    assert "No name" in ask(",apropos define-ranged")
    ask("(import (srfi 125))")
    assert re.search(r"From \(srfi 125\), as SRFI 125.*\nSee .*/libraries.md", ask(",help hash-table-walk"))


def test_long_values_are_laid_out_to_fit(ask):
    for text in ("(make-list 500 1234)", "(make-f32vector 90 0.5)", "(make-list 9 '(a-long-name 1 2))"):
        lines = ask(text).splitlines()
        assert len(lines) > 1
        assert max(map(len, lines)) <= ask.session.width


def test_anything_can_be_redefined(ask):
    assert ask("(define (head x) (car x)) (head '(1 2))") == "1"
    assert ask("(define car cdr) (head '(1 2))") == "(2)"
    assert ask("(list *1 *2)") == "((2) 1)"


def test_a_large_vector_is_not_fetched_whole(ask):
    ask('(define make (cuda-lambda ((v (result int 1000000))) (threads 1) "v[999999] = 7;"))')
    ask("(define before (device-stat 'downloaded-bytes))")
    assert ask("(make)") == "#s32(0 0 0 0 0 0 0 ... 999990 more ... 0 0 7)"
    assert "more ... 0 0 7)" in ask("(list 1 (make))")
    assert int(ask("(- (device-stat 'downloaded-bytes) before)")) < 1000
    assert "launches: 1, compiles: 0" in ask(",time (define v (make))")
    assert "in use of" in ask(",device")
    assert "40  array-map" in ask(",plan (array-map - (array-iota 5))")


def test_a_kernels_error_belongs_to_the_form_that_launched_it(ask):
    ask("(define-cuda-kernel (overrun (v (inout int))) (threads 1) (vector-set! v 5 1))")
    assert "(vector-set! v 5 1)" in ask("(begin (overrun (s32vector 1)) 'done)")
    assert "(vector-set! v 5 1)" in ask("(begin (overrun (s32vector 1)) (car 0))")
    assert ask("'next") == "next"


def test_a_lost_device_says_how_to_go_on(ask):
    assert ",save FILE" in ask.session.report(DeviceLost("GPU fault"))


def test_expand_runs_nothing(ask):
    assert ask(",expand (when a (display 1))").startswith("(if a (display 1)")


def test_a_saved_session_loads_again(ask, tmp_path):
    ask("(define x 1) (car x) (define y 2)")
    ask("(define z\n  (+ x 2))")
    ask(",save my work.scm")
    assert (tmp_path / "my work.scm").read_text() == "(define x 1)\n(define z\n  (+ x 2))\n"
    assert "File exists" in ask(",save my work.scm")
    ask("(set! z 0)")
    assert ask(',load "my work.scm"') + ask("z") == "3"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",frob", "there is no command ,frob"),
        (",load", "the command is written ,load FILE"),
        (",load absent.scm", "absent.scm"),
        (',load "absent', "never closed"),
        (",time (car 1)", "1:7: error: car: expected a pair"),
        ("(display 1))", "error"),
    ],
)
def test_mistakes_are_explained(ask, text, message):
    assert message in ask(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("(a", False), ('"a', False), ("#<<E\nx", False), (",time (a", False), (",help (", True), ("a)", True)],
)
def test_whether_an_input_is_complete(text, expected):
    assert is_complete(text) == expected


@pytest.mark.parametrize(
    ("text", "typed", "candidate"),
    [
        ("(map strin", "strin", "string-length"),
        ("(d-c-k", "d-c-k", "define-cuda-kernel"),
        ("(let ((tally 0)) tal", "tal", "tally"),
        ("(shared-by", "shared-by", "shared-bytes"),
        (",ex", ",ex", ",expand"),
        (",load fol", "fol", "folder/"),
        ('(load "folder/', "folder/", "folder/a.scm"),
    ],
)
def test_completion(ask, tmp_path, text, typed, candidate):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "a.scm").touch()
    replaced, candidates = complete(ask.session.top, text)
    assert replaced == typed
    assert candidate in candidates
