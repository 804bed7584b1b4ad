"""The evaluator: reader, expander, compiler to Python, and runtime. Knows nothing of devices."""
