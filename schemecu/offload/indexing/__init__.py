"""Which elements a body touches, as affine forms.

Range analysis bounds each index by itself. Whether two iterations meet at an element also depends on how the
index is made:

    accesses   each load, store and atomic operation, with the tests and loops around it
    forms      an index as a sum of atoms, such as a loop's counter, times polynomials that the host knows
    affine     the algebra of those forms, and their bounds
    guards     what is taken for granted on the way, which the host tests before each launch
    coverage   whether a kernel's stores reach every element of a vector
"""
