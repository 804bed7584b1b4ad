"""The CPU device: the same CUDA-C through the host's C++ compiler."""
