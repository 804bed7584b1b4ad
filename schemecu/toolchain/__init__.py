"""Running C, C++ and CUDA compilers, and caching what they make."""
