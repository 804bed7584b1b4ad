"""`define-cuda-kernel` with a CUDA-C body: parameters, geometry, and what is refused."""

from pathlib import Path

import pytest

from schemecu.scheme.printer import written
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import ELEMENT_TYPES

DEFINITIONS = """
(define-cuda-kernel (saxpy! (a float) (x (in float n)) (y (inout float n)))
  (threads n)
  "long long i = blockIdx.x * (long long) blockDim.x + threadIdx.x; if (i < n) y[i] += a * x[i];")
(define-cuda-kernel (shape (x s64) (y s64) (z s64) (seen (result s32 6)))
  (threads x y z)
  "int all[] = {(int) gridDim.x, (int) gridDim.y, (int) gridDim.z,
                (int) blockDim.x, (int) blockDim.y, (int) blockDim.z};
   for (int k = 0; k < 6; k++) seen[k] = all[k];")
(define x (f32vector 1 2 3))
(define y (f32vector 1 1 1))
"""


@pytest.fixture
def run(scheme):
    scheme(DEFINITIONS)
    return scheme


def complaint(run, text):
    with pytest.raises(SchemeError) as caught:
        run(text)
    return " ".join([caught.value.message, *map(written, caught.value.irritants)])


@pytest.mark.parametrize(
    "call",
    ["(saxpy! 2.0 x y)", "(saxpy! 2 x y)", "(saxpy! 2 (vector 1 2.0 3) y)", "(apply saxpy! (list 2.0 x y))",
     "(saxpy! <<< (1) (32) >>> 2.0 x y)",
     "((car (list saxpy!)) <<< (3 1) (1 1 1) 0 >>> 2.0 (vector 1 2 3) y)",
     "(cuda-launch saxpy! 1 32 0 2.0 x y)", "(cuda-launch saxpy! '(2) '(2 1) 0 2.0 x y)"],
)  # fmt: skip
def test_ways_to_call(run, call):
    assert run(f"{call} y") == "#f32(3.0 5.0 7.0)"


def test_a_plain_vector_is_written_back(run):
    assert run("(define v (vector 1 1 1)) (saxpy! 2.0 v v) v") == "#(3.0 3.0 3.0)"


def test_what_a_kernel_leaves_alone_in_a_plain_vector_is_not_rounded(scheme):
    text = """
      (define v (vector 1 0.1 16777217 1/3 1e300 (expt 10 30) 7 1/2))
      ((cuda-lambda ((a (inout float))) (grid 1) (block 1) "a[0] = 5; a[7] *= 3;") v)
      v"""
    assert scheme(text) == f"#(5.0 0.1 16777217 1/3 1.0e+300 {10**30} 7 1.5)"


@pytest.mark.parametrize("element", ELEMENT_TYPES, ids=str)
def test_plain_vectors_of_every_type(scheme, failure, element):
    low, high = (element.low, element.high) if element.is_integer else (-1.5, 2.5)
    if element.kind == "complex":
        low, high = "-1.5+1.0i", "2.5-0.5i"
    scheme(f"""
      (define-cuda-kernel (swap! (a (inout {element})) (b (out {element}))) (grid 1) (block 1)
        "auto first = a[0]; b[0] = a[0] = a[1]; a[1] = first;")""")
    text = f"(let ((a (vector {low} {high})) (b (vector 'none))) (swap! a b) (list a b))"
    assert scheme(text) == f"(#({high} {low}) #({high}))"
    for bad in (
        "#t",
        "#f",
        "car",
        *([low - 1, high + 1, 1.0] if element.is_integer else ["+i"] * (element.kind == "float")),
    ):
        assert "element 1: expected" in failure(f"(swap! (vector 0 {bad}) (vector 0))").message


def test_a_vector_passed_twice_is_one_buffer(run):
    assert run("(saxpy! 1.0 x x) x") == "#f32(2.0 4.0 6.0)"


def test_every_scalar_type_arrives(scheme):
    scheme("""
      (define-cuda-kernel (echo (a s8) (b double) (c u16) (flag bool) (d size_t) (e float) (f long) (g u8)
                                (whole (result s64 6)) (real (result f64 2)))
        (threads 1)
        "whole[0] = a; whole[1] = c; whole[2] = flag; whole[3] = d >> 1; whole[4] = f; whole[5] = g;
         real[0] = b; real[1] = e;")""")
    shown = scheme(
        "(call-with-values (lambda () (echo -128 0.1 65535 #t (- (expt 2 64) 1) 1e300 -5 255)) list)"
    )
    assert shown == f"(#s64(-128 65535 1 {2**63 - 1} -5 255) #f64(0.1 +inf.0))"


