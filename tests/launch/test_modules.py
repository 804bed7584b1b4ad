"""cuda-load, cuda-module and `(source ...)` bodies."""

from pathlib import Path

import pytest

from schemecu.values.errors import SchemeError

PROGRAM = Path(__file__).parent.parent / "toolchain" / "program_with_host_code.cu"

SIGNATURES = """
(define unit (cuda-module "
  struct Affine { char tag; double scale; int shift; };
  enum class Mode : unsigned char { add, subtract };
  __constant__ int table[2];
  static __global__ void scalars(double *out, char c, bool flag, Mode mode, long l, size_t z, float f) {
    double all[] = {double(c), double(flag), double(int(mode)), double(l), double(z), f};
    for (int i = 0; i < 6; i++) out[i] = all[i];
  }
  extern \\"C\\" __global__ void by_value(char, Affine a, float2 p, double *out) {
    *out = a.scale * p.y + a.shift;
  }
  namespace a { namespace b {
    __global__ void pointers(float4 *v, const void *raw, const int *maybe) {
      v->w = *(const short *)raw + (maybe ? *maybe : -1);
    }
  } }
  __global__ void twice(int) {}
  __global__ void twice(float) {}
  __device__ void helper() {}
  #ifdef NEVER
  __global__ void left_out() {}
  #endif"))
(define (kernel name) (cuda-function unit name))
"""

COUNTER = """
(define (load-counter) (cuda-module "
  __device__ int count, slots[2], large[2000];
  __device__ int *cursor = slots;
  namespace tuning { static __constant__ int step[1]; }
  __global__ void advance() { cursor++; large[1999] = 7; }
  template <int K> __global__ void bump() { count += K * tuning::step[0]; *cursor += 1; }"))
(define unit (load-counter))
(define (read name) (cuda-global-ref unit name 's32))
(define bump-1! (cuda-function unit "bump<1>"))
(cuda-global-set! unit "tuning::step" (s32vector 1))
"""


def test_scalars_of_every_kind(scheme):
    call = '((kernel "scalars") <<< (1) (1) >>> out -5 #t 1 (- (expt 2 40)) (expt 2 63) 1/2)'
    shown = scheme(f"{SIGNATURES} (define out (make-f64vector 6 0)) {call} (map exact (f64vector->list out))")
    assert shown == f"(-5 1 1 {-(2**40)} {2**63} 1/2)"


def test_structs_by_value_are_aligned(scheme):
    text = """
    (define out (f64vector 0))
    (define affine (s64vector 0 #x4000000000000000 7))
    ((kernel "by_value") <<< (1) (1) >>> 0 affine (f32vector 0 10) out)
    out"""
    assert scheme(SIGNATURES + text) == "#f64(27.0)"


def test_pointers_of_every_kind(scheme):
    text = """
    (map (lambda (maybe)
           (let ((v (make-f32vector 4 0)))
             ((kernel "a::b::pointers") <<< (1) (1) >>> v (s16vector 10) maybe)
             (f32vector-ref v 3)))
         (list #f (s32vector 5) (vector 6)))"""
    assert scheme(SIGNATURES + text) == "(9.0 15.0 16.0)"


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ('(kernel "twice")', "overloaded"),
        ('(kernel "left_out")', "no kernel named left_out"),
        ('(kernel "helper")', "not a __global__ function"),
        ('(kernel "a; b")', "a C++ name"),
        ('(cuda-function "a.cu" "k")', "expected a module"),
        ('(cuda-load "absent.cu")', "cannot find absent.cu"),
        ('(cuda-module "" 3)', "option: expected a string"),
        ('((kernel "scalars") #f 0 #f 0 0 0 0)', "how many threads"),
        (
            '((kernel "scalars") <<< (1) (1) >>> #f 0 #f 256 0 0 0)',
            "parameter mode: expected an exact integer",
        ),
        ('((kernel "by_value") <<< (1) (1) >>> 0 (u8vector 1) #f #f)', "exactly 24 bytes"),
        (
            '((kernel "a::b::pointers") <<< (1) (1) >>> (f64vector 1) #f #f)',
            "parameter v: expected an f32vector",
        ),
        ('(cuda-global-set! unit "table" (s32vector 1 2 3))', "table holds 8 bytes"),
        ('(cuda-global-set! unit "absent" (s32vector 1))', "no __device__ or __constant__ variable named"),
        ('(cuda-global-ref unit "table" \'bool)', "an element type"),
        ('(cuda-graph (cuda-global-set! unit "table" (s32vector 1)))', "cannot be recorded"),
    ],
)
def test_bad_input_is_refused(scheme, form, words):
    scheme(SIGNATURES)
    with pytest.raises(SchemeError) as raised:
        scheme(form)
    assert words in raised.value.message


