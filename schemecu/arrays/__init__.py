"""Delayed arrays, and their fusion into kernels.

An operation computes nothing. It returns an `Array` that holds a `Rule`, its operands and the values that its
procedure captured. From the top down:

    compiled     `array-compile`
    libraries    solvers and transforms, which are cuSOLVER's and cuFFT's, or NumPy's
    numeric      the primitives behind `(schemecu numeric)`
    primitives   each operation's record: its parameters, and its rules for the host and for procedures
    nested       ragged arrays and the flattening pass; what is irregular comes here through `dispatch`
    ops          the delayed arrays that the rules for the host make
    tracing      the collective statements that a procedure has before it is flattened
    run          when an array is computed, and the cache of schedules
    passes       from a graph of arrays to launches
    kernels      a planner for each skeleton of cuda_kernels/skeletons
    staging      arrays as code for an element, which `offload` compiles
    operators    how to run the operator of a fold, scan or scatter, in any of these places
"""
