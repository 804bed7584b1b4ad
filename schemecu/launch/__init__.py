"""Kernels as procedures: signatures, geometry, launch stubs and modules."""