def test_lengths_and_geometry_see_scalars_sizes_and_the_enclosing_scope(scheme):
    scheme("""
      (define (repeater times)
        (cuda-lambda ((pad s32) (in-put (in s32 n)) (r (result s32 (+ pad (* times n)))))
          (grid times) (block n)
          "r[pad + blockIdx.x * n + threadIdx.x] = in_put[threadIdx.x];"))""")
    assert scheme("((repeater 2) 1 (s32vector 7 8))") == "#s32(0 7 8 7 8)"


def test_arithmetic_in_a_length_respects_local_names(scheme):
    made = '((cuda-lambda ((k s32) (r (result s8 (- (* k (+ k 1)) 2 1)))) (threads 1) "") 3)'
    assert scheme(f"(list (s8vector-length {made}) (let ((* +)) (s8vector-length {made})))") == "(9 4)"


@pytest.mark.parametrize("threads", [(1, 1, 1), (1000, 1, 1), (33, 9, 1), (5, 2, 70), (1, 500, 1)])
def test_chosen_geometry_covers_the_threads(run, threads):
    seen = [int(each) for each in run("(shape {} {} {})".format(*threads))[5:-1].split()]
    for wanted, blocks, each in zip(threads, seen[:3], seen[3:], strict=True):
        assert (blocks - 1) * each < wanted <= blocks * each


def test_zero_threads_launch_nothing(run):
    run("(define before (device-stat 'launches)) (saxpy! 1.0 (f32vector) (vector))")
    assert run("(list (shape 5 0 1) (- (device-stat 'launches) before))") == "(#s32(0 0 0 0 0 0) 0)"


def test_shared_memory_above_48_kib(scheme):
    scheme("""
      (define-cuda-kernel (last-shared (n s32) (r (result s32 1)))
        (grid 1) (block 64) (shared-bytes (* 4 n))
        "extern __shared__ int cells[];
         for (int i = threadIdx.x; i < n; i += 64) cells[i] = i;
         __syncthreads();
         r[0] = cells[n - 1];")""")
    assert scheme("(list (last-shared 20000) (last-shared <<< (1) (64) >>> 100))") == "(#s32(19999) #s32(99))"


def test_prelude_and_options_are_evaluated_once(scheme):
    scheme("""
      (define times 0)
      (define-cuda-kernel (max (r (result s32 1)))
        (threads 1)
        (prelude "__device__ int twice(int a) { return 2 * a; }")
        (options (begin (set! times (+ times 1)) "-DSEED=21"))
        "r[0] = twice(max(SEED, 0));")""")
    assert scheme("(list (max) (max) times)") == "(#s32(42) #s32(42) 1)"


