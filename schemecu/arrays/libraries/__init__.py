"""The operations that a library does: CUDA's through CuPy on a GPU, and NumPy or SciPy on the CPU device.

    solvers            the checks and shapes of solvers and factorisations
    linalg             their arithmetic, written once for both devices
    transforms         Fourier transforms
    transform_passes   their checks and shapes
    operations         what the two families have in common

`arrays/run/routines.py` launches a routine of a library as if it were a kernel.
"""
