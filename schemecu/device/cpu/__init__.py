"""The CPU device: the same CUDA-C through the host's C++ compiler.

This package has the options, compiling, loading, memory, and the wording of faults. In cuda_kernels/cpu/:

    dialect/    the keywords, types and intrinsics, precompiled; entry.h has the loop over a block's threads
    include/    stand-ins for the toolkit's headers, with their parts in groups/ and narrow/
    runtime/    worker threads, the fibers that a block's threads move to when one waits, signals and checks

tests/device/dialect/ has expectations that `pytest --device cuda` holds a GPU to as well.
"""
