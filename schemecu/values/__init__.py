"""How Scheme values are represented.

`#f` is None, `#t` is `TRUE` and real numbers are Python's. Every other value is an object with no
arithmetic, so that compiled code can use Python's operators and attributes, and still fail on a wrong
type. A Python bool, str, list or tuple is never a Scheme value: a tuple is a pending tail call.

Every program loads these modules, so they import nothing slow: no `typing`, `dataclasses` or NumPy.
"""
