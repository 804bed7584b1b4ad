"""The REPL when its input is not a terminal."""


def test_values_and_commands_are_shown_without_prompts(command):
    done = command(stdin='(define x\n 2) ; two\n(display x) (values x "a")\n,expand (when\n x 1)\n(+ *2 1)')
    assert (done.stdout, done.returncode) == ('2\n2\n"a"\n(if x 1)\n3\n', 0)


def test_it_goes_on_after_an_error_and_ends_with_its_status(command):
    done = command(stdin="(define x 1)\n\n(car x)\nx\n")
    assert (done.stdout, done.returncode) == ("1\n", 70)
    assert "<stdin>:3:1: error: car" in done.stderr
    assert "3 | (car x)" in done.stderr


def test_nothing_runs_after_text_that_does_not_read(command):
    done = command(stdin="1\n(when #f #<bad\n(display 2))\n")
    assert (done.stdout, done.returncode) == ("1\n", 70)


def test_a_form_may_read_the_lines_after_it(command):
    assert command(stdin="(read-line)\nsome data\n(+ 1 2)\n").stdout == '"some data"\n3\n'


def test_help_shows_how_to_write_syntax(command):
    done = command(stdin=",help if\n(define-syntax m (syntax-rules () ((_ a ...) 1) ((_ . b) 2)))\n,help m\n")
    assert "(if TEST THEN ELSE)" in done.stdout
    assert "(m a ...)\n(m . b)" in done.stdout


def test_importing_a_library_shows_nothing(command, tmp_path):
    (tmp_path / "mine.sld").write_text(
        "(define-library (mine) (export one) (import (scheme base) (scheme write))"
        ' (begin (display "ran") (define one 1)))'
    )
    assert command(stdin="(import (mine))\none\n", cwd=tmp_path).stdout == "ran\n1\n"


def test_a_file_is_loaded_first_and_its_error_does_not_end_the_session(command, tmp_path):
    (tmp_path / "mine.sld").write_text("(define-library (mine) (export car) (import (scheme base)))")
    (tmp_path / "main.scm").write_text("(import (mine)) (define word (cadr (command-line))) (car word)")
    done = command("-i", tmp_path / "main.scm", "hi", stdin="word\n,backtrace\n")
    assert done.stdout.startswith('"hi"\nerror: car: expected a pair')
    assert done.returncode == 70
    assert command("-i", tmp_path / "absent.scm").returncode == 2
