"""Gambit's C interface.

The macros of `(schemecu ffi)` only gather their forms. At run time `forms` checks them, `units` decides
which are compiled together, `generate` writes their C, and `building` compiles and loads it. Calls go
through a small extension, `native`, whose C is in `cuda_kernels/ffi/`.
"""
