"""The GPU, through PyCUDA and cuda-bindings."""
