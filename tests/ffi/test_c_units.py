"""How C forms are gathered, compiled and linked."""

import signal
import subprocess
import sys
import time

import pytest

from schemecu.values.errors import SchemeError


@pytest.fixture
def run(command, tmp_path):
    """Runs a program from a folder with an awkward name."""
    folder = tmp_path / 'it\'s "café" $HOME'
    folder.mkdir()

    def run_text(text, **files):
        for name, contents in {"main_scm": text, **files}.items():
            (folder / name.replace("_", ".")).write_text(contents)
        return command(folder / "main.scm")

    return run_text


def test_a_file_is_one_unit_even_past_its_first_call(run):
    text = """(c-declare "static int n;")
              (define bump! (c-lambda () int "___return(++n);"))
              (bump!)
              (display ((c-lambda () int "___return(n + later);")))
              (c-declare "static int later = 10;")"""
    assert [(done.stdout, done.stderr) for done in (run(text), run(text))] == [("11", "")] * 2


def test_a_file_that_loads_another_is_still_one_unit(run):
    text = """(load "helper.scm")
              (c-declare "static int n;")
              (define bump! (c-lambda () int "___return(++n);"))
              (bump!)
              (define-syntax define-reader
                (syntax-rules () ((_ (name code) ...) (begin (define name (c-lambda () int code)) ...))))
              (define-reader (once "___return(n);") (more "___return(n + later);"))
              (bump!)
              (show (list (once) (more)))
              (c-declare "static int later = 10;")
              (if)"""
    done = run(text, helper_scm="(define show write)")
    assert (done.stdout, done.returncode) == ("(2 12)", 70)
    assert "main.scm:11" in done.stderr
    assert "afresh" not in done.stderr


def test_a_library_is_a_unit_of_its_own_that_others_can_link_to(run):
    library = """(define-library (counter) (export bump!) (import (scheme base) (schemecu ffi))
                   (begin (c-declare "static int n; int shared_count(void) { return n; }")
                          (c-initialize "n = 100;")
                          (define bump! (c-lambda () int "___return(++n);"))))"""
    text = """(import (scheme base) (scheme write) (schemecu ffi) (counter))
              (c-declare "static int n = 5; int shared_count(void);")
              (bump!)
              (write (list ((c-lambda () int "___return(n);")) ((c-lambda () int "shared_count"))))"""
    assert run(text, counter_sld=library).stdout == "(5 101)"
    assert run(text).stdout == "(5 101)"


def test_a_crash_names_the_call_and_keeps_earlier_output(run):
    done = run("""(display "before")
                  (define peek (c-lambda ((pointer int)) int "___return(*___arg1);"))
                  (peek #f)""")
    assert (done.stdout, done.returncode) == ("before", -signal.SIGSEGV)
    assert "main.scm:2:32: error: c-lambda: the C code crashed on a bad address" in done.stderr


def test_a_declaration_that_disagrees_with_c_shows_both(run):
    done = run("""(c-declare "static int first(const char *text) { return *text; }")
                  ((c-lambda (double) int "first") 1.0)""")
    assert done.returncode == 70
    assert "the c-lambda declares (double) int" in done.stderr
    assert "const char *" in done.stderr


def test_an_edited_header_is_seen(run):
    text = """(c-link "-DSCALE=2") (c-declare "#include \\"size.h\\"")
              (display ((c-lambda () int "___return(SCALE * SIZE);")))"""
    assert run(text, size_h="#define SIZE 1").stdout == "2"
    assert run(text, size_h="#define SIZE 2").stdout == "4"


def test_a_shared_library_beside_the_program_is_found(command, tmp_path):
    (tmp_path / "answer.c").write_text("int answer(void) { return 42; }")
    subprocess.run(["cc", "-shared", "-fPIC", "answer.c", "-o", "libanswer.so"], cwd=tmp_path, check=True)
    (tmp_path / "main.scm").write_text(
        '(c-link "-L." "-lanswer") (c-declare "int answer(void);") (display ((c-lambda () int "answer")))'
    )
    assert command(tmp_path / "main.scm").stdout == "42"


