"""Complex and half vectors on the host, and where they cross to CUDA-C, C, NumPy, DLPack and files."""

import sys

import ml_dtypes
import numpy as np
import pytest

import schemecu

DTYPES = {"c64": np.complex64, "c128": np.complex128, "f16": np.float16, "bf16": ml_dtypes.bfloat16}


@pytest.mark.parametrize("tag", DTYPES)
def test_the_procedures_of_vectors(s, tag):
    results = s.eval(
        """
      (define v (@vector 1 2 1/2 -4))
      (@vector-swap! v 0 1)
      (@vector-reverse! v 1 4)
      (define there (array->vector (array-reverse (make-@vector 3000 3))))
      (@vector-fill! there 5 1 2999)
      (@vector-copy! there 1 v 2)
      (define none (@vector-map - (@vector-filter zero? v)))
      (define text (open-output-string))
      (write v text)
      (list (@vector->list (@vector-append v none (@vector-copy there 0 4)))
            (@vector-ref there 2999)
            (equal? v '#@(2 -4 0.5 1))
            (@vector= v (@vector-reverse-copy v))
            (equal? v (read (open-input-string (get-output-string text)))))
    """.replace("@", tag)
    )
    assert results == [[2, -4, 0.5, 1, 3, 0.5, 1, 5], 3, True, False, True]
    for text in (f"({tag}vector 'a)", '(vector-set! v 0 "1")', f"({tag}vector-ref v 4)", f"'#{tag}(#t)"):
        with pytest.raises(schemecu.SchemeError, match=r"number|index"):
            s.eval(text)


@pytest.mark.parametrize("tag", DTYPES)
def test_numpy_shares_them(s, tag):
    s["v"] = given = np.arange(6).reshape(2, 3).astype(DTYPES[tag])
    doubled = np.asarray(s.eval(f"({tag}vector-set! v 0 7) (array-cast (array+ v v) '{tag})"))
    assert s.eval("(lambda (x) (+ x 1))")(given[0, 0]) == 8
    np.testing.assert_array_equal(doubled, given + given, strict=True)
    np.asarray(s.eval(f"(define own (make-{tag}vector 2)) own"))[1] = 3
    assert s.eval(f"({tag}vector-ref own 1)") == 3


class Foreign:
    """Another library's array, which crosses only by DLPack."""

    def __init__(self, array):
        self.__dlpack_device__, self._array = array.__dlpack_device__, array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)


@pytest.mark.parametrize("tag", DTYPES)
def test_dlpack_carries_them_with_no_other_package(s, tag, monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    s["back"] = Foreign(s.eval(f"({tag}vector 1.5 -2)"))
    assert s.eval(f"({tag}vector->list back)") == [1.5, -2]


def test_files_hold_all_but_bf16(s, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    s.eval("(import (schemecu io))")
    for tag in ("c64", "c128", "f16"):
        np.save("in.npy", given := np.arange(6).reshape(2, 3).T.astype(np.dtype(DTYPES[tag]).newbyteorder()))
        s.eval('(save-npy "out.npy" (load-npy "in.npy"))')
        np.testing.assert_array_equal(np.load("out.npy"), given.astype(DTYPES[tag]), strict=True)
    with pytest.raises(schemecu.SchemeError, match="has no bf16"):
        s.eval('(save-npy "out.npy" (bf16vector 1))')
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    s.eval('(save-csv "out.csv" (list (cons "x" (bf16vector 1.5 -3))))')
    assert (tmp_path / "out.csv").read_text().split()[1:] == ["1.5", "-3.0"]
    with pytest.raises(schemecu.SchemeError, match="NumPy has no bf16"):
        np.asarray(s.eval("(bf16vector 1)"))


def test_existing_cuda_takes_them(s):
    s.eval("""
      (define mix! (cuda-function (cuda-module "
        #include <cuComplex.h>
        #include <cuda_bf16.h>
        __global__ void mix(char c, cuDoubleComplex w, __half s, const __nv_bfloat16 *b, cuComplex *z) {
          z[0] = make_cuComplex(z[0].y * w.x + float(s), w.y + float(b[0]));
        }") "mix"))
      (define (mixed b z) (cuda-launch mix! 1 1 0 0 2+3i 0.5 b z) (array->list z))""")
    assert s.eval("(mixed (bf16vector 4) (c64vector 1+5i))") == [10.5 + 7j]
    assert s.eval("(mixed (u16vector #x4080) (f32vector 1 5))") == [10.5, 7]
    with pytest.raises(schemecu.SchemeError, match="expected a bf16vector, got an f16vector"):
        s.eval("(mixed (f16vector 4) (c64vector 1))")
    with pytest.raises(schemecu.SchemeError, match="expected an f32vector or a c64vector, got a c128vector"):
        s.eval("(mixed (bf16vector 4) (c128vector 1))")


def test_c_sees_the_parts(s):
    assert (
        s.eval('((c-lambda ((const c128vector)) double "___return(___arg1[3]);") (c128vector 1 2+7i))') == 7
    )


def test_a_check_finds_half_of_an_element_unwritten(command, tmp_path):
    (program := tmp_path / "program.scm").write_text("""
      (define (try kernel) (let ((z (make-c128vector 1))) (kernel z) (write z)))
      (try (cuda-lambda ((z (out c128))) (grid 1) (block 1) "z[0].x = z[0].y = 1;"))
      (try (cuda-lambda ((z (out c128))) (grid 1) (block 1) "z[0].x = 1;"))""")
    done = command("--check", program)
    assert done.stdout.startswith("#c128(1.0+1.0i)")
    assert "left 1 of the 1 elements of z unwritten" in done.stderr
