import pytest

import schemecu
from schemecu.device import current


@pytest.fixture
def s():
    """An interpreter with a kernel that scales a vector in place."""
    # Other tests use the evaluator directly, which keeps the device attached to this thread.
    if current.opened:
        current.opened.device.detach()
    interpreter = schemecu.Scheme()
    interpreter.eval("""
      (define-cuda-kernel (scale! (a float) (v (inout float n)))
        (threads n)
        "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) v[i] *= a;")
      (define (moved) (map device-stat '(uploaded-bytes downloaded-bytes)))""")
    yield interpreter
    if current.opened:
        current.opened.device.attach()
