"""The rules that operations are made of, a family to a file. `primitives` has checked their arguments.

`shapes`, `cast`, `axes` and `broadcasting` serve procedures too. The others give the host's delayed arrays.
They are plain Python functions, and take a `Native` wherever they take a procedure. `maps` has the help of
`lifting` and `lifted_folds`, which turn the folds inside a procedure into arrays of their own, and of
`deferring`, which turns the arrays that it reads in step into operands.
"""
