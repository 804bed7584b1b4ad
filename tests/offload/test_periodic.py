"""The forms that `modulo` takes on a periodic grid give Scheme's value, near the period and far from it."""

from schemecu.toolchain.cuda import compile_cubin

SHIFTED = """
(define (offset q) (case q ((0) -1) ((1) 1) (else 0)))
(define far (s32vector -2147483648 -7 2147483647))
(define (shifted start n)
  (let ((out (make-mutable-array 's64 '(3 3 5))))
    (parallel-for ((i start (+ start 5)))
      (do ((q 0 (+ q 1))) ((= q 3))
        (array-set! out 0 q (- i start) (modulo (+ i (offset q)) n))
        (array-set! out 1 q (- i start) (modulo (- i (vector-ref far q)) n))
        (array-set! out 2 q (- i start) (modulo (+ i (vector-ref far q)) n))))
    (array->list out)))"""


def test_modulo_of_an_offset_of_64_bits(scheme, sources):
    offsets = -(2**63), 1 - 2**63, -(2**32) - 1, -7, 0, 2**32, 2**63 - 1
    scheme(f"""(define far (s64vector {" ".join(map(str, offsets))}))
               (define (shifted n)
                 (let ((out (make-mutable-array 's64 '(7 3))))
                   (parallel-for ((q 0 7) (i 0 3)) (array-set! out q i (modulo (- i (vector-ref far q)) n)))
                   (array->list (array-reshape out -1))))""")
    for n in 1000, 1, 2, 3, 4096, 2**31 - 1, -5:
        expected = [(i - by) % n for by in offsets for i in range(3)]
        assert scheme(f"(shifted {n})") == f"({' '.join(map(str, expected))})"
    assert any("wide_modulo" in source.text for source in sources)


def test_modulo_of_a_neighbour(scheme, sources):
    scheme(SHIFTED)
    offsets = -1, 1, 0, 2**31, 7, 1 - 2**31, -(2**31), -7, 2**31 - 1
    for start, n in [
        (0, 5),
        (0, 3),
        (4, 5),
        (5, 5),
        (0, 1),
        (-9, 5),
        (0, -4),
        (2**31 - 7, 2**31 - 1),
        (2**40, 7),
    ]:
        rows = [[(i + by) % n for i in range(start, start + 5)] for by in offsets]
        found = scheme(f"(shifted {start} {n})").replace("(", "").replace(")", "").split()
        assert list(map(int, found)) == [each for row in rows for each in row], (start, n)
    source = sources[0]
    assert "near_modulo" in source.text
    assert "narrow_modulo" in source.text
    compile_cubin(source, "sm_90")
