"""Ragged arrays, and the flattening of procedures that one thread cannot run.

All calls of a mapped procedure run together, each in a *lane*. A value is then a `Column`, which has a
number, a record or an array for each lane. From the top down:

    primitives, entry, ragged       Scheme's side: the operations that regular arrays hand over
    interpreter, calls, bindings    runs core code once for all lanes; `one_fold` is a short cut past it
    recursion, passing, loops       gather the calls of a level; skip the turns that one thread can take
    operations, list_operations     beyond thread code, with `folds`, `elementwise`, `operation_calls`
                                    and `library`
    branches, merging, choices      split and merge the lanes at an `if`
    whole_expressions, thread_code  compile, through `offload`, whatever one thread can do for one lane:
                                    `staging` leads into that code, and `outputs` out of it
    storage, launching              fuse the delayed columns behind a result into one launch,
                                    of `lane_kernels` or of `element_kernels`
    values, columns, kinds          the interpreter's values, the delayed graph, and the types in it
"""
