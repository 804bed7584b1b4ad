"""Scheme on the device: core code to a typed IR to CUDA-C."""
