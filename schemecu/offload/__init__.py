"""Scheme on the device: kernel bodies, parallel loops, and functors for array skeletons.

The pipeline, in order:

    capture      a procedure -> its shape (all the code that it reaches) and its captured values
    specialise   a shape and argument types -> typed IR, with every call inlined; `lowering/` gives
                 the primitives their meaning, and `builder` is what both emit through
    domains      adds the checks that roots, logarithms and powers are real, where they are used
    ranges/      IR -> the range of each integer, and the checks that cannot fail
    headroom/    IR -> the tests that f32 has kept its range, and the code to retry in f64 if not
    render/      IR and ranges -> CUDA-C
    variants     a fast kernel under assumptions, a general one, and the guard that picks between them
    fusing       the capture and the guard as one function, for a call that repeats

`verify` checks the IR's rules, and `printing` shows it.
`unit` holds one compilation together. `kernel_body`, `parallel_for` and the arrays package are its users.
For a parallel loop, `reduction_updates` verifies the reduced variables, and `races/` the accesses.
"""
