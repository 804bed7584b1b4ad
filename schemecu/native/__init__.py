"""The native tier: hot host loops and recursive procedures, compiled to C while the program runs.

It is a target of `offload`, and starts from the same finished tree as `scheme/compiler/emit.py`, since what
native code cannot do goes on in Python from a statement of that tree, with the same frames for errors and
continuations.

Native code keeps integers, flonums, booleans and characters unboxed, and works on all other values as the
Python objects that they are. If a guard *misses*, each native frame *leaves*: it hands over its variables as
they were after the last write, and Python goes on from there.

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
    sources     a function's tree, with its liveness
    target/     the trees -> C, by way of `offload`; the C that it calls is in `cuda_kernels/native/`

An operation that keeps missing, as when integers grow into bignums, calls its primitive in the next version.
"""