def test_output_keeps_its_order(run):
    text = """(c-declare "#include <stdio.h>\\n#include <unistd.h>")
              (c-define (middle) () void "middle" "" (display "c"))
              (display "a")
              ((c-lambda () void "printf(\\"b\\"); middle(); write(1, \\"d\\", 1); putchar('e');"))
              (display "f")"""
    assert run(text).stdout == "abcdef"


@pytest.mark.parametrize(
    ("form", "line", "words"),
    [
        ('(c-lambda () int "int a = 1;\n___return(a + missing);")', 3, "missing"),
        ('(c-lambda (int) int\n"no_such_function")', 2, "no_such_function"),
        ('(c-lambda ((struct "nowhere")) int\n"___return(___arg1.x);")', 3, "nowhere"),
        ('(c-lambda () (pointer "unheard_of")\n"")', 2, "unheard_of"),
        ('(c-lambda () int\n"return 1;")', 3, "___return"),
        (
            '(c-lambda () scheme-object\n"___return(___make_symkey(0, 1));")',
            3,
            "outside the supported subset",
        ),
        ('(c-lambda () int "int absent(void); ___return(absent());")', 2, "nothing defines it"),
        ('(c-lambda (double f32vector) double "modf")', 2, "incompatible pointer"),
    ],
)
def test_a_compile_error_names_the_line(run, form, line, words):
    arguments = "1 (f32vector 1)" if "modf" in form else "0" * ("(int)" in form or "struct" in form)
    done = run(f"(define f\n{form})\n(f {arguments})")
    assert done.returncode == 70
    assert f"main.scm:{line}:" in done.stderr.splitlines()[0]
    assert words in done.stderr


def test_repl_forms_gather_until_a_call(scheme, capfd):
    scheme('(c-declare "static int n;")')
    scheme('(c-initialize "n = 10;")')
    scheme('(define bump! (c-lambda () int "___return(++n);"))')
    scheme('(define peek (c-lambda () int "___return(n);"))')
    assert scheme("(bump!) (peek)") == "11"
    assert capfd.readouterr().err == ""
    assert scheme('((c-lambda () int "___return(n);"))') == "10"
    assert "start afresh" in capfd.readouterr().err
    assert scheme("(bump!)") == "12"


def test_a_mistake_at_the_repl_spoils_nothing(scheme):
    scheme('(c-declare "static int f(void) { return 1; }") (c-declare "not C")')
    scheme('(define call-f (c-lambda () int "f")) (define call-g (c-lambda () int "g"))')
    with pytest.raises(SchemeError, match="cannot compile"):
        scheme("(call-f)")
    assert scheme("(call-f)") == "1"
    with pytest.raises(SchemeError, match="'g'"):
        scheme("(call-g)")
    scheme('(c-declare "static int g(void) { return f() + 10; }")')
    scheme('(c-declare "static int f(void) { return 2; }")')
    assert scheme("(call-g)") == "12"


def test_a_missing_function_at_the_repl_spoils_nothing(scheme):
    scheme('(c-declare "int nowhere(void);") (define f (c-lambda () int "nowhere"))')
    assert scheme('((c-lambda () int "___return(1);"))') == "1"
    with pytest.raises(SchemeError, match="nothing defines it"):
        scheme("(f)")
    assert scheme('(c-declare "int nowhere(void) { return 2; }") (f)') == "2"


def test_equal_units_have_variables_of_their_own():
    from schemecu.scheme.toplevel import TopLevel

    text = '((c-lambda () int "static int calls; ___return(++calls);"))'
    assert [TopLevel().evaluate(text, "<test>") for _ in range(2)] == [1, 1]


@pytest.mark.parametrize(
    "text",
    [
        '((c-lambda () void "puts(\\"in\\"); fflush(stdout); for (volatile int i = 0; ; i++);"))',
        """(make-will car car) (define heap (make-list 2000000 0)) (collect-garbage)
           (display "in\\n") (flush-output-port) (let loop () (collect-garbage) (loop))""",
    ],
    ids=["in C", "in a collection"],
)
def test_ctrl_c_ends_the_program(text):
    command = [sys.executable, "-m", "schemecu", "-e", text]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"in\n"
            time.sleep(0.02)
            child.send_signal(signal.SIGINT)
            assert child.wait(20) == 130
            assert b"Traceback" not in child.stderr.read()
        finally:
            child.kill()


