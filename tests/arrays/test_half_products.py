"""Sums of products of f16 and bf16, which tensor cores add up in f32."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

HALVES = np.float16, ml_dtypes.bfloat16
# By whether the operand is transposed in memory.
LEFT = {False: "(array-ref a i k)", True: "(array-ref a k i)"}
RIGHT = {False: "(array-ref b k j)", True: "(array-ref b j k)"}


@pytest.fixture(autouse=True)
def tensor_cores(monkeypatch, tiled):
    from schemecu.arrays.kernels import half_products

    monkeypatch.setattr(half_products, "FIRST_CAPABILITY", 0)
    monkeypatch.setattr(half_products, "HAVE_COPY_ENGINE", ())


def product(run, a, b, turned=(False, False), element="SUM"):
    term = f"(* {LEFT[turned[0]]} {RIGHT[turned[1]]})"
    total = f"(array-sum (array-generate n (lambda (k) {term})))"
    (height, length), width = a.shape, b.shape[1]
    a, b = (np.ascontiguousarray(each.T) if turn else each for each, turn in zip((a, b), turned, strict=True))
    text = f"(array-generate (list h w) (lambda (i j) {element.replace('SUM', total)}))"
    return run(text, a=a, b=b, h=height, w=width, n=length)


def whole(random, dtype, *shapes):
    return [random.integers(-9, 9, shape).astype(dtype) for shape in shapes]


def exact(a, b):
    return a.astype(np.float32) @ b.astype(np.float32)


@pytest.mark.parametrize("nth", range(5))
def test_every_tile_and_layout(run, random, launched, monkeypatch, nth):
    from schemecu.arrays.kernels import tiling

    monkeypatch.setattr(tiling, "choose", lambda tiles, *_: (tiles[nth % len(tiles)], 1))
    for length in (24, 64 * 5 + 8):
        a, b = whole(random, HALVES[nth % 2], (136 + 8 * nth, length), (length, 264))
        assert_array_equal(product(run, a, b, (bool(nth & 1), bool(nth & 2))), exact(a, b), strict=True)
    assert set(launched) == {"half_product"}


@pytest.fixture
def copy_engine(monkeypatch):
    """Large tiles take the way that they take on Hopper."""
    from schemecu.arrays.kernels import half_products, tiling
    from schemecu.device import current

    limits = current.runtime().device.limits
    if limits.shared_bytes < 220 << 10:
        pytest.skip("the tiles need more shared memory")
    monkeypatch.setattr(half_products, "HAVE_COPY_ENGINE", (limits.capability,))
    return lambda nth: monkeypatch.setattr(tiling, "choose", lambda tiles, *_: (tiles[nth], 1))


@pytest.mark.parametrize("nth", range(4))
def test_operands_with_strides(run, random, launched, copy_engine, nth):
    copy_engine(nth % 2)
    for length in (24, 64 * 5 + 8):
        a, b = whole(random, HALVES[nth // 2], (144 + 16 * nth, length), (length, 280))
        assert_array_equal(product(run, a, b, (bool(nth & 1), bool(nth & 2))), exact(a, b), strict=True)
    assert set(launched) == {"strided_product"}


def test_strides_of_slices_and_batches(run, random, launched, copy_engine):
    copy_engine(1)
    a, b, c = whole(random, np.float16, (3, 5, 8, 80), (96, 24), (3, 1, 80, 24))
    text = "(array-matmul a (array-slice b from (+ from 80)))"
    for start in (0, 16):
        assert_array_equal(run(text, a=a, b=b, **{"from": start}), exact(a, b[start : start + 80]))
    assert_array_equal(run("(array-matmul a c)", a=a, c=c), exact(a, c))
    assert launched[:2] == ["strided_product"] * 2


def test_strides_excuse_no_check(run, random, launched, copy_engine):
    from schemecu.values.errors import SchemeError

    copy_engine(1)
    a, b = whole(random, np.float16, (33, 48), (40, 32))
    term = "(* (array-ref a (+ i m) (+ k n)) (array-ref b k j))"
    text = f"(array-generate '(32 32) (lambda (i j) (array-sum (array-generate 40 (lambda (k) {term})))))"
    assert_array_equal(run(text, a=a, b=b, m=1, n=8), exact(a[1:, 8:], b))
    for m, n in ((0, 16), (800, 0)):
        with pytest.raises(SchemeError, match="out of range"):
            run(text, a=a, b=b, m=m, n=n)
    assert launched[:2] == ["strided_product"] * 2


def test_odd_sizes_with_a_fused_consumer(run, random, launched):
    a, b = whole(random, np.float16, (37, 131), (131, 75))
    a[3, 130], b[0, 74] = np.inf, np.nan
    with np.errstate(invalid="ignore"):
        wanted = np.maximum(exact(a, b) + np.arange(75, dtype=np.float32), 0).astype(np.float16)
    assert_array_equal(product(run, a, b, element="(->f16 (max 0 (+ SUM j)))"), wanted, strict=True)
    assert launched == ["half_product"]


def test_a_long_sum_is_cut_up_and_spills(run, random, launched, monkeypatch):
    from schemecu.arrays.kernels import tiling

    monkeypatch.setattr(tiling, "choose", lambda tiles, *_: (tiles[-1], 2))
    a, b = (random.random(shape).astype(np.float16) for shape in ((16, 17000), (17000, 16)))
    assert_allclose(product(run, a, b), a.astype(float) @ b.astype(float), rtol=1e-4)
    assert launched == ["half_product", "fold_strided"]


def test_small_terms_after_a_large_one_are_not_lost(run, monkeypatch):
    from schemecu.arrays.kernels import tiling

    monkeypatch.setattr(tiling, "choose", lambda tiles, *_: (tiles[-1], 1))
    a, b = np.full((8, 8192), 2.96e-8, ml_dtypes.bfloat16), np.ones((8192, 8), ml_dtypes.bfloat16)
    a[:, 0], a[1, 0], a[2, 0] = 1, np.inf, np.nan
    assert_allclose(product(run, a, b), a.astype(float) @ b.astype(float), rtol=1e-4)


def test_bands_of_tiles_cover_a_batch(run, random, launched, monkeypatch):
    from schemecu.arrays.kernels import tiling

    monkeypatch.setattr(tiling, "choose", lambda tiles, *_: (tiles[-1], 1))
    a, b = whole(random, ml_dtypes.bfloat16, (2, 64 * 18, 8), (2, 72, 8))
    text = "(array-fold + 1 (array-map * (array-replicate a 2 72) (array-replicate b 1 1152)))"
    assert_array_equal(run(text, a=a, b=b), 1 + exact(a, b.transpose(0, 2, 1)))
    assert launched == ["half_product"]


def test_no_other_factor_is_rounded_to_a_half(run, random, launched):
    a = whole(random, np.float16, (32, 40))[0]
    for b in (a.T.astype(np.float32) * 4097, a.T.astype(ml_dtypes.bfloat16) * 2.0**20):
        assert_array_equal(product(run, a, np.ascontiguousarray(b)), exact(a, b))
    assert "half_product" not in launched


def test_an_index_out_of_range_is_an_error(run, random):
    from schemecu.values.errors import SchemeError

    a, b = whole(random, np.float16, (32, 48), (40, 32))
    with pytest.raises(SchemeError, match="out of range"):
        product(run, a, b)


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_90a"])
def test_it_compiles_for_each_kind_of_tensor_core(run, random, monkeypatch, copy_engine, architecture):
    from schemecu.device.runtime import Runtime
    from schemecu.toolchain.cuda import compile_cubin

    copy_engine(1)
    load, sources = Runtime.load, []
    monkeypatch.setattr(Runtime, "load", lambda own, source: sources.append(source) or load(own, source))
    product(
        run, *whole(random, ml_dtypes.bfloat16, (32, 32), (32, 32)), element=f"(begin '{architecture} SUM)"
    )
    assert compile_cubin(replace(sources[-1], options=()), architecture).image


def test_a_compiled_procedure_multiplies_new_operands(run, random, copy_engine):
    copy_engine(1)
    a, b, c = whole(random, np.float16, *[(48, 48)] * 3)
    text = """(let ((times (array-compile (lambda (x y) (array-matmul x (array-transpose y))))))
                (array+ (times a b) (times b c) (times c a)))"""
    assert_array_equal(run(text, a=a, b=b, c=c), exact(a, b.T) + exact(b, c.T) + exact(c, a.T))
