"""The operations that a library does: CUDA's through CuPy on a GPU, and NumPy on the CPU device.

    solvers      the checks and shapes of solvers and factorisations
    linalg       their arithmetic, written once for both libraries
    transforms   Fourier transforms
    operations   what the two families have in common

`arrays/run/routines.py` launches a routine of a library as if it were a kernel.
"""
