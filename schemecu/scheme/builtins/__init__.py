"""The standard procedures that are written in Python, one module a topic.

None of them calls a Scheme procedure: those that do are in `stdlib/`, where continuations and deep
recursion work through them. A procedure that runs often tries the operation first and leaves it to the
handler to find out what was wrong, since a `try` costs nothing until it fails.
"""
