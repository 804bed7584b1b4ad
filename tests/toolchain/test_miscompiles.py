"""A clamp that is then compared with its upper bound, which CUDA 13.0 miscompiles for sm_90."""

import pytest

from schemecu.toolchain.cuda import compile_cubin
from schemecu.toolchain.miscompiles import is_miscompiled
from schemecu.toolchain.source import Source

BODY = "int i = threadIdx.x, c = max(0, min(x[i], 2)); if ({test}) y[i] = 9; else z[i] = c;"


@pytest.mark.parametrize(("test", "is_affected"), [("c == 2", True), ("x[i] >= 2", False)])
def test_only_the_faulty_form_is_compiled_again(capsys, test, is_affected):
    text = f"__global__ void k(const int *x, int *y, int *z) {{ {BODY.format(test=test)} }}"
    cubin = compile_cubin(Source("kernel k", text, ("k",)), "sm_90")
    assert not is_miscompiled(cubin.image, "sm_90")
    assert ("without optimisation" in capsys.readouterr().err) == is_affected


def test_the_result_is_right(scheme):
    kernel = f"""(cuda-lambda ((x (in s32 n)) (y (result s32 n)) (z (result s32 n)))
                   (grid 1) (block n) "{BODY.format(test="c == 2")}")"""
    shown = scheme(f"(call-with-values (lambda () ({kernel} (s32vector -1 0 1 2 3))) list)")
    assert shown == "(#s32(0 0 0 9 9) #s32(0 0 1 0 0))"
