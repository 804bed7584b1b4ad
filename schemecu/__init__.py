"""An R7RS Scheme with CUDA kernels, parallel loops and fused arrays."""
