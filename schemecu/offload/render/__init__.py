"""IR to CUDA-C. Nothing else in this package writes the C of a function's body."""
