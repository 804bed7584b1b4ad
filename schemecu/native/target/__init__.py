"""The host as a target of `offload`, whose specialiser, IR, range analysis and renderer it uses.

Python can go on only from a statement of the host compiler's tree, so that is what is lifted to core code.

    program     specialises the `instances` of its functions, until no type changes
    lifting     a function's tree -> core code, in which each operation is a lowering of this package
    hints       what the tree suggests: counters, integers, products that may need 128 bits
    builder     what the lowerings emit through: steps, guards and frame states, and how types meet
    variables   constants and globals
    expressions primitives, by the table in `operations`
    calls       closures, calls and inlining
    arrays      the elements of mutable arrays
    control     the starts of functions and of turns, returns and escapes
    versioning  IR -> IR: a second copy of each loop for its fast `turns`, after what `hoisting` puts first
    nests       the inner loops that such a copy takes in; `promotion` and `jamming` speed up their sums
    copying     copies of statements, with variables of their own
    views       IR -> IR: what says where a vector's elements are is kept from turn to turn
    ownership   IR -> IR: reference counts
    rendering   IR -> C, over the headers of `cuda_kernels/native/`

Integers, flonums and booleans have the IR's own types and arithmetic. Every other value has an opaque type of
`operands`, and an operation on it is one of the `steps`: a piece of C, with what it reads or writes.
"""
