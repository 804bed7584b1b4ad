"""A c-lambda over numbers gives on the device what it gives on the host, or is refused."""

import pytest

from schemecu.toolchain.cuda import compile_cubin

C = r"""(c-declare "#include <math.h>
#include <stdio.h>
#define i 3
enum { one = 1, two };
static int counter;
static const double table[i] = {1, two, 3};
typedef struct { double side; } box;
double j1(double);
static double area(double);
#define SHIFTED(x) (area(x) + table[one])
static double area(double x) { box b = {x}; return b.side * x; }
static double half(unsigned char x) { return x / 2.0; }
void greet(void) { puts(\"hello\"); }
static int next(void) { return ++counter; }")
(define shifted (c-lambda (double int) double "___return(SHIFTED(___arg1) + j1(0.0) + ___arg2);"))
(define narrow (c-lambda (int) int8 "___result = ___arg1 * 100;"))
(define root (c-lambda (float) float "sqrtf"))
(define either (c-lambda (bool bool) bool "___result = ___arg1; ___result = ___result || ___arg2;"))
(define next (c-lambda () int "next"))
(define kept (c-lambda () int "static int k; ___return(++k);"))
(define roll (c-lambda () int "rand"))
(define say (c-lambda () int "___return(printf(\"a\"));"))
(define wider (c-lambda (double) double "long double x = ___arg1; ___return(x * x / x);"))
(define half (c-lambda (int) double "half"))
(define letter (c-lambda () int "___return(sizeof 'a');"))
(define truth (c-lambda (int) int "#define SIZE(x) sizeof(x)\n___return(SIZE(___arg1 < 2));"))
(define items (c-lambda (int) int "___return(sizeof(table) / sizeof table[0] + (___arg1 < 'a'));"))
(define hidden (c-lambda () int "#define ROLL rand()\n___return(ROLL);"))
(define length-of (c-lambda (char-string) int "___return(___arg1[0]);"))"""


def test_both_sides_agree(scheme, sources):
    scheme(
        C
        + "(define (f i) (+ (shifted 1/2 i) (narrow (min i 1)) (root (* i i)) (if (either (odd? i) #f) 9 0)))"
    )
    assert (
        scheme("(array->list (array-generate 3 f))") == scheme("(map f '(0 1 2))") == "(2.25 113.25 106.25)"
    )
    compile_cubin(sources[-1], "sm_90")


def test_the_library_has_the_types_that_it_has_in_c(scheme, sources):
    scheme(
        C
        + """(define in-c (c-lambda (float) double
                    "___return(floor(log(exp(___arg1)) + 0.5) + abs(___arg1 / 8) + isinf(-___arg1 / 0.0));"))
                  (define size (c-lambda (long) long "labs"))
                  (define (f x) (+ (in-c x) (half (size (exact (- x))))))"""
    )
    assert scheme("(array->list (array-map f (f32vector 100)))") == scheme("(list (f 100.0))") == "(161.0)"
    compile_cubin(sources[-1], "sm_90")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("(narrow i)", "the result does not fit in s8"),
        ("(narrow (* i 4000000000))", "4000000000 does not fit in s32"),
        ("(narrow 0.5)", "expected an exact integer, got a float"),
        ("(root)", "sqrtf: expected 1 argument, got 0"),
        ("(next)", "next is a c-lambda that uses the C variable counter"),
        ("(roll)", "roll is a c-lambda that calls rand"),
        ("(kept)", "kept is a c-lambda whose C has a static variable"),
        ("(say)", "say is a c-lambda that calls printf"),
        ("(letter)", "gives sizeof an expression of another type in C++"),
        ("(truth i)", "gives SIZE an expression"),
        ("(hidden)", "hidden is a c-lambda that calls rand"),
        ("(narrow (items i))", "the result does not fit in s8"),
        ("(wider 1)", "has a long double"),
        ("(half (* i 200))", "half: the C function's own parameters cannot hold"),
        ('(length-of "a")', "a c-lambda with the type char-string"),
        ('((c-lambda (int) int "abs") i)', "c-lambda cannot run on the device"),
    ],
)
def test_errors(scheme, failure, call, message):
    scheme(C)
    assert message in failure(f"(parallel-for ((i 0 3)) {call})").message


def test_a_declaration_that_is_entered_again_replaces_the_first(scheme):
    for term in (1, 2):
        scheme(f'(c-declare "static double more(double x) {{ return x + {term}; }}")')
        scheme('(define more (c-lambda (double) double "more"))')
        assert scheme("(array->list (array-map more (f64vector 1)))") == f"({1 + term}.0)"
