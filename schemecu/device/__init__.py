"""Devices, their memory, and the vectors that move to and from it. Knows nothing of the evaluator."""
