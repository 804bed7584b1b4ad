"""Ragged arrays, and the flattening of procedures that one thread cannot run.

All calls of a mapped procedure run together, each in a *lane*. A value is then a `Column`, which has a
number, a record or an array for each lane. From the top down:

    primitives, entry, ragged       Scheme's side: the operations that regular arrays hand over
    regular_rows, generated_rows    make regular operations of a map over rows of one shape
    interpreter, calls, bindings    run core code once for all lanes
    recursion, passing, loops       gather the calls of a level; skip the turns that one thread can take
    operations, list_operations     beyond thread code, with `folds`, `elementwise`, `operation_calls`
                                    and `library`
    branches, merging, choices      split and merge the lanes at an `if`
    whole_expressions               offers each expression to the next two, before it is taken apart
    fold_code                       thread code with long folds in it, each of which is one pass
    thread_code                     compiles, through `offload`, whatever one thread can do for one lane:
                                    `staging` leads into that code, and `outputs` out of it
    storage, launching              fuse the delayed columns behind a result into one launch,
                                    of `lane_kernels` or of `element_kernels`, with `passed_checks`
    values, columns, kinds          the interpreter's values, the delayed graph, and the types in it
"""
