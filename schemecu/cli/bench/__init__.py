"""`schemecu bench`: what it costs to drive CUDA kernels from Scheme instead of from C."""

from schemecu.cli.bench.command import main

__all__ = ["main"]