def test_ctrl_c_stops_c_whichever_thread_takes_the_signal(command):
    text = """(c-declare "#include <pthread.h>\n#include <signal.h>
                          static void *interrupt(void *unused) { raise(SIGINT); return unused; }")
              ((c-lambda () void "pthread_t other; pthread_create(&other, 0, interrupt, 0);
                                  for (volatile int i = 0;; i = 0);"))"""
    assert command("-e", text, timeout=30).returncode == 130


@pytest.mark.cpu
def test_the_cpu_device_refuses_cuda_host_code_by_name_and_runs_the_rest(run):
    text = """(c-declare "#include <thrust/sort.h>") (c-declare "static int n = 3;")
              (define f (cuda-c-lambda () void ""))
              (display ((c-lambda () int "___return(n);")))
              (f)"""
    done = run(text)
    assert (done.returncode, done.stdout) == (70, "3")
    assert "cuda-c-lambda cannot run on the CPU device" in done.stderr


@pytest.mark.parametrize(
    ("types", "body", "is_refused"),
    [
        ("f32vector", "double *p = ___arg1;", True),
        ("(const f64vector) char-string", "const float *p; p = ___arg1 + 1;", True),
        ("s64vector", "double whole; modf(1, &whole); modf(1, ___arg1);", True),
        ("s8vector", "int *p = ___arg1;", True),
        ("f32vector", "struct { double x; } *p = ___arg1;", True),
        ("(pointer float)", "double *p = ___arg1;", True),
        ("s64vector u64vector", "long long *p = ___arg1; unsigned long long *q = ___arg2;", False),
        (
            "f32vector",
            "float (*rows)[3] = ___arg1; char *bytes = ___arg1; double *p = (double *)___arg1;",
            False,
        ),
        ("bytevector f32vector", "double *p = ___arg1; int (*f)(int) = fabs;", False),
    ],
)
def test_numbers_are_not_read_as_another_type_without_a_cast(failure, types, body, is_refused):
    arguments = " ".join("1" for _ in types.replace("(const ", "").replace("(pointer ", "").split())
    error = failure(f'((c-lambda ({types}) void "{body}") {arguments})')
    assert ("incompatible pointer" if is_refused else "argument 1, of C type") in error.message


@pytest.mark.parametrize("body", ["float *p = ___arg1; p[0] = 2;", "modff(2.5f, ___arg1);"])
def test_a_const_vector_is_not_written_without_a_cast(failure, body):
    error = failure(f'((c-lambda ((const f32vector)) void "{body}") (f32vector 1))')
    assert "declare it without const" in error.hint


def test_a_call_by_name_narrows_no_argument(run):
    text = """(c-declare "#include <stdint.h>
                          static long mix(int a, uint8_t b, float c, size_t d) { return a + b + c + d; }
                          #define FIRST(x) mix(x, 0, 0, 0)")
              (define mix (c-lambda (long double double int) long "mix"))
              (define first (c-lambda (unsigned-int) long "FIRST"))
              (define (try f . arguments)
                (write (guard (e ((cfun-conversion-exception? e)
                                  (cons (error-object-message e) (error-object-irritants e))))
                         (apply f arguments)))
                (newline))
              (try mix -2147483648 255 0.1 0)
              (try first 7)
              (try mix 2147483648 0 0 0)
              (try mix 0 256 0 0)
              (try mix 0 2.5 0 0)
              (try mix 0 0 0 -1)
              (try first 2147483648)"""
    refused = [
        ("mix", 1, "long", 2**31),
        ("mix", 2, "double", 256),
        ("mix", 2, "double", 2.5),
        ("mix", 4, "int", -1),
        ("FIRST", 1, "unsigned-int", 2**31),
    ]
    line = """("{}: argument {}, of C type {}: the C function's parameter cannot hold" {})"""
    # The second run finds its unit in the cache.
    for done in (run(text), run(text)):
        assert done.stdout.splitlines() == ["-2147483392", "7", *(line.format(*each) for each in refused)]