def test_a_source_file_is_found_beside_the_program(command, tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void bump(int *v, long long n) { v[n - 1] += STEP; }")
    (tmp_path / "p.scm").write_text("""
      (define-cuda-kernel (bump! (v (inout s32 n))) (grid 1) (block 1)
        (options "-DSTEP=4") (source "k.cu" "bump"))
      (define v (s32vector 1 2)) (bump! v) (write v)""")
    assert command(tmp_path / "p.scm").stdout == "#s32(1 6)"


def test_a_compile_error_is_at_the_users_line(command, tmp_path):
    (tmp_path / "p.scm").write_text(
        '(define-cuda-kernel (k)\n  (threads 1)\n  "int a;\n   a = absent;")\n(k)\n'
    )
    done = command(tmp_path / "p.scm")
    assert done.returncode == 70
    assert "p.scm:4" in done.stderr
    assert "absent" in done.stderr


def test_a_second_process_compiles_nothing(command):
    program = DEFINITIONS + "(saxpy! 2.0 x y) (write (device-stat 'compiles))"
    command("-e", program)
    assert command("-e", program).stdout == "0"


@pytest.mark.parametrize(
    ("call", "said"),
    [
        ("(saxpy! 'a x y)", "saxpy!: parameter a: expected a real number (f32), got a"),
        (
            "(saxpy! 1 (f64vector 1) y)",
            "saxpy!: parameter x: expected an f32vector, got an f64vector of length 1",
        ),
        ("(saxpy! 1 x (f32vector 1))", "saxpy!: parameter y: expected length 3 (n, the length of x), got 1"),
        (
            "(saxpy! 1 (vector 1 #t 3) y)",
            "saxpy!: parameter x: element 1: expected a real number (f32), got #t",
        ),
        ("(saxpy! 1 #f y)", "saxpy!: parameter x: expected an f32vector, got #f"),
        ("(saxpy! 1 x)", "saxpy!: expected 3 arguments (a x y), got 2: y is missing"),
        ("(apply saxpy! 1 (list x))", "saxpy!: expected 3 arguments (a x y), got 2: y is missing"),
        ("(saxpy! <<< (1) (1) >>> 1 x)", "saxpy!: expected 3 arguments (a x y), got 2: y is missing"),
        ("(saxpy! 1 x y y)", "saxpy!: expected 3 arguments (a x y), got 4"),
        ("(shape 1.0 1 1)", "shape: parameter x: expected an exact integer from"),
        ("(shape (expt 2 63) 1 1)", "shape: parameter x: expected an exact integer from"),
        ("(shape -1 1 1)", "shape: threads: expected an exact integer, 0 or more, got -1"),
        ("(shape 1 (expt 2 30) 1)", "shape: grid: expected at most 65535 along y"),
        ("(saxpy! <<< (1) (1025) >>> 1 x y)", "saxpy!: block: expected at most 1024 along x, got 1025"),
        (
            "(saxpy! <<< (1) (64 64) >>> 1 x y)",
            "saxpy!: block: expected at most 1024 threads, got 64 x 64 x 1",
        ),
        ("(saxpy! <<< (1) (0) >>> 1 x y)", "saxpy!: block: expected at least 1 thread"),
        ("(saxpy! <<< (1.0) (32) >>> 1 x y)", "saxpy!: grid: expected an exact integer"),
        ("(saxpy! <<< (1) (32) 9999999 >>> 1 x y)", "saxpy!: shared-bytes: expected at most"),
        ("(car <<< (1) (1) >>> x)", "<<<: expected a kernel"),
        ("(saxpy! <<< 1 32 >>> 1 x y)", "expected (KERNEL <<< (GX"),
        ("(cuda-launch saxpy! '(1 1 1 1) 1 0 1 x y)", "saxpy!: grid: expected one, two or three extents"),
        ('((cuda-lambda () ""))', "does not say how many threads"),
        ('((cuda-lambda ((r (result s8 -1))) (threads 1) ""))', "the length of r: expected an exact integer"),
        ('(cuda-lambda ((a quad)) "")', "parameter a: there is no scalar type quad"),
        ('(cuda-lambda ((a (up s8))) "")', "parameter a: a vector's mode is in, inout, out or result"),
        ('(cuda-lambda ((a (result s8))) "")', "parameter a: a result needs a length"),
        ('(cuda-lambda ((a s8) (a s8)) "")', "two parameters are named a"),
        ('((cuda-lambda ((a-b s8) (a_b s8)) (threads 1) "") 1 2)', "are both a_b in C"),
        ('(cuda-lambda () (thread 1) "")', "only threads, grid, block"),
        ('(cuda-lambda () (threads 1) (grid 1) (block 1) "")', "give threads or grid, not both"),
        ("(cuda-lambda () (threads 1))", "the kernel has no body"),
    ],
)
def test_refusals(run, call, said):
    before = run("(device-stat 'launches)")
    assert said in complaint(run, call)
    assert run("(list (device-stat 'launches) y)") == f"({before} #f32(1.0 1.0 1.0))"


def test_parameters_may_be_named_like_keywords_and_macros(scheme):
    kernel = """(cuda-lambda ((default s32) (linux s32) (M_PI s32) (tile s32) (new (result s32 1)))
      (threads 1) (options "-Dtile=100") "new_[0] = default_ + linux + M_PI + tile;")"""
    assert scheme(f"({kernel} 1 2 3 4)") == "#s32(10)"


@pytest.mark.parametrize(
    ("program", "hint"),
    [
        ('((cuda-lambda ((new (result s32 1))) (threads 1) "new[0] = 1;"))', "parameter new is new_"),
        ('((cuda-lambda ((a-b s32)) (threads 1) "int c = a-b;") 1)', "parameter a-b is a_b"),
        ('((cuda-lambda ((x (in f32 (* 4 n)))) (threads 1) "") (f32vector))', "a size name must stand alone"),
        ('((cuda-lambda () "") <<< (quotient 4 2) (32) >>>)', "each extent is an element of a list"),
        ('((cuda-lambda () (threads 1) "if (1) {"))', "a closing brace"),
        ('(cuda-lambda ((x float*)) "")', "(x (in f32))"),
    ],
)
def test_common_slips_get_a_hint(scheme, program, hint):
    with pytest.raises(SchemeError) as raised:
        scheme(program)
    assert hint in raised.value.hint


def test_a_body_may_be_a_computed_string(scheme):
    scheme("(define (kernel-for body) (cuda-lambda ((y (result s32 1))) (threads 1) body))")
    assert scheme('((kernel-for "y[0] = 4;"))') == "#s32(4)"
    assert (
        scheme('((cuda-lambda ((y (result s32 1))) (threads 1) (string-append "y[0]" "= 5;")))') == "#s32(5)"
    )
    with pytest.raises(SchemeError, match="expected a string of CUDA-C as the body"):
        scheme("(kernel-for 4)")


@pytest.mark.parametrize(("threads", "last"), [("1 600000", "y"), ("1 1 600000", "z")])
def test_a_chosen_block_keeps_the_grid_within_its_limits(scheme, threads, last):
    index = f"blockIdx.{last} * blockDim.{last} + threadIdx.{last}"
    kernel = f'(cuda-lambda ((y (result s32 1))) (threads {threads}) "if ({index} == 599999) y[0] = 1;")'
    assert scheme(f"({kernel})") == "#s32(1)"


def test_a_single_that_is_too_large_is_infinite(scheme):
    assert (
        scheme('((cuda-lambda ((a f32) (y (result f32 1))) (threads 1) "*y = a;") -1e39)') == "#f32(-inf.0)"
    )


MAKE = """(define (make prelude)
            (cuda-lambda ((y (result s32 1))) (grid 1) (block 1) (prelude prelude) "y[0] = next();"))"""


def test_a_kernel_made_again_is_loaded_once(scheme):
    scheme(MAKE + '(define (call) ((make "static __device__ int next() { return 7; }")))')
    loaded = scheme("(call) (device-stat 'kernels-loaded)")
    assert scheme("(list (call) (device-stat 'kernels-loaded))") == f"(#s32(7) {loaded})"


@pytest.mark.cpu
def test_a_kernel_with_a_header_takes_no_more_mappings_when_made_again(scheme):
    prelude = "#include <limits.h>\\n__device__ int next() { return CHAR_BIT; }"
    scheme(f'{MAKE} (define (call) ((make "{prelude}"))) (call)')
    before = Path("/proc/self/maps").read_text().count("schemecu-kernel")
    assert scheme("(call)") == "#s32(8)"
    assert Path("/proc/self/maps").read_text().count("schemecu-kernel") <= before


@pytest.mark.parametrize(
    "prelude",
    [
        "__device__ int n; __device__ int next() { return ++n; }",
        "__device__ int next() { static int n; return ++n; }",
    ],
)
def test_a_kernel_made_again_has_variables_of_its_own(scheme, prelude):
    scheme(f'{MAKE} (define first (make "{prelude}")) (first)')
    assert scheme(f'(list (first) ((make "{prelude}")))') == "(#s32(2) #s32(1))"


@pytest.mark.parametrize(("tag", "zero"), [("f32", "0.0"), ("u8", "0"), ("c64", "0.0+0.0i")])
def test_a_scheme_body_changes_just_what_it_writes_in_a_plain_vector(scheme, tag, zero):
    scheme(f"""(define-cuda-kernel (clear! (x (out {tag}))) (grid 1) (block 3)
                 (vector-set! x (global-index) 0))
               (define (cleared v) (clear! v) v)""")
    rest = "0.1 1/3 16777217 0 none #t"
    for _ in range(2):
        assert scheme(f"(cleared (vector-copy '#(0 #f 0.1 {rest})))") == f"#({zero} {zero} {zero} {rest})"
        assert scheme(f"(vector-ref (cleared ({tag}vector 1 1 1)) 2)") == zero


def test_a_scheme_body_reads_a_plain_vector_as_it_is(scheme, failure):
    scheme("""(define v (vector 1 2))
              (define-cuda-kernel (bump! (x (out s32))) (threads 1) (block 1)
                (vector-set! x 0 (+ (vector-ref x 0) (vector-ref v 1))))""")
    assert scheme("(let ((w (vector 5 'none))) (bump! w) w)") == "#(7 none)"
    assert "element 0 of x is not an exact integer" in failure("(bump! (vector 'none))").message
    assert "also has this plain vector as v" in failure("(bump! v)").message
