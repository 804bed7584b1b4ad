"""What the specialiser needs to emit the IR of a procedure that is to be flattened.

Each call of the procedure is a *lane*. The code is written for one lane, as any other is, but what one thread
cannot do becomes a collective statement, which leaves its result in a *table* with a value for each lane:

    (lambda (row) (array-size (array-filter odd? row)))

    %start = load %offsets, %lane
    %kept, %ends = filter %offsets
      element(%index):
        %x = load %data, %index
        ...
    %size = sub (load %ends, %lane + 1), (load %ends, %lane)

From the top down:

    functions, lists    a recursion becomes functions and calls; lists of any length become arrays
    passing, layouts    how any value passes into a function, and out of it
    folds               decides how a fold or scan runs
    folding, selection  emit folds and scans; filters, sorts and scatters
    separation          finds an operator that needs no halving
    elementwise         finds one that needs no test, as does `concatenation`
    mapping             decides where the elements of a map are computed
    collectives         emits the statements that measure, store and map, which the others build on
    library             the rarer cases of the operations, in Scheme
    uniformity          finds what is the same in all lanes
    lanes               the state of a trace
    statements, tables  the kinds of collective statement, and the memory that they leave
    kinds               the types of values: elements, and arrays to any depth
"""
