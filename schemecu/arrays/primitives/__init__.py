"""The array operations under their Scheme names. Each is one `Operation`, with one definition.

    making, reading, mapping, rearranging, combining, selecting, lists, mutable    a family of operations each
    ragged                             the same, loaded with `nested` when one of its names is used
    operation, parameters              the record, and the kinds of argument that it checks
    axes, checks, elements, vectors    what the definitions have in common

Inside a procedure that one thread runs, an array is never stored: it is its extents and the code for an
element, and a fold is a loop. In one that is flattened, the same definitions emit collective statements.
"""

from schemecu.arrays import capturing, printing  # noqa: F401
from schemecu.arrays.primitives import (  # noqa: F401
    combining,
    lists,
    making,
    mapping,
    mutable,
    reading,
    rearranging,
    selecting,
    vectors,
)
from schemecu.arrays.primitives.operation import primitives

__all__ = ["primitives"]
