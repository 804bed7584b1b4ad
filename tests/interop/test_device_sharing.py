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
            view = dlpack.view_of(memory.__array_interface__, memory)
            capsule = dlpack.export(view, (dlpack.CUDA, 3), max_version)
            assert dlpack._device_field(capsule)[:] == [dlpack.CUDA, 3]
            return capsule

    view = dlpack.take(Producer(), 1)
    assert (view.ctypes.data, view.dtype, view.shape) == (memory.ctypes.data, np.int16, (4,))
    assert view.flags.writeable


def test_a_capsule_says_whether_it_is_a_copy(s):
    def is_copied(buffer, **options):
        capsule = buffer.__dlpack__(max_version=(1, 0), **options)
        return dlpack._flags_field(capsule).value == 2

    for place in (None, (dlpack.HOST, 0)):
        assert not is_copied(s.eval("(f32vector 1 2)"), dl_device=place)
        assert is_copied(s.eval("(f32vector 1 2)"), dl_device=place, copy=True)
        assert is_copied(s.eval("(array-iota 2)"), dl_device=place)


def test_a_producers_copy_is_not_taken_for_its_memory(s):
    class Copier:
        def __dlpack_device__(self):
            return dlpack.HOST, 0

        def __dlpack__(self, max_version=None):
            return np.zeros(2).__dlpack__(max_version=max_version, copy=True)

    with pytest.raises(schemecu.SchemeError, match="only a copy"):
        s["v"] = Copier()


class Described:
    def __init__(self, address):
        self.__cuda_array_interface__ = {
            "shape": (4,),
            "typestr": "<f4",
            "data": (address, False),
            "version": 3,
        }


@pytest.mark.gpu
def test_an_interfaces_pointer_must_be_this_contexts(s):
    import pycuda.driver as pycuda

    cupy = pytest.importorskip("cupy")
    s.eval("(scale! 2.0 (f32vector 1))")
    host = np.zeros(4, np.float32)
    with pytest.raises(schemecu.SchemeError, match="CUDA does not know"):
        s["v"] = Described(host.ctypes.data)
    context = pycuda.Device(0).make_context()
    foreign = pycuda.mem_alloc(16)
    context.pop()
    try:
        with pytest.raises(schemecu.SchemeError, match="another CUDA context"):
            s["v"] = Described(int(foreign))
    finally:
        context.push()
        foreign.free()
        context.pop()
    for allocate in (cupy.cuda.alloc, cupy.cuda.malloc_managed, cupy.cuda.malloc_async):
        array = cupy.ndarray(4, cupy.float32, allocate(16))
        array.fill(1)
        s["scale!"](3.0, Described(array.data.ptr))
        assert array.tolist() == [3] * 4


@pytest.mark.gpu
def test_each_consumer_of_an_array_gets_its_own_copy(s):
    cupy, buffer = pytest.importorskip("cupy"), s.eval("(array-iota 2)")
    first = cupy.from_dlpack(buffer)
    first += 5
    assert cupy.from_dlpack(buffer).tolist() == [0, 1]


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
def test_a_failed_vector_is_good_once_its_library_has_written_it(s):
    array = s["v"] = pytest.importorskip("cupy").ones(3, np.int32)
    with pytest.raises(schemecu.SchemeError, match="by zero"):
        s.eval("(parallel-for ((i 0 3)) (s32vector-set! v i (quotient 6 i)))")
    with pytest.raises(schemecu.SchemeError, match="by zero"):
        s.eval("(s32vector-ref v 1)")
    array.fill(5)
    assert s.eval("(s32vector-ref v 1)") == 5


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
