"""Compiles core code to Python bytecode. `pipeline` lists the passes."""