def test_a_new_instance_shares_variables_with_earlier_kernels_and_graphs(scheme):
    text = """
    (define replay (cuda-graph (bump-1! <<< (1) (1) >>>)))
    (replay)
    ((cuda-function unit "advance") <<< (1) (1) >>>)
    ((cuda-function unit "bump<10>") <<< (1) (1) >>>)
    (replay)
    (bump-1! <<< (1) (1) >>>)
    (list (read "count") (read "slots") (s32vector-ref (read "large") 1999))"""
    assert scheme(COUNTER + text) == "(#s32(13) #s32(1 3) 7)"


def test_each_load_has_variables_of_its_own(scheme):
    text = """
    (bump-1! <<< (1) (1) >>>)
    (define other (load-counter))
    (cuda-function other "bump<1>")
    (list (read "count") (cuda-global-ref other "count" 'int))"""
    assert scheme(COUNTER + text) == "(#s32(1) #s32(0))"


def test_variables_keep_program_order_across_streams(scheme):
    text = """
    (define streams (vector (make-cuda-stream) (make-cuda-stream) (make-cuda-stream)))
    (do ((i 0 (+ i 1))) ((= i 9))
      (with-cuda-stream (vector-ref streams (modulo i 3))
        (cuda-global-set! unit "tuning::step" (read "count"))
        (if (= i 0) (cuda-global-set! unit "count" (s32vector 1))))
      (with-cuda-stream (vector-ref streams (modulo (+ i 1) 3))
        (bump-1! <<< (1) (1) >>>)))
    (read "count")"""
    assert scheme(COUNTER + text) == "#s32(256)"


def test_a_whole_program_loads_from_beside_the_scheme_file(command, tmp_path):
    folder = tmp_path / 'l\'été "26"'
    (folder / "kernels").mkdir(parents=True)
    (folder / "include").mkdir()
    (folder / "include" / "program.h").write_text(PROGRAM.read_text())
    (folder / "kernels" / "all.cu").write_bytes(b"// Latin-1: \xe9\r\n#include <program.h>\r\n")
    (folder / "main.scm").write_text("""
      (define unit (apply cuda-load (list (string-append "kernels/" "all.cu") "-Iinclude")))
      (define x (f32vector 1 2))
      ((cuda-function unit "triple") <<< (1) (2) >>> x)
      ((cuda-function unit "apply<Negate>") <<< (1) (2) >>> x)
      (write x)""")
    done = command(folder / "main.scm")
    assert (done.stdout, done.stderr) == ("#f32(0.0 -3.0)", "")


def test_forced_includes_are_sought_like_any_header(scheme, tmp_path):
    (tmp_path / "own.h").write_text("#include <string>\nstd::string host_name();\nconstexpr int OWN = 100;")
    text = f"""
    (define unit
      (cuda-module "#include <cublas_v2.h>
                    __global__ void put(float *x) {{ *x = float(__nv_bfloat16(*x)) + CHAR_BIT + OWN; }}"
                   "-include" "limits.h" "-I{tmp_path}" "--pre-include=own.h"))
    (define x (f32vector 1.501))
    ((cuda-function unit "put") <<< (1) (1) >>> x)
    x"""
    assert scheme(text) == "#f32(109.5)"


