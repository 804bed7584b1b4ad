"""Delayed arrays, and their fusion into kernels. `passes/pipeline.py` lists the passes.

An operation computes nothing. It returns an `Array` that holds a `Rule`, its operands and the values that its
procedure captured. From the top down:

    compiled     `array-compile`
    libraries    solvers and transforms, which are cuSOLVER's and cuFFT's, or NumPy's
    numeric      the primitives behind `(schemecu numeric)`
    primitives   each operation's parameters and its one definition
    nested       ragged arrays and the flattening pass, which operations reach through `dispatch`
    ops          the rules that operations are made of, and those for axes and broadcasting
    tracing      the array statements of a procedure that is to be flattened
    run          when an array is computed, and the cache of schedules
    passes       where a procedure runs; and from a graph of arrays to launches
    kernels      a planner for each skeleton of cuda_kernels/skeletons
    contexts     the host and the inside of a procedure, as a definition sees them
    staging      arrays as code for an element, which `offload` compiles
    operators    how to run the operator of a fold, scan or scatter, in any of these places
"""
