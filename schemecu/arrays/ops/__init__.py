"""The operations on the host, a family to a file. Each checks its arguments and gives a delayed array.

They are plain Python functions, and take a `Native` wherever they take a procedure. `maps` has the help of
`lifting` and `lifted_folds`, which turn the folds inside a procedure into arrays of their own, and of
`deferring`, which turns the arrays that it reads in step into operands.
"""