@pytest.fixture
def declared(scheme, tmp_path):
    file = tmp_path / "add.cu"
    file.write_text("""
      __global__ void add(const int *x, int *y, long n) {
        if (threadIdx.x < n) y[threadIdx.x] += x[threadIdx.x];
      }
      int main() { add<<<1, 1>>>(0, 0, 0); }""")
    return lambda parameters: scheme(f"""
      (define y (s32vector 1 2))
      ((cuda-lambda ({parameters}) (threads 2) (source "{file}" "add")) (s32vector 10 20) y)
      y""")


def test_a_declaration_that_agrees_runs(declared):
    assert declared("(x (in int n)) (y (inout int n))") == "#s32(11 22)"


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ("(x (in int)) (y (inout int))", "declared: add(const int *x, int *y)\n"),
        ("(x (in int n)) (y (in int n))", "y is `in`, but its pointer is not const"),
        ("(x (out int n)) (y (inout int n))", "x is `out`, but its pointer is const"),
    ],
)
def test_a_declaration_that_disagrees_shows_both(declared, parameters, words):
    with pytest.raises(SchemeError) as raised:
        declared(parameters)
    assert words in raised.value.message
    assert "real:     add(const int *, int *, long long)" in raised.value.message


TYPED = """
(define unit (cuda-module "
  typedef float real;
  struct Pair { int a; float b; };
  __constant__ real weights[2][2];
  namespace n { namespace { __device__ volatile unsigned count = 3000000000u; } }
  __device__ const double2 point = {1, 2};
  __device__ Pair pair;
  __global__ void use(double *out) { *out = weights[0][0] + n::count + (&point)[threadIdx.x].x + pair.a; }"))
"""


def test_a_variable_takes_vectors_of_its_own_type(scheme, failure):
    scheme(TYPED)
    for form, words in {
        '(cuda-global-set! unit "weights" (f64vector 1.5))': "weights is made of float (f32), not of f64",
        '(cuda-global-set! unit "weights" (s32vector 1))': "not of s32",
        '(cuda-global-ref unit "::weights" \'f64)': "not of f64",
        '(cuda-global-ref unit "n::count" \'s32)': "made of unsigned int",
        '(cuda-global-set! unit "n::count" (s32vector -1))': "made of unsigned int",
    }.items():
        assert words in failure(form).message
    text = """
      (cuda-global-set! unit "n::count" (s32vector 258))
      (cuda-global-set! unit "pair" (s16vector 1 0))
      (map (lambda (name type) (cuda-global-ref unit name type))
           '("weights" "n::count" "n::count" "pair") '(f32 s32 u8 s32))"""
    assert scheme(text) == "(#f32(0.0 0.0 0.0 0.0) #s32(258) #u8(2 1 0 0) #s32(1 0))"


POINTERS = """
(define unit (cuda-module "
  __device__ int count, *table[1000];
  __global__ void remember(int **slot) { *slot = table[999] = &count; }
  __global__ void through_slot(int **slot) { **slot += 1; }
  __global__ void through_table() { *table[999] += 10; }
  __global__ void through_number(size_t address) { *(int *)address += 1; }
  template <int K> __global__ void bump() { count += K; }"))
(define (run name . arguments) (apply cuda-launch (cuda-function unit name) 1 1 0 arguments))
(define slot (u64vector 0))
(run "remember" slot)
"""


def test_stored_pointers_follow_their_variable_to_a_new_instance(scheme):
    text = """
    (run "bump<100>") (run "through_slot" slot) (run "through_table") (run "bump<1000>")
    (run "through_slot" slot)
    (cuda-global-ref unit "count" 's32)"""
    assert scheme(POINTERS + text) == "#s32(1112)"


def test_a_write_through_a_pointer_that_could_not_follow_is_an_error(failure):
    text = """
    (define address (u64vector-ref slot 0))
    (run "bump<100>") (run "through_number" address)
    (cuda-global-ref unit "count" 's32)"""
    assert "the write is lost" in failure(POINTERS + text).message
