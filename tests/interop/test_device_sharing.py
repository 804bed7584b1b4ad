"""Device memory crosses to PyTorch, CuPy and JAX without visiting the host."""

import os

import numpy as np
import pytest

import schemecu
from schemecu.interop import dlpack


def test_capsules_carry_the_device_and_keep_their_owner():
    """Host memory stands in for a GPU's, since nothing on the way may touch it."""
    memory = np.arange(4, dtype=np.int16)

    class Producer:
        def __dlpack__(self, stream, max_version=None):
            capsule = dlpack.export(dlpack.view_of(memory.__array_interface__, memory), 3, max_version)
            assert dlpack._device_field(capsule)[:] == [dlpack.CUDA, 3]
            return capsule

    view = dlpack.take(Producer(), 1)
    assert (view.ctypes.data, view.dtype, view.shape) == (memory.ctypes.data, np.int16, (4,))
    assert view.flags.writeable


@pytest.mark.gpu
def test_a_tensor_goes_through_a_kernel_and_back(s):
    torch, cupy = pytest.importorskip("torch"), pytest.importorskip("cupy")
    s.eval("""
      (define-cuda-kernel (squares (x (in f32 n)) (y (result f32 n)))
        (threads n)
        (let ((i (global-index))) (when (< i n) (vector-set! y i (square (vector-ref x i))))))""")
    before = s.eval("(moved)")
    tensor = torch.arange(1000.0, device="cuda")
    s["scale!"](2.0, tensor)
    result = s["squares"](tensor)
    assert torch.equal(tensor, 2 * torch.arange(1000.0, device="cuda"))
    assert torch.equal(torch.from_dlpack(result), tensor**2)
    assert (
        cupy.from_dlpack(result).data.ptr
        == cupy.asarray(result).data.ptr
        == torch.from_dlpack(result).data_ptr()
    )
    assert s.eval("(moved)") == before


@pytest.mark.gpu
def test_both_sides_see_each_others_writes(s):
    cupy = pytest.importorskip("cupy")
    s.eval("(define v (f32vector 1 2))")
    array = cupy.from_dlpack(s["v"])
    array += 1
    assert s.eval("(let ((copy (f32vector-copy v))) (f32vector-set! v 0 9.0) (f32vector->list copy))") == [
        2,
        3,
    ]
    assert array.tolist() == [9, 3]
    s.eval("(set! v #f) (collect-garbage) (to-device! (f32vector 0 0))")
    assert array.tolist() == [9, 3]


@pytest.mark.gpu
def test_other_streams_are_ordered(s):
    cupy = pytest.importorskip("cupy")

    class OnlyTheInterface:
        def __init__(self, array):
            self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__

    for offer in (lambda array: array, OnlyTheInterface):
        with cupy.cuda.Stream(non_blocking=True):
            array = cupy.zeros(1 << 26, cupy.float32)
            for _ in range(50):
                array += 1
            copy = s.eval("(lambda (v) (scale! 2.0 v) (f32vector-copy v))")(offer(array))
            assert float(cupy.from_dlpack(copy).min()) == 100


@pytest.mark.gpu
def test_jax_arrays_stay_immutable(s):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    before = s.eval("(moved)")
    s["v"] = array = jax.numpy.arange(4.0)
    s.eval("(scale! 2.0 v)")
    assert (array.tolist(), jax.dlpack.from_dlpack(s["v"]).tolist()) == ([0, 1, 2, 3], [0, 2, 4, 6])
    assert s.eval("(moved)") == before


@pytest.mark.gpu
def test_strided_and_empty_tensors(s):
    torch = pytest.importorskip("torch")
    with pytest.raises(schemecu.SchemeError, match="strided"):
        s["v"] = torch.zeros(2, 3, device="cuda").T
    assert s["f32vector-length"](torch.zeros(0, device="cuda")) == 0
    assert pytest.importorskip("cupy").from_dlpack(s.eval("(f32vector)")).size == 0


@pytest.mark.gpu
def test_arrays_cross_with_their_shape_and_stay_immutable(s):
    torch, cupy = pytest.importorskip("torch"), pytest.importorskip("cupy")
    s.eval("(define a (array-generate '(2 2) (lambda (i j) (+ i j))))")
    before = s.eval("(moved)")
    tensor = torch.from_dlpack(s["a"])
    tensor += 1
    assert (tensor.tolist(), cupy.asarray(s["a"]).tolist()) == ([[1, 2], [2, 3]], [[0, 1], [1, 2]])
    odd = s.eval("(array-map odd? a)")
    assert torch.from_dlpack(odd).dtype == torch.bool
    assert cupy.asarray(odd).tolist() == [[False, True], [True, False]]
    doubled = s.eval("(lambda (v) (array-map (lambda (x) (* 2 x)) v))")(torch.arange(9.0, device="cuda")[1:])
    assert torch.from_dlpack(doubled).tolist() == list(range(2, 18, 2))
    assert s.eval("(moved)") == before
    with pytest.raises(schemecu.SchemeError, match="by zero"):
        torch.from_dlpack(s.eval("(array-map (lambda (x) (quotient 1 x)) a)"))


@pytest.mark.gpu
def test_a_callers_own_stream_sees_what_a_kernel_wrote(s):
    torch = pytest.importorskip("torch")
    repeat = s.eval("(lambda (v) (do ((i 0 (+ i 1))) ((= i 20)) (scale! 2.0 v)))")
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.ones(1 << 26, device="cuda")
        repeat(tensor)
        assert float(tensor.min()) == 2**20


@pytest.mark.gpu
def test_the_threads_context_is_left_alone(s):
    from concurrent.futures import ThreadPoolExecutor

    from cuda.bindings import driver

    def context_after_a_launch():
        s.eval("(scale! 2.0 (f32vector 1))")
        return int(driver.cuCtxGetCurrent()[1])

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(context_after_a_launch).result() == 0
