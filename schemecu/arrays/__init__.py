"""Delayed arrays, their fusion into skeleton kernels, and the flattening of nested ones."""
