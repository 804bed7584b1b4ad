"""Ragged arrays, and the flattening of procedures that one thread cannot run.

All calls of a mapped procedure run together, each in a *lane*. A value is then a `Column`, which has a
number, a record or an array for each lane. From the top down:

    primitives, entry, ragged   Scheme's side: the operations that regular arrays hand over
    interpreter                 runs core code once for all lanes; `one_fold` is a short cut past it
    branches, recursion         split and merge the lanes at an `if`; gather the calls of a level
    operations                  the array operations, for all lanes at once
    stretches                   compiles, through `offload`, whatever one thread can do for one lane
    storage, kernels, plans     fuse the delayed columns behind a result into one balanced launch
    columns, kinds              the delayed graph, and the types in it
"""
