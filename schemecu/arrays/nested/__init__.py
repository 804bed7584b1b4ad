"""Ragged arrays, and the flattening of procedures that one thread cannot run.

`arrays.tracing` gives such a procedure's IR, in which each call is a *lane*. From the top down:

    entry                           where an operation comes in, if it is not for regular arrays
    regular_rows, generated_rows    make regular operations of a map over rows of one shape
    recursion                       runs the steps of functions, with all the calls at one depth as one
    steps, kernels                  what each kind of step launches, with `passed_checks`
    ragged                          the ragged array, and the way between tables and the host's arrays
    replay                          copies a slice into a kernel
    flatten                         the pass: a function -> steps, each with the slices that its kernel runs
    ordering, slices, dependence    the order of the steps; what each must run; what each statement needs
"""
