"""The native tier: hot host loops and recursive procedures, compiled to C while the program runs.

It is a second back end of `scheme/compiler`, and starts from the same finished tree as `emit.py`. It cannot
start from the IR of `offload`, which has no objects, calls or frames: what native code cannot do goes on in
Python at the same statement, with the same frames for errors and continuations, which only that tree knows.

Native code keeps integers, flonums, booleans and characters unboxed, and works on all other values as the
Python objects that they are. A statement first makes all its checks, and then its one write. If a check
*misses*, each native frame *leaves*: it hands over its live variables, and Python runs the statement.

In the program's process:

    doors       what compiled code calls; it finds the `Gate`
    gates       counts at a loop's head or a procedure's, and decides when to compile, to enter and to give up
    sampling    the types of the variables at a gate, and of all the globals and procedures that it reaches
    requests    hands those to a worker process, which outlives the program if it must
    loading     finds a gate's versions in the cache, and links them
    resuming    rebuilds the frames that have left; `remainders` compiles what was left of each
    report      what `--profile` says

In the worker:

    building    a request -> a shared library in the cache
    program     specialises each function to its arguments' `types`, until no type changes
    sources     a function's tree, with its liveness
    functions   a function -> C, by way of `statements`, `calls`, `expressions` and `frames`
    loops       a second, faster copy of each loop, by way of `hoisting` and `inlining`
    operations  the primitives that have C of their own, which is in `cuda_kernels/native/`

An operation that keeps missing, as when integers grow into bignums, calls its primitive in the next version.
"""
