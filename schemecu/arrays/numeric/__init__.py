"""The few primitives that `(schemecu numeric)` needs beyond the array operations.

The library itself is Scheme, in stdlib/schemecu/numeric/. Each primitive here has its meaning on the host and
its lowering side by side. None folds or stores, so flattened code needs nothing more.
"""
