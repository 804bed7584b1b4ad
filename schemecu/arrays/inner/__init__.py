"""What the array operations mean inside a procedure that runs on the device.

There an array is never stored. It is its extents and the code for an element, and a fold is a loop.
Importing this enters the operations in `offload`'s registry.
"""

from schemecu.arrays.inner import folds, lists, maps, ragged, reading, selection, shapes, vectors  # noqa: F401
