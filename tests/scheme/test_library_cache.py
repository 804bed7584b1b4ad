"""User libraries, and the cache of compiled libraries and programs."""

import pytest

LIBRARY = """
(define-library (shapes square)
  (export area (rename next! take-number!) count bump!)
  (import (scheme base) (shapes unit))
  (include "square.scm")
  (begin
    (define count 0)
    (define (next!) (set! count (+ count 1)) count)
    (define hidden 0)
    (define-syntax bump! (syntax-rules () ((_) (begin (set! hidden (+ hidden 1)) hidden))))))
"""
UNIT = "(define-library (shapes unit) (export unit) (import (scheme base)) (begin (define unit {})))"
PROGRAM = """(import (scheme base) (scheme write) (prefix (shapes square) s-))
(s-take-number!) (s-bump!) (write (list (s-area 3) s-count (s-bump!)))"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "shapes").mkdir()
    (tmp_path / "shapes/square.sld").write_text(LIBRARY)
    (tmp_path / "shapes/square.scm").write_text("(define (area side) (* side side unit))")
    (tmp_path / "shapes/unit.sld").write_text(UNIT.format(1))
    (tmp_path / "main.scm").write_text(PROGRAM)
    return tmp_path


def test_a_change_to_any_input_is_seen(project, command):
    assert command(project / "main.scm").stdout == "(9 1 2)"
    (project / "shapes/unit.sld").write_text(UNIT.format(2))
    assert command(project / "main.scm").stdout == "(18 1 2)"
    (project / "shapes/square.scm").write_text("(define (area side) (+ side side unit))")
    assert command(project / "main.scm").stdout == "(8 1 2)"
    (project / "main.scm").write_text(PROGRAM.replace("3", "4"))
    assert command(project / "main.scm").stdout == "(10 1 2)"


def test_a_nearer_library_takes_over(project, command):
    program = project / "elsewhere/main.scm"
    (project / "elsewhere/shapes").mkdir(parents=True)
    program.write_text(PROGRAM)
    assert command("-I", project, program).stdout == "(9 1 2)"
    (project / "elsewhere/shapes/unit.sld").write_text(UNIT.format(5))
    assert command(program, env={"SCHEMECU_PATH": str(project)}).stdout == "(45 1 2)"


def test_a_cached_program_loads_no_compiler_and_no_device(project, command):
    command(project / "main.scm")
    imported = command(project / "main.scm", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "scheme.toplevel" in imported
    heavy = ("scheme.compiler", "scheme.expander", "scheme.reader", "schemecu.launch", "numpy")
    assert not [name for name in heavy if name in imported]


def test_a_damaged_or_unwritable_cache_costs_only_time(tmp_path, command):
    env = {"SCHEMECU_CACHE_DIR": str(tmp_path / "cache")}
    assert command("-e", "(display 1)", env=env).stdout == "1"
    for entry in (tmp_path / "cache").glob("*/*"):
        entry.write_bytes(entry.read_bytes()[:-5])
    assert command("-e", "(display 1)", env=env).stdout == "1"
    (tmp_path / "file").write_text("")
    assert command("-e", "(display 1)", env={"SCHEMECU_CACHE_DIR": str(tmp_path / "file/x")}).stdout == "1"


def test_a_library_macro_calls_the_librarys_own_procedures(tmp_path, command):
    (tmp_path / "doubling.sld").write_text("""
      (define-library (doubling) (export doubled four) (import (scheme base) (schemecu macros))
        (begin (define-macro (doubled x) (twice x)) (define (twice x) (* 2 x)) (define four (doubled 2))))""")
    for number in (3, 4):
        done = command("-I", tmp_path, "-e", f"(import (scheme write) (doubling)) (write (doubled {number}))")
        assert done.stdout == str(2 * number), done.stderr


def test_a_library_in_a_program_runs_once_when_imported(command):
    text = """(define-library (a) (export x) (import (scheme base) (scheme write))
                (begin (display 1) (define x 2)))
              (display 0) (import (a)) (import (a)) (display x)"""
    assert command("-e", text).stdout == "012"


def test_load_defines_macros_for_later_forms(tmp_path, command):
    (tmp_path / "more.scm").write_text("(define-syntax two (syntax-rules () ((_) (+ one one))))")
    (tmp_path / "main.scm").write_text('(define one 1) (load "more.scm") (display (two))')
    assert command(tmp_path / "main.scm").stdout == "2"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("(import (no such))", "1:9: error: library not found: (no such)"),
        ("(import (only (scheme base) fold))", "(srfi 1) exports it"),
        ("(import (circle))", "(circle) imports (circle)"),
        ("(import (misnamed))", "it defines (other)"),
        ("(define-library (a) (export x))", "x is neither defined nor imported"),
    ],
)
def test_library_errors(text, said, tmp_path, command):
    (tmp_path / "circle.sld").write_text("(define-library (circle) (import (circle)))")
    (tmp_path / "misnamed.sld").write_text("(define-library (other))")
    done = command("-e", text, cwd=tmp_path)
    assert done.returncode == 70
    assert said in done.stderr


@pytest.mark.parametrize(
    ("imports", "sees_defaults"),
    [
        ("(import (srfi 1))", True),
        ("(import (srfi 1)) (define x 1) (import (scheme base))", True),
        ("(import (srfi 1)) (import (scheme write))", False),
        ("(import (srfi 1) (prefix (only (scheme write) write) w-))", False),
    ],
)
def test_a_leading_import_of_scheme_hides_the_default_environment(imports, sees_defaults, command):
    done = command("-", stdin=f"{imports} (display (map procedure? (list fold array+ load-npy)))")
    assert done.stdout == "(#t #t #t)" * sees_defaults
    assert ("exports it" in done.stderr) != sees_defaults


def test_an_exported_macro_may_replace_a_procedure_of_its_library(scheme):
    text = """(define-library (hooks) (export run install!) (import (scheme base))
                (begin (define (hook) 1)
                       (define (run) (+ (hook) 10))
                       (define-syntax install! (syntax-rules () ((_ new) (set! hook new))))))
              (import (hooks))
              (install! (lambda () (values 2)))
              (run)"""
    assert scheme(text) == "12"


@pytest.mark.parametrize(
    ("name", "hint"),
    [("(scheme bsae)", "did you mean (scheme base)?"), ("(srfi 999)", "SRFI 0, 1, 2, 4"), ("(my own)", "-I")],
)
def test_a_missing_library_gets_a_hint(name, hint, command):
    assert hint in command("-e", f"(import {name})").stderr


def test_an_included_file_is_looked_for_beside_the_library_first(project, command):
    (project / "shapes/square.scm").rename(project / "square.scm")
    assert command(project / "main.scm").stdout == "(9 1 2)"
    (project / "shapes/square.scm").write_text("(define (area side) side)")
    assert command(project / "main.scm").stdout == "(3 1 2)"


@pytest.mark.parametrize(
    ("body", "output"),
    [("(pretty-print 'seen) 0", "seen\n0"), ("(random-real) 0", "0")],
)
def test_a_transformer_with_effects_runs_every_time(body, output, command):
    imports = "(define zero 0) (import (srfi 27))"
    text = f"{imports} (define-macro (m) {body}) (display (m)) (display (random-integer 1000000000))"
    first, second = [command("-e", text).stdout for _ in range(2)]
    assert first == second and first.startswith(output)
