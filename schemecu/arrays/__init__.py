"""Delayed arrays, and their fusion into kernels.

An operation (`make`, `maps`, `stencils`, `shapes`, `cast`, `combine`, `select`, `scatter`) computes nothing.
It returns an `Array` that holds a `Rule`, its operands and the values that its procedure captured. Reading
one goes through

    fusion      chooses the arrays that share a kernel, by `sites`, and gives their structure as a key
    scheduling  puts the kernels of a graph in order; `siblings` joins some; `schedules` runs them
    staging     turns that structure into device functions, through `offload`
    kernels     wraps those in a skeleton from cuda_kernels/skeletons, and launches it

of which the last two run once for each key. The operations are plain Python functions, and take a
`Native` wherever they take a procedure. `lifting` and `lifted` make an array of the folds in one, and
`deferring` makes operands of the arrays that it captured.
`primitives` offers them to Scheme, and `inner` gives them their meaning inside a procedure. What is irregular
leaves through `dispatch`. The rules for the operators of folds, scans and scatters are in `operators`, for
all three.
"""
